#include "accessd/hardware/start.h"

#include "accessd/hardware/journal.h"
#include "accessd/hardware/rmids.h"
#include "accessd/machine/kernel.h"

static enum fault clear_freezes(struct box *box)
{
	enum fault fault = field_set(field_of(box, PMG_FIELD_SOCKET_FREEZE, 0, 0));

	if (fault)
		return fault;
	return field_set(field_of(box, PMG_FIELD_BOX_FREEZE, 0, 0));
}

static enum fault unfreeze(struct box *box)
{
	if (box->unfrozen)
		return FAULT_NONE;
	if (box->freeze_owner->n_unfrozen)
		box_check_socket_freeze(box);
	box->unfrozen = true;
	box->freeze_owner->n_unfrozen++;
	return clear_freezes(box);
}

/* The global enables are mostly on already, and one reading shows that for all. */
static enum fault set_need(struct box *box, struct pmg_need need, struct register_copy *enables)
{
	struct field field = field_of(box, need.kind, need.counter, need.value);
	bool is_enable = need.kind == PMG_FIELD_GLOBAL_ENABLE && field.at.mask;

	if (is_enable && !register_copy_read(enables, field) &&
	    field_holds(field, enables->content))
		return FAULT_NONE;
	return field_set(field);
}

/* Sets what must be in place before the tally's own control: see pmg_needs(). */
static enum fault begin_start(struct tally *tally, struct register_copy *enables)
{
	struct box *box = tally->box;
	enum fault fault = kernel_owns_unit(box->unit);

	if (!fault)
		fault = unfreeze(box);
	tally->started = true;
	if (!fault && box->unit->rmids.count && !box->rmid)
		fault = rmid_assign(box, tally->uid);
	for (size_t i = 0; !fault && !tally_is_own_control(tally, &tally->needs[i]); i++)
		fault = set_need(box, tally->needs[i], enables);
	return fault;
}

/* Sets the controls of @counters, which share a register, unless they have a fault by now. */
static void set_controls(uint32_t counters, struct tally *const *due, enum fault *faults)
{
	struct field any = due[__builtin_ctz(counters)]->control;
	uint32_t prepared = 0;
	uint64_t content;

	if (!any.at.mask)
		return;
	enum fault fault = register_read(any, &content);
	for_each_counter (counter, counters) {
		if (!faults[counter])
			faults[counter] = fault;
		if (!faults[counter])
			faults[counter] = counter_prepare(due[counter]->control, &content);
		if (!faults[counter])
			prepared |= PMG_BIT(counter);
	}
	if (prepared)
		fault = register_write(any, content);
	for_each_counter (counter, prepared)
		faults[counter] = fault;
}

/* Programming is no part of the tally's running time. */
static enum fault finish_start(struct tally *tally, struct register_copy *enables)
{
	struct box *box = tally->box;
	struct pmg_need enable = { PMG_FIELD_GLOBAL_ENABLE, tally->counter };
	enum fault fault = set_need(box, enable, enables);

	if (fault)
		return fault;
	if (count_takes_preload(box, tally->counter) && !tally->with_shares)
		tally->last.count = box->unit->start;
	else
		fault = tally_begin_count(tally);
	tally->last.ns = now_ns();
	return fault;
}

/* Returns the counters whose tallies have started. Those are in @due, by their counter. */
static uint32_t start_due(struct box *box, struct tally *due[PMG_MAX_COUNTERS])
{
	struct register_copy enables = { 0 };
	enum fault faults[PMG_MAX_COUNTERS];
	uint32_t left = 0, started = 0;

	for_each_tally (tally, box) {
		if (tally_is_due(tally)) {
			due[tally->counter] = tally;
			left |= PMG_BIT(tally->counter);
		}
	}
	while (left) {
		uint32_t counters = left & pmg_control_sharers(box->unit, __builtin_ctz(left));
		for_each_counter (counter, counters)
			faults[counter] = begin_start(due[counter], &enables);
		set_controls(counters, due, faults);
		for_each_counter (counter, counters) {
			if (!faults[counter])
				faults[counter] = finish_start(due[counter], &enables);
			if (!faults[counter])
				started |= PMG_BIT(counter);
			tally_spoil_if(due[counter], faults[counter]);
		}
		left &= ~counters;
	}
	return started;
}

/* Slots that were counted alone start again from 0, as their shares need. */
static void add_wanted_shares(struct tally *tally)
{
	if (!tally->wants_shares || tally->with_shares)
		return;
	tally_stop(tally);
	tally->with_shares = true;
}

/*
 * No value depends on this check, since another follows each count. It lets a box that has died be
 * refused at once, and for the right reason. For a core that has passed its probe, one control will
 * do: cores are many, and each access interrupts one.
 */
static void check_start(struct box *box, struct tally *fresh)
{
	if (box->unit->id == PMG_UNIT_CORE) {
		/* This comes first, since a core that drops all writes also looks disabled. */
		if (!control_is_ours(fresh->control))
			tally_spoil_if(fresh, FAULT_REWRITTEN);
		else if (!box->probe)
			return;
	}
	box_check(box);
}

void box_start(struct box *box)
{
	struct tally *due[PMG_MAX_COUNTERS];

	box_sample(box);
	box_stop_idle(box);
	/* A freeze bit that is write-only may have been set since the box began to count. */
	if (box->unfrozen)
		clear_freezes(box);
	for_each_tally (tally, box)
		add_wanted_shares(tally);
	uint32_t started = start_due(box, due);
	if (started)
		check_start(box, due[__builtin_ctz(started)]);
	box_keep_witness(box);

	for_each_counter (counter, started) {
		struct tally *fresh = due[counter];
		/* Its lease counts from the sample on, and has missed nothing. */
		fresh->last.ns = box->read_ns;
		/* What is wrong this soon is the box's own fault, not a neighbour's. */
		if (fresh->fault == FAULT_REWRITTEN)
			fresh->fault = FAULT_DROPS_WRITES;
		if (fresh->fault == FAULT_DISABLED || fresh->fault == FAULT_FROZEN)
			fresh->fault = FAULT_STAYS_FROZEN;
	}
}

void box_go_on(struct box *box)
{
	struct tally *due[PMG_MAX_COUNTERS];

	start_due(box, due);
	box_keep_witness(box);
}
