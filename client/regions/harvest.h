/* Copies what the program left in the marker area, and believes none of it unchecked. */
#pragma once

#include "client/regions/layout.h"

/* What became of the pairs of a region. */
enum pmg_pairs {
	PMG_PAIRS_CALLS, /* these are in the sums */
	PMG_PAIRS_MIGRATED,
	PMG_PAIRS_PREEMPTED,
	PMG_PAIRS_SWITCHED,
	PMG_PAIRS_RESTARTED,
	PMG_PAIRS_UNMATCHED,
	PMG_PAIRS_OPEN,
	PMG_PAIRS_UNWATCHED, /* in the sums, and perhaps pre-empted unseen */
	PMG_N_PAIRS,
};

/* A 0 would claim that no pair was pre-empted. */
static inline bool pmg_preempted_is_unknown(const uint64_t pairs[PMG_N_PAIRS])
{
	return !pairs[PMG_PAIRS_PREEMPTED] && pairs[PMG_PAIRS_UNWATCHED];
}

/* A struct pmg_record that has passed the checks. */
struct pmg_tally {
	uint32_t name; /* index */
	uint32_t pass, scope, domain;
	uint32_t rank;	 /* of the domain among the measured ones; the others come after those */
	uint32_t thread; /* as the report numbers them */
	uint32_t home;	 /* the rank of the CPU by which the thread got its number */
	uint32_t pid;
	bool measured;
	bool by_socket; /* its process did not use rdpmc */
	bool lost;
	bool restless; /* it changed too fast to be copied */
	uint64_t pairs[PMG_N_PAIRS];
	uint64_t ticks, longest;
	size_t sums; /* where its columns begin in pmg_harvest.sums */
};

struct pmg_harvest {
	struct pmg_harvest_name {
		char *text;
		uint32_t offset;
	} * names; /* in the order of first use */
	/* By name, pass, scope, thread and rank. A region is a run with one name and pass. */
	struct pmg_tally *tallies;
	uint64_t *sums;
	struct pmg_span *regions;
	size_t n_names, n_tallies, n_sums, n_regions;

	double seconds_per_tick;
	uint32_t n_processes, n_dropped, other_version;
	const char *damage; /* the first that was found, or NULL */
};

/*
 * @area has PMG_AREA_SIZE bytes, and others may be writing to it. Returns 0 or -ENOMEM. Clear the
 * harvest in either case.
 */
int pmg_harvest(struct pmg_harvest *harvest, const struct pmg_layout *layout,
		const struct pmg_area *area);
void pmg_harvest_clear(struct pmg_harvest *harvest);

/* pmg_ticks() and pmg_clock_ns() at one moment. Two such moments give the length of a tick. */
void pmg_clocks_read(uint64_t *ticks, uint64_t *ns);
