/*
 * Threads that are in a region on one CPU at the same time count each other's work, and their times
 * do not add up. Markers keep only sums, so this has to be inferred.
 */
#pragma once

#include "client/result/section.h"

#define PMG_OVERLAP \
	"threads were in the region on one CPU at once, and counted each other's work; give each its own CPU with -C"

/* Whether the place's count of this event includes the work of another place. */
static inline bool pmg_is_counted_twice(const struct pmg_place *place,
					const struct pmg_column *column)
{
	return place->overlaps && column->scope == PMG_SCOPE_CPU && !column->event.is_level;
}

/* Sets @overlaps where it finds one. What a rank's places have stays. Returns 0 or -ENOMEM. */
int pmg_find_overlaps(struct pmg_section *region);
