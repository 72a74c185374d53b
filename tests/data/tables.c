/*
 * Prints the tables of arch/ for test_encodings.py. The command shows them for SMT on alone.
 *
 *   tables rows ARCH       for each built-in event: name, unit, control and both extra values
 *   tables counters ARCH   for each "UNIT CONTROL" on stdin: its counters, with SMT on and off
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/events/events.h"

static int print_rows(const struct pmg_model *model)
{
	const struct pmg_event_row *row;

	for (size_t i = 0; (row = pmg_event_row_at(model, i)); i++)
		printf("%s %s %" PRIx64 " %" PRIx64 " %" PRIx64 "\n", row->name,
		       pmg_model_unit(model, row->unit)->name, row->setting.config,
		       row->setting.extra[0], row->setting.extra[1]);
	return 0;
}

static int print_counters(const struct pmg_model *model)
{
	static struct pmg_pmu on, off;
	char name[32], control[32];

	pmg_pmu_nominal(&on, model);
	off = on;
	off.units[PMG_UNIT_CORE].counters |= 0xff;
	while (scanf("%31s %31s", name, control) == 2) {
		int id = pmg_unit_find(name);
		uint64_t rings = id == PMG_UNIT_CORE ? PMG_USER | PMG_KERNEL : 0;
		uint64_t config = strtoull(control, NULL, 16) | rings;

		if (id < 0 || !pmg_pmu_unit(&on, id))
			return 1;
		printf("%x %x\n", pmg_counters_for(&on.units[id], config),
		       pmg_counters_for(&off.units[id], config));
	}
	return 0;
}

int main(int argc, char **argv)
{
	const struct pmg_model *model = argc == 3 ? pmg_model_find(argv[2]) : NULL;

	if (!model)
		return 2;
	return strcmp(argv[1], "rows") == 0 ? print_rows(model) : print_counters(model);
}
