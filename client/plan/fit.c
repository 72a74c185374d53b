/* Whether events fit the counters at once. It is the daemon's own placement that answers. */
#include <stdio.h>
#include <string.h>

#include "client/base/error.h"
#include "client/plan/pack.h"

uint32_t pmg_held_counters(const struct pmg_plan_terms *terms, const struct pmg_unit *unit)
{
	return terms->watchdog ? pmg_watchdog_counters(unit) : 0;
}

static bool add(struct pmg_placement *p, const struct pmg_event *event)
{
	unsigned named =
		event->counter == PMG_ANY_COUNTER ? WIRE_NO_COUNTER : (unsigned)event->counter;

	return pmg_placement_add(p, &event->setting, named) >= 0;
}

/* The second thread of a core has to get round the first, where counts leak between them. */
static enum pmg_fit solve(const struct pmg_plan_terms *terms, struct pmg_placement *p)
{
	if (terms->watchdog)
		pmg_placement_occupy_watchdog(p);

	enum pmg_fit fit = pmg_placement_solve(p);
	if (!fit || !terms->siblings || !p->unit->leaks.mask)
		return fit;
	for (size_t i = 0; i < p->n; i++)
		if (p->wants[i].counter >= 0)
			pmg_placement_occupy(p, (struct pmg_occupant){ p->settings[i],
								       p->wants[i].counter,
								       .on_sibling = true });
	return pmg_placement_solve(p);
}

/* In the order of the request, since the choice of extra registers depends on it. */
static enum pmg_fit box_fit(const struct pmg_plan_terms *terms, const struct pmg_unit *unit,
			    const struct pmg_item *items, struct pmg_item_set set,
			    unsigned instance)
{
	unsigned own[2 * PMG_MAX_COUNTERS]; /* a setting may be there for all boxes, and for this */
	struct pmg_placement p;
	size_t n = 0;

	for (size_t i = 0; i < set.n; i++) {
		if (!pmg_event_is_on(items[set.members[i]].event, instance))
			continue;
		if (n == PMG_COUNT(own))
			return PMG_FIT_NONE;
		size_t at = n++;
		for (; at && own[at - 1] > set.members[i]; at--)
			own[at] = own[at - 1];
		own[at] = set.members[i];
	}
	pmg_placement_init(&p, unit);
	for (size_t i = 0; i < n; i++)
		if (!add(&p, items[own[i]].event))
			return PMG_FIT_NONE;
	return solve(terms, &p);
}

static bool reaches(const struct pmg_item *items, struct pmg_item_set set, size_t first,
		    unsigned instance)
{
	for (size_t i = first; i < set.n; i++)
		if (pmg_event_is_on(items[set.members[i]].event, instance))
			return true;
	return false;
}

enum pmg_fit pmg_set_fit(const struct pmg_plan_terms *terms, const struct pmg_item *items,
			 struct pmg_item_set set, size_t first_new)
{
	enum pmg_fit worst = PMG_FIT_ALL;
	size_t n_boxes = 1; /* they are alike, unless an event names one */

	if (!set.n)
		return worst;
	const struct pmg_unit *unit = &terms->pmu->units[items[set.members[0]].event->unit];
	for (size_t i = 0; i < set.n && n_boxes == 1; i++)
		if (items[set.members[i]].event->instance != PMG_ALL_INSTANCES)
			n_boxes = pmg_unit_instances(unit);

	for (unsigned instance = 0; worst && instance < n_boxes; instance++) {
		if (!reaches(items, set, first_new, instance))
			continue;
		enum pmg_fit fit = box_fit(terms, unit, items, set, instance);
		worst = fit < worst ? fit : worst;
	}
	return worst;
}

static struct pmg_item_set shrink(const struct pmg_plan_terms *terms, const struct pmg_item *items,
				  struct pmg_item_set set)
{
	size_t n = 1;

	while (n < set.n &&
	       pmg_set_fit(terms, items, (struct pmg_item_set){ set.members, n }, n - 1))
		n++;
	set.n = n;
	for (size_t i = n; i--;) {
		unsigned *at = &set.members[i], left_out = *at;
		size_t size = (--set.n - i) * sizeof(*at);

		memmove(at, at + 1, size);
		if (!pmg_set_fit(terms, items, set, 0))
			continue;
		memmove(at + 1, at, size);
		*at = left_out;
		set.n++;
	}
	return set;
}

int pmg_set_conflict(const struct pmg_plan_terms *terms, const struct pmg_item *items,
		     struct pmg_item_set set, struct pmg_error *err)
{
	const struct pmg_unit *unit = &terms->pmu->units[items[set.members[0]].event->unit];
	char events[sizeof(err->message) / 2] = "", name[PMG_COUNTER_NAME_SIZE];
	char counters[PMG_MAX_COUNTERS * PMG_COUNTER_NAME_SIZE] = "";
	unsigned instance = 0, n_needed = 0;
	uint32_t wanted = 0, held = pmg_held_counters(terms, unit);

	set = shrink(terms, items, set);
	for (size_t i = 0; i < set.n; i++) {
		const struct pmg_event *event = items[set.members[i]].event;
		size_t length = strlen(events);

		snprintf(events + length, sizeof(events) - length, "%s%s", i ? ", " : "",
			 event->name);
		for_each_counter (counter, pmg_counters_for(unit, event->setting.config))
			wanted |= pmg_footprint(unit, event->setting.config, counter);
		n_needed += __builtin_popcount(pmg_footprint(unit, event->setting.config, 0));
		if (event->instance != PMG_ALL_INSTANCES)
			instance = (unsigned)event->instance;
	}
	if (!wanted)
		return pmg_fail(err, -EINVAL, "no counter of the unit '%s' can count %s",
				unit->name, events);
	if (n_needed <= (unsigned)__builtin_popcount(wanted & ~held))
		return pmg_fail(err, -EINVAL, "a shared register%s keeps these events apart: %s",
				held ? ", an erratum or the NMI watchdog" : " or an erratum",
				events);
	for_each_counter (counter, wanted & ~held) {
		size_t length = strlen(counters);
		snprintf(counters + length, sizeof(counters) - length, " %s",
			 pmg_counter_name(unit, instance, counter, name));
	}
	return pmg_fail(err, -EINVAL, "these events compete for%s%s%s: %s", counters,
			wanted & held ? ", beside the NMI watchdog" : "",
			n_needed > set.n ? ", and some take two" : "", events);
}

/* Seats */

static int seat_box(const struct pmg_plan *plan, struct pmg_item_set entries,
		    const struct pmg_unit *unit, unsigned instance, struct pmg_seat *column,
		    size_t row_length, struct pmg_error *err)
{
	struct pmg_placement p;

	pmg_placement_init(&p, unit);
	for (size_t i = 0; i < entries.n; i++)
		if (pmg_event_is_on(plan->entries[entries.members[i]].event, instance))
			add(&p, plan->entries[entries.members[i]].event);
	pmg_placement_solve(&p);

	for (size_t i = 0; i < entries.n; i++) {
		const struct pmg_event *event = plan->entries[entries.members[i]].event;
		if (!pmg_event_is_on(event, instance))
			continue;
		int at = pmg_placement_add(&p, &event->setting, 0);
		if (at < 0 || p.wants[at].counter < 0)
			return pmg_fail(err, -EINVAL, "no counter of the unit '%s' can count %s",
					unit->name, event->name);
		column[entries.members[i] * row_length] =
			(struct pmg_seat){ p.settings[at].config, (unsigned)p.wants[at].counter };
	}
	return 0;
}

int pmg_plan_seats(const struct pmg_plan *plan, const struct pmg_pmu *pmu, struct pmg_seat **out,
		   struct pmg_error *err)
{
	size_t row_length = 1;
	int r = 0;

	for_each_unit (unit, pmu)
		if (pmg_unit_instances(unit) > row_length)
			row_length = pmg_unit_instances(unit);
	struct pmg_seat *seats PMG_AUTO_FREE =
		calloc(plan->n_entries * row_length + 1, sizeof(*seats));
	unsigned *members PMG_AUTO_FREE = calloc(plan->n_entries + 1, sizeof(*members));
	if (!seats || !members)
		return pmg_no_memory(err);

	for_each_unit (unit, pmu) {
		for (unsigned pass = 0; pass < plan->n_passes; pass++) {
			struct pmg_item_set entries = { members };
			for (unsigned i = 0; i < plan->n_entries; i++)
				if (plan->entries[i].pass == pass &&
				    plan->entries[i].event->unit == unit->id)
					members[entries.n++] = i;
			for (unsigned i = 0; r == 0 && i < pmg_unit_instances(unit); i++)
				r = seat_box(plan, entries, unit, i, seats + i, row_length, err);
		}
	}
	if (r < 0)
		return r;
	*out = PMG_TAKE(seats);
	return (int)row_length;
}
