/* From metrics to a tree, and from that to a group. */
#include <stdio.h>
#include <string.h>

#include "client/analysis/topdown.h"

#define NOTE_SIBLING "its formula needs both threads of each core, but they are not measured as one"

/* Intel renamed these nodes for later CPUs. Ours keep one name on all. */
static const struct {
	const char *theirs, *ours;
} renamed[] = {
	{ "L3_Miss_Bound", "DRAM_Bound" },
	{ "IFetch_Latency", "Fetch_Latency" },
	{ "IFetch_Bandwidth", "Fetch_Bandwidth" },
	{ "Branch_Resteer", "Branch_Resteers" },
};

/* Our name for a node, so that imported ones find their parents among ours. perf adds a prefix. */
static const char *bare(const char *name)
{
	if (strncasecmp(name, "tma_", 4) == 0)
		name += 4;
	for (size_t i = 0; i < PMG_COUNT(renamed); i++)
		if (strcasecmp(name, renamed[i].theirs) == 0)
			return renamed[i].ours;
	return name;
}

static bool is_same_node(const char *a, const char *b)
{
	return strcasecmp(bare(a), bare(b)) == 0;
}

int pmg_topdown_find(const struct pmg_topdown *tree, const char *name)
{
	for (size_t i = 0; i < tree->n_nodes; i++)
		if (is_same_node(tree->nodes[i].metric->name, name))
			return (int)i;
	return -1;
}

/* Built-in metrics come first, so an imported one never takes their place in the tree. */
static bool has_earlier_twin(const struct pmg_metrics *metrics, size_t index)
{
	const char *name = pmg_metrics_at(metrics, index)->name;

	for (size_t i = 0; i < index; i++)
		if (is_same_node(pmg_metrics_at(metrics, i)->name, name))
			return true;
	return false;
}

static bool is_child(const struct pmg_topdown *tree, const struct pmg_metric *metric,
		     const struct pmg_node *parent)
{
	if (parent)
		return is_same_node(metric->parent, parent->metric->name);
	/* Roots from two sources would share out the same slots twice. */
	if (tree->n_nodes && metric->is_imported != tree->nodes[0].metric->is_imported)
		return false;
	return !*metric->parent && (pmg_metric_is_in_group(metric, "TopdownL1") ||
				    pmg_metric_is_in_group(metric, "TmaL1"));
}

/* NOLINTNEXTLINE(misc-no-recursion): it ends at PMG_MAX_TOPDOWN_LEVEL */
static bool add_children(struct pmg_topdown *tree, const struct pmg_node *parent, unsigned deepest)
{
	unsigned level = parent ? parent->level + 1 : 1;

	for (size_t i = 0; level <= deepest && i < pmg_metrics_count(tree->metrics); i++) {
		const struct pmg_metric *metric = pmg_metrics_at(tree->metrics, i);
		if (!is_child(tree, metric, parent) || has_earlier_twin(tree->metrics, i))
			continue;
		if (tree->n_nodes == PMG_MAX_TOPDOWN_NODES)
			return false;

		struct pmg_node *node = &tree->nodes[tree->n_nodes++];
		*node = (struct pmg_node){ .metric = metric, .parent = parent, .level = level };
		if (level > tree->depth)
			tree->depth = level;
		if (!add_children(tree, node, deepest))
			return false;
	}
	return true;
}

int pmg_topdown_load(struct pmg_topdown *tree, const struct pmg_model *model, unsigned level,
		     struct pmg_error *err)
{
	int r = pmg_metrics_load(model, &tree->metrics, err);
	if (r < 0)
		return r;

	if (!add_children(tree, NULL, level))
		return pmg_fail(err, -EINVAL,
				"the top-down tree has more than %d nodes; choose a lower --level",
				PMG_MAX_TOPDOWN_NODES);
	if (!tree->n_nodes)
		return pmg_fail(
			err, -ENOENT,
			"no top-down metrics are known for %s: the method needs events that "
			"count the unused issue slots by cause, and none are documented for "
			"it; 'pmugate groups' lists what can be measured",
			model->title);
	return 0;
}

void pmg_topdown_clear(struct pmg_topdown *tree)
{
	pmg_metrics_free(tree->metrics);
}

/* Whether it has a core event that sees the sibling thread too, which is what the grant is for. */
static bool sees_sibling(const struct pmg_model *model, const struct pmg_group *group,
			 const struct pmg_group_metric *metric)
{
	const struct pmg_unit *core = pmg_model_unit(model, PMG_UNIT_CORE);
	size_t n = 0;
	const unsigned *used = metric->formula ? pmg_formula_events(metric->formula, &n) : NULL;

	for (size_t i = 0; i < n; i++) {
		const struct pmg_event *event = &group->events.items[used[i]];
		if (event->unit == PMG_UNIT_CORE && (event->setting.config & core->uncore_bits))
			return true;
	}
	return false;
}

static char *list_names(const struct pmg_topdown *tree)
{
	char *names = NULL;
	size_t length;
	FILE *list = open_memstream(&names, &length);
	if (!list)
		return NULL;

	for (size_t i = 0; i < tree->n_nodes; i++)
		fprintf(list, "%s%s", i ? "," : "", tree->nodes[i].metric->name);
	if (fclose(list) == 0)
		return names;
	free(names);
	return NULL;
}

int pmg_topdown_group(struct pmg_topdown *tree, const struct pmg_model *model,
		      const struct pmg_metric_facts *facts, struct pmg_group **out,
		      struct pmg_error *err)
{
	char *names PMG_AUTO_FREE = list_names(tree);
	if (!names)
		return pmg_no_memory(err);

	struct pmg_group *group;
	int r = pmg_metrics_group(tree->metrics, facts, PMG_TOPDOWN_GROUP, names, &group, err);
	if (r < 0)
		return r;
	if (group->n_metrics != tree->n_nodes) {
		pmg_group_free(group);
		return pmg_fail(err, -EINVAL,
				"a top-down metric has a comma in its name, or the name of a "
				"group of metrics; rename it");
	}

	for (size_t i = 0; i < tree->n_nodes; i++) {
		if (!sees_sibling(model, group, &group->metrics[i]))
			continue;
		if (facts->core_wide)
			group->least_scope = PMG_SCOPE_CORE;
		else
			tree->nodes[i].note = NOTE_SIBLING;
	}
	*out = group;
	return 0;
}
