#include "accessd/hardware/probe.h"

#include <stdlib.h>
#include <time.h>

#include "accessd/hardware/journal.h"
#include "accessd/hardware/tally.h"

#define PATIENCE (50 * MILLISECOND)
/* For a box probed within the last second, so that asking again and again cannot stall others. */
#define SHORT_PATIENCE (2 * MILLISECOND)

struct probe {
	struct box *box;
	struct tally *tally; /* while the probe waits for a tick */
	uint64_t deadline;
};

static void conclude(struct probe *probe, enum wire_box_state state, enum fault fault)
{
	probe->box->state = state;
	probe->box->fault = fault;
	if (probe->tally)
		tally_free(probe->tally);
	probe->tally = NULL;
}

static void probe_read_only(struct probe *probe)
{
	enum fault fault = FAULT_REJECTED;
	uint64_t count;

	for_each_counter (counter, probe->box->unit->counters)
		if (fault)
			fault = count_read(probe->box, counter, UINT64_MAX, &count);
	if (fault == FAULT_RESCTRL) /* which may be unmounted at any time */
		conclude(probe, WIRE_BOX_BUSY, FAULT_NONE);
	else
		conclude(probe, fault ? WIRE_BOX_FAILED : WIRE_BOX_LIVE, fault);
}

static enum fault find_free_counter(struct box *box, uint64_t config, int *found)
{
	uint32_t counters = pmg_counters_for(box->unit, config);

	if (counters & PMG_GENERAL_COUNTERS) /* the watchdog may want a fixed one at any time */
		counters &= PMG_GENERAL_COUNTERS;

	for_each_tally (tally, box)
		counters &= ~tally->footprint;
	for (*found = PMG_MAX_COUNTERS - 1; *found >= 0; --*found) {
		uint64_t in_use;
		if (!(counters & PMG_BIT(*found)))
			continue;
		journal_restore_counter(box, *found);
		enum fault fault = counter_in_use(box, *found, &in_use);
		if (fault || !in_use)
			return fault;
	}
	return FAULT_NONE;
}

static void count_something(struct probe *probe)
{
	struct box *box = probe->box;
	const struct pmg_unit *unit = box->unit;
	struct pmg_setting setting = { unit->n_probes
					       ? unit->probes[box->n_tries++ % unit->n_probes]
					       : unit->probe };
	int counter;

	enum fault fault = find_free_counter(box, setting.config, &counter);
	probe->tally = fault || counter < 0 ? NULL : tally_get(box, counter, &setting);
	if (!probe->tally) {
		conclude(probe, fault ? WIRE_BOX_FAILED : WIRE_BOX_BUSY, fault);
		return;
	}
	probe->tally->active_users = 1;
	box_start(box);
}

static void begin(struct probe *probe)
{
	struct box *box = probe->box;
	uint64_t now = now_ns();
	bool again = box->probed_ns && now - box->probed_ns < SECOND;

	probe->deadline = now + (again ? SHORT_PATIENCE : PATIENCE);
	box->probed_ns = now;
	if (!pmg_unit_programmable(box->unit))
		probe_read_only(probe);
	else
		count_something(probe);
}

/* Returns whether it is still waiting. */
static bool look(struct probe *probe)
{
	if (!probe->tally)
		return false;
	/* On a busy node the time may be up before each of a unit's probes has had one turn. */
	bool last_look =
		now_ns() >= probe->deadline && probe->box->n_tries >= probe->box->unit->n_probes;
	box_sample(probe->box);

	enum fault fault = probe->tally->fault;
	if (fault_status(fault) == WIRE_DISTURBED)
		conclude(probe, WIRE_BOX_BUSY, FAULT_NONE);
	else if (fault)
		conclude(probe, WIRE_BOX_FAILED, fault);
	else if (probe->tally->totals[0])
		conclude(probe, WIRE_BOX_LIVE, FAULT_NONE);
	else if (last_look)
		conclude(probe, WIRE_BOX_FAILED, FAULT_NO_TICKS);
	if (probe->tally && probe->box->unit->n_probes && probe->tally->running_ns >= MILLISECOND) {
		tally_free(probe->tally);
		count_something(probe);
	}
	return probe->tally;
}

/* A box is judged beside the other instances of its domain. Busy is not dead. */
static void compare_instances(struct box *box)
{
	struct box *first = box - box->instance, *end = first + pmg_unit_instances(box->unit);
	bool any_ticks = false;

	for (box = first; box < end; box++)
		any_ticks |= box->state == WIRE_BOX_LIVE || box->state == WIRE_BOX_BUSY;
	for (box = first; box < end && any_ticks; box++) {
		if (box->state != WIRE_BOX_FAILED || box->settled)
			continue;
		if (box->maybe_phantom)
			box_settle(box, WIRE_BOX_PHANTOM, FAULT_PHANTOM);
		else if (box->fault == FAULT_NO_TICKS && !box->unit->never_empty)
			conclude(&(struct probe){ box }, WIRE_BOX_UNPOPULATED, FAULT_NONE);
	}
}

static void run(struct probe *probes, size_t n)
{
	for (size_t i = 0; i < n; i++)
		begin(&probes[i]);
	for (;;) {
		bool waiting = false;
		for (size_t i = 0; i < n; i++)
			waiting |= look(&probes[i]);
		if (!waiting)
			break;
		nanosleep(&(struct timespec){ .tv_nsec = MILLISECOND }, NULL);
	}
	for (size_t i = 0; i < n; i++)
		compare_instances(probes[i].box);
}

void probe_boxes(struct node *node, struct box *const *boxes, size_t n)
{
	size_t n_boxes = boxes ? n : node->n_boxes, n_probes = 0;
	struct probe *probes = calloc(n_boxes + 1, sizeof(*probes));

	for (size_t i = 0; probes && i < n_boxes; i++) {
		struct box *box = boxes ? boxes[i] : &node->boxes[i];
		if (!box->settled && (box->state == WIRE_BOX_FAILED || box->state == WIRE_BOX_BUSY))
			probes[n_probes++].box = box;
	}
	run(probes, n_probes);
	free(probes);
}
