#include "client/groups/plan.h"

#include <stdio.h>
#include <string.h>

#include "arch/placement/match.h"
#include "client/lib/error.h"

/* The different settings of one box. One more than it has counters is enough to show a conflict. */
struct box {
	const struct pmg_unit *unit;
	unsigned instance;
	const struct pmg_event *events[PMG_MAX_COUNTERS + 1];
	struct pmg_want wants[PMG_MAX_COUNTERS + 1];
	size_t count;
};

static unsigned instances_of(const struct pmg_unit *unit)
{
	return unit->instances ? unit->n_instances : 1;
}

static bool is_in(const struct box *box, const struct pmg_placement *item)
{
	return item->event->unit == box->unit->id && item->instance == box->instance;
}

/* The want that counts @event, added if it is new. NULL if the box is overfull. */
static struct pmg_want *want_for(struct box *box, const struct pmg_event *event)
{
	for (size_t i = 0; i < box->count; i++)
		if (pmg_setting_equal(&box->events[i]->setting, &event->setting))
			return &box->wants[i];
	if (box->count == PMG_COUNT(box->wants))
		return NULL;

	box->events[box->count] = event;
	box->wants[box->count] = (struct pmg_want){
		.counters = pmg_counters_for(box->unit, event->setting.config),
		.preferred = event->counter == PMG_ANY_COUNTER ? 0 : PMG_BIT(event->counter),
	};
	return &box->wants[box->count++];
}

/* Names a set that cannot be placed, but could be without any one of its events. */
static int report_conflict(struct box *box, struct pmg_error *err)
{
	char events[sizeof(err->message) / 2] = "",
					   counters[PMG_MAX_COUNTERS * PMG_COUNTER_NAME_SIZE] = "";
	char name[PMG_COUNTER_NAME_SIZE];
	uint32_t wanted = 0;

	for (size_t i = box->count; i--;) {
		box->wants[i].optional = true;
		box->wants[i].optional = !pmg_place(box->wants, box->count);
	}
	for (size_t i = 0; i < box->count; i++) {
		size_t length = strlen(events);

		if (box->wants[i].optional)
			continue;
		snprintf(events + length, sizeof(events) - length, "%s%s", length ? ", " : "",
			 box->events[i]->name);
		wanted |= box->wants[i].counters;
	}
	for (unsigned counter = 0; counter < PMG_MAX_COUNTERS; counter++) {
		size_t length = strlen(counters);

		if (wanted & PMG_BIT(counter))
			snprintf(counters + length, sizeof(counters) - length, " %s",
				 pmg_counter_name(box->unit, box->instance, counter, name));
	}
	return pmg_fail(err, -EINVAL,
			"these events compete for%s: %s; count some of them in another run",
			counters, events);
}

static int place_box(struct pmg_plan *plan, const struct pmg_unit *unit, unsigned instance,
		     struct pmg_error *err)
{
	struct box box = { .unit = unit, .instance = instance };

	for (size_t i = 0; i < plan->count; i++)
		if (is_in(&box, &plan->items[i]))
			want_for(&box, plan->items[i].event);
	if (!pmg_place(box.wants, box.count))
		return report_conflict(&box, err);
	for (size_t i = 0; i < plan->count; i++)
		if (is_in(&box, &plan->items[i]))
			plan->items[i].counter = want_for(&box, plan->items[i].event)->counter;
	return 0;
}

static int add_group(struct pmg_plan *plan, const struct pmg_pmu *pmu,
		     const struct pmg_group *group, struct pmg_error *err)
{
	size_t room = plan->count;

	if (group->needs_smt_off)
		return pmg_fail(err, -EINVAL,
				"group %s needs SMT off, and a plan assumes that it is on",
				group->name);
	for (size_t i = 0; i < group->events.count; i++)
		room += instances_of(&pmu->units[group->events.items[i].unit]);

	void *items = reallocarray(plan->items, room + 1, sizeof(*plan->items));
	if (!items)
		return pmg_no_memory(err);
	plan->items = items;

	for (size_t i = 0; i < group->events.count; i++) {
		const struct pmg_event *event = &group->events.items[i];

		for (unsigned instance = 0; instance < instances_of(&pmu->units[event->unit]);
		     instance++)
			if (event->instance == PMG_ALL_INSTANCES ||
			    event->instance == (int)instance)
				plan->items[plan->count++] =
					(struct pmg_placement){ group, event, instance };
	}
	return 0;
}

int pmg_plan_make(struct pmg_plan *plan, const struct pmg_pmu *pmu, struct pmg_group *const *groups,
		  size_t n_groups, struct pmg_error *err)
{
	int r = 0;

	*plan = (struct pmg_plan){ 0 };
	for (size_t i = 0; r == 0 && i < n_groups; i++)
		r = add_group(plan, pmu, groups[i], err);
	for (unsigned id = 0; id < PMG_MAX_UNITS; id++) {
		const struct pmg_unit *unit = pmg_pmu_unit(pmu, id);

		for (unsigned instance = 0; r == 0 && unit && instance < instances_of(unit);
		     instance++)
			r = place_box(plan, unit, instance, err);
	}
	return r;
}

void pmg_plan_clear(struct pmg_plan *plan)
{
	free(plan->items);
	*plan = (struct pmg_plan){ 0 };
}
