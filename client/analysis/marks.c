/* Judging a result: which shares are high, which cannot be true, and where the bottleneck is. */
#include <math.h>
#include <string.h>

#include "client/analysis/topdown.h"

/* Many formulas are differences of estimates, so a share may stray this many points unremarked. */
#define TOLERANCE 5
#define NOTE_RANGE                                                                        \
	"far outside 0 to 100 %: the formula does not fit this code, or its events were " \
	"counted in different phases of the run"

void pmg_slice_init(struct pmg_slice *slice, const struct pmg_topdown *tree,
		    const struct pmg_result *result)
{
	size_t i = 0;

	*slice = (struct pmg_slice){ .tree = tree, .result = result, .part = PMG_TOPDOWN_TOTAL };
	for (size_t node = 0; node < tree->n_nodes; node++) {
		const char *name = result->metric_totals[node].value.name;
		while (i < result->n_metrics && strcmp(result->metrics[i].name, name) == 0)
			i++;
		slice->first[node + 1] = i;
	}
	slice->n_parts = slice->first[1];
}

const struct pmg_value *pmg_slice_value(const struct pmg_slice *slice, size_t node)
{
	const struct pmg_value *metrics = slice->result->metrics;

	if (slice->part == PMG_TOPDOWN_TOTAL)
		return &slice->result->metric_totals[node].value;
	if (strcmp(metrics[slice->first[node]].scope, metrics[0].scope) != 0)
		return NULL;
	return &metrics[slice->first[node] + slice->part];
}

/* The marks of the metrics come first, and then those of the totals. */
static struct pmg_mark *find_mark(const struct pmg_result *result, const struct pmg_value *value)
{
	size_t metric = ((uintptr_t)value - (uintptr_t)result->metrics) / sizeof(*value);
	size_t total =
		((uintptr_t)value - (uintptr_t)result->metric_totals) / sizeof(struct pmg_total);

	if (result->marks && metric < result->n_metrics)
		return &result->marks[metric];
	if (result->marks && total < result->n_metric_totals)
		return &result->marks[result->n_metrics + total];
	return NULL;
}

const struct pmg_mark *pmg_topdown_mark_of(const struct pmg_result *result,
					   const struct pmg_value *value)
{
	return find_mark(result, value);
}

static int find_node(const void *tree, const char *name)
{
	return pmg_topdown_find(tree, name);
}

static void mark_thresholds(const struct pmg_slice *slice)
{
	const struct pmg_topdown *tree = slice->tree;
	struct pmg_number shares[PMG_MAX_TOPDOWN_NODES];

	for (size_t i = 0; i < tree->n_nodes; i++) {
		const struct pmg_value *value = pmg_slice_value(slice, i);
		shares[i] = pmg_number_exact(value ? value->value : NAN);
	}
	for (size_t i = 0; i < tree->n_nodes; i++) {
		struct pmg_formula *threshold PMG_CLEANUP(pmg_formula_freep) = NULL;
		if (isnan(shares[i].value) ||
		    pmg_metric_threshold(tree->metrics, tree->nodes[i].metric,
					 &(struct pmg_formula_names){ find_node, tree },
					 &threshold) < 0)
			continue;
		struct pmg_number above =
			pmg_formula_evaluate(threshold, &(struct pmg_formula_inputs){ shares });
		find_mark(slice->result, pmg_slice_value(slice, i))->is_above =
			above.status == PMG_OK && above.value != 0;
	}
}

/* The largest of the children that are above their thresholds, or that have none. */
static const struct pmg_value *worst_child(const struct pmg_slice *slice,
					   const struct pmg_node *parent)
{
	const struct pmg_value *worst = NULL;

	for (size_t i = 0; i < slice->tree->n_nodes; i++) {
		const struct pmg_node *node = &slice->tree->nodes[i];
		const struct pmg_value *value = pmg_slice_value(slice, i);
		if (node->parent != parent || !value || !pmg_value_has_number(value))
			continue;
		if (*node->metric->threshold && !find_mark(slice->result, value)->is_above)
			continue;
		if (value->value > (worst ? worst->value : 0))
			worst = value;
	}
	return worst;
}

static void mark_slice(const struct pmg_slice *slice)
{
	const struct pmg_node *node = NULL;
	const struct pmg_value *value;

	mark_thresholds(slice);
	while ((value = worst_child(slice, node))) {
		struct pmg_mark *mark = find_mark(slice->result, value);
		mark->is_bottleneck = true;
		node = mark->node;
	}
}

static void mark_value(struct pmg_result *result, struct pmg_value *value,
		       const struct pmg_node *node)
{
	struct pmg_mark *mark = find_mark(result, value);

	mark->node = node;
	if (!pmg_value_has_number(value))
		return;
	mark->is_out_of_range = value->value < -TOLERANCE || value->value > 100 + TOLERANCE;
	if (mark->is_out_of_range)
		value->note = NOTE_RANGE;
	else if (node->note)
		value->note = node->note;
}

int pmg_topdown_mark(const struct pmg_topdown *tree, struct pmg_result *result)
{
	if (!tree->n_nodes || result->n_metric_totals != tree->n_nodes)
		return 0;
	result->marks = calloc(result->n_metrics + tree->n_nodes, sizeof(*result->marks));
	if (!result->marks)
		return -ENOMEM;

	struct pmg_slice slice;
	pmg_slice_init(&slice, tree, result);
	for (size_t node = 0; node < tree->n_nodes; node++) {
		mark_value(result, &result->metric_totals[node].value, &tree->nodes[node]);
		for (size_t i = slice.first[node]; i < slice.first[node + 1]; i++)
			mark_value(result, &result->metrics[i], &tree->nodes[node]);
	}

	mark_slice(&slice);
	for (slice.part = 0; slice.part < slice.n_parts; slice.part++)
		mark_slice(&slice);
	return 0;
}
