/*
 * What a pair of markers with nothing in it costs: result->markers.empty_pair. Where several
 * passes, runs or ranks have measured a figure, the highest stands. No figure is taken off any
 * count.
 */
#pragma once

#include "client/result/result.h"

/* The kind of the warning that the markers add much to a region. */
#define PMG_SHORT_WARNING "short"

/* If memory runs out, the result's arena remembers it. */
void pmg_empty_pair_add_time(struct pmg_result *result, double seconds);
void pmg_empty_pair_add_count(struct pmg_result *result, size_t event, double count);
/* @other has the same events. */
void pmg_empty_pair_join(struct pmg_result *result, const struct pmg_result *other);

/* NULL if it was not measured for this event. */
const struct pmg_number *pmg_empty_pair_count(const struct pmg_result *result, size_t event);
