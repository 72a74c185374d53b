/* Finds counters for a claim among those that other leases and outside tools leave. */
#include <stdio.h>

#include "accessd/hardware/journal.h"
#include "accessd/hardware/kernel.h"
#include "accessd/lease/lease.h"
#include "arch/place.h"

/* The distinct settings of one claim, and what is known of the box. */
struct placement {
	struct claim *claim;
	const struct wire_event *events[PMG_MAX_COUNTERS];
	struct pmg_want wants[PMG_MAX_COUNTERS];
	size_t n;
	bool evicting;	 /* background leases count as absent */
	uint32_t looked; /* at the control, for someone outside */
	uint32_t outside;
	uint32_t sibling_outside, sibling_outside_leaks;
};

static size_t index_of(const struct placement *p, const struct wire_event *event)
{
	size_t i = 0;

	while (i < p->n && !pmg_setting_equal(&p->events[i]->setting, &event->setting))
		i++;
	return i;
}

static bool gather(struct placement *p)
{
	for_each_slot (slot, p->claim) {
		const struct wire_event *event = slot_event(p->claim, slot);
		if (!slot->wanted || index_of(p, event) < p->n)
			continue;
		if (p->n == PMG_MAX_COUNTERS)
			return false;
		p->events[p->n++] = event;
	}
	return true;
}

static uint32_t counters_for(const struct placement *p, size_t i)
{
	return pmg_counters_for(p->claim->box->unit, p->events[i]->setting.config);
}

/* Whether @tally, on @box or on its sibling, rules out @setting on the same counter of @box. */
static bool clashes(const struct tally *tally, const struct box *box,
		    const struct pmg_setting *setting)
{
	if (tally->box == box)
		return !pmg_setting_equal(&tally->setting, setting);
	return config_leaks(box->unit, tally->setting.config) ||
	       config_leaks(box->unit, setting->config);
}

static struct pmg_want want_for(const struct placement *p, size_t i)
{
	struct box *box = p->claim->box;
	const struct wire_event *event = p->events[i];
	uint32_t counters = counters_for(p, i), fixed = counters & ~PMG_GENERAL_COUNTERS;
	uint32_t blocked = p->outside, soft = 0, shared = 0;

	blocked |= config_leaks(box->unit, event->setting.config) ? p->sibling_outside
								  : p->sibling_outside_leaks;
	for (struct box *near = box; near; near = near == box ? box->sibling : NULL) {
		for_each_tally (tally, near) {
			if (clashes(tally, box, &event->setting))
				*(p->evicting && !tally->firm_users ? &soft : &blocked) |=
					PMG_BIT(tally->counter);
			else if (near == box)
				shared |= PMG_BIT(tally->counter);
		}
	}

	counters &= ~blocked;
	uint32_t named = event->counter < PMG_MAX_COUNTERS ? PMG_BIT(event->counter) : 0;
	uint32_t preferred = shared & counters ? shared : named & counters & ~soft;
	/* An event that an outsider displaced from its fixed counter takes what is left over. */
	return (struct pmg_want){ counters,
				  preferred ? preferred
				  : soft    ? ~soft
					    : 0,
				  .optional = fixed & p->outside };
}

static bool has_tally(const struct box *box, unsigned counter)
{
	for_each_tally (tally, box)
		if (tally->counter == counter)
			return true;
	return false;
}

/* Returns false if the counter is free. A register that fails here fails again when programmed. */
static bool read_outsider(struct box *box, unsigned counter, uint64_t *content)
{
	struct field control = field_of(box, FIELD_CONTROL, counter, 0);

	if (!control.mask || has_tally(box, counter))
		return false;
	journal_restore_counter(box, counter); /* ours, if the CPU was offline when we let go */
	return !register_read(&control, content) &&
	       pmg_control_in_use(box->unit, counter, *content);
}

/* Returns whether it found an outsider. */
static bool look_at(struct placement *p, unsigned counter)
{
	struct box *box = p->claim->box;
	uint64_t content;

	p->looked |= PMG_BIT(counter);
	if (read_outsider(box, counter, &content))
		p->outside |= PMG_BIT(counter);
	if (box->sibling && counter < PMG_FIXED(0) &&
	    read_outsider(box->sibling, counter, &content)) {
		p->sibling_outside |= PMG_BIT(counter);
		if (config_leaks(box->unit, content))
			p->sibling_outside_leaks |= PMG_BIT(counter);
	}
	return (p->outside | p->sibling_outside) & PMG_BIT(counter);
}

/* Only the controls of the counters that were chosen are read, until the choice stands. */
static bool match(struct placement *p)
{
	for (;;) {
		bool news = false;
		for (size_t i = 0; i < p->n; i++)
			p->wants[i] = want_for(p, i);
		bool placed = pmg_place(p->wants, p->n);
		for (size_t i = 0; i < p->n; i++)
			if (p->wants[i].counter >= 0 && !(p->looked & PMG_BIT(p->wants[i].counter)))
				news |= look_at(p, p->wants[i].counter);
		if (!news)
			return placed;
	}
}

static bool all_placed(const struct placement *p)
{
	for (size_t i = 0; i < p->n; i++)
		if (p->wants[i].counter < 0)
			return false;
	return true;
}

static bool fits_empty_box(struct placement *p)
{
	for (size_t i = 0; i < p->n; i++)
		p->wants[i] = (struct pmg_want){ counters_for(p, i) };
	return pmg_place(p->wants, p->n);
}

/* The counters that the unplaced event could have had, directly or by moving the others. */
static uint32_t contested(const struct placement *p)
{
	uint32_t reached = 0, before, closed = 0;

	do {
		before = reached;
		for (size_t i = 0; i < p->n; i++) {
			const struct pmg_want *want = &p->wants[i];
			if (want->counter < 0 ? want->optional
					      : !(reached & PMG_BIT(want->counter)))
				continue;
			reached |= want->counters;
			closed |= counters_for(p, i) & ~want->counters;
		}
	} while (reached != before);
	return closed & ~reached ? closed & ~reached : closed;
}

static const struct lease *holder_of(const struct box *box, unsigned counter, bool firm)
{
	for (const struct claim *claim = box->claims; claim; claim = claim->next)
		for_each_slot (slot, claim)
			if (slot->tally && !slot->tally->fault && slot->counter == counter &&
			    !(firm && claim->lease->background))
				return claim->lease;
	return NULL;
}

static enum wire_result name_holder(const struct placement *p, struct refusal *why)
{
	const struct box *box = p->claim->box;
	uint32_t counters = contested(p);
	unsigned counter = counters ? 31 - __builtin_clz(counters) : 0;
	const struct lease *holder = holder_of(box, counter, p->evicting);
	char name[PMG_COUNTER_NAME_SIZE], who[64] = "outside pmugate";

	bool by_erratum = !holder && !(p->outside & PMG_BIT(counter)) && box->sibling;
	if (by_erratum) {
		box = box->sibling;
		holder = holder_of(box, counter, p->evicting);
	}
	if (holder == p->claim->lease)
		return refuse(why, WIRE_E_EVENT,
			      "an erratum keeps these events from being counted on both CPU %u and "
			      "its sibling %u; measure one thread of each core, or fewer events",
			      box->domain, box->sibling->domain);
	if (holder)
		snprintf(who, sizeof(who), "by uid %u, pid %d", holder->uid, holder->pid);
	return refuse(why, WIRE_E_BUSY,
		      "%s of %s %u is held %s%s; queue with --wait, or see 'pmugate status'",
		      pmg_counter_name(box->unit, box->instance, counter, name),
		      box->unit->scope == PMG_SCOPE_CPU ? "CPU" : pmg_scope_names[box->unit->scope],
		      box->domain, who,
		      by_erratum ? ", and an erratum leaks counts between sibling threads" : "");
}

static void give_up(const struct placement *p, struct slot *slot, size_t i)
{
	const struct pmg_unit *unit = p->claim->box->unit;

	slot->counter = __builtin_ctz(counters_for(p, i) & ~PMG_GENERAL_COUNTERS);
	bool watchdog =
		unit->id == PMG_UNIT_CORE && slot->counter == PMG_FIXED(1) && kernel_watchdog_on();
	slot_end(p->claim, slot, watchdog ? FAULT_WATCHDOG : FAULT_HELD_OUTSIDE);
}

static struct tally *tally_for(struct box *box, unsigned counter, const struct pmg_setting *setting)
{
	for_each_tally (tally, box)
		if (tally->counter == counter && pmg_setting_equal(&tally->setting, setting))
			return tally;
	return tally_new(box, counter, setting);
}

static enum wire_result reserve(const struct placement *p, struct refusal *why)
{
	for_each_slot (slot, p->claim) {
		if (!slot->wanted)
			continue;
		size_t i = index_of(p, slot_event(p->claim, slot));
		if (p->wants[i].counter < 0) {
			give_up(p, slot, i);
			continue;
		}
		struct tally *tally =
			tally_for(p->claim->box, p->wants[i].counter, &p->events[i]->setting);
		if (!tally) {
			claim_suspend(p->claim, FAULT_NO_ROOM);
			return refuse_no_memory(why);
		}
		slot_attach(p->claim, slot, tally);
	}
	return WIRE_OK;
}

enum wire_result claim_place(struct claim *claim, struct refusal *why)
{
	struct placement p = { .claim = claim };
	const struct pmg_unit *unit = claim->box->unit;

	if (!gather(&p) || !fits_empty_box(&p))
		return refuse(
			why, WIRE_E_EVENT,
			"these events do not fit the counters of the unit '%s' at once; count "
			"fewer, and see 'pmugate plan' and 'pmugate info'",
			unit->name);

	/* A tally that has been disturbed must not be shared, and no longer holds its counter. */
	box_sample(claim->box);
	bool placed = match(&p);
	if (!all_placed(&p) && !claim->lease->background) {
		p.evicting = true;
		placed = match(&p);
	}
	return placed ? reserve(&p, why) : name_holder(&p, why);
}

static bool in_the_way(const struct claim *other, const struct claim *claim)
{
	for_each_slot (theirs, other)
		for_each_slot (ours, claim)
			if (theirs->tally && ours->tally && theirs->counter == ours->counter &&
			    clashes(theirs->tally, claim->box, &ours->tally->setting))
				return true;
	return false;
}

static bool has_soft_tally(const struct box *box)
{
	for_each_tally (tally, box)
		if (!tally->firm_users)
			return true;
	return false;
}

void claim_make_room(struct claim *claim)
{
	struct box *box = claim->box;

	for (struct box *near = box; near; near = near == box ? box->sibling : NULL) {
		if (!has_soft_tally(near))
			continue;
		box_sample(near);
		for (struct claim *other = near->claims; other; other = other->next)
			if (other->lease->background && other != claim && in_the_way(other, claim))
				claim_suspend(other, FAULT_NO_ROOM);
	}
}
