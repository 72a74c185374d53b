#include "accessd/summary.h"

#include <stdio.h>

#include "accessd/device.h"
#include "accessd/hardware/kernel.h"
#include "accessd/hardware/registers.h"
#include "accessd/hardware/tags.h"
#include "accessd/server/daemon.h"

#define LINE_SIZE (CAUSE_TEXT_SIZE + 96)

/* Returns how many of the unit's boxes are usable. */
static size_t describe_unit(struct node *node, const struct pmg_unit *unit, char line[LINE_SIZE])
{
	size_t n_usable = 0, n_failed = 0;
	char reason[CAUSE_TEXT_SIZE] = "";

	for_each_box (box, node) {
		n_usable += box->unit == unit && !box->fault;
		if (box->unit == unit && box->state == WIRE_BOX_FAILED && !n_failed++)
			cause_text(&(struct cause){ unit, box->instance, box->fault }, reason);
	}
	snprintf(line, LINE_SIZE, "unit %s: %zu of %zu boxes usable%s%s", unit->name, n_usable,
		 n_usable + n_failed, n_failed ? "; " : "", reason);
	return n_usable;
}

static void describe_node(const struct node *node, char line[LINE_SIZE])
{
	snprintf(line, LINE_SIZE, "%s: %s; %zu CPUs on %zu sockets (source: %s)", node->pmu.brand,
		 node->pmu.model ? node->pmu.model->title
				 : "not supported, so nothing can be measured",
		 node->n_cpus, node->n_domains[PMG_SCOPE_SOCKET], device_source);
}

void summary_log(struct node *node)
{
	char line[LINE_SIZE];

	describe_node(node, line);
	log_line("%s", line);
	for_each_unit (unit, &node->pmu) {
		describe_unit(node, unit, line);
		if (!pmg_unit_absent(unit))
			log_line("%s", line);
	}
}

/* In place of the probe, which writes: can the box be read, and would writes be let through? */
static void inspect(struct box *box, enum fault on_writing)
{
	unsigned counter = __builtin_ctz(box->unit->counters);
	uint64_t count;

	/* To read a count by its tag is to write. */
	enum fault fault = box->unit->tags.count ? on_writing ?: tags_refused(box)
						 : count_read(box, counter, UINT64_MAX, &count);
	if (!fault && field_of(box, PMG_FIELD_CONTROL, counter, 0).at.mask &&
	    (on_writing == FAULT_LOCKDOWN || box->unit->access == PMG_ACCESS_MSR || box->thawer))
		fault = on_writing;
	if (fault)
		box_settle(box, box->maybe_phantom ? WIRE_BOX_PHANTOM : WIRE_BOX_FAILED, fault);
}

static void print_addresses(const struct box *box)
{
	static const char *const spaces[] = { "msr", "pci", "mmio" };
	struct pmg_writes writes;
	bool any = false;

	while (box->fault)
		box++;
	for (size_t access = 0; access < PMG_COUNT(spaces); access++) {
		writes.n = 0;
		pmg_writes_add(&writes, box->unit, box->site, access);
		for (size_t i = 0; i < writes.n; i++, any = true)
			printf("%s %s:%#x",
			       any ? "" : "    would write, in its first box:", spaces[access],
			       writes.items[i].address);
	}
	printf(any ? "\n" : "    would only read\n");
}

bool summary_check(struct node *node, const struct policy *policy)
{
	enum fault on_writing = kernel_write_fault(FAULT_NONE);
	char line[LINE_SIZE];
	size_t n_usable = 0;
	struct reply text;

	for_each_box (box, node)
		if (!box->settled)
			inspect(box, on_writing);
	describe_node(node, line);
	printf("%s\n", line);
	for_each_unit (unit, &node->pmu) {
		size_t n = describe_unit(node, unit, line);
		if (!pmg_unit_absent(unit))
			printf("%s\n", line);
		if (n)
			print_addresses(node->first_box[unit->id]);
		/* What can only be read does not make up for a core PMU that cannot be programmed.
		 */
		if (unit->id == PMG_UNIT_CORE || !(policy->units & PMG_BIT(PMG_UNIT_CORE)))
			n_usable += n;
	}

	reply_begin(&text);
	policy_print(&text, policy, node);
	printf("No register was written, so no unit was probed for liveness.\n\n%.*s",
	       (int)text.text.size, text.text.data);
	reply_discard(&text);
	return n_usable;
}
