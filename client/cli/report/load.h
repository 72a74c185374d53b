/* From the files that `pmugate report` is given to the results that it writes. */
#pragma once

#include "client/result/result.h"

struct load_options {
	bool any_job;	   /* add the files up, whatever they are of */
	bool needs_job;	   /* a single run becomes a job of one rank */
	bool repeats_jobs; /* whole jobs can be repeats too, where only their totals are wanted */
};

/* All of these return 0, or the exit status after a message. */

/* The ranks of a job are merged, and whole runs are averaged as repeats. */
int load_result(const struct load_options *options, char **words, size_t n,
		struct pmg_result **result);

/* Starts as all zeros. */
struct loaded_runs {
	struct loaded_run {
		const char *file; /* its first */
		struct pmg_result *result;
		/* Until all files are read, the ranks of a launch have these in place of a result.
		 */
		struct pmg_merge *merge;
		const char *launch;
	} * items;
	size_t n;
	struct pmg_arena arena;
};

/* Each file is a run of its own, except that the ranks of one launch are merged. */
int load_runs(char **words, size_t n, struct loaded_runs *runs);
void loaded_runs_clear(struct loaded_runs *runs);

/* For an error of stored.h. */
int load_fail(int code, const struct pmg_error *err);
