/*
 * The wrapper's side of marker regions:
 *
 *   open -> acquire the session -> share -> run the program -> finish
 */
#pragma once

#include "client/regions/records.h"

struct pmg_regions {
	struct pmg_route route;
	int fd;
	struct pmg_area *area;
	char variable[96]; /* the value of PMG_AREA_VARIABLE for the program */
	struct pmg_layout layout;
	struct pmg_region_records records;
	struct pmg_result *last; /* read after the records were copied, so it vouches for them */
	uint64_t run_started_ns;
};

/* For a session that has its CPUs and groups, and no counters yet. Free it before the session. */
int pmg_regions_open(struct pmg_session *session, struct pmg_regions **out, struct pmg_error *err);
int pmg_regions_share(struct pmg_regions *regions, struct pmg_session *session,
		      struct pmg_error *err);
/* In place of pmg_session_finish(). The result has a section for each region. */
int pmg_regions_finish(struct pmg_regions *regions, struct pmg_session *session,
		       struct pmg_result **result, struct pmg_error *err);
/* The same, but the counters run on. */
int pmg_regions_so_far(struct pmg_regions *regions, struct pmg_session *session,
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

/* The steps of pmg_regions_finish(). The last two return 0 or -ENOMEM. */
void pmg_regions_add_empty_pair(const struct pmg_regions *regions, struct pmg_result *result);
int pmg_regions_add_sections(const struct pmg_regions *regions, struct pmg_result *result);
int pmg_regions_warn(const struct pmg_regions *regions, struct pmg_result *result);

/* What an empty pair took that was read as those of the record @like; 0 if none was measured. */
uint64_t pmg_regions_pair_ticks(const struct pmg_regions *regions,
				const struct pmg_region_record *like);

/* The @index-th reading of the lease, as far as @record has it. Its strings are borrowed. */
struct pmg_reading pmg_region_reading(const struct pmg_regions *regions,
				      const struct pmg_region_record *record, size_t index);
