/* Whether the events suit the counters that they name, and fit on the counters together. */
#include "client/cli/lint/checks.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "arch/events/events.h"
#include "arch/placement/placement.h"
#include "client/groups/keys.h"

#define NAMES_SIZE (PMG_MAX_COUNTERS * PMG_COUNTER_NAME_SIZE + 1)

/* Writes " PMC0 PMC1", and returns @names. */
static char *counter_names(const struct pmg_unit *unit, unsigned instance, uint32_t counters,
			   char names[NAMES_SIZE])
{
	char name[PMG_COUNTER_NAME_SIZE], *end = names;

	*end = '\0';
	for_each_counter (counter, counters)
		end = stpcpy(stpcpy(end, " "), pmg_counter_name(unit, instance, counter, name));
	return names;
}

static void check_named(struct pmg_lint *lint, const struct pmg_unit *unit, size_t index)
{
	const struct pmg_event *event = &lint->group->events.items[index];
	uint32_t fitting = pmg_counters_for(unit, event->setting.config);
	unsigned instance = event->instance == PMG_ALL_INSTANCES ? 0 : event->instance;
	char name[PMG_COUNTER_NAME_SIZE], names[NAMES_SIZE];

	/* TMAn is no counter of its own: the slots' counter serves all shares. */
	if (event->counter == PMG_ANY_COUNTER || (fitting & PMG_BIT(event->counter)) ||
	    (pmg_is_named_share(event) &&
	     pmg_bank_of(unit, event->counter)->kind == PMG_CONTROL_NONE))
		return;
	pmg_lint_report(lint, PMG_LINT_WARNING, lint->group->event_lines[index],
			"%s cannot count %s%s; it moves to one of:%s",
			pmg_counter_name(unit, instance, event->counter, name), event->name,
			unit->counters & PMG_BIT(event->counter) ? "" : " without REQUIRE_NOHT",
			counter_names(unit, instance, fitting, names));
}

/* The unit for which LIKWID coined the event's name, if that is not the event's own; else NULL. */
static const struct pmg_unit *name_owner(const struct pmg_model *model,
					 const struct pmg_event *event)
{
	const struct pmg_unit *owner = NULL;
	size_t length = strcspn(event->name, ":");

	for (const struct pmg_event_alias *alias = pmg_event_aliases(model); alias->alias;
	     alias++) {
		if (strncasecmp(alias->alias, event->name, length) != 0 || alias->alias[length])
			continue;

		const struct pmg_event_row *row = pmg_event_row_find(model, alias->name);
		if (row && row->unit == event->unit)
			return NULL;
		if (row)
			owner = pmg_model_unit(model, row->unit);
	}
	return owner;
}

static void check_unit(struct pmg_lint *lint, const struct pmg_unit *unit, size_t index)
{
	const struct pmg_event *event = &lint->group->events.items[index];
	const struct pmg_unit *owner =
		event->counter == PMG_ANY_COUNTER ? NULL : name_owner(lint->model, event);

	if (owner)
		pmg_lint_report(lint, PMG_LINT_WARNING, lint->group->event_lines[index],
				"%s cannot count %s, an event of the %s unit; it counts the %s "
				"unit's event of that name instead",
				event->label, event->name, owner->name, unit->name);
}

/* Once for each unit, at the first such line. */
static void check_instances(struct pmg_lint *lint, const struct pmg_unit *unit)
{
	const struct pmg_event_list *events = &lint->group->events;

	for (size_t i = 0; unit->n_known && i < events->count; i++) {
		const struct pmg_event *event = &events->items[i];

		if (event->unit != unit->id || event->instance < (int)unit->n_known)
			continue;
		pmg_lint_report(lint, PMG_LINT_WARNING, lint->group->event_lines[i],
				"no known part has %s: the %s unit has at most %zu boxes, from 0",
				event->label, unit->name, unit->n_known);
		return;
	}
}

/* Adds the event to the box if all still fit then. */
static bool add_if_fitting(struct pmg_placement *box, const struct pmg_event *event)
{
	size_t before = box->n;

	if (pmg_placement_add(box, &event->setting, PMG_MAX_COUNTERS) >= 0 &&
	    (box->n == before || pmg_placement_solve(box) == PMG_FIT_ALL))
		return true;
	box->n = before;
	return false;
}

static void check_box(struct pmg_lint *lint, struct pmg_placement *box, unsigned instance,
		      bool *is_reported)
{
	const struct pmg_event_list *events = &lint->group->events;
	const struct pmg_unit *unit = box->unit;
	char names[NAMES_SIZE];

	for (size_t i = 0; i < events->count; i++) {
		const struct pmg_event *event = &events->items[i];

		if (event->unit != unit->id || is_reported[i] ||
		    (event->instance != PMG_ALL_INSTANCES && event->instance != (int)instance) ||
		    add_if_fitting(box, event))
			continue;

		uint32_t fitting = pmg_counters_for(unit, event->setting.config);
		is_reported[i] = true;
		pmg_lint_report(
			lint, PMG_LINT_ERROR, lint->group->event_lines[i],
			"%s cannot be placed beside the events above it, which leave no room on%s%s; "
			"move it to another group, or add the line ALLOW_PASSES",
			event->name, counter_names(unit, instance, fitting, names),
			event->setting.extra[0] || event->setting.extra[1]
				? " or in the register that they share"
				: "");
	}
}

/* With SMT off, a thread has its sibling's counters too. */
static void add_siblings_counters(struct pmg_unit *core)
{
	for (unsigned counter = 0; counter < PMG_MAX_COUNTERS; counter++)
		if (pmg_bank_of(core, counter))
			core->counters |= PMG_BIT(counter);
}

void pmg_lint_counters(struct pmg_lint *lint)
{
	const struct pmg_event_list *events = &lint->group->events;
	struct pmg_placement *box PMG_AUTO_FREE = malloc(sizeof(*box));
	bool is_reported[PMG_MAX_EVENTS] = { 0 };
	struct pmg_pmu pmu;

	if (!box) {
		lint->out_of_memory = true;
		return;
	}
	pmg_pmu_nominal(&pmu, lint->model);
	if (lint->group->needs_smt_off)
		add_siblings_counters(&pmu.units[PMG_UNIT_CORE]);

	for (size_t i = 0; i < events->count; i++) {
		check_unit(lint, &pmu.units[events->items[i].unit], i);
		check_named(lint, &pmu.units[events->items[i].unit], i);
	}
	for_each_unit (unit, &pmu)
		check_instances(lint, unit);
	if (lint->group->allows_passes)
		return;
	for_each_unit (unit, &pmu) {
		for (unsigned instance = 0; instance < pmg_unit_instances(unit); instance++) {
			pmg_placement_init(box, unit);
			check_box(lint, box, instance, is_reported);
		}
	}
}
