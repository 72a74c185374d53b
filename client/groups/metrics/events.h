/* From the names that a metric's formula is left with to events. Private to client/groups/metrics.
 */
#pragma once

#include "client/groups/metrics/catalog.h"

/*
 * Adds to @events those that they lack, and renumbers the formula. Core events that name no ring
 * count @rings. Returns 0, -ENOMEM, or another code with the reason; then it adds none.
 */
int pmg_bound_metric_resolve(struct pmg_bound_metric *bound, const struct pmg_model *model,
			     uint64_t rings, struct pmg_event_list *events, struct pmg_error *err);
