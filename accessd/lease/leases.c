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

static bool is_shared(const struct claim *claim)
{
	return claim->box->unit->scope != PMG_SCOPE_CPU;
}

/*
 * Shared boxes count whether or not the measured program runs. They are read last at the baseline
 * and first afterwards, so that the sweep over a large lease's CPUs is no part of their time.
 */
void lease_sample(struct lease *lease)
{
	claims_check_clocks(lease->claims, lease->n_claims);
	for_each_claim (claim, lease)
		if (is_shared(claim))
			claim_sample(claim);
	for_each_claim (claim, lease)
		if (!is_shared(claim))
			claim_sample(claim);
	note_joint_peak(lease);
	pace_hurry(lease);
}

void lease_read_baseline(struct lease *lease)
{
	claims_check_clocks(lease->claims, lease->n_claims);
	for_each_claim (claim, lease)
		if (!is_shared(claim))
			claim_read_counts(claim);
	for_each_claim (claim, lease)
		if (is_shared(claim))
			claim_read_counts(claim);
	/* A wrapper takes its baseline once the zeroing that it announced is over. */
	for_each_event (event, lease)
		if (event->tally && event->tally->users == 1)
			event->tally->expects_zeroing_until = 0;
	pace_hurry(lease);
}

/* Changing pass */

/* Brings the claims of @manual, or with NULL all that rotate, to the pass that is due. */
static void follow_pass(struct box *box, const struct lease *manual, const struct box **checked)
{
	bool sampled = false;

	for_each_claim_on (claim, box) {
		bool changes = manual ? claim->lease == manual : claim_rotates(claim);
		if (!changes)
			continue;
		if (!sampled) {
			claim_reach(claim);
			box_check_clock(box, checked);
			box_sample(box);
			sampled = true;
		}
		claim_collect(claim);
		claim_follow_pass(claim);
	}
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

void lease_switch(struct lease *lease)
{
	const struct box *checked = NULL;

	for_each_claim (claim, lease) {
		const struct box *sibling = claim->box->sibling;
		bool is_done = sibling && sibling < claim->box && has_claim_on(lease, sibling);
		if (!is_done)
			change_pass(claim->box, lease, &checked);
	}
	note_joint_peak(lease);
}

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
		if (!claim_rotates(claim) || pace_due(claim) > now)
			continue;
		take_turn(claim->box, &checked);
		now = now_ns();
		if (now - began >= SLICE)
			return now;
	}
	lease->n_swept = 0;
	note_joint_peak(lease);
	for_each_claim (claim, lease)
		if (claim_rotates(claim))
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
	for_each_event (event, lease) {
		event->claim->since_ns = event->claim->box->read_ns;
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
		event_end(event, denial);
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
			event_end(event, FAULT_ENDED);
	lease->ended = true;
}

void lease_free(struct lease *lease)
{
	for_each_claim (claim, lease) {
		pace_leave(claim);
		claim_release(claim);
	}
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
	claim_reach(LIST_FIRST(&box->claims));
	box_check_clock(box, checked);
	box_sample(box);
	for_each_claim_on (claim, box) {
		claim_collect(claim);
		if (all->paused)
			claim_suspend(claim, FAULT_PAUSED);
	}
}

bool leases_poll_some(struct leases *all)
{
	const struct box *checked = NULL;
	uint64_t began = now_ns();

	while (all->n_polled < all->node->n_boxes) {
		struct box *box = &all->node->boxes[all->n_polled++];
		poll_box(all, box, &checked);
		if (!LIST_EMPTY(&box->claims) && box->read_ns - began >= SLICE)
			return false;
	}
	all->n_polled = 0;
	for_each_lease (lease, all)
		note_joint_peak(lease);
	return true;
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

	if (!claim->suspended || now_ns() < claim->retry_ns)
		return;
	claims_check_clocks(claim, 1);
	if (claim_place(claim, &why))
		return;
	claim_make_room(claim);
	claim_start(claim);
}

static void resume_all(struct leases *all, bool background)
{
	for_each_lease (lease, all) {
		if (!lease->n_suspended || lease->background != background)
			continue;
		for_each_claim (claim, lease)
			resume(claim);
	}
}

/* Foreground leases have the first choice. */
void leases_resume(struct leases *all)
{
	if (all->paused)
		return;
	resume_all(all, false);
	resume_all(all, true);
}
