/* A merge in progress, for the files that implement it. */
#pragma once

#include "client/result/evaluate.h"
#include "client/stored/file.h"
#include "client/stored/stretch.h"

#define WHOLE_RUN 0 /* a scene; region i is scene i + 1 */
/* In place of a column. Instance 0: the scene was measured on this CPU; 1: its ranks' threads. */
#define PRESENCE UINT32_MAX

/* One counter of one host, in one pass of one scene. */
struct box {
	uint32_t scene, column, id, instance, pass;
	enum pmg_status fault; /* the worst of the readings that have no count */
	bool lacking;
	const char *counter, *reason;
	double scale;
	struct pmg_stretch *stretches;
	size_t n_stretches;
};

struct node {
	const char *name;
	const char *first_file; /* of those that measured; NULL if none has */
	size_t n_ranks, index;
	struct pmg_cpu *cpus;
	size_t n_cpus;
	uint64_t *passes; /* for each event */
	unsigned n_passes, n_runs;
	struct pmg_stretch *windows; /* one for each rank that measured */
	size_t n_windows;
	size_t n_stand_ins; /* of the perf source: each marked thread stands for a CPU of its own */
	void *tree;	    /* of the boxes */
	struct box **boxes;
	size_t n_boxes;
};

/* A group's formulas, and where its columns begin. */
struct section {
	struct pmg_group group;
	size_t first_event, first_metric;
};

struct pmg_merge {
	struct pmg_pool pool;
	struct pmg_job job;
	bool any_job;
	const char *first_file;
	bool is_read_back;  /* the job is that of a merged file */
	bool is_of_threads; /* the perf source: each rank stands for a CPU of its own */
	bool regions_take_turns, regions_share_cpus, jobs_differ, commands_differ;

	/* From the first file that measured, with which the others must agree. */
	const char *defining_file;
	json_t *groups, *command;
	struct section *sections;
	size_t n_sections, n_events;
	size_t n_own_events;	  /* the last so many are software events beside the daemon's */
	struct pmg_count *blanks; /* for each event */

	void *node_tree, *rank_tree, *region_tree;
	struct node **nodes;
	size_t n_nodes;
	struct marker_warning {
		const char *kind, *text, *file;
		size_t n_ranks;
	} * marker_warnings;
	size_t n_marker_warnings;
};

/* groups.c: takes the columns and formulas from @file, or checks that it has the same. */
int pmg_merge_define(struct pmg_merge *merge, struct pmg_file *file, struct pmg_error *err);
void pmg_merge_read_columns(struct pmg_merge *merge, struct pmg_file *file);
/* A cell for each column, from the "counts" and "metrics" of @totals. NULL if memory runs out. */
struct pmg_cell *pmg_merge_read_totals(struct pmg_merge *merge, struct pmg_file *file,
				       json_t *totals);

/* boxes.c: gives @node the counts of @file, whose rank is the last so far. */
int pmg_merge_counts(struct pmg_merge *merge, struct node *node, struct pmg_file *file,
		     struct pmg_error *err);

/* compute/: gives the hosts their parts and totals, and the job and its regions theirs. */
int pmg_merge_compute(struct pmg_merge *merge, struct pmg_error *err);

/* summary.c: the order of the ranks, those that are missing, and the warnings. */
void pmg_merge_summarise(struct pmg_merge *merge);
void pmg_job_spread(struct pmg_job *job);

/* readback.c */
int pmg_merge_read_back(struct pmg_merge *merge, struct pmg_file *file, struct pmg_error *err);

int pmg_compare_boxes(const void *left, const void *right);

/* As PMG_APPEND(), for one of the merge's own arrays. */
#define MERGE_APPEND(merge, array, n)                          \
	({                                                     \
		__typeof__(array) new_ = PMG_APPEND(array, n); \
		(merge)->pool.out_of_memory |= !new_;          \
		new_;                                          \
	})

static inline struct pmg_cell cell_of(const struct pmg_value *value)
{
	return (struct pmg_cell){ value->value, value->count,  value->coverage, value->reason,
				  value->note,	value->status, value->is_count };
}
