/* The life of a lease once it is granted: counting, yielding, resuming and ending. */
#include "accessd/lease/lease.h"

#include "accessd/hardware/journal.h"

/* A disturbed background claim stays away for 1, 2, 4 ... 64 seconds. */
#define MAX_SETBACKS 6

static void catch_up(struct slot *slot)
{
	slot->seen = slot->tally->totals[slot->share];
	slot->seen_ns = slot->tally->running_ns;
}

static const struct pmg_bank *bank_of(const struct slot *slot)
{
	return pmg_bank_of(slot->tally->box->unit, slot->tally->counter);
}

void slot_attach(struct slot *slot, struct tally *tally)
{
	struct pmg_turns turns = claim_turns(slot->claim, slot->event->pass);

	slot->tally = tally;
	slot->counter = tally->counter;
	catch_up(slot);
	tally->uid = slot->claim->lease->rights->uid;
	pmg_turns_add(&tally->turns, &turns);
	tally->users++;
	tally->firm_users += !slot->claim->lease->background;
}

static void detach(struct slot *slot)
{
	struct tally *tally = slot->tally;

	if (!tally)
		return;
	slot->tally = NULL;
	tally->active_users -= slot->active;
	slot->active = false;
	tally->firm_users -= !slot->claim->lease->background;
	slot->claim->lease->all->freed |= tally->started;
	if (--tally->users == 0)
		tally_free(tally);
}

void slot_end(struct slot *slot, enum fault fault)
{
	detach(slot);
	slot->fault = fault;
	slot->wanted = false;
}

static void detach_all(struct claim *claim, enum fault why)
{
	for_each_slot (slot, claim)
		detach(slot);
	claim->lease->n_suspended += !claim->suspended;
	claim->suspended = claim->interrupted = true;
	claim->why_suspended = why;
}

static void take_gain(struct slot *slot)
{
	const struct pmg_level *level = &bank_of(slot)->level;
	uint64_t total = slot->tally->totals[slot->share];

	slot->running_ns += slot->tally->running_ns - slot->seen_ns;
	if (!level->mask)
		slot->count += total - slot->seen;
	else if (level->keep == PMG_KEEP_LAST ||
		 (level->keep == PMG_KEEP_PEAK && total > slot->count))
		slot->count = total;
}

static bool keeps_joint_peak(const struct slot *slot)
{
	return slot->tally && slot->running_ns && bank_of(slot)->level.keep == PMG_KEEP_JOINT_PEAK;
}

/* Just after all of the lease was collected. */
static void note_joint_peak(struct lease *lease)
{
	int64_t rise = 0; /* of the sum, since its peak */

	if (!lease->all->n_claims[PMG_UNIT_RDT])
		return;
	for_each_slot (slot, lease)
		if (keeps_joint_peak(slot))
			rise += slot->seen - slot->count;
	for_each_slot (slot, lease)
		if (rise > 0 && keeps_joint_peak(slot))
			slot->count = slot->seen;
}

/* Moves what the tallies have gained, or the news that they were spoiled, into the slots. */
static void collect(struct claim *claim)
{
	bool back_off = false;

	for_each_slot (slot, claim) {
		struct tally *tally = slot->tally;
		if (!tally)
			continue;
		if (slot->active)
			take_gain(slot);
		catch_up(slot);

		if (tally->fault && claim->lease->background && fault_passes(tally->fault)) {
			slot->fault = tally->fault;
			back_off = true;
		} else if (tally->fault) {
			slot_end(slot, tally->fault);
		}
	}
	if (!back_off)
		return;
	detach_all(claim, FAULT_NO_ROOM);
	if (now_ns() > claim->retry_ns + (SECOND << (MAX_SETBACKS + 2)))
		claim->setbacks = 0;
	claim->retry_ns = now_ns() + (SECOND << claim->setbacks);
	claim->setbacks += claim->setbacks < MAX_SETBACKS;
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

	for_each_slot (slot, claim) {
		bool active = slot->tally && slot->event->pass == pass;
		if (slot->tally)
			slot->tally->active_users += active - slot->active;
		slot->active = active;
	}
}

/* What a shared tally counted before this moment is not the claim's. */
void claim_start(struct claim *claim)
{
	follow_pass(claim);
	box_start(claim->box);
	claim->lease->n_suspended -= claim->suspended;
	claim->suspended = false;
	for_each_slot (slot, claim)
		if (slot->tally)
			catch_up(slot);
	collect(claim);
}

void claim_sample(struct claim *claim)
{
	box_sample(claim->box);
	collect(claim);
}

void lease_sample(struct lease *lease)
{
	for_each_claim (claim, lease)
		claim_sample(claim);
	note_joint_peak(lease);
}

/* Brings the claims of @manual, or with NULL all that rotate, to the pass that is due. */
static void change_pass(struct box *box, const struct lease *manual)
{
	unsigned n_changed = 0;

	for_each_claim_on (claim, box) {
		if (manual ? claim->lease != manual : !claim_rotates(claim))
			continue;
		if (!n_changed++)
			box_sample(box);
		collect(claim);
		follow_pass(claim);
	}
	box_stop_idle(box);
}

/* Siblings change together, since their passes were placed around each other. */
void leases_change_pass(struct leases *all, struct lease *manual)
{
	all->tick += !manual;
	for_each_box (box, all->node) {
		if (box->sibling && box->sibling < box)
			continue;
		for_each_thread (thread, box)
			change_pass(thread, manual);
		for_each_thread (thread, box)
			box_go_on(thread);
	}
	for_each_lease (lease, all)
		if (!manual || lease == manual)
			note_joint_peak(lease);
}

void lease_restart(struct lease *lease)
{
	for_each_slot (slot, lease) {
		slot->claim->since_ns = slot->claim->box->read_ns;
		slot->claim->interrupted = slot->claim->suspended;
		slot->count = slot->running_ns = 0;
		slot->fault = slot->wanted ? FAULT_NONE : slot->fault;
	}
}

struct cause slot_report(const struct slot *slot, struct wire_value *value)
{
	const struct claim *claim = slot->claim;
	const struct box *box = claim->box;
	const struct tally *tally = slot->tally;
	uint64_t enabled_ns = box->read_ns - claim->since_ns;
	enum fault fault = slot->fault;

	if (!fault && !tally && !slot->running_ns)
		fault = claim->why_suspended;
	if (!fault && tally && tally->started && !tally->totals[0] &&
	    (bank_of(slot)->must_move || (bank_of(slot)->zero_is_absent && !tally->last.count)))
		fault = FAULT_READS_ZERO;

	*value = (struct wire_value){
		.count = fault ? 0 : slot->count,
		.enabled_ns = enabled_ns,
		.running_ns = fault ? 0 : slot->running_ns,
		.tally = tally ? tally->id + slot->share : 0,
		.total = tally ? tally->totals[slot->share] : 0,
		.read_ns = box->read_ns,
		.domain = box->domain,
		.event = slot->event - claim->lease->request->events,
		.instance = box->instance,
		.counter = slot->counter + (tally ? slot->share : 0),
		.status = fault_status(fault),
		.flags = claim->interrupted ? WIRE_VALUE_INTERRUPTED : 0,
	};
	if (!fault && slot->running_ns < enabled_ns)
		fault = claim->interrupted ? claim->why_suspended : FAULT_OTHER_PASS;
	value->fault = fault_code(fault);
	return (struct cause){ box->unit, box->instance, fault, slot->counter,
			       slot->missing_grants };
}

bool slot_permitted(struct slot *slot)
{
	unsigned needed = pmg_grants_for(slot->claim->box->unit, slot->event->setting.config);

	slot->missing_grants = needed & ~slot->claim->lease->rights->grants;
	return !slot->missing_grants;
}

size_t lease_confine(struct lease *lease)
{
	struct domains domains = node_domains_of(lease->all->node, &lease->rights->cpus);
	enum fault outside = lease->rights->gone ? FAULT_CALLER_GONE : FAULT_LEFT_CPUSET;
	size_t n_ended = 0;

	for_each_slot (slot, lease) {
		if (!slot->wanted ||
		    (slot_permitted(slot) && box_among(slot->claim->box, &domains)))
			continue;
		slot_end(slot, slot->missing_grants ? FAULT_REVOKED : outside);
		n_ended++;
	}
	return n_ended;
}

void lease_free(struct lease *lease)
{
	for_each_claim (claim, lease) {
		for_each_slot (slot, claim)
			detach(slot);
		lease->all->n_claims[claim->box->unit->id]--;
		lease->all->n_rotating -= claim_rotates(claim);
		LIST_REMOVE(claim, link);
	}
	TAILQ_REMOVE(&lease->all->list, lease, link);
	free(lease->claims);
	free(lease->slots);
	free(lease);
}

void leases_poll(struct leases *all)
{
	for_each_box (box, all->node) {
		if (!box->thawed) /* what could not be undone while its CPU was offline */
			journal_restore_box(box);
		if (!LIST_EMPTY(&box->claims))
			box_sample(box);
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

	if (claim->suspended && claim->retry_ns <= now_ns() && !claim_place(claim, &why)) {
		claim_make_room(claim);
		claim_start(claim);
	}
}

void leases_resume(struct leases *all)
{
	for (int background = 0; background <= 1 && !all->paused; background++)
		for_each_lease (lease, all)
			if (lease->n_suspended && lease->background == background)
				for_each_claim (claim, lease)
					resume(claim);
}
