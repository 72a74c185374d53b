/* From metrics to a tree, and from that to a group. */
#include <stdio.h>
#include <string.h>

#include "client/analysis/topdown.h"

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

static bool add_note(struct pmg_group_metric *metric, const char *note)
{
	char *both;

	if (asprintf(&both, "%s%s%s", metric->note ?: "", metric->note ? "; " : "", note) < 0)
		return false;
	free(metric->note);
	metric->note = both;
	return true;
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
		if (facts->core_wide) {
			group->least_scope = PMG_SCOPE_CORE;
		} else if (!add_note(&group->metrics[i], PMG_SIBLING_NOTE)) {
			pmg_group_free(group);
			return pmg_no_memory(err);
		}
	}
	*out = group;
	return 0;
}

static int find_node(const void *tree, const char *name)
{
	return pmg_topdown_find(tree, name);
}

/* A faulty threshold is never passed, which is what the formula 0 says. */
static void describe_threshold(const struct pmg_topdown *tree, const struct pmg_metric *metric,
			       struct pmg_schema *schema, struct pmg_column *column)
{
	struct pmg_formula *threshold PMG_CLEANUP(pmg_formula_freep) = NULL;
	const struct pmg_formula_names names = { find_node, tree };
	int r = pmg_metric_threshold(tree->metrics, metric, &names, &threshold);
	const char *text = r == 0 ? pmg_schema_print(schema, threshold, tree->n_nodes, NULL) : "";

	schema->arena.out_of_memory |= r == -ENOMEM;
	if (!*text || !pmg_schema_set_threshold(schema, column, text))
		pmg_schema_set_threshold(schema, column, "0");
}

int pmg_topdown_describe(const struct pmg_topdown *tree, struct pmg_schema *schema)
{
	struct pmg_column *columns = &schema->columns[schema->n_events];

	if (schema->n_groups != 1 || schema->n_columns - schema->n_events != tree->n_nodes)
		return -ENOENT;
	for (size_t i = 0; i < tree->n_nodes; i++)
		if (strcmp(columns[i].name, tree->nodes[i].metric->name) != 0)
			return -ENOENT;

	for (size_t i = 0; i < tree->n_nodes; i++) {
		const struct pmg_node *node = &tree->nodes[i];

		columns[i].topdown.level = node->level;
		if (node->parent)
			columns[i].topdown.parent =
				schema->n_events + (size_t)(node->parent - tree->nodes);
		columns[i].topdown.summary = pmg_arena_text(&schema->arena, node->metric->summary);
		if (*node->metric->threshold)
			describe_threshold(tree, node->metric, schema, &columns[i]);
	}
	schema->topdown_depth = tree->depth;
	return schema->arena.out_of_memory ? -ENOMEM : 0;
}
