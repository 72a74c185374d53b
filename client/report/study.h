/* Runs side by side, as for a scaling study: a row for each, with its speed-up and its totals. */
#pragma once

#include <stdio.h>

#include "client/result/numbers.h"

struct pmg_study_run {
	const struct pmg_result *result;
	const char *name;
	size_t order;  /* in which it was added */
	size_t n_cpus; /* 0 if it follows threads */
	struct pmg_numbers numbers;
	struct pmg_spread time; /* all zeros unless it has repeats */
	/* Over the base. NaN for a run that failed; the efficiency also without a number of CPUs.
	 */
	double speedup, efficiency;
};

/* A metric, or a region's time. Runs need not have the same ones. */
struct pmg_study_quantity {
	const char *name, *unit;
	struct pmg_number *values; /* one for each run */
};

/* Starts as all zeros. It borrows the results and their names. */
struct pmg_study {
	struct pmg_study_run *runs; /* by their number of CPUs, once it is finished */
	size_t n_runs;
	const struct pmg_study_run *base; /* the first that succeeded; or NULL */
	struct pmg_study_quantity *quantities;
	size_t n_quantities;
	struct pmg_arena arena;
};

/* If memory runs out, add() leaves that to finish(), which returns -ENOMEM. */
void pmg_study_add(struct pmg_study *study, const struct pmg_result *result, const char *name);
int pmg_study_finish(struct pmg_study *study);
void pmg_study_clear(struct pmg_study *study);

/* Whether its time is not that of a whole run. */
bool pmg_study_has_failed(const struct pmg_study_run *run);

/* A writer returns 0 or -ENOMEM. */
typedef int pmg_study_writer(FILE *out, const struct pmg_study *study);
pmg_study_writer pmg_study_text, pmg_study_json, pmg_study_csv, pmg_study_html;
