#include "accessd/lease/claim.h"

/* A disturbed background claim stays away for 1, 2, 4 ... 64 seconds. */
#define MAX_BACKOFFS 6
/* After so long without a disturbance, it begins at 1 second again. */
#define BACKOFF_MEMORY (256 * SECOND)

static void catch_up(struct lease_event *event)
{
	event->seen = event->tally->totals[event->share];
	event->seen_ns = event->tally->running_ns;
	event->seen_jumps = event->tally->n_jumps;
}

static void set_active(struct lease_event *event, bool active)
{
	if (active && !event->active)
		event->tally->active_users++;
	else if (!active && event->active)
		event->tally->active_users--;
	event->active = active;
}

void event_attach(struct lease_event *event, struct tally *tally)
{
	const struct lease *lease = event->claim->lease;
	struct pmg_turns turns = claim_turns(event->claim, event->asked->pass);

	event->tally = tally;
	event->counter = tally->counter;
	catch_up(event);
	tally->uid = lease->rights->uid;
	pmg_turns_add(&tally->turns, &turns);
	tally->users++;
	if (!lease->background)
		tally->foreground_users++;
}

/* Makes the event's tally its leftover. This touches no register. */
static void stop_using(struct lease_event *event)
{
	const struct lease *lease = event->claim->lease;
	struct tally *tally = event->tally;

	if (!tally)
		return;
	set_active(event, false);
	/* Only a claim that has started is shown an id. A failed try must not set off the next. */
	if (event->shown_id && !tally->fault)
		lease->all->freed = true;
	event->shown_id = 0;
	if (!lease->background)
		tally->foreground_users--;
	event->leftover = tally;
	event->tally = NULL;
}

static void drop_leftover(struct lease_event *event)
{
	struct tally *tally = event->leftover;

	if (!tally)
		return;
	event->leftover = NULL;
	tally->users--;
	if (tally->users == 0)
		tally_free(tally);
}

static void detach(struct lease_event *event)
{
	stop_using(event);
	drop_leftover(event);
}

enum fault event_check_grants(struct lease_event *event, enum fault if_missing)
{
	const struct rights *rights = event->claim->lease->rights;
	const struct box *box = event->claim->box;
	unsigned needed = pmg_grants_for(box->unit, event->asked->setting.config);
	unsigned granted = rights_on_socket(rights, box->cpu->at.index[PMG_SCOPE_SOCKET]);

	event->missing_grants = needed & ~granted;
	if (!event->missing_grants)
		return FAULT_NONE;
	return event->missing_grants & ~rights->when_alone ? if_missing : FAULT_NOT_ALONE;
}

void event_end(struct lease_event *event, enum fault fault)
{
	detach(event);
	event->fault = fault;
	event->wanted = false;
}

void event_revoke(struct lease_event *event, enum fault fault)
{
	struct lease *lease = event->claim->lease;

	stop_using(event);
	event->fault = fault;
	event->wanted = false;
	if (!lease->n_untidy)
		lease->all->n_untidy++;
	lease->n_untidy = lease->n_claims;
}

void claim_drop_leftovers(struct claim *claim)
{
	for_each_event (event, claim) {
		if (event->leftover)
			claim_reach(claim);
		drop_leftover(event);
	}
}

static void suspend(struct claim *claim, enum fault why)
{
	for_each_event (event, claim)
		detach(event);
	if (!claim->suspended)
		claim->lease->n_suspended++;
	claim->suspended = true;
	claim->interrupted = true;
	claim->why_suspended = why;
}

static void back_off(struct claim *claim)
{
	suspend(claim, FAULT_NO_ROOM);
	if (now_ns() > claim->retry_ns + BACKOFF_MEMORY)
		claim->n_backoffs = 0;
	claim->retry_ns = now_ns() + (SECOND << claim->n_backoffs);
	if (claim->n_backoffs < MAX_BACKOFFS)
		claim->n_backoffs++;
}

/* A joint peak depends on the whole lease, so leases.c keeps it. */
static void take_gain(struct lease_event *event)
{
	const struct tally *tally = event->tally;
	const struct pmg_level *level = &tally_bank(tally)->level;
	uint64_t total = tally->totals[event->share];

	event->running_ns += tally->running_ns - event->seen_ns;
	if (tally->n_jumps != event->seen_jumps)
		event->jumped = true;
	if (!level->mask)
		event->count += total - event->seen;
	else if (level->keep == PMG_KEEP_LAST)
		event->count = total;
	else if (level->keep == PMG_KEEP_PEAK)
		event->count = later(event->count, total);
}

void claim_take_gains(struct claim *claim)
{
	claim->read_ns = claim->box->read_ns;
	for_each_event (event, claim) {
		if (!event->tally)
			continue;
		if (event->active)
			take_gain(event);
		catch_up(event);
	}
}

void claim_collect(struct claim *claim)
{
	bool backs_off = false;

	if (!claim->closed)
		claim_take_gains(claim);
	for_each_event (event, claim) {
		enum fault fault = event->tally ? event->tally->fault : FAULT_NONE;
		if (claim->lease->background && fault_passes(fault)) {
			event->fault = fault;
			backs_off = true;
		} else if (fault) {
			event_end(event, fault);
		}
	}
	if (backs_off)
		back_off(claim);
}

void claim_sample(struct claim *claim)
{
	claim_reach(claim);
	box_sample(claim->box);
	claim_collect(claim);
	claim->unchecked = false;
}

/* One fault makes a background claim let go of all its tallies, so no later check could follow. */
void claim_read_counts(struct claim *claim)
{
	if (claim->lease->background) {
		claim_sample(claim);
		return;
	}
	claim_reach(claim);
	box_read_counts(claim->box);
	claim_collect(claim);
	claim->unchecked = true;
}

/* A counter without a control has nothing to stop, and the report still looks at its tally. */
void claim_close(struct claim *claim)
{
	claim_reach(claim);
	box_read_counts(claim->box);
	claim_take_gains(claim);
	claim->closed = true;
	for_each_event (event, claim)
		if (event->tally && event->tally->control.at.mask)
			set_active(event, false);
	box_check(claim->box);
	claim_collect(claim);
	claim->unchecked = false;
}

void claim_check_clock(struct claim *claim, const struct box **checked)
{
	claim_reach(claim);
	box_check_clock(claim->box, checked);
}

void claims_check_clocks(struct claim *claims, size_t n)
{
	const struct box *checked = NULL;

	for (size_t i = 0; i < n; i++)
		claim_check_clock(&claims[i], &checked);
}

void claim_suspend(struct claim *claim, enum fault why)
{
	claim_collect(claim);
	suspend(claim, why);
}

void claim_follow_pass(struct claim *claim)
{
	const struct lease *lease = claim->lease;
	unsigned pass = lease->manual ? lease->pass : turn_of(claim->box)->number % claim->n_passes;

	for_each_event (event, claim)
		if (event->tally)
			set_active(event, event->asked->pass == pass);
}

/* An event of the same user that is shown the same total already, or NULL. */
static const struct lease_event *find_companion(const struct lease_event *event)
{
	const struct lease *lease = event->claim->lease;

	for_each_claim_on (claim, event->claim->box) {
		if (claim->lease->rights->uid != lease->rights->uid ||
		    claim->lease->background != lease->background)
			continue;
		for_each_event (other, claim)
			if (other->shown_id && other->tally == event->tally &&
			    other->share == event->share)
				return other;
	}
	return NULL;
}

/*
 * Ranks are merged by the running total of a tally that they share. That total starts at 0 with the
 * first of them, or it would tell what the CPU did for the job before.
 */
static void choose_origin(struct lease_event *event)
{
	const struct lease_event *companion = find_companion(event);

	event->shown_id =
		companion ? companion->shown_id : ++event->claim->lease->all->n_shown_ever;
	event->origin = companion ? companion->origin : event->tally->totals[event->share];
}

void claim_start(struct claim *claim)
{
	claim_follow_pass(claim);
	for_each_event (event, claim)
		if (event->tally && event->share)
			event->tally->wants_shares = true;
	claim_reach(claim);
	box_start(claim->box);
	if (claim->suspended)
		claim->lease->n_suspended--;
	claim->suspended = false;
	for_each_event (event, claim) {
		if (!event->tally)
			continue;
		catch_up(event);
		choose_origin(event);
	}
	claim_collect(claim);
}

/* A background lease does not count, since a monitor has all CPUs and would leave no other. */
static void note_measured(const struct claim *claim, int change)
{
	struct leases *all = claim->lease->all;
	struct cpu *cpu = claim->box->cpu;

	if (claim->lease->background || claim->box->unit->scope != PMG_SCOPE_CPU)
		return;
	cpu->n_foreground_claims += change;
	if (cpu->n_foreground_claims)
		wire_cpuset_add(&all->measured, cpu->at.cpu);
	else
		wire_cpuset_remove(&all->measured, cpu->at.cpu);
	all->measured_has_changed = true;
}

void claim_join_box(struct claim *claim)
{
	claim->lease->all->n_claims[claim->box->unit->id]++;
	note_measured(claim, +1);
	LIST_INSERT_HEAD(&claim->box->claims, claim, link);
}

void claim_release(struct claim *claim)
{
	struct leases *all = claim->lease->all;

	claim_reach(claim);
	for_each_event (event, claim)
		detach(event);
	box_keep_witness(claim->box);
	all->n_claims[claim->box->unit->id]--;
	note_measured(claim, -1);
	LIST_REMOVE(claim, link);
}
