/* What the result of a whole job has beyond that of one run: its ranks, and how they differ. */
#pragma once

#include "client/formula/number.h"
#include "client/result/section.h"

struct pmg_rank {
	int64_t number; /* -1 if no launcher started it */
	size_t host;
	const char *file;
	const char *cpus;	/* that it measured, such as "0-3,8" */
	const char *unmeasured; /* why it measured nothing, and is in no sum; or empty */
	double seconds;
	int exit_status;
	/* One for each column. A socket's values are the whole socket's, so these do not add up. */
	struct pmg_number *totals;
};

/* Both ends are included. */
struct pmg_rank_range {
	int64_t first, last;
};

struct pmg_job {
	struct pmg_rank *ranks; /* by number */
	size_t n_ranks, n_unmeasured;
	struct pmg_rank_range *missing;
	size_t n_missing;
	struct pmg_rank_range *duplicates; /* only the first file of each is merged */
	size_t n_duplicates;
	size_t n_cpus, n_cores, n_sockets; /* that were measured, on all hosts */
	/* On all hosts: the CPU time of the ranks, and the busy time of the measured CPUs. */
	bool work_is_known;
	double command_seconds, busy_seconds;
	/* For each column: ranks saw each other's work in it, so they only seem balanced. */
	bool *is_shared;
};

void pmg_job_free(struct pmg_job *job);

/* How a quantity differs between the ranks, or the repeats, that have a number for it. */
struct pmg_spread {
	size_t n; /* if 0, the rest has no meaning */
	double min, mean, max;
	double squares;		   /* the sum of the squared distances from the mean */
	size_t min_rank, max_rank; /* indices into the ranks */
	double imbalance;	   /* max / mean - 1; NaN where that tells nothing */
	bool is_estimate;	   /* one of them is scaled */
	bool is_shared;		   /* they saw each other's work, so there is no imbalance */
};

void pmg_spread_add(struct pmg_spread *spread, double value, size_t rank);
/* The standard deviation of a sample; NaN for fewer than two values. */
double pmg_spread_stddev(const struct pmg_spread *spread);
/* The same as a share of the mean; not finite where that tells nothing. */
double pmg_spread_deviation(const struct pmg_spread *spread);

struct pmg_spread pmg_spread_of_column(const struct pmg_job *job, size_t column);
struct pmg_spread pmg_spread_of_seconds(const struct pmg_job *job);
struct pmg_spread pmg_spread_of_visits(const struct pmg_section *region);
