/* Prints the table at the end of docs/cpus.md. */
#include <stdio.h>

#include "arch/model.h"

static void print_signature(const struct pmg_model *model)
{
	if (!model->family) {
		printf("any other");
		return;
	}
	printf("%02Xh:", model->family);
	for (size_t i = 0; i < PMG_COUNT(model->numbers) && model->numbers[i].last; i++) {
		printf("%s %02X", i ? "," : "", model->numbers[i].first);
		if (model->numbers[i].last != model->numbers[i].first)
			printf("-%02X", model->numbers[i].last);
	}
	if (model->min_stepping)
		printf(", from stepping %u", model->min_stepping);
}

static void print_units_that_need_dev_mem(const struct pmg_pmu *pmu)
{
	const char *separator = " ";

	printf(" |");
	for_each_unit (unit, pmu) {
		if (unit->access != PMG_ACCESS_MMIO && !unit->discovered)
			continue;
		printf("%s`%s`", separator, unit->name);
		separator = ", ";
	}
}

int main(void)
{
	static struct pmg_pmu pmu;

	puts("\n| CPU | `--arch` | Family: model | Core counters | Need `/dev/mem` |");
	puts("|---|---|---|---|---|");
	for (const struct pmg_model *const *model = pmg_models; *model; model++) {
		pmg_pmu_nominal(&pmu, *model);
		printf("| %s | `%s` | ", (*model)->title, (*model)->name);
		print_signature(*model);
		printf(" | %d", __builtin_popcount(pmu.units[PMG_UNIT_CORE].counters &
						   PMG_GENERAL_COUNTERS));
		print_units_that_need_dev_mem(&pmu);
		puts(" |");
	}
	return 0;
}
