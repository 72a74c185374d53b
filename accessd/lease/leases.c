/* The life of a lease once it is granted: counting, yielding, resuming and ending. */
#include "accessd/lease/lease.h"

#include "accessd/hardware/journal.h"

/* A disturbed background claim stays away for 1, 2, 4 ... 64 seconds. */
#define MAX_BACKOFFS 6

static void catch_up(struct lease_event *event)
{
	event->seen = event->tally->totals[event->share];
	event->seen_ns = event->tally->running_ns;
	event->seen_jumps = event->tally->n_jumps;
}

static const struct pmg_bank *bank_of(const struct lease_event *event)
{
	return pmg_bank_of(event->tally->box->unit, event->tally->counter);
}

void event_attach(struct lease_event *event, struct tally *tally)
{
	struct pmg_turns turns = claim_turns(event->claim, event->asked->pass);

	event->tally = tally;
	event->counter = tally->counter;
	catch_up(event);
	tally->uid = event->claim->lease->rights->uid;
	pmg_turns_add(&tally->turns, &turns);
	tally->users++;
	tally->foreground_users += !event->claim->lease->background;
}

static void detach(struct lease_event *event)
{
	struct tally *tally = event->tally;

	if (!tally)
		return;
	event->tally = NULL;
	tally->active_users -= event->active;
	event->active = false;
	tally->foreground_users -= !event->claim->lease->background;
	event->claim->lease->all->freed |= tally->started;
	if (--tally->users == 0)
		tally_free(tally);
}

void event_end(struct lease_event *event, enum fault fault)
{
	detach(event);
	event->fault = fault;
	event->wanted = false;
}

static void detach_all(struct claim *claim, enum fault why)
{
	for_each_event (event, claim)
		detach(event);
	claim->lease->n_suspended += !claim->suspended;
	claim->suspended = claim->interrupted = true;
	claim->why_suspended = why;
}

static void take_gain(struct lease_event *event)
{
	const struct pmg_level *level = &bank_of(event)->level;
	uint64_t total = event->tally->totals[event->share];

	event->running_ns += event->tally->running_ns - event->seen_ns;
	event->jumped |= event->tally->n_jumps != event->seen_jumps;
	if (!level->mask)
		event->count += total - event->seen;
	else if (level->keep == PMG_KEEP_LAST ||
		 (level->keep == PMG_KEEP_PEAK && total > event->count))
		event->count = total;
}

static bool keeps_joint_peak(const struct lease_event *event)
{
	return event->tally && event->running_ns &&
	       bank_of(event)->level.keep == PMG_KEEP_JOINT_PEAK;
}

/* Just after all of the lease was collected. */
static void note_joint_peak(struct lease *lease)
{
	int64_t rise = 0; /* of the sum, since its peak */

	if (!lease->all->n_claims[PMG_UNIT_RDT])
		return;
	for_each_event (event, lease)
		if (keeps_joint_peak(event))
			rise += event->seen - event->count;
	for_each_event (event, lease)
		if (rise > 0 && keeps_joint_peak(event))
			event->count = event->seen;
}

/* Moves what the tallies have gained, or the news that they were spoiled, into the events. */
static void collect(struct claim *claim)
{
	bool back_off = false;

	for_each_event (event, claim) {
		struct tally *tally = event->tally;
		if (!tally)
			continue;
		if (event->active)
			take_gain(event);
		catch_up(event);

		if (tally->fault && claim->lease->background && fault_passes(tally->fault)) {
			event->fault = tally->fault;
			back_off = true;
		} else if (tally->fault) {
			event_end(event, tally->fault);
		}
	}
	if (!back_off)
		return;
	detach_all(claim, FAULT_NO_ROOM);
	if (now_ns() > claim->retry_ns + (SECOND << (MAX_BACKOFFS + 2)))
		claim->n_backoffs = 0;
	claim->retry_ns = now_ns() + (SECOND << claim->n_backoffs);
	claim->n_backoffs += claim->n_backoffs < MAX_BACKOFFS;
}

/* The caller has sampled the box. */
void claim_suspend(struct claim *claim, enum fault why)
{
	collect(claim);
	detach_all(claim, why);
}

static void follow_pass(struct claim *claim)
{
	const struct lease *lease = claim->lease;
	unsigned pass = lease->manual ? lease->pass : lease->all->tick % claim->n_passes;

	for_each_event (event, claim) {
		bool active = event->tally && event->asked->pass == pass;
		if (event->tally)
			event->tally->active_users += active - event->active;
		event->active = active;
	}
}

/* What a shared tally counted before this moment is not the claim's. */
void claim_start(struct claim *claim)
{
	follow_pass(claim);
	for_each_event (event, claim)
		if (event->tally && event->share)
			event->tally->wants_shares = true;
	box_start(claim->box);
	claim->lease->n_suspended -= claim->suspended;
	claim->suspended = false;
	for_each_event (event, claim)
		if (event->tally)
			catch_up(event);
	collect(claim);
}

void claims_check_clocks(struct claim *claims, size_t n)
{
	const struct box *checked = NULL;

	for (size_t i = 0; i < n; i++)
		box_check_clock(claims[i].box, &checked);
}

void claim_sample(struct claim *claim)
{
	box_sample(claim->box);
	collect(claim);
}

void lease_sample(struct lease *lease)
{
	claims_check_clocks(lease->claims, lease->n_claims);
	for_each_claim (claim, lease)
		claim_sample(claim);
	note_joint_peak(lease);
}

/* Brings the claims of @manual, or with NULL all that rotate, to the pass that is due. */
static void change_pass(struct box *box, const struct lease *manual, const struct box **checked)
{
	bool sampled = false;

	for_each_claim_on (claim, box) {
		if (manual ? claim->lease != manual : !claim_rotates(claim))
			continue;
		if (!sampled) {
			box_check_clock(box, checked);
			box_sample(box);
			sampled = true;
		}
		collect(claim);
		follow_pass(claim);
	}
	box_stop_idle(box);
}

/* Siblings change together, since their passes were placed around each other. */
void leases_change_pass(struct leases *all, struct lease *manual)
{
	const struct box *checked = NULL;

	if (!manual)
		all->tick++;
	for_each_box (box, all->node) {
		if (box->sibling && box->sibling < box)
			continue;
		for_each_thread (thread, box)
			change_pass(thread, manual, &checked);
		for_each_thread (thread, box)
			box_go_on(thread);
	}
	for_each_lease (lease, all)
		if (!manual || lease == manual)
			note_joint_peak(lease);
}

void lease_restart(struct lease *lease)
{
	for_each_event (event, lease) {
		event->claim->since_ns = event->claim->box->read_ns;
		event->claim->interrupted = event->claim->suspended;
		event->count = event->running_ns = 0;
		event->jumped = false;
		if (event->wanted)
			event->fault = FAULT_NONE;
		/* A wrapper takes its baseline once the zeroing that it announced is over. */
		if (event->tally)
			event->tally->expects_zeroing_until = 0;
	}
}

/* Some counters that a chip lacks can be read, and only their counts give them away. */
static bool reads_zero(const struct tally *tally)
{
	const struct pmg_bank *bank = pmg_bank_of(tally->box->unit, tally->counter);

	if (!tally->started || tally->totals[0])
		return false;
	return bank->must_move || (bank->zero_is_absent && !tally->last.count);
}

static enum fault why_no_count(const struct lease_event *event)
{
	if (event->fault)
		return event->fault;
	if (event->tally)
		return reads_zero(event->tally) ? FAULT_READS_ZERO : FAULT_NONE;
	return event->running_ns ? FAULT_NONE : event->claim->why_suspended;
}

static enum fault why_partial(const struct lease_event *event)
{
	if (event->claim->interrupted)
		return event->claim->why_suspended;
	if (event->jumped && event->claim->n_passes == 1)
		return FAULT_GAP;
	return FAULT_OTHER_PASS;
}

static uint16_t flags_of(const struct lease_event *event)
{
	uint16_t flags = 0;

	if (event->claim->interrupted || event->jumped)
		flags |= WIRE_VALUE_INTERRUPTED;
	if (event->tally && bank_of(event)->has_shares && !event->tally->with_shares)
		flags |= WIRE_VALUE_PLAIN_SLOTS;
	return flags;
}

struct cause event_report(const struct lease_event *event, struct wire_value *value)
{
	const struct claim *claim = event->claim;
	const struct box *box = claim->box;
	enum fault fault = why_no_count(event);

	*value = (struct wire_value){
		.enabled_ns = box->read_ns - claim->since_ns,
		.read_ns = box->read_ns,
		.domain = box->domain,
		.event = event->asked - claim->lease->request->events,
		.instance = box->instance,
		.counter = event->counter,
		.status = fault_status(fault),
		.flags = flags_of(event),
	};
	if (event->tally) {
		value->tally = event->tally->id + event->share;
		value->total = event->tally->totals[event->share];
		value->counter += event->share;
	}
	if (!fault) {
		value->count = event->count;
		value->running_ns = event->running_ns;
		if (value->running_ns < value->enabled_ns)
			fault = why_partial(event);
	}
	value->fault = fault_code(fault);
	return (struct cause){ box->unit, box->instance, fault, event->counter,
			       event->missing_grants };
}

bool event_permitted(struct lease_event *event)
{
	unsigned needed = pmg_grants_for(event->claim->box->unit, event->asked->setting.config);

	event->missing_grants = needed & ~event->claim->lease->rights->grants;
	return !event->missing_grants;
}

size_t lease_confine(struct lease *lease)
{
	struct domains domains = node_domains_of(lease->all->node, &lease->rights->cpus);
	enum fault outside = lease->rights->gone ? FAULT_CALLER_GONE : FAULT_LEFT_CPUSET;
	size_t n_ended = 0;

	for_each_event (event, lease) {
		if (!event->wanted ||
		    (event_permitted(event) && box_among(event->claim->box, &domains)))
			continue;
		event_end(event, event->missing_grants ? FAULT_REVOKED : outside);
		n_ended++;
	}
	return n_ended;
}

void lease_free(struct lease *lease)
{
	for_each_claim (claim, lease) {
		for_each_event (event, claim)
			detach(event);
		lease->all->n_claims[claim->box->unit->id]--;
		lease->all->n_rotating -= claim_rotates(claim);
		LIST_REMOVE(claim, link);
	}
	TAILQ_REMOVE(&lease->all->list, lease, link);
	free(lease->claims);
	free(lease->events);
	free(lease);
}

void leases_poll(struct leases *all)
{
	const struct box *checked = NULL;

	for_each_box (box, all->node) {
		if (!box->unfrozen) /* what could not be undone while its CPU was offline */
			journal_restore_box(box);
		if (!LIST_EMPTY(&box->claims)) {
			box_check_clock(box, &checked);
			box_sample(box);
		}
		for_each_claim_on (claim, box) {
			collect(claim);
			if (all->paused)
				detach_all(claim, FAULT_PAUSED);
		}
	}
	for_each_lease (lease, all)
		note_joint_peak(lease);
}

static void resume(struct claim *claim)
{
	struct refusal why;

	if (!claim->suspended || now_ns() < claim->retry_ns)
		return;
	claims_check_clocks(claim, 1);
	if (claim_place(claim, &why))
		return;
	claim_make_room(claim);
	claim_start(claim);
}

void leases_resume(struct leases *all)
{
	for (int background = 0; background <= 1 && !all->paused; background++)
		for_each_lease (lease, all)
			if (lease->n_suspended && lease->background == background)
				for_each_claim (claim, lease)
					resume(claim);
}
