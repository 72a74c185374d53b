/* -t and --duration: the samples of a run, taken at fixed deadlines and written as they come. */
#pragma once

#include "client/cli/measure/measure.h"
#include "client/cli/run/spool.h"

struct timeline {
	const struct measure_request *request;
	struct pmg_session *session; /* NULL if nothing is counted */
	struct spool spool;	     /* its output stays open, and takes the final report too */
	uint64_t began_ns;
	uint64_t n_due;		      /* the next deadline is so many intervals after @began_ns */
	uint64_t n_samples, n_missed; /* the latter since the last sample */
	struct pmg_timeline_text text;
	bool warned;
	bool failed; /* a sample was lost, and no more are written */
};

/* Checks -t and --duration against the other options. Returns 0, or the exit status. */
int timeline_check(const struct measure_request *request);

/*
 * Writes the head; @names is a result with no numbers. Returns 0, or the exit status after a
 * message.
 */
int timeline_open(struct timeline *timeline, struct output *output, struct pmg_result *names);
/* Replaces the old file, now that the command has started. */
void timeline_keep(void *timeline);

/* Deadlines count from here, so call it right after the baseline. */
void timeline_begin(struct timeline *timeline);

/* A child_timer: takes a sample if one is due, and says when to call again. */
int64_t timeline_tick(void *timeline);

/* Writes the last sample, which ends with @result. */
void timeline_end(struct timeline *timeline, struct pmg_result *result);
/* Waits until the samples have been written. Call it in any case. */
void timeline_close(struct timeline *timeline);
