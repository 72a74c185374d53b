#include "accessd/hardware/uncore_clock.h"

#define CLOCK PMG_FIXED(0) /* of the UBox */

/* Returns false if the count cannot be read. */
static bool read_once(struct box *box, unsigned counter, uint64_t *count)
{
	return count_read(box, counter, UINT64_MAX, count) == FAULT_NONE;
}

bool count_moves(struct box *box, unsigned counter)
{
	uint64_t before, after;

	return read_once(box, counter, &before) && read_once(box, counter, &after) &&
	       before != after;
}

/* The first box of the unit that sees @cpu, or NULL if it does not work. */
static struct box *working_box(const struct node *node, enum pmg_unit_id id, const struct cpu *cpu)
{
	const struct pmg_unit *unit = pmg_pmu_unit(&node->pmu, id);
	struct box *box = unit ? node_boxes_at(node, unit, cpu) : NULL;

	return box && !box->fault ? box : NULL;
}

/*
 * The uncore's clock stops while the socket sleeps, but the kernel wakes a CPU to read its MSRs.
 * MPERF counts only while that CPU runs, so it proves that the clock had time to tick.
 */
static bool is_still_while_awake(struct box *ubox)
{
	const struct node *node = ubox->node;
	struct box *cpu_clocks = node_boxes_at(node, &node->pmu.units[PMG_UNIT_CLOCKS], ubox->cpu);
	uint64_t before, after;

	if (!read_once(ubox, CLOCK, &before) || !read_once(ubox, CLOCK, &after) || before != after)
		return false;
	if (!count_moves(cpu_clocks, PMG_CLOCKS_MPERF))
		return false;
	return read_once(ubox, CLOCK, &after) && before == after && running_control(ubox, CLOCK);
}

/*
 * A counter that is off is borrowed for these few accesses only. The kernel would start it with
 * the same control as we do, so we could not tell later that it had become the kernel's.
 */
bool uncore_clock_stands_still(const struct box *box)
{
	struct box *ubox = working_box(box->node, PMG_UNIT_UBOX, box->cpu);

	if (!ubox)
		return false;
	box_reach_through(ubox, box->cpu);
	enum fault fault = field_set(field_of(ubox, PMG_FIELD_CONTROL, CLOCK, PMG_BOX_CLOCK));
	if (fault == FAULT_TAKEN) /* it runs already, for a lease or for someone else */
		return is_still_while_awake(ubox);

	bool still = !fault && is_still_while_awake(ubox);
	journal_restore_counter(ubox, CLOCK);
	return still;
}
