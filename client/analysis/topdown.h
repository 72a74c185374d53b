/*
 * The top-down tree, and the bottleneck in it. It knows no node by name: the roots are the metrics
 * of group TopdownL1, and the others name their PARENT. Every node is a percentage.
 */
#pragma once

#include "client/groups/metrics/metrics.h"
#include "client/result/result.h"

#define PMG_TOPDOWN_GROUP "TOPDOWN"
#define PMG_MAX_TOPDOWN_LEVEL 8
#define PMG_SIBLING_NOTE \
	"its formula needs both threads of each core, but they are not measured as one"
#define PMG_MAX_TOPDOWN_NODES PMG_MAX_GROUP_METRICS

struct pmg_node {
	const struct pmg_metric *metric;
	const struct pmg_node *parent; /* NULL for a root */
	unsigned level;		       /* 1 for a root */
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

/*
 * Gives the metrics of @schema their places in the tree, and their thresholds. Returns 0, -ENOMEM,
 * or -ENOENT if they are not the tree's nodes.
 */
int pmg_topdown_describe(const struct pmg_topdown *tree, struct pmg_schema *schema);
