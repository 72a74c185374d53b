#include "accessd/lease/placement.h"

#include "accessd/machine/kernel.h"

static struct pmg_occupant occupant_of(const struct tally *tally, const struct claim *claim,
				       unsigned pass)
{
	struct pmg_turns turns = claim_turns(claim, pass);

	return (struct pmg_occupant){ tally->setting, tally->counter,
				      .on_sibling = tally->box != claim->box,
				      .yields = !tally->foreground_users,
				      .away = !pmg_turns_overlap(&tally->turns, &turns) };
}

static void look_for_outsiders(struct pmg_placement *p, struct box *box, uint32_t counters,
			       bool on_sibling)
{
	uint64_t controls[PMG_MAX_COUNTERS];
	uint32_t taken = outsiders_on(box, counters, controls);

	for_each_counter (counter, taken) {
		struct pmg_setting setting = { counter < PMG_FIXED(0) ? controls[counter] : 0 };
		struct pmg_occupant occupant = { setting, counter, on_sibling, .outside = true };
		pmg_placement_occupy(p, occupant);
	}
}

/* Only the controls of the counters that were chosen are read, until the choice stands. */
static enum pmg_fit solve(struct pmg_placement *p, struct box *box, uint32_t *looked_at)
{
	enum pmg_fit fit = pmg_placement_solve(p);
	size_t n_known = p->n_occupants;
	uint32_t counters = pmg_placement_involves(p) & ~*looked_at;

	*looked_at |= counters;
	look_for_outsiders(p, box, counters, false);
	if (box->sibling)
		look_for_outsiders(p, box->sibling, counters & PMG_GENERAL_COUNTERS, true);
	if (p->n_occupants == n_known)
		return fit;
	return solve(p, box, looked_at);
}

/* The owner of a lease that will not yield, if there is one. */
static const struct rights *holder_of(const struct box *box, unsigned counter)
{
	const struct rights *holder = NULL;

	for_each_claim_on (claim, box)
		for_each_event (event, claim)
			if (event->tally && !event->tally->fault && event->counter == counter &&
			    (!holder || !claim->lease->background))
				holder = claim->lease->rights;
	return holder;
}

static bool watchdog_holds(const struct pmg_unit *unit, unsigned counter)
{
	return (pmg_watchdog_counters(unit) & PMG_BIT(counter)) && kernel_watchdog_on();
}

static enum wire_result name_holder(const struct claim *claim, const struct pmg_occupant *obstacle,
				    struct refusal *why)
{
	const struct box *box = obstacle->on_sibling ? claim->box->sibling : claim->box;
	const struct rights *holder = holder_of(box, obstacle->counter);
	const char *scope =
		box->unit->scope == PMG_SCOPE_CPU ? "CPU" : pmg_scope_names[box->unit->scope];
	char name[PMG_COUNTER_NAME_SIZE], who[64] = "outside pmugate";

	pmg_counter_name(box->unit, box->instance, obstacle->counter, name);
	if (holder == claim->lease->rights)
		return refuse(why, WIRE_E_EVENT,
			      "an erratum keeps these events from being counted on both CPU %u and "
			      "its sibling %u; measure one thread of each core, or fewer events",
			      box->domain, claim->box->domain);
	if (!holder && watchdog_holds(box->unit, obstacle->counter))
		return refuse(why, WIRE_E_BUSY,
			      "%s of CPU %u is held outside pmugate by the NMI watchdog; count "
			      "fewer events, or have root set kernel.nmi_watchdog=0",
			      name, box->domain);
	if (holder)
		snprintf(who, sizeof(who), "by uid %u, pid %d", holder->uid, holder->pid);
	refuse(why, WIRE_E_BUSY, "%s of %s %u is held %s%s; wait for it, or see 'pmugate status'",
	       name, scope, box->domain, who,
	       obstacle->on_sibling ? ", and an erratum leaks counts between threads" : "");
	why->waiting_helps = true;
	return why->code;
}

/* An event that an outsider keeps from its fixed counter ends alone. */
static enum wire_result reserve(struct lease_event *event, struct pmg_placement *p,
				struct refusal *why)
{
	int i = pmg_placement_add(p, &event->asked->setting, 0); /* it is there already */
	int counter = p->wants[i].counter;

	if (counter < 0) {
		uint32_t fitting = pmg_counters_for(p->unit, event->asked->setting.config);
		event->counter = __builtin_ctz(fitting & ~PMG_GENERAL_COUNTERS);
		event_end(event, watchdog_holds(p->unit, event->counter) ? FAULT_WATCHDOG
									 : FAULT_HELD_OUTSIDE);
		return WIRE_OK;
	}
	struct tally *tally = tally_get(event->claim->box, counter, &p->settings[i]);
	if (!tally)
		return refuse_no_memory(why);
	event_attach(event, tally);
	return WIRE_OK;
}

/* Whether the event fits an idle box beside those in @kept, which it then joins. */
static bool fits_beside(struct pmg_placement *kept, const struct lease_event *event)
{
	size_t n_before = kept->n;

	if (pmg_placement_add(kept, &event->asked->setting, event->asked->counter) >= 0 &&
	    pmg_placement_solve(kept))
		return true;
	kept->n = n_before;
	return false;
}

/*
 * On a machine with fewer counters than its model has, the events for which none is left end alone.
 * Those that have a fixed counter on other machines are the last to be given a general one.
 */
static void end_surplus(struct claim *claim, unsigned pass)
{
	const struct pmg_unit *unit = claim->box->unit;
	struct pmg_unit nominal = pmg_unit_nominal(claim->box->node->pmu.model, unit->id);
	struct pmg_placement kept;

	pmg_placement_init(&kept, unit);
	if (pmg_watchdog_counters(unit) && kernel_watchdog_on())
		pmg_placement_occupy_watchdog(&kept);
	for (int turn_of_fixed = 0; turn_of_fixed <= 1; turn_of_fixed++) {
		for_each_event (event, claim) {
			uint32_t usual = pmg_counters_for(&nominal, event->asked->setting.config);
			bool usually_fixed = usual & ~PMG_GENERAL_COUNTERS;
			if (event->wanted && event->asked->pass == pass &&
			    usually_fixed == turn_of_fixed && !fits_beside(&kept, event))
				event_end(event, FAULT_TOO_FEW);
		}
	}
}

static enum wire_result place_pass(struct claim *claim, unsigned pass, struct refusal *why)
{
	struct box *box = claim->box;
	struct pmg_placement p;
	uint32_t looked_at = 0;
	bool fits = true;

	if (pmg_unit_is_reduced(&box->node->pmu, box->unit->id))
		end_surplus(claim, pass);
	pmg_placement_init(&p, box->unit);
	for_each_event (event, claim) {
		if (!event->wanted || event->asked->pass != pass)
			continue;
		if (pmg_placement_add(&p, &event->asked->setting, event->asked->counter) < 0)
			fits = false;
	}
	if (!fits || !pmg_placement_solve(&p))
		return refuse(why, WIRE_E_EVENT,
			      "these events do not fit the counters of the unit '%s' at once; "
			      "count fewer, and see 'pmugate plan' and 'pmugate info'",
			      box->unit->name);

	for_each_thread (thread, box)
		for_each_tally (tally, thread)
			pmg_placement_occupy(&p, occupant_of(tally, claim, pass));

	enum pmg_fit fit = solve(&p, box, &looked_at);
	p.evicting = fit != PMG_FIT_ALL && !claim->lease->background;
	if (p.evicting)
		fit = solve(&p, box, &looked_at);
	if (!fit)
		return name_holder(claim, pmg_placement_obstacle(&p), why);
	for_each_event (event, claim)
		if (event->wanted && event->asked->pass == pass && reserve(event, &p, why))
			return why->code;
	return WIRE_OK;
}

/* A leftover must be neither in the way nor shared: it may have the RMID of another user. */
static void drop_leftovers(struct box *box)
{
	for_each_thread (thread, box)
		for_each_claim_on (claim, thread)
			claim_drop_leftovers(claim);
}

enum wire_result claim_place(struct claim *claim, struct refusal *why)
{
	enum wire_result result = WIRE_OK;

	if (claim->lease->all->n_untidy)
		drop_leftovers(claim->box);
	claim_reach(claim);
	/* A tally that has been disturbed must not be shared, and no longer holds its counter. */
	for_each_thread (thread, claim->box)
		box_sample(thread);
	for (unsigned pass = 0; pass < claim->n_passes && !result; pass++)
		result = place_pass(claim, pass, why);
	if (result) {
		claim_suspend(claim, claim->suspended ? claim->why_suspended : FAULT_NO_ROOM);
		box_keep_witness(claim->box);
	}
	return result;
}

static bool in_the_way(const struct tally *tally, const struct claim *claim)
{
	for_each_event (event, claim) {
		struct pmg_occupant occupant = occupant_of(tally, claim, event->asked->pass);
		if (event->tally && pmg_occupant_clashes(claim->box->unit, &occupant,
							 &event->tally->setting, event->counter))
			return true;
	}
	return false;
}

static bool any_in_the_way(const struct box *box, const struct claim *claim)
{
	for_each_tally (tally, box)
		if (in_the_way(tally, claim))
			return true;
	return false;
}

static bool must_yield(const struct claim *other, const struct claim *claim)
{
	for_each_event (event, other)
		if (event->tally && !event->tally->fault && in_the_way(event->tally, claim))
			return true;
	return false;
}

void claim_make_room(struct claim *claim)
{
	for_each_thread (thread, claim->box) {
		if (!any_in_the_way(thread, claim))
			continue;
		/* A foreground lease has been placed over this one, in a pause of its acquire. */
		if (claim->lease->background) {
			claim_suspend(claim, FAULT_NO_ROOM);
			return;
		}
		box_sample(thread);
		for_each_claim_on (other, thread)
			if (must_yield(other, claim))
				claim_suspend(other, FAULT_NO_ROOM);
	}
}
