/* What several ranks saw of one counter, joined so that no time is counted twice. */
#pragma once

#include "client/result/reading.h"

/* One rank's reading. It was taken from @start_ns to the reading's end. */
struct pmg_sighting {
	struct pmg_reading reading;
	uint64_t start_ns;
	uint64_t daemon; /* tallies are numbered within it */
	/* With the reading's column, instance and pass, these tell which counter it is. */
	uint32_t section, domain;
};

/* By counter, and then the earliest first. It is fit for qsort(). */
int pmg_compare_sightings(const void *a, const void *b);
bool pmg_is_same_counter(const struct pmg_sighting *a, const struct pmg_sighting *b);

/*
 * Sorts the sightings, and makes one of those that share a tally and touch: their union is exact.
 * Returns how many are left. @shared_scopes gains a bit for each scope in which two overlapped.
 */
size_t pmg_compact_sightings(struct pmg_sighting *sightings, size_t n,
			     const struct pmg_schema *schema, unsigned *shared_scopes);

/* Joins the @n compacted sightings of one counter. Those of a region have gaps in their time. */
struct pmg_reading pmg_join_sightings(const struct pmg_sighting *sightings, size_t n,
				      const struct pmg_column *column, bool is_region);
