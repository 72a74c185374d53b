/* Where events would run on the largest part of a model, with SMT on and all counters free. */
#pragma once

#include "client/groups/group.h"

struct pmg_plan {
	/* One for each event and instance, in the order asked. */
	struct pmg_placement {
		const struct pmg_group *group;
		const struct pmg_event *event;
		unsigned instance, counter;
	} * items;
	size_t count;
};

/*
 * Places all @groups together; they must outlive the plan. Returns 0, -ENOMEM, or -EINVAL naming
 * the events that compete. Clear the plan in either case.
 */
int pmg_plan_make(struct pmg_plan *plan, const struct pmg_pmu *pmu, struct pmg_group *const *groups,
		  size_t n_groups, struct pmg_error *err);

void pmg_plan_clear(struct pmg_plan *plan);
