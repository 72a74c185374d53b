#include "accessd/lease/leases.h"

#include "accessd/hardware/journal.h"
#include "accessd/lease/pace.h"
#include "accessd/lease/placement.h"

/* Work that nobody waits for is done in slices this long, and clients are served in between. */
#define SLICE MILLISECOND

static bool keeps_joint_peak(const struct lease_event *event)
{
	return event->tally && event->running_ns &&
	       tally_bank(event->tally)->level.keep == PMG_KEEP_JOINT_PEAK;
}

/* Call it when all of the lease has just been collected, so that the levels are of one moment. */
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

/* Reading */

static void sample(struct claim *claim, struct sweep *sweep)
{
	claim_check_clock(claim, &sweep->checked);
	claim_sample(claim);
}

static void finish_reading(struct sweep *sweep)
{
	/* During a pause, the boundary of a region may have brought in later counts. */
	for_each_claim (claim, sweep->lease)
		if (claim->unchecked)
			sample(claim, sweep);
	note_joint_peak(sweep->lease);
	pace_hurry(sweep->lease);
}

static void read_counts(struct claim *claim, struct sweep *sweep)
{
	claim_check_clock(claim, &sweep->checked);
	claim_read_counts(claim);
}

/* A wrapper takes its baseline once the zeroing that it announced is over. */
static void finish_baseline(struct sweep *sweep)
{
	struct lease *lease = sweep->lease;

	for_each_event (event, lease)
		if (event->tally && event->tally->zeroing_announcer == lease->rights)
			event->tally->expects_zeroing_until = 0;
	pace_hurry(lease);
}

static void sample_and_close(struct claim *claim, struct sweep *sweep)
{
	claim_check_clock(claim, &sweep->checked);
	pace_leave(claim);
	claim_close(claim);
}

/*
 * Shared boxes count whether or not the measured program runs. They are read last at the baseline
 * and first afterwards, so that the sweep over a large lease's CPUs is no part of their time.
 */
const struct stage stages_of_baseline[] = {
	{ read_counts, CLAIMS_ON_CPUS },
	{ read_counts, CLAIMS_ON_SHARED_BOXES, finish_baseline },
	{ 0 },
};

const struct stage stages_of_reading[] = {
	{ sample, CLAIMS_ON_SHARED_BOXES },
	{ sample, CLAIMS_ON_CPUS, finish_reading },
	{ 0 },
};

const struct stage stages_of_last_reading[] = {
	{ sample_and_close, CLAIMS_ON_SHARED_BOXES },
	{ sample_and_close, CLAIMS_ON_CPUS, finish_reading },
	{ 0 },
};

/* Changing pass */

static bool changes_pass(const struct claim *claim, const struct lease *manual)
{
	return manual ? claim->lease == manual : claim->rotates;
}

/*
 * Brings the claims of @manual, or with NULL all that rotate, to the pass that is due. The events
 * change over between the counts and the check, so the check stops or hands on the old counters.
 */
static void follow_pass(struct box *box, const struct lease *manual, const struct box **checked)
{
	bool has_read = false;

	for_each_claim_on (claim, box) {
		if (!changes_pass(claim, manual))
			continue;
		if (!has_read) {
			claim_check_clock(claim, checked);
			box_read_counts(box);
			has_read = true;
		}
		claim_take_gains(claim);
		claim_follow_pass(claim);
	}
	if (has_read)
		box_check(box);
	for_each_claim_on (claim, box)
		if (changes_pass(claim, manual))
			claim_collect(claim);
	box_stop_idle(box);
}

static void change_pass(struct box *box, const struct lease *manual, const struct box **checked)
{
	for_each_thread (thread, box)
		follow_pass(thread, manual, checked);
	for_each_thread (thread, box)
		box_go_on(thread);
}

static bool has_claim_on(const struct lease *lease, const struct box *box)
{
	for_each_claim_on (claim, box)
		if (claim->lease == lease)
			return true;
	return false;
}

static void switch_pass(struct claim *claim, struct sweep *sweep)
{
	const struct box *sibling = claim->box->sibling;
	bool is_done = sibling && sibling < claim->box && has_claim_on(claim->lease, sibling);

	if (!is_done)
		change_pass(claim->box, claim->lease, &sweep->checked);
}

static void finish_switch(struct sweep *sweep)
{
	note_joint_peak(sweep->lease);
}

const struct stage stages_of_switch[] = { { switch_pass, ALL_CLAIMS, finish_switch }, { 0 } };

static void take_turn(struct box *box, const struct box **checked)
{
	turn_of(box)->number++;
	turn_of(box)->began_ns = now_ns();
	change_pass(box, NULL, checked);
	pace_note_change(box);
}

/* Returns when the lease should be swept again. */
static uint64_t sweep_for_turns(struct lease *lease)
{
	const struct box *checked = NULL;
	uint64_t began = now_ns(), now = began, next = NEVER;

	while (lease->n_swept < lease->n_claims) {
		struct claim *claim = &lease->claims[lease->n_swept++];
		if (!claim->rotates || pace_due(claim) > now)
			continue;
		take_turn(claim->box, &checked);
		now = now_ns();
		if (now - began >= SLICE)
			return now;
	}
	lease->n_swept = 0;
	note_joint_peak(lease);
	for_each_claim (claim, lease)
		if (claim->rotates)
			next = earlier(next, pace_due(claim));
	return next;
}

static struct lease *first_to_turn(const struct leases *all)
{
	struct lease *first = NULL;

	if (!all->n_rotating)
		return NULL;
	for_each_lease (lease, all)
		if (lease->n_rotating && (!first || lease->next_turn_ns < first->next_turn_ns))
			first = lease;
	return first;
}

uint64_t leases_turn(struct leases *all)
{
	uint64_t began = now_ns(), now = began;
	struct lease *lease = first_to_turn(all);

	while (lease && lease->next_turn_ns <= now && now - began < SLICE) {
		lease->next_turn_ns = sweep_for_turns(lease);
		lease = first_to_turn(all);
		now = now_ns();
	}
	return lease ? lease->next_turn_ns : NEVER;
}

/* Baselines, rights and the end */

void lease_restart(struct lease *lease)
{
	lease->was_restarted = true;
	for_each_event (event, lease) {
		event->claim->since_ns = event->claim->read_ns;
		event->claim->interrupted = event->claim->suspended;
		event->count = event->running_ns = 0;
		event->jumped = false;
		if (event->wanted)
			event->fault = FAULT_NONE;
	}
}

/* Gives @cpu to the lease's claims on the boxes of @unit that see it, unless theirs will do. */
static void offer_cpu(struct lease *lease, const struct pmg_unit *unit, struct cpu *cpu,
		      const struct wire_cpuset *cpus)
{
	struct box *boxes = node_boxes_at(lease->all->node, unit, cpu);

	for (size_t i = 0; i < pmg_unit_instances(unit); i++) {
		for_each_claim_on (claim, &boxes[i]) {
			if (claim->lease != lease)
				continue;
			if (!claim->cpu || !wire_cpuset_has(cpus, claim->cpu->at.cpu))
				claim->cpu = cpu;
			break;
		}
	}
}

void lease_choose_cpus(struct lease *lease, const struct wire_cpuset *cpus)
{
	struct node *node = lease->all->node;

	for_each_cpu (cpu, node) {
		if (!wire_cpuset_has(&lease->request->cpus, cpu->at.cpu) ||
		    !wire_cpuset_has(cpus, cpu->at.cpu))
			continue;
		for_each_unit (unit, &node->pmu)
			if (lease->all->n_claims[unit->id])
				offer_cpu(lease, unit, cpu, cpus);
	}
}

static enum fault why_outside(const struct rights *rights, const struct box *box)
{
	if (rights->gone)
		return FAULT_CALLER_GONE;
	if (wire_cpuset_has(&rights->taken, box->cpu->at.cpu))
		return FAULT_JOB_ARRIVED;
	return FAULT_LEFT_CPUSET;
}

size_t lease_confine(struct lease *lease)
{
	struct domains domains = node_domains_of(lease->all->node, &lease->rights->cpus);
	size_t n_ended = 0;

	for_each_event (event, lease) {
		if (!event->wanted)
			continue;
		enum fault denial = event_check_grants(event, FAULT_REVOKED);
		if (!denial && !box_among(event->claim->box, &domains))
			denial = why_outside(lease->rights, event->claim->box);
		if (!denial)
			continue;
		event_revoke(event, denial);
		n_ended++;
	}
	if (n_ended)
		lease_choose_cpus(lease, &lease->rights->cpus);
	return n_ended;
}

void lease_end(struct lease *lease)
{
	for_each_event (event, lease)
		if (event->wanted)
			event_revoke(event, FAULT_ENDED);
	lease->ended = true;
}

bool leases_drop_leftovers(struct leases *all, uint64_t pause_at)
{
	if (!all->n_untidy)
		return true;
	for_each_lease (lease, all) {
		if (!lease->n_untidy)
			continue;
		while (lease->n_untidy) {
			if (all->node->n_accesses >= pause_at)
				return false;
			lease->n_untidy--;
			claim_drop_leftovers(&lease->claims[lease->n_untidy]);
		}
		all->n_untidy--;
	}
	return true;
}

void lease_set_state(struct lease *lease, enum lease_state state)
{
	if (lease->state != LEASE_GRANTED)
		lease->all->n_unsettled--;
	lease->state = state;
	if (lease->state != LEASE_GRANTED)
		lease->all->n_unsettled++;
}

static void release(struct claim *claim, struct sweep *sweep)
{
	(void)sweep;
	pace_leave(claim);
	claim_release(claim);
}

const struct stage stages_of_release[] = { { release, ALL_CLAIMS }, { 0 } };

void lease_free(struct lease *lease)
{
	lease->all->n_unsettled--;
	if (lease->n_untidy)
		lease->all->n_untidy--;
	TAILQ_REMOVE(&lease->all->list, lease, link);
	if (TAILQ_EMPTY(&lease->all->list))
		lease->all->n_polled = 0;
	free(lease->claims);
	free(lease->events);
	free(lease);
}

/* Polling and resuming */

static void poll_box(struct leases *all, struct box *box, const struct box **checked)
{
	/* An idle box may have changes that could not be undone while its CPU was offline. */
	if (!box->unfrozen)
		journal_restore_box(box);
	if (LIST_EMPTY(&box->claims))
		return;
	claim_check_clock(LIST_FIRST(&box->claims), checked);
	box_sample(box);
	for_each_claim_on (claim, box) {
		claim_collect(claim);
		if (all->paused)
			claim_suspend(claim, FAULT_PAUSED);
	}
}

bool leases_poll_from(struct leases *all, size_t *n_polled)
{
	const struct box *checked = NULL;
	uint64_t began = now_ns();

	while (*n_polled < all->node->n_boxes) {
		struct box *box = &all->node->boxes[(*n_polled)++];
		poll_box(all, box, &checked);
		if (!LIST_EMPTY(&box->claims) && box->read_ns - began >= SLICE)
			return false;
	}
	*n_polled = 0;
	for_each_lease (lease, all)
		note_joint_peak(lease);
	return true;
}

bool leases_poll_some(struct leases *all)
{
	return leases_poll_from(all, &all->n_polled);
}

void leases_poll(struct leases *all)
{
	all->n_polled = 0;
	while (!leases_poll_some(all))
		continue;
}

static void resume(struct claim *claim)
{
	struct refusal why;

	if (now_ns() < claim->retry_ns)
		return;
	claims_check_clocks(claim, 1);
	if (claim_place(claim, &why))
		return;
	claim_make_room(claim);
	claim_start(claim);
}

void leases_plan_resume(struct leases *all)
{
	for_each_lease (lease, all) {
		if (!lease->n_suspended)
			continue;
		lease->n_to_resume = lease->n_claims;
		all->resuming = true;
	}
}

/* Returns false if the time is up. A new plan takes each lease round from where it had got to. */
static bool resume_until(struct leases *all, bool background, uint64_t deadline)
{
	for_each_lease (lease, all) {
		if (lease->background != background || lease->state != LEASE_GRANTED)
			continue;
		while (lease->n_to_resume) {
			struct claim *claim = &lease->claims[lease->next_to_resume];
			lease->next_to_resume = (lease->next_to_resume + 1) % lease->n_claims;
			lease->n_to_resume--;
			if (!claim->suspended)
				continue;
			resume(claim);
			if (now_ns() >= deadline)
				return false;
		}
	}
	return true;
}

/* Foreground leases have the first choice. */
void leases_resume_some(struct leases *all)
{
	if (!all->resuming)
		return;
	uint64_t deadline = now_ns() + SLICE;
	if (all->paused ||
	    (resume_until(all, false, deadline) && resume_until(all, true, deadline)))
		all->resuming = false;
}

void leases_resume(struct leases *all)
{
	leases_plan_resume(all);
	while (all->resuming)
		leases_resume_some(all);
}
