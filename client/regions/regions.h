/*
 * The wrapper's side of marker regions:
 *
 *   open -> acquire the session -> share -> run the program -> finish -> evaluate each region
 */
#pragma once

#include "client/regions/harvest.h"

#define PMG_MAX_WARNINGS 16

struct pmg_warning {
	const char *kind; /* a word for programs */
	uint64_t count;	  /* of pairs, or whatever else the text counts */
	char text[1024];
};

struct pmg_regions {
	struct pmg_route route;
	int fd;
	struct pmg_area *area;
	char variable[96]; /* the value of PMG_AREA_VARIABLE for the program */
	struct pmg_layout layout;
	const struct pmg_topdown *topdown; /* or NULL; it marks each region's values */

	struct pmg_harvest harvest;
	struct pmg_result *last; /* read after the harvest, so it vouches for all that is in it */
	struct pmg_warning warnings[PMG_MAX_WARNINGS];
	size_t n_warnings;
	const struct pmg_region_view *stored; /* of a result that was read from a file; or NULL */
};

/* For a session that has its CPUs and groups, and no counters yet. Free it before the session. */
int pmg_regions_open(struct pmg_session *session, struct pmg_regions **out, struct pmg_error *err);
int pmg_regions_share(struct pmg_regions *regions, struct pmg_session *session,
		      struct pmg_error *err);
/* In place of pmg_session_stop(). */
int pmg_regions_finish(struct pmg_regions *regions, struct pmg_session *session,
		       struct pmg_result **result, struct pmg_error *err);
void pmg_regions_free(struct pmg_regions *regions);

/* Under the perf source an entry is a thread, on whichever CPUs it ran. */
static inline bool pmg_regions_follow_threads(const struct pmg_regions *regions)
{
	return regions->route.path == PMG_PATH_THREAD;
}

static inline void pmg_regions_freep(struct pmg_regions **regions)
{
	pmg_regions_free(*regions);
}

/* Makes the warnings from the harvest. Returns 0 or -ENOMEM. */
int pmg_regions_warn(struct pmg_regions *regions);

/* A region's threads together. Pairs on CPUs that are not measured are only in @unmeasured. */
struct pmg_region_sum {
	const char *name;
	unsigned pass;
	size_t n_entries;
	size_t n_threads; /* that have a pair in the sums */
	uint64_t pairs[PMG_N_PAIRS];
	uint64_t unmeasured;
	double seconds; /* of the average thread */
};

struct pmg_region_sum pmg_region_sum(const struct pmg_regions *regions, size_t index);

struct pmg_values {
	struct pmg_value **items;
	size_t n;
};

/* One thread on one CPU. The first of a socket has that socket's values too. */
struct pmg_entry {
	const struct pmg_tally *tally;
	double seconds;
	struct pmg_values counts, metrics;
};

/* One region with its values. These are large, so reports make them one at a time. */
struct pmg_region_view {
	struct pmg_region_sum sum;
	struct pmg_result *result; /* where a whole run has CPUs, this has the entries */
	struct pmg_entry *entries;
	struct pmg_value **storage;
	bool is_stored; /* it owns nothing */
	bool any_cpu;	/* as pmg_regions_follow_threads() */
};

/* Returns 0 or -ENOMEM. Clear the view in either case, and before @regions is freed. */
int pmg_region_evaluate(const struct pmg_regions *regions, size_t index,
			struct pmg_region_view *view);
void pmg_region_view_clear(struct pmg_region_view *view);

/* The @index-th count of the lease, as far as @tally has it. Strings are borrowed. */
struct pmg_count pmg_region_count(const struct pmg_regions *regions, const struct pmg_tally *tally,
				  size_t event, size_t index);
