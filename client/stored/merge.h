/*
 * The results of a job's ranks as one: plain data that every merged report is drawn from. A single
 * result is a job of one rank. No string is NULL, and all belong to the job.
 *
 *   pmg_merge_new() -> pmg_merge_add() for each file -> pmg_merge_finish() -> struct pmg_job
 */
#pragma once

#include <stdio.h>

#include "client/result/result.h"

/* An event or a metric. Every array of cells below has one for each column, in this order. */
struct pmg_column {
	const char *group, *name, *unit;
	const char *scope;  /* of its parts: "cpu", "socket"... */
	const char *parent; /* in the top-down tree, by name; empty for a root */
	unsigned level;	    /* in that tree, from 1; 0 if it is no node. Nodes come depth first */
	bool is_metric;	    /* all events come before the first metric */
};

/* A value, as struct pmg_value without its names. */
struct pmg_cell {
	double value; /* NaN if there is no number */
	uint64_t count;
	double coverage;
	const char *reason, *note;
	uint8_t status; /* enum pmg_status */
	bool is_count;
	bool is_above, is_bottleneck; /* of a node of the top-down tree */
};

/* How a quantity differs between the ranks that have a number for it. */
struct pmg_spread {
	size_t n; /* if 0, the rest has no meaning */
	double min, mean, max;
	size_t min_rank, max_rank; /* indices into pmg_job.ranks */
	double imbalance;	   /* max / mean - 1; NaN unless the mean is above 0 */
	bool is_estimate;	   /* one of them is scaled */
};

/* A column's value on one CPU, socket or box of a host, however many ranks saw it. */
struct pmg_part {
	uint32_t column;
	uint32_t id;	   /* of the domain, in the column's scope */
	uint32_t instance; /* of an event's box */
	const char *counter;
	struct pmg_cell cell;
};

struct pmg_host {
	const char *name;
	size_t n_ranks;
	double seconds; /* in which at least one of its ranks was measured */
	struct pmg_cell *totals;
	struct pmg_part *parts; /* by column, then domain, then instance */
	size_t n_parts;
};

struct pmg_rank {
	int64_t number; /* -1 if no launcher started it */
	size_t host;	/* index */
	const char *file;
	const char *cpus;	/* that it measured, such as "0-3,8" */
	const char *unmeasured; /* why it measured nothing, and is in no sum; or empty */
	double seconds;
	int exit_status;
	/* As it reported them: a socket's values are the whole socket's, so these do not add up. */
	struct pmg_cell *totals;
};

/* One rank's stay in a region. */
struct pmg_visit {
	size_t rank; /* index */
	uint64_t calls;
	double seconds; /* of its average thread */
};

struct pmg_job_region {
	const char *name;
	unsigned pass;
	size_t n_threads;
	uint64_t calls, migrated, preempted;
	bool preempted_is_unknown; /* then @preempted is a lower bound */
	struct pmg_visit *visits;  /* in the order of the ranks */
	size_t n_visits;
	struct pmg_spread seconds;
	/* Columns of a group that was not counted in @pass are unavailable. */
	struct pmg_cell *totals;
};

/* A run of rank numbers, both ends included. */
struct pmg_ranks {
	int64_t first, last;
};

struct pmg_job {
	const char *id, *step; /* empty if unknown */
	const char *source, *arch, *brand;
	const char **command;	   /* of the first file; ends with NULL */
	double seconds;		   /* of the average host */
	int exit_status;	   /* of the first rank that failed, or 0 */
	int64_t size;		   /* how many ranks the launcher started; 0 if unknown */
	uint64_t base_hz;	   /* the nominal clock; 0 if unknown */
	size_t n_cpus;		   /* that were measured, on all hosts */
	size_t n_cores, n_sockets; /* that those lie in */

	struct pmg_column *columns;
	size_t n_columns;
	struct pmg_cell *totals;
	struct pmg_spread *spreads; /* one for each column */
	struct pmg_spread rank_seconds;

	struct pmg_host *hosts; /* by name, with numbers in their natural order */
	size_t n_hosts;
	struct pmg_rank *ranks; /* by number */
	size_t n_ranks, n_unmeasured;
	struct pmg_job_region *regions; /* in the order of first use */
	size_t n_regions;

	struct pmg_ranks *missing; /* below @size, or below the highest rank if that is unknown */
	size_t n_missing;
	struct pmg_ranks *duplicates; /* only the first file of each is merged */
	size_t n_duplicates;
	const char **warnings; /* sentences on all of the above, and those of the ranks' markers */
	size_t n_warnings;

	struct pmg_pool *pool;
};

static inline bool pmg_cell_has_number(const struct pmg_cell *cell)
{
	return cell->status <= PMG_SCALED;
}

/* With the column's names and the scope "all". It borrows their strings. */
static inline struct pmg_value pmg_cell_value(const struct pmg_column *column,
					      const struct pmg_cell *cell)
{
	return (struct pmg_value){ .group = column->group,
				   .name = column->name,
				   .unit = column->unit,
				   .counter = "",
				   .scope = PMG_SCOPE_ALL_NAME,
				   .reason = cell->reason,
				   .note = cell->note,
				   .value = cell->value,
				   .coverage = cell->coverage,
				   .count = cell->count,
				   .status = cell->status,
				   .is_count = cell->is_count };
}

struct pmg_merge;

/* With @any_job, results of different jobs and steps may be merged. NULL if memory runs out. */
struct pmg_merge *pmg_merge_new(bool any_job);
void pmg_merge_free(struct pmg_merge *merge);

/* These return 0, -EINVAL with a message that names the file, or -ENOMEM. */
int pmg_merge_add(struct pmg_merge *merge, const char *path, struct pmg_error *err);
/* For a file that is open already. */
struct pmg_file;
int pmg_merge_add_open(struct pmg_merge *merge, struct pmg_file *file, struct pmg_error *err);
/* The job lives as long as @merge. */
int pmg_merge_finish(struct pmg_merge *merge, const struct pmg_job **job, struct pmg_error *err);

/* These return 0, or a negative errno if the output is not whole. */
int pmg_job_text(FILE *out, const struct pmg_job *job, bool every_row);
int pmg_job_json(FILE *out, const struct pmg_job *job);
int pmg_job_csv(FILE *out, const struct pmg_job *job);

/* The totals of @b beside those of @a, matched by name. */
enum pmg_diff_format {
	PMG_DIFF_TEXT,
	PMG_DIFF_JSON,
	PMG_DIFF_CSV
};
int pmg_job_diff(FILE *out, const struct pmg_job *a, const struct pmg_job *b,
		 enum pmg_diff_format format);
