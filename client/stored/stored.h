/* From files to a result, and from the results of a job's ranks to one. */
#pragma once

#include "client/result/result.h"

/* All of these return 0, -ENOMEM, or -EINVAL with a message that names the file. */

/* Reads a result, a merged result or a timeline. The file is opened once, and may be a pipe. */
int pmg_stored_read(const char *path, struct pmg_result **result, struct pmg_error *err);

/* Is given one sample after another. Each has the columns of the first, and only its totals. */
struct pmg_sample_sink {
	void (*take)(void *context, const struct pmg_result *sample);
	void *context;
};

/* Gives @sink, unless it is NULL, the samples of a timeline. Returns 1 instead of 0 if the file is
 * one. */
int pmg_stored_samples(const char *path, const struct pmg_sample_sink *sink, struct pmg_error *err);

/* A merge folds each rank's result in, and keeps of it only what the job needs. */
struct pmg_merge;

/* With @any_job, results of different jobs or of no job are merged too. NULL if memory runs out. */
struct pmg_merge *pmg_merge_new(bool any_job);
int pmg_merge_add(struct pmg_merge *merge, const struct pmg_result *rank, const char *path,
		  struct pmg_error *err);
/* It ends the merge, which must still be freed. */
int pmg_merge_finish(struct pmg_merge *merge, struct pmg_result **job, struct pmg_error *err);
void pmg_merge_free(struct pmg_merge *merge);

static inline void pmg_merge_freep(struct pmg_merge **merge)
{
	pmg_merge_free(*merge);
}

/* An average collects the files of whole runs, for a result of repeats. */
struct pmg_average;

/* NULL if memory runs out. */
struct pmg_average *pmg_average_new(void);
/* Takes @result over, even on failure. One of repeats adds each of its runs. */
int pmg_average_add(struct pmg_average *average, struct pmg_result *result, const char *path,
		    struct pmg_error *err);
/* Runs that failed are left out with a warning, unless all did. It must still be freed. */
int pmg_average_finish(struct pmg_average *average, struct pmg_result **result,
		       struct pmg_error *err);
void pmg_average_free(struct pmg_average *average);

/* For a result that is reported by itself: warns if it is only one rank of a larger job. */
void pmg_warn_of_other_ranks(struct pmg_result *result);
#define PMG_OTHER_RANKS_WARNING "missing-ranks"
