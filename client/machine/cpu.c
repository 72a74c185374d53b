#include "client/base/array.h"
#include "client/machine/machine.h"

static int compare_number(const void *number, const void *cpu)
{
	unsigned a = *(const unsigned *)number;
	unsigned b = ((const struct pmg_cpu *)cpu)->domain[PMG_SCOPE_CPU];
	return PMG_COMPARE(a, b);
}

const struct pmg_cpu *pmg_machine_cpu(const struct pmg_machine *machine, unsigned number)
{
	return bsearch(&number, machine->cpus, machine->n_cpus, sizeof(machine->cpus[0]),
		       compare_number);
}

bool pmg_unit_works(const struct pmg_boxes *boxes, unsigned unit)
{
	for (const struct pmg_box_info *box = boxes->box; box < boxes->box + boxes->n; box++) {
		bool is_on_chip = box->state != WIRE_BOX_LACKING && box->state != WIRE_BOX_PHANTOM;

		if (box->unit->id == unit && is_on_chip && box->state != WIRE_BOX_FAILED)
			return true;
	}
	return false;
}
