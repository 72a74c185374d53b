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

static void print_units(const struct pmg_pmu *pmu, enum pmg_access access)
{
	const char *separator = " ";

	printf(" |");
	for_each_unit (unit, pmu) {
		if (unit->access != access || unit->id == PMG_UNIT_CORE)
			continue;
		printf("%s`%s`%s", separator, unit->name, unit->discovered ? "†" : "");
		if (unit->n_instances > 1)
			printf(" (%zu)", unit->n_instances);
		separator = ", ";
	}
}

int main(void)
{
	static struct pmg_pmu pmu;

	puts("\n| CPU | `--arch` | Family: model | Core counters | Units in MSRs | In PCI space | In memory |");
	puts("|---|---|---|---|---|---|---|");
	for (const struct pmg_model *const *model = pmg_models; *model; model++) {
		pmg_pmu_nominal(&pmu, *model);
		printf("| %s | `%s` | ", (*model)->title, (*model)->name);
		print_signature(*model);
		printf(" | %d", __builtin_popcount(pmu.units[PMG_UNIT_CORE].counters &
						   PMG_GENERAL_COUNTERS));
		print_units(&pmu, PMG_ACCESS_MSR);
		print_units(&pmu, PMG_ACCESS_PCI);
		print_units(&pmu, PMG_ACCESS_MMIO);
		puts(" |");
	}
	return 0;
}
