#include "accessd/hardware/check.h"

#include "accessd/hardware/journal.h"
#include "accessd/hardware/uncore_clock.h"
#include "arch/extra.h"

/* How long a zeroing that was announced may take to come. */
#define ZEROING_PATIENCE SECOND

/* Freezes */

static void spoil_started(struct box *box, enum fault fault)
{
	for_each_tally (tally, box)
		if (tally->started)
			tally_spoil_if(tally, fault);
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

void box_check_socket_freeze(struct box *box)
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

	if (!pmg_freeze_is_write_only(&box->unit->socket_freeze) || *checked == owner)
		return;
	*checked = owner;
	if (owner->n_unfrozen && !is_seen_to_count(box) && uncore_clock_stands_still(box))
		spoil_socket(owner, FAULT_FROZEN);
}

/* What a tally needs besides its own control */

static enum fault check_need(struct box *box, struct pmg_need need, struct register_copy *copies)
{
	struct field field = field_of(box, need.kind, need.counter, need.value);
	struct register_copy *copy = &copies[need.kind];

	if (!field.at.mask)
		return FAULT_NONE;
	if (register_copy_read(copy, field) || field_holds(field, copy->content))
		return copy->fault;
	return need.kind == PMG_FIELD_GLOBAL_ENABLE ? FAULT_DISABLED : FAULT_REWRITTEN;
}

/* Placement keeps our own events apart, so a clash is with an outsider, who is harmed too. */
static enum fault check_sibling(const struct tally *tally)
{
	const struct box *box = tally->box;

	if (!box->sibling || tally->counter >= PMG_FIXED(0))
		return FAULT_NONE;

	uint64_t twin = running_control(box->sibling, tally->counter);
	bool leaks = pmg_config_leaks(box->unit, twin) ||
		     pmg_config_leaks(box->unit, tally->setting.config);
	return twin && leaks ? FAULT_LEAKED_INTO : FAULT_NONE;
}

static enum fault check_needs(const struct tally *tally, struct register_copy *copies)
{
	struct box *box = tally->box;
	enum fault fault = FAULT_NONE;

	if (box->rmid)
		fault = check_need(box, (struct pmg_need){ PMG_FIELD_RMID, 0, box->rmid }, copies);
	for (size_t i = 0; i < tally->n_needs && !fault; i++)
		if (!tally_is_own_control(tally, &tally->needs[i]))
			fault = check_need(box, tally->needs[i], copies);
	if (fault)
		return fault;
	return check_sibling(tally);
}

/* The controls, and what becomes of those whose turn is over */

/*
 * Whether one write of its selector is all that sets the tally apart from another on its counters.
 * Where counts leak between siblings, both must stop before either goes on.
 */
static bool is_selector_alone(const struct tally *tally)
{
	const struct box *box = tally->box;
	const struct pmg_field *at = &tally->control.at;
	bool takes_one_write = at->access == PMG_ACCESS_MSR || at->size == 4;

	return tally_bank(tally)->kind == PMG_CONTROL_SELECT && takes_one_write && !box->sibling &&
	       pmg_control_in_use(box->unit, tally->counter, at->value) &&
	       !pmg_extras_used(box->unit, tally->setting.config);
}

/* The tally of the next pass that can take the running counter over, or NULL. */
static struct tally *find_successor(const struct tally *idle)
{
	for_each_tally (tally, idle->box)
		if (tally_is_due(tally) && tally->footprint == idle->footprint &&
		    is_selector_alone(tally) && is_selector_alone(idle))
			return tally;
	return NULL;
}

static void hand_over(struct tally *idle, struct tally *successor)
{
	enum fault fault = counter_reselect(successor->control);

	idle->started = false;
	successor->started = true;
	if (!fault)
		fault = tally_begin_count(successor);
	if (!fault && successor->last.count < successor->box->unit->start)
		fault = tally_begin_again(successor);
	successor->last.ns = now_ns();
	tally_spoil_if(successor, fault);
}

/* @counters have running tallies, whose controls share a register. */
static void check_controls(struct box *box, uint32_t counters, struct tally *const *running)
{
	struct tally *first = running[__builtin_ctz(counters)];
	uint32_t rewritten = 0, idle = 0;
	uint64_t content;
	enum fault fault = register_read(first->control, &content);

	for_each_counter (counter, counters) {
		if (fault || !field_holds(running[counter]->control, content))
			rewritten |= PMG_BIT(counter);
		else if (!running[counter]->active_users)
			idle |= PMG_BIT(counter);
	}
	struct tally *successor = idle ? find_successor(first) : NULL;
	if (successor) { /* a selector has a register to itself */
		hand_over(first, successor);
		return;
	}
	journal_restore_controls(box, idle, content);
	for_each_counter (counter, idle)
		tally_stop(running[counter]);
	for_each_counter (counter, rewritten)
		tally_spoil_if(running[counter], fault ? fault : FAULT_REWRITTEN);
}

/* The controls come last: some tallies stop there, and all else must have vouched for them. */
void box_check(struct box *box)
{
	struct register_copy copies[PMG_N_FIELD_KINDS] = { 0 };
	struct tally *running[PMG_MAX_COUNTERS];
	uint32_t unchecked = 0;

	if (box->unfrozen)
		spoil_started(box, read_freeze(box, PMG_FIELD_BOX_FREEZE));
	if (box->unfrozen) /* unless that has retired the last tally */
		box_check_socket_freeze(box);
	for_each_tally (tally, box) {
		if (tally->started)
			tally_spoil_if(tally, check_needs(tally, copies));
		if (tally->started && tally->control.at.mask) {
			running[tally->counter] = tally;
			unchecked |= PMG_BIT(tally->counter);
		}
	}
	while (unchecked) {
		uint32_t sharers = pmg_control_sharers(box->unit, __builtin_ctz(unchecked));
		check_controls(box, unchecked & sharers, running);
		unchecked &= ~sharers;
	}
}

void box_sample(struct box *box)
{
	box_read_counts(box);
	box_check(box);
	box_keep_witness(box);
}

void box_expect_zeroing(struct box *box, const void *announcer)
{
	box_sample(box);
	for_each_tally (tally, box) {
		bool has_another = tally->expects_zeroing_until > box->read_ns &&
				   tally->zeroing_announcer != announcer;
		tally->zeroing_announcer = has_another ? NULL : announcer;
		tally->expects_zeroing_until = box->read_ns + ZEROING_PATIENCE;
	}
}

void box_expect_no_zeroing(struct box *box)
{
	box_sample(box);
	for_each_tally (tally, box)
		tally->expects_zeroing_until = 0;
}
