#include "accessd/lease/leases.h"

#include "accessd/hardware/journal.h"
#include "accessd/lease/placement.h"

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
		bool changes = manual ? claim->lease == manual : claim_rotates(claim);
		if (!changes)
			continue;
		if (!sampled) {
			box_check_clock(box, checked);
			box_sample(box);
			sampled = true;
		}
		claim_collect(claim);
		claim_follow_pass(claim);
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
	for_each_claim (claim, lease)
		claim_release(claim);
	TAILQ_REMOVE(&lease->all->list, lease, link);
	free(lease->claims);
	free(lease->events);
	free(lease);
}

void leases_poll(struct leases *all)
{
	const struct box *checked = NULL;

	for_each_box (box, all->node) {
		/* An idle box may have changes that could not be undone while its CPU was offline.
		 */
		if (!box->unfrozen)
			journal_restore_box(box);
		if (!LIST_EMPTY(&box->claims)) {
			box_check_clock(box, &checked);
			box_sample(box);
		}
		for_each_claim_on (claim, box) {
			claim_collect(claim);
			if (all->paused)
				claim_suspend(claim, FAULT_PAUSED);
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
