/*
 * The top-down tree, and the bottleneck in it. It knows no node by name: the roots are the metrics
 * of group TopdownL1, and the others name their PARENT. Every node is a percentage.
 */
#pragma once

#include "client/groups/metrics/metrics.h"
#include "client/result/result.h"

#define PMG_TOPDOWN_GROUP "TOPDOWN"
#define PMG_MAX_TOPDOWN_LEVEL 8
#define PMG_MAX_TOPDOWN_NODES PMG_MAX_GROUP_METRICS

struct pmg_node {
	const struct pmg_metric *metric;
	const struct pmg_node *parent; /* NULL for a root */
	unsigned level;		       /* 1 for a root */
	const char *note;	       /* for all of its values, or NULL */
};

/* Starts as all zeros. */
struct pmg_topdown {
	struct pmg_metrics *metrics;
	/* Depth first. The measured group has its metrics in the same order. */
	struct pmg_node nodes[PMG_MAX_TOPDOWN_NODES];
	size_t n_nodes;
	unsigned depth;
};

/*
 * Builds the tree down to @level, or as far as it goes. Returns 0, -ENOENT if the model has none,
 * or an error of pmg_metrics_load(). Clear the tree in either case.
 */
int pmg_topdown_load(struct pmg_topdown *tree, const struct pmg_model *model, unsigned level,
		     struct pmg_error *err);
void pmg_topdown_clear(struct pmg_topdown *tree);

/* The index of the node with this name, or -1. */
int pmg_topdown_find(const struct pmg_topdown *tree, const char *name);

/* The group that measures the tree. It returns as pmg_metrics_group(). */
int pmg_topdown_group(struct pmg_topdown *tree, const struct pmg_model *model,
		      const struct pmg_metric_facts *facts, struct pmg_group **out,
		      struct pmg_error *err);

/* What the tree says about one value of a result. */
struct pmg_mark {
	const struct pmg_node *node;
	bool is_above; /* its threshold */
	bool is_bottleneck;
	bool is_out_of_range;
};

/*
 * Gives each metric of @result a mark, and a note if it needs one. A result that is not of this
 * tree's group stays as it is. Returns 0 or -ENOMEM.
 */
int pmg_topdown_mark(const struct pmg_topdown *tree, struct pmg_result *result);

/* The mark of one of the result's metrics or their totals; NULL if @value has none. */
const struct pmg_mark *pmg_topdown_mark_of(const struct pmg_result *result,
					   const struct pmg_value *value);

#define PMG_TOPDOWN_TOTAL SIZE_MAX

/* The tree as it is on one CPU or core of a marked result, or over all of them. */
struct pmg_slice {
	const struct pmg_topdown *tree;
	const struct pmg_result *result;
	size_t n_parts;
	size_t part; /* below @n_parts, or PMG_TOPDOWN_TOTAL */
	size_t first[PMG_MAX_TOPDOWN_NODES +
		     1]; /* where each node starts in the result's metrics */
};

/* Starts at the total. */
void pmg_slice_init(struct pmg_slice *slice, const struct pmg_topdown *tree,
		    const struct pmg_result *result);

/* NULL in a part if the node has another scope than the roots, as one with uncore events has. */
const struct pmg_value *pmg_slice_value(const struct pmg_slice *slice, size_t node);
