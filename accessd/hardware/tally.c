#include "accessd/hardware/tally.h"

#include "accessd/hardware/rmids.h"
#include "accessd/hardware/slots.h"
#include "accessd/hardware/uncore_clock.h"
#include "accessd/machine/kernel.h"
#include "arch/extra.h"

/* How long a zeroing that was announced may take to come. */
#define ZEROING_PATIENCE SECOND
/* Reading a lease's boxes one after the other blurs its two ends as much as a gap this short. */
#define NEGLIGIBLE_GAP MILLISECOND

static struct field control_of(const struct tally *tally)
{
	return field_of(tally->box, PMG_FIELD_CONTROL, tally->counter, tally->setting.config);
}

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
	tally->footprint = pmg_footprint(box->unit, setting->config, counter);
	tally->n_needs = pmg_needs(box->unit, setting, counter, tally->needs);
	LIST_INSERT_HEAD(&box->tallies, tally, link);
	return tally;
}

/* A register that fails here fails again when it is programmed, and is reported then. */
uint64_t outsider_on(struct box *box, unsigned counter)
{
	for_each_tally (tally, box)
		if ((tally->footprint & PMG_BIT(counter)) && tally->started)
			return 0;
	witness_stop(box, PMG_BIT(counter));
	journal_restore_counter(box, counter); /* ours, if the CPU was offline when we let go */
	return running_control(box, counter);
}

static void stop(struct tally *tally)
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
	stop(tally);
	if (box->unfrozen && LIST_EMPTY(&box->tallies)) {
		box->unfrozen = false;
		box->freeze_owner->n_unfrozen--;
		journal_restore_box(box);
		rmid_release(box);
	}
}

static void spoil_if(struct tally *tally, enum fault fault)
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

/* Takes the first reading, which is the baseline. */
static enum fault begin_count(struct tally *tally)
{
	struct box *box = tally->box;

	if (tally->with_shares) {
		witness_stop(box, UINT32_MAX);
		tally->last.count = 0;
		return slots_take(control_of(tally), &(struct pmg_snapshot){ 0 });
	}
	return count_read(box, tally->counter, UINT64_MAX, &tally->last.count);
}

/* The tallies of one level share a reading, so that the last is never above the peak. */
static enum fault take_reading(const struct tally *tally, struct pmg_snapshot *reading)
{
	struct box *box = tally->box;
	uint8_t query = tally_bank(tally)->query;

	if (tally->with_shares)
		return slots_take(control_of(tally), reading);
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
	enum fault fault = counter_pause(control_of(tally));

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
	return counter_resume(control_of(tally));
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
	if (!control_is_ours(control_of(tally)))
		return FAULT_REWRITTEN;
	enum fault fault = count_set(tally->box, tally->counter, tally->box->unit->start);
	if (fault)
		return fault;
	return begin_count(tally);
}

static void conclude_step(struct tally *tally, enum fault fault)
{
	if (fault == FAULT_ZEROED && tally->last.ns < tally->expects_zeroing_until)
		fault = skip_step(tally);
	spoil_if(tally, fault);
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

/* Checking that nothing has touched the counters */

/* Counters share some registers, and one reading of those serves them all. */
struct register_copy {
	uint32_t address;
	uint64_t content;
	enum fault fault;
};

static enum fault check_need(struct box *box, struct pmg_need need, struct register_copy *copies)
{
	struct field field = field_of(box, need.kind, need.counter, need.value);
	struct register_copy *copy = &copies[need.kind];

	if (!field.at.mask)
		return FAULT_NONE;
	if (copy->address != field.at.address)
		copy->fault = register_read(field, &copy->content);
	copy->address = field.at.address;
	if (copy->fault || (copy->content & field.at.mask) == field.at.value)
		return copy->fault;
	return need.kind == PMG_FIELD_GLOBAL_ENABLE ? FAULT_DISABLED : FAULT_REWRITTEN;
}

static enum fault check_tally(const struct tally *tally, struct register_copy *copies)
{
	struct box *box = tally->box;
	enum fault fault = FAULT_NONE;

	if (box->rmid)
		fault = check_need(box, (struct pmg_need){ PMG_FIELD_RMID, 0, box->rmid }, copies);
	for (size_t i = 0; i < tally->n_needs && !fault; i++)
		fault = check_need(box, tally->needs[i], copies);
	if (fault || !box->sibling || tally->counter >= PMG_FIXED(0))
		return fault;

	/* Placement keeps our own events apart, so a clash is with an outsider, who is harmed too.
	 */
	uint64_t twin = running_control(box->sibling, tally->counter);
	bool leaks = pmg_config_leaks(box->unit, twin) ||
		     pmg_config_leaks(box->unit, tally->setting.config);
	return twin && leaks ? FAULT_LEAKED_INTO : FAULT_NONE;
}

static void spoil_started(struct box *box, enum fault fault)
{
	for_each_tally (tally, box)
		if (tally->started)
			spoil_if(tally, fault);
}

/* All boxes under a socket's freeze go at once, since the next lease will clear it. */
static void spoil_socket(const struct box *owner, enum fault fault)
{
	for_each_box (box, owner->node)
		if (box->freeze_owner == owner)
			spoil_started(box, fault);
}

static enum fault read_freeze(struct box *box, enum pmg_field_kind kind)
{
	struct field field = field_of(box, kind, 0, 0);
	uint64_t content;
	enum fault fault = register_read(field, &content);

	if (fault)
		return fault;
	return content & field.at.mask & ~field.at.value ? FAULT_FROZEN : FAULT_NONE;
}

static void check_socket_freeze(struct box *box)
{
	enum fault fault = read_freeze(box, PMG_FIELD_SOCKET_FREEZE);

	if (fault)
		spoil_socket(box->freeze_owner, fault);
}

/* A count of our own that moves saves borrowing the clock. */
static bool is_seen_to_count(struct box *box)
{
	for_each_tally (tally, box)
		if (tally->started)
			return count_moves(box, tally->counter);
	return false;
}

void box_check_clock(struct box *box, const struct box **checked)
{
	const struct box *owner = box->freeze_owner;

	if (!pmg_freeze_is_write_only(&box->unit->socket_freeze) || !owner->n_unfrozen)
		return;
	if (*checked == owner)
		return;
	*checked = owner;
	if (!is_seen_to_count(box) && uncore_clock_stands_still(box))
		spoil_socket(owner, FAULT_FROZEN);
}

static void check_box(struct box *box)
{
	struct register_copy copies[PMG_N_FIELD_KINDS] = { 0 };

	for_each_tally (tally, box)
		if (tally->started)
			spoil_if(tally, check_tally(tally, copies));
	if (box->unfrozen)
		spoil_started(box, read_freeze(box, PMG_FIELD_BOX_FREEZE));
	if (box->unfrozen) /* unless that has retired the last tally */
		check_socket_freeze(box);
}

/* The controls are checked after the counts are read, so that they vouch for those counts. */
void box_sample(struct box *box)
{
	box->read_ns = now_ns();
	advance_all(box);
	check_box(box);
	box_keep_witness(box);
}

void box_read_counts(struct box *box)
{
	box->read_ns = now_ns();
	advance_all(box);
}

void box_expect_zeroing(struct box *box)
{
	box_sample(box);
	for_each_tally (tally, box)
		tally->expects_zeroing_until = box->read_ns + ZEROING_PATIENCE;
}

void box_expect_no_zeroing(struct box *box)
{
	box_sample(box);
	for_each_tally (tally, box)
		tally->expects_zeroing_until = 0;
}

/* Starting */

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
		check_socket_freeze(box);
	box->unfrozen = true;
	box->freeze_owner->n_unfrozen++;
	return clear_freezes(box);
}

static enum fault program(struct tally *tally, struct register_copy *copies)
{
	struct box *box = tally->box;
	enum fault fault = kernel_owns_unit(box->unit);

	if (!fault)
		fault = unfreeze(box);
	tally->started = true;
	if (!fault && box->unit->rmids.count && !box->rmid)
		fault = rmid_assign(box, tally->uid);
	for (size_t i = 0; i < tally->n_needs && !fault; i++) {
		const struct pmg_need *need = &tally->needs[i];
		/* The global enables are mostly on already, and one reading shows that for all. */
		if (need->kind == PMG_FIELD_GLOBAL_ENABLE && !check_need(box, *need, copies))
			continue;
		struct field field = field_of(box, need->kind, need->counter, need->value);
		if (need->kind == PMG_FIELD_CONTROL && need->counter == tally->counter)
			fault = counter_start(field);
		else
			fault = field_set(field);
	}
	if (fault)
		return fault;
	return begin_count(tally);
}

/* Returns whether it was due, and has started. Programming is no part of its running time. */
static bool start_if_due(struct tally *tally, struct register_copy *copies)
{
	if (tally->started || !tally->active_users)
		return false;
	spoil_if(tally, program(tally, copies));
	tally->last.ns = now_ns();
	return !tally->fault;
}

/* Slots that were counted alone start again from 0, as their shares need. */
static void add_wanted_shares(struct tally *tally)
{
	if (!tally->wants_shares || tally->with_shares)
		return;
	stop(tally);
	tally->with_shares = true;
}

void box_start(struct box *box)
{
	struct register_copy copies[PMG_N_FIELD_KINDS] = { 0 };
	struct tally *fresh[PMG_MAX_COUNTERS];
	size_t n = 0;

	box_sample(box);
	box_stop_idle(box);
	/* A freeze bit that is write-only may have been set since the box began to count. */
	if (box->unfrozen)
		clear_freezes(box);
	for_each_tally (tally, box)
		add_wanted_shares(tally);
	for_each_tally (tally, box)
		if (start_if_due(tally, copies))
			fresh[n++] = tally;
	if (n)
		check_box(box);
	box_keep_witness(box);

	while (n--) {
		/* Its lease counts from the sample on, and has missed nothing. */
		fresh[n]->last.ns = box->read_ns;
		/* What is wrong this soon is the box's own fault, not a neighbour's. */
		if (fresh[n]->fault == FAULT_REWRITTEN)
			fresh[n]->fault = FAULT_DROPS_WRITES;
		if (fresh[n]->fault == FAULT_DISABLED || fresh[n]->fault == FAULT_FROZEN)
			fresh[n]->fault = FAULT_STAYS_FROZEN;
	}
}

void box_stop_idle(struct box *box)
{
	for_each_tally (tally, box)
		if (!tally->active_users)
			stop(tally);
}

void box_go_on(struct box *box)
{
	struct register_copy copies[PMG_N_FIELD_KINDS] = { 0 };

	for_each_tally (tally, box)
		start_if_due(tally, copies);
	box_keep_witness(box);
}
