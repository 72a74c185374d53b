/* Copies what the program left in the marker area, and believes none of it unchecked. */
#pragma once

#include "client/marker/clocks.h"
#include "client/regions/layout.h"

/* What became of the pairs of a region. */
enum pmg_pair_fate {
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

/* A struct pmg_record that has passed the checks. */
struct pmg_region_record {
	uint32_t name; /* index */
	uint32_t pass, scope, domain;
	uint32_t domain_index; /* of the domain among the measured ones; the others come after those
				*/
	uint32_t thread;       /* as the report numbers them */
	uint32_t home;	       /* the domain_index of the CPU by which the thread got its number */
	uint32_t pid;
	bool measured;
	bool by_socket; /* its process did not use rdpmc */
	bool lost;
	bool restless; /* it changed too fast to be copied */
	uint64_t pairs[PMG_N_PAIRS];
	uint64_t ticks, longest;
	uint32_t least_pair_ticks;	/* as in struct pmg_record */
	uint64_t unread_ticks;		/* of a wider scope: as in struct pmg_record */
	uint64_t first_tick, last_tick; /* of its pairs; 0 if they are not known */
	size_t sums;			/* where its columns begin in pmg_region_records.sums */
};

struct pmg_region_records {
	struct pmg_copied_name {
		char *text;
		uint32_t offset;
		bool is_of_empty_pairs;
	} * names; /* in the order of first use */
	/* By name, pass, scope, thread and domain_index. A region is a run with one name and pass.
	 */
	struct pmg_region_record *items;
	struct pmg_region_record *empty; /* those of the empty pairs, which are in no region */
	uint64_t *sums;
	struct pmg_span *regions;
	size_t n_names, n_items, n_empty, n_sums, n_regions;

	double seconds_per_tick;
	uint32_t n_processes, n_dropped, other_version;
	const char *damage; /* the first that was found, or NULL */
};

/*
 * @area has PMG_AREA_SIZE bytes, and others may be writing to it. Returns 0 or -ENOMEM. Clear the
 * records in either case.
 */
int pmg_records_copy(struct pmg_region_records *records, const struct pmg_layout *layout,
		     const struct pmg_area *area);
void pmg_records_clear(struct pmg_region_records *records);

/* The records of the threads of the @index-th region. Those of its wider domains follow them. */
struct pmg_span pmg_thread_records(const struct pmg_region_records *records, size_t index);
