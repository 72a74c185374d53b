/* The system-call filter of the largest machines must load, and pass the tables' writes alone. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "accessd/sandbox/sandbox.h"
#include "arch/field.h"

/* No descriptor this high is open, so a write that passes the filter ends with EBADF. */
#define LAST_MSR 1000

static struct machine {
	const char *model;
	unsigned sockets, slices;
} machines[] = {
	{ "spr", 8, 60 }, { "gnr", 2, 126 }, { "gnr", 8, 86 }, { "icx", 2, 40 }, { "skx", 8, 28 }
};

static struct node node;
static struct box boxes[4096];
static int next_descriptor;

/* Every instance that the model allows, but for a failed box here and there. */
static void add_boxes(const struct machine *machine, const struct pmg_unit *unit)
{
	size_t n = unit->id == PMG_UNIT_SLICE ? machine->slices : pmg_unit_instances(unit);

	for (size_t i = 0; i < machine->sockets * n; i++) {
		struct box *box = &boxes[node.n_boxes++];
		*box = (struct box){ &node, unit, .site = pmg_site_of(unit, i % n), .pci = -1 };
		if (unit->discovered && unit->access == PMG_ACCESS_MSR)
			box->site = (struct pmg_site){ 0x2f00 + 0x10 * (i % n), 0x3f00 + i % 5 };
		if (unit->access != PMG_ACCESS_PCI)
			continue;
		box->pci = next_descriptor++;
		box->settled = i % 37 == 5;
		if (unit->discovered)
			box->site.offset = i == 9 ? 0x318 : 0x438;
	}
}

static bool passes_only(const struct pmg_writes *writes, long descriptor, long size, long end)
{
	bool allowed[0x4100] = { false };

	for (size_t i = 0; i < writes->n; i++)
		allowed[writes->items[i].address] = true;
	for (long address = 0; address < end; address += size == 4 ? 4 : 1) {
		syscall(SYS_pwrite64, descriptor, NULL, size, address);
		if (errno != (allowed[address] ? EBADF : ENOSYS))
			return false;
	}
	return true;
}

static bool sweep(void)
{
	static struct pmg_writes msrs, config, none;
	bool right = passes_only(&none, LAST_MSR, 4, 0x500) &&
		     passes_only(&none, next_descriptor, 4, 0x500) &&
		     passes_only(&none, LAST_MSR + 1, 8, 0x4100) &&
		     passes_only(&none, (LAST_MSR + 1) | 1L << 32, 4, 0x500);

	for_each_box (box, &node) {
		config.n = 0;
		pmg_writes_add(&msrs, box->unit, box->site, PMG_ACCESS_MSR);
		if (!box->settled)
			pmg_writes_add(&config, box->unit, box->site, PMG_ACCESS_PCI);
		right &= box->pci < 0 || passes_only(&config, box->pci, 4, 0x500);
	}
	return right && passes_only(&msrs, LAST_MSR, 8, 0x4100);
}

static void check_machine(void **state)
{
	const struct machine *machine = *state;
	int status;

	node = (struct node){ .boxes = boxes, .last_msr = LAST_MSR };
	next_descriptor = LAST_MSR + 1;
	pmg_pmu_nominal(&node.pmu, pmg_model_find(machine->model));
	for_each_unit (unit, &node.pmu)
		add_boxes(machine, unit);

	pid_t child = fork();
	if (child == 0) {
		filter_install(&node, &(struct rdpmc){ .lock = -1 });
		syscall(SYS_exit_group, sweep() ? 0 : 2);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

int main(void)
{
	struct CMUnitTest tests[PMG_COUNT(machines)];

	for (size_t i = 0; i < PMG_COUNT(machines); i++)
		tests[i] = (struct CMUnitTest){ machines[i].model, check_machine,
						.initial_state = &machines[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
