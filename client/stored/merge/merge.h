/* A merge in progress, for the files that implement it. */
#pragma once

#include "client/result/join.h"
#include "client/result/time.h"
#include "client/stored/stored.h"

#define WHOLE_RUN 0 /* a section of the job; region i is section i + 1 */

/* A rank's thread, or under the perf source its command. Its readings are nobody else's. */
struct own_place {
	uint32_t section;
	uint32_t index; /* in that section, once the host has been added to the job */
	struct pmg_place place;
};

/* What the ranks of one host have shown so far. */
struct merging_host {
	struct pmg_host host;
	size_t index;	  /* in the order of arrival, and in the end among the job's hosts */
	const char *file; /* the first that measured there; NULL if none has */

	struct pmg_window *windows; /* one for each rank that measured */
	size_t n_windows;
	int64_t first_ns, last_ns; /* of them all */

	struct own_place *places;
	size_t n_places;
	uint32_t n_threads;
	/* The domain of one is the number of that domain, or an index into @places. */
	struct pmg_sighting *sightings;
	size_t n_sightings, n_compacted;
};

/* One kind of the ranks' warnings. */
struct rank_warning {
	const char *kind, *text, *file; /* of the first rank that has it */
	size_t n_ranks;
};

struct pmg_merge {
	struct pmg_result *result; /* its schema is NULL until a rank has measured */
	struct pmg_arena arena;	   /* for what the result does not need */
	bool any_job;
	const char *first_file, *defining_file;
	bool jobs_differ, commands_differ;
	unsigned shared_scopes; /* a bit for each in which ranks overlapped on one counter */

	/* The last rank to start, and the first to end, in seconds since 1970. */
	double last_start, first_end;
	const char *last_file, *earliest_file;

	struct merging_host **hosts;
	size_t n_hosts;
	struct rank_warning *warnings;
	size_t n_warnings;
	void *host_names, *rank_names, *region_names; /* tsearch() trees of struct name */
};

/* merge.c */

/* A name, and the index of what it names. */
struct name {
	const char *text;
	size_t index;
};

/* NULL if @tree lacks the name. */
const struct name *pmg_find_name(void *const *tree, const char *text);
void pmg_add_name(struct pmg_merge *merge, void **tree, const char *text, size_t index);

/* hosts.c */

/* The host that @rank ran on, which is made if it is new. NULL if memory runs out. */
struct merging_host *pmg_find_host(struct pmg_merge *merge, const struct pmg_result *rank,
				   bool has_measured);
/* Gives @host the readings of @rank, which is the last of the job's ranks so far. */
int pmg_add_to_host(struct pmg_merge *merge, struct merging_host *host,
		    const struct pmg_result *rank, const char *path, struct pmg_error *err);
void pmg_clear_host(struct merging_host *host);

/* sections.c */

/* Gives the job its hosts, and its sections their places and joined readings. */
int pmg_join_hosts(struct pmg_merge *merge, struct pmg_error *err);

/* summary.c */

/* Puts the ranks in order, finds those that are missing, and makes the warnings. */
void pmg_summarise_job(struct pmg_merge *merge);
