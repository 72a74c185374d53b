#include "accessd/hardware/probe.h"

#include "accessd/device.h"
#include "accessd/hardware/start.h"

#define PATIENCE (50 * MILLISECOND)
/* For a box probed within the last second, so that asking again and again cannot stall others. */
#define SHORT_PATIENCE (2 * MILLISECOND)

/* What a neighbour has done makes a box busy, and busy is not dead. */
static void conclude(struct box *box, enum fault fault)
{
	bool busy = fault_result(fault) == WIRE_E_BUSY;

	if (busy)
		box->state = WIRE_BOX_BUSY;
	else
		box->state = fault ? WIRE_BOX_FAILED : WIRE_BOX_LIVE;
	box->fault = busy ? FAULT_NONE : fault;
	if (box->probe)
		tally_free(box->probe);
	box->probe = NULL;
}

static enum fault read_something(struct box *box)
{
	enum fault fault = FAULT_REJECTED;

	for_each_counter (counter, box->unit->counters)
		if (fault)
			fault = count_read(box, counter, UINT64_MAX, &(uint64_t){ 0 });
	return fault;
}

/* Reserves the highest counter that is free, if there is one. */
static struct tally *reserve(struct box *box, uint64_t config)
{
	uint32_t counters = pmg_counters_for(box->unit, config);
	uint64_t controls[PMG_MAX_COUNTERS];

	if (counters & PMG_GENERAL_COUNTERS) /* the watchdog may want a fixed one at any time */
		counters &= PMG_GENERAL_COUNTERS;
	for_each_tally (tally, box)
		counters &= ~tally->footprint;
	for (int counter = PMG_MAX_COUNTERS - 1; counter >= 0; counter--)
		if ((counters & PMG_BIT(counter)) && !outsiders_on(box, PMG_BIT(counter), controls))
			return tally_get(box, counter, &(struct pmg_setting){ config });
	return NULL;
}

static void count_something(struct box *box)
{
	const struct pmg_unit *unit = box->unit;
	size_t n = unit->n_probes;

	box->probe = reserve(box, n ? unit->probes[box->n_tries++ % n] : unit->probe);
	if (!box->probe) {
		conclude(box, FAULT_NO_ROOM);
		return;
	}
	box->probe->active_users = 1;
	box_start(box);
}

/*
 * Probes all instances of a unit together. A silent channel counts as unpopulated if another one
 * ticks, so their results must be equally fresh.
 */
bool probe_begin(struct box *first)
{
	bool begun = false;

	for (struct box *box = first; box < first + pmg_unit_instances(first->unit); box++) {
		if (box->settled || (box->state != WIRE_BOX_FAILED && box->state != WIRE_BOX_BUSY))
			continue;
		bool again = box->probed_ns && now_ns() - box->probed_ns < SECOND;
		box->probed_ns = now_ns();
		box->probe_deadline = box->probed_ns + (again ? SHORT_PATIENCE : PATIENCE);
		if (pmg_unit_programmable(box->unit))
			count_something(box);
		else
			conclude(box, read_something(box));
		begun = true;
	}
	return begun;
}

/* Returns whether it is still waiting. A unit with several probe events tries each in turn. */
static bool check_probe(struct box *box)
{
	/* On a busy node the time may be up before each of a unit's probes has had one turn. */
	bool time_is_up = now_ns() >= box->probe_deadline && box->n_tries >= box->unit->n_probes;

	box_sample(box);
	if (box->probe->fault || box->probe->totals[0]) {
		conclude(box, box->probe->fault);
	} else if (time_is_up) {
		conclude(box, FAULT_NO_TICKS);
	} else if (box->unit->n_probes && box->probe->running_ns >= MILLISECOND) {
		tally_free(box->probe);
		count_something(box);
	}
	return box->probe;
}

/* Whether the box has failed as one that the chip lacks would, and the chip may lack it. */
static bool is_phantom(const struct box *box, size_t n_ticking, size_t n_silent)
{
	const struct pmg_unit *unit = box->unit;

	if (!fault_fits_phantom(box->fault))
		return false;
	if (box->maybe_phantom || (unit->drops_if_inactive && box->fault == FAULT_DROPS_WRITES))
		return true;
	/* A silent box keeps what is written, so it is harmless in a sum, be it real or not. */
	return box->fault != FAULT_NO_TICKS &&
	       (n_ticking == unit->n_real || n_ticking + n_silent == unit->n_real);
}

/* A box that has failed is judged beside the other instances of its domain. */
static void compare_instances(struct box *box)
{
	const struct box *first = box - box->instance;
	size_t n_ticking = 0, n_silent = 0;

	for (const struct box *it = first; it < first + pmg_unit_instances(box->unit); it++) {
		if (it->state == WIRE_BOX_LIVE || it->state == WIRE_BOX_BUSY)
			n_ticking++;
		else if (!it->maybe_phantom &&
			 (it->state == WIRE_BOX_UNPOPULATED || it->fault == FAULT_NO_TICKS))
			n_silent++;
	}
	if (!n_ticking)
		return;
	if (is_phantom(box, n_ticking, n_silent)) {
		box_settle(box, FAULT_PHANTOM);
	} else if (box->fault == FAULT_NO_TICKS && !box->unit->never_empty) {
		box->state = WIRE_BOX_UNPOPULATED;
		box->fault = FAULT_NONE;
	}
}

void probes_finish(struct node *node)
{
	for (bool waiting = true; waiting;) {
		waiting = false;
		for_each_box (box, node)
			if (box->probe && check_probe(box))
				waiting = true;
		if (waiting)
			device_sleep(MILLISECOND);
	}
	for_each_box (box, node)
		if (box->state == WIRE_BOX_FAILED && !box->settled)
			compare_instances(box);
}

void probe_node(struct node *node)
{
	for_each_box (box, node)
		if (box->instance == 0)
			probe_begin(box);
	probes_finish(node);
}
