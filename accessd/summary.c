#include "accessd/summary.h"

#include "accessd/device.h"
#include "accessd/hardware/registers.h"
#include "accessd/machine/kernel.h"
#include "accessd/machine/open.h"
#include "accessd/server/daemon.h"

#define say(checking, format, ...) \
	((checking) ? (void)printf(format "\n", __VA_ARGS__) : log_line(format, __VA_ARGS__))

static void print_addresses(const struct box *box)
{
	static const char *const spaces[] = { "msr", "pci", "mmio" };
	const char *start = "    would write, in its first box:";

	for (size_t access = 0; access < PMG_COUNT(spaces); access++) {
		struct pmg_writes writes = { 0 };
		pmg_writes_add(&writes, box->unit, box->site, access);
		for (size_t i = 0; i < writes.n; i++, start = "")
			printf("%s %s:%#x", start, spaces[access], writes.items[i].address);
	}
	puts(start[0] ? "    would only read" : "");
}

static bool describe_unit(struct node *node, const struct pmg_unit *unit, bool checking)
{
	const struct box *usable = NULL;
	size_t n_usable = 0, n_failed = 0;
	char reason[CAUSE_TEXT_SIZE] = "";

	for_each_box (box, node) {
		if (box->unit != unit)
			continue;
		if (!box->fault) {
			usable = usable ?: box;
			n_usable++;
		} else if (box->state == WIRE_BOX_FAILED) {
			if (n_failed == 0)
				cause_text(&(struct cause){ unit, box->instance, box->fault },
					   reason);
			n_failed++;
		}
	}
	say(checking, "unit %s: %zu of %zu boxes usable%s%s", unit->name, n_usable,
	    n_usable + n_failed, n_failed ? "; " : "", reason);
	if (checking && usable)
		print_addresses(usable);
	return usable;
}

uint32_t summary_describe(struct node *node, bool checking)
{
	const struct pmg_model *model = node->pmu.model;
	uint32_t usable = 0;

	say(checking, "%s: %s; %zu CPUs on %zu sockets (source: %s)", node->pmu.brand,
	    model ? model->title : "not supported, so nothing can be measured", node->n_cpus,
	    node->n_domains[PMG_SCOPE_SOCKET], device_source);
	for_each_unit (unit, &node->pmu)
		if (!pmg_unit_absent(unit) && describe_unit(node, unit, checking))
			usable |= PMG_BIT(unit->id);
	return usable;
}

/* In place of the probe, which writes: can the box be read, and would writes be let through? */
static enum fault inspect(struct box *box, enum fault on_writing)
{
	bool writes_msrs = box->unit->access == PMG_ACCESS_MSR ||
			   field_of(box, PMG_FIELD_SOCKET_FREEZE, 0, 0).at.mask;
	uint64_t count;

	if (box->unit->rmids.count) /* to read a count by its RMID is to write */
		return on_writing ?: kernel_owns_unit(box->unit);
	enum fault fault = count_read(box, __builtin_ctz(box->unit->counters), UINT64_MAX, &count);
	if (fault || !pmg_unit_programmable(box->unit))
		return fault;
	return writes_msrs || on_writing == FAULT_LOCKDOWN ? on_writing : FAULT_NONE;
}

bool summary_check(struct node *node, const struct policy *policy)
{
	enum fault on_writing = kernel_write_fault(FAULT_NONE);
	struct reply reply = { 0 };

	node_open(node, O_RDONLY, policy->units);
	for_each_box (box, node) {
		enum fault fault = box->settled ? FAULT_NONE : inspect(box, on_writing);
		if (fault)
			box_settle(box, box->maybe_phantom && fault_fits_phantom(fault)
						? FAULT_PHANTOM
						: fault);
	}
	uint32_t usable = summary_describe(node, true);
	policy_print(&reply, policy, node);
	printf("No register was written, so no unit was probed for liveness.\n\n%s",
	       reply.text.data ?: "");
	free(reply.text.data);

	/* What can only be read does not make up for a core PMU that cannot be programmed. */
	return policy->units & PMG_BIT(PMG_UNIT_CORE) ? usable & PMG_BIT(PMG_UNIT_CORE) : usable;
}
