#include "accessd/hardware/tally.h"

#include "accessd/hardware/rmids.h"
#include "accessd/hardware/slots.h"
#include "arch/extra.h"

/* Reading a lease's boxes one after the other blurs its two ends as much as a gap this short. */
#define NEGLIGIBLE_GAP MILLISECOND

/* Reserving and giving up */

struct tally *tally_get(struct box *box, unsigned counter, const struct pmg_setting *setting)
{
	for_each_tally (tally, box)
		if (tally->counter == counter && pmg_setting_equal(&tally->setting, setting))
			return tally;

	struct tally *tally = malloc(sizeof(*tally));
	if (!tally)
		return NULL;
	*tally = (struct tally){ .box = box, .setting = *setting, .counter = counter };
	tally->control = field_of(box, PMG_FIELD_CONTROL, counter, setting->config);
	tally->footprint = pmg_footprint(box->unit, setting->config, counter);
	tally->n_needs = pmg_needs(box->unit, setting, counter, tally->needs);
	LIST_INSERT_HEAD(&box->tallies, tally, link);
	return tally;
}

/* A register that fails here fails again when it is programmed, and is reported then. */
uint32_t outsiders_on(struct box *box, uint32_t counters, uint64_t controls[PMG_MAX_COUNTERS])
{
	struct register_copy copy = { 0 };
	uint32_t taken = 0;

	for_each_tally (tally, box)
		if (tally->started)
			counters &= ~tally->footprint;
	witness_stop(box, counters);
	for_each_counter (counter, counters) /* ours, if the CPU was offline when we let go */
		journal_restore_counter(box, counter);
	for_each_counter (counter, counters) {
		struct field control = field_of(box, PMG_FIELD_CONTROL, counter, 0);
		if (!control.at.mask || register_copy_read(&copy, control) ||
		    !pmg_control_in_use(box->unit, counter, copy.content))
			continue;
		taken |= PMG_BIT(counter);
		controls[counter] = copy.content;
	}
	return taken;
}

void tally_stop(struct tally *tally)
{
	if (!tally->started)
		return;
	if (tally->with_shares)
		witness_stop(tally->box, UINT32_MAX);
	for_each_counter (counter, tally->footprint)
		journal_restore_counter(tally->box, counter);
	tally->started = false;
}

static void retire(struct tally *tally)
{
	struct box *box = tally->box;

	LIST_REMOVE(tally, link);
	tally_stop(tally);
	if (box->unfrozen && LIST_EMPTY(&box->tallies)) {
		box->unfrozen = false;
		box->freeze_owner->n_unfrozen--;
		journal_restore_box(box);
		rmid_release(box);
	}
}

void tally_spoil_if(struct tally *tally, enum fault fault)
{
	if (!fault)
		return;
	retire(tally);
	tally->fault = fault;
}

void tally_free(struct tally *tally)
{
	if (!tally->fault)
		retire(tally);
	free(tally);
}

/* Counting */

enum fault tally_begin_count(struct tally *tally)
{
	struct box *box = tally->box;

	if (tally->with_shares) {
		witness_stop(box, UINT32_MAX);
		tally->last.count = 0;
		return slots_take(tally->control, &(struct pmg_snapshot){ 0 });
	}
	return count_read(box, tally->counter, UINT64_MAX, &tally->last.count);
}

enum fault tally_begin_again(struct tally *tally)
{
	enum fault fault = count_set(tally->box, tally->counter, tally->box->unit->start);

	if (fault)
		return fault;
	return tally_begin_count(tally);
}

/* The tallies of one level share a reading, so that the last is never above the peak. */
static enum fault take_reading(const struct tally *tally, struct pmg_snapshot *reading)
{
	struct box *box = tally->box;
	uint8_t query = tally_bank(tally)->query;

	if (tally->with_shares)
		return slots_take(tally->control, reading);
	for_each_tally (done, box) {
		if (!query || done == tally)
			break;
		if (done->last.ns == reading->ns && tally_bank(done)->query == query) {
			*reading = done->last;
			return FAULT_NONE;
		}
	}
	return count_read(box, tally->counter, tally->last.count, &reading->count);
}

static enum fault add_step(struct tally *tally)
{
	static const enum fault faults[] = { [PMG_STEP_BACK] = FAULT_ZEROED,
					     [PMG_STEP_LATE] = FAULT_LATE,
					     [PMG_STEP_INVALID] = FAULT_NO_READING };
	struct box *box = tally->box;
	struct pmg_snapshot next = { box->read_ns, .rmid = box->rmid };
	enum fault fault = take_reading(tally, &next);

	if (!fault)
		fault = faults[pmg_totals_advance(box->unit, tally->counter, &tally->last, &next,
						  tally->totals)];
	if (fault)
		return fault;
	tally->running_ns += next.ns - tally->last.ns;
	tally->last = next;
	if (tally->with_shares)
		tally->last.count = 0;
	return FAULT_NONE;
}

/*
 * Keeps the counter from overflowing. It pauses meanwhile, so that no marker sees it go back by
 * anything but half its range. The events of these microseconds are lost, once in many hours.
 */
static enum fault set_back(struct tally *tally)
{
	enum fault fault = counter_pause(tally->control);

	if (!fault)
		fault = add_step(tally);
	if (fault)
		return fault;
	if (tally_bank(tally)->has_narrow_writes)
		tally->n_jumps++;
	tally->last.count = pmg_set_back(tally->box->unit, tally->counter, tally->last.count);
	fault = count_set(tally->box, tally->counter, tally->last.count);
	if (fault)
		return fault;
	return counter_resume(tally->control);
}

static enum fault advance(struct tally *tally)
{
	enum fault fault = add_step(tally);

	if (fault || !pmg_needs_set_back(tally->box->unit, tally->counter, tally->last.count))
		return fault;
	return set_back(tally);
}

/* Leaves out the step in which the count was zeroed, and goes on from now. */
static enum fault skip_step(struct tally *tally)
{
	uint64_t gap = tally->box->read_ns - tally->last.ns;

	if (gap <= NEGLIGIBLE_GAP)
		tally->running_ns += gap;
	tally->last.ns = tally->box->read_ns;
	tally->n_jumps++;
	/* Someone who has taken the counter has zeroed it too, and it is not ours to write. */
	if (!control_is_ours(tally->control))
		return FAULT_REWRITTEN;
	return tally_begin_again(tally);
}

static void conclude_step(struct tally *tally, enum fault fault)
{
	if (fault == FAULT_ZEROED && tally->last.ns < tally->expects_zeroing_until)
		fault = skip_step(tally);
	tally_spoil_if(tally, fault);
}

/* The tally that counts slots with their shares, or NULL. */
static struct tally *running_shares(const struct box *box)
{
	for_each_tally (tally, box)
		if (tally->started && tally->with_shares)
			return tally;
	return NULL;
}

static void advance_all(struct box *box)
{
	struct tally *shares = running_shares(box);
	bool any_zeroed = false;

	for_each_tally (tally, box) {
		if (!tally->started || tally == shares)
			continue;
		enum fault fault = advance(tally);
		if (fault == FAULT_ZEROED)
			any_zeroed = true;
		conclude_step(tally, fault);
	}
	if (!shares)
		return;
	/* The kernel zeroes many counters at once, so without a witness the others stand in. */
	enum fault fault = any_zeroed && !box->witness.footprint ? FAULT_ZEROED : advance(shares);
	/* That reading may have found that someone has taken the witness. */
	if (!fault && any_zeroed && !box->witness.footprint)
		fault = FAULT_ZEROED;
	conclude_step(shares, fault);
}

/* The witness of the slots gets only a counter that no tally has reserved. */
void box_keep_witness(struct box *box)
{
	const struct tally *shares = running_shares(box);
	uint32_t spare = PMG_GENERAL_COUNTERS;

	if (!shares)
		return;
	for_each_tally (tally, box) {
		spare &= ~tally->footprint;
		if (pmg_extras_used(box->unit, tally->setting.config) & box->unit->alone)
			spare = 0;
	}
	witness_keep(box, shares->setting.config, spare);
}

void box_read_counts(struct box *box)
{
	box->read_ns = now_ns();
	advance_all(box);
}

void box_stop_idle(struct box *box)
{
	for_each_tally (tally, box)
		if (!tally->active_users)
			tally_stop(tally);
}
