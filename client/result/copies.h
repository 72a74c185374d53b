/* An event that is in several passes is counted once in each. These counts are its copies. */
#pragma once

#include "client/events/event.h"
#include "client/result/result.h"

/*
 * @count as far as its copies in @passes have it. Passes that rotate add up to one count. The runs
 * of a replay are each the whole work, so the first of them serves.
 */
struct pmg_count pmg_count_in_passes(const struct pmg_result *result, const struct pmg_count *count,
				     uint64_t passes);

bool pmg_counts_instructions(const struct pmg_event *event);

/* If the instructions of a replay's runs differ, gives every count a note. */
void pmg_compare_runs(struct pmg_result *result);
