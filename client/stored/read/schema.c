/* The columns of a stored result. Its totals name them all, and its groups have the formulas. */
#include <string.h>

#include "client/analysis/topdown.h"
#include "client/stored/read/read.h"

json_t *pmg_total_at(const json_t *totals, size_t column)
{
	const json_t *counts = json_object_get(totals, "counts");

	if (column < json_array_size(counts))
		return json_array_get(counts, column);
	return json_array_get(json_object_get(totals, "metrics"), column - json_array_size(counts));
}

/* Names */

/* Merged files do not number their groups, and so tell them apart by name alone. */
static bool is_in_group_of(const json_t *total, const json_t *first)
{
	return strcmp(pmg_text_of(total, "group"), pmg_text_of(first, "group")) == 0 &&
	       pmg_whole_of(total, "group_index") == pmg_whole_of(first, "group_index");
}

static size_t count_in_group(const json_t *list, size_t from, const json_t *first)
{
	size_t n = 0;

	while (from + n < json_array_size(list) &&
	       is_in_group_of(json_array_get(list, from + n), first))
		n++;
	return n;
}

static void add_groups(struct pmg_schema *schema, const json_t *counts, const json_t *metrics)
{
	size_t event = 0, metric = 0;

	while (event < json_array_size(counts) || metric < json_array_size(metrics)) {
		const json_t *first =
			json_array_get(counts, event) ?: json_array_get(metrics, metric);
		size_t n_events = count_in_group(counts, event, first);
		size_t n_metrics = count_in_group(metrics, metric, first);

		pmg_schema_add_group(schema, pmg_text_of(first, "group"), n_events, n_metrics);
		event += n_events;
		metric += n_metrics;
	}
}

/* The tree comes depth first, so a node's parent is the last one of the level above. */
static void read_level(struct document *document, const json_t *total, struct pmg_schema *schema,
		       size_t index)
{
	struct pmg_column_topdown *node = &schema->columns[index].topdown;

	node->level = (unsigned)pmg_need_whole(document, total, "level", PMG_MAX_TOPDOWN_LEVEL);
	for (size_t i = index; i > schema->n_events && node->parent == PMG_NO_PARENT; i--)
		if (schema->columns[i - 1].topdown.level + 1 == node->level)
			node->parent = i - 1;
	if (!node->level || (node->level > 1 && node->parent == PMG_NO_PARENT) ||
	    schema->n_groups != 1)
		pmg_document_reject(document, "level");
	if (node->level > schema->topdown_depth)
		schema->topdown_depth = node->level;
}

static struct pmg_schema *name_columns(struct document *document, const json_t *totals)
{
	const json_t *counts = json_object_get(totals, "counts");
	const json_t *metrics = json_object_get(totals, "metrics");
	size_t n_events = json_array_size(counts), n_metrics = json_array_size(metrics);
	struct pmg_schema *schema = pmg_schema_new(n_events + n_metrics, n_events, n_metrics);

	if (!schema) {
		pmg_document_lacks_memory(document);
		return NULL;
	}
	if (!json_is_object(totals))
		pmg_document_reject(document, "totals");
	add_groups(schema, counts, metrics);

	bool is_tree = json_object_get(json_array_get(metrics, 0), "level");
	for (size_t i = 0; i < schema->n_columns; i++) {
		struct pmg_column *column = &schema->columns[i];
		const json_t *total = pmg_total_at(totals, i);
		const char *name =
			pmg_need_text(document, total, column->is_metric ? "name" : "event");

		column->name = pmg_arena_text(&schema->arena, name);
		column->unit = pmg_arena_text(&schema->arena, pmg_text_of(total, "unit"));
		column->scope = PMG_SCOPE_ALL;
		if (json_object_get(total, "over"))
			column->scope = pmg_need_scope(document, total, "over");
		if (is_tree && column->is_metric)
			read_level(document, total, schema, i);
	}
	return schema;
}

static struct pmg_schema *unless_faulty(struct document *document, struct pmg_schema *schema)
{
	if (schema && schema->arena.out_of_memory)
		pmg_document_lacks_memory(document);
	if (!document->code)
		return schema;
	pmg_schema_release(schema);
	return NULL;
}

struct pmg_schema *pmg_read_names(struct document *document, const json_t *totals)
{
	return unless_faulty(document, name_columns(document, totals));
}

/* Events and formulas */

static void read_event(struct document *document, const json_t *json, struct pmg_column *column)
{
	column->event.unit = pmg_need_whole(document, json, "pmu", PMG_MAX_UNITS - 1);
	column->event.is_of_all_slices = pmg_flag_of(json, "all_slices");
	column->event.is_level = pmg_flag_of(json, "level");
	column->event.is_peak = pmg_flag_of(json, "peak");
	if (pmg_flag_of(json, "averaged"))
		column->combine = column->event.is_peak ? PMG_COMBINE_HIGHEST : PMG_COMBINE_MEAN;
}

static void read_metric(struct document *document, const json_t *json, struct pmg_schema *schema,
			struct pmg_column *column)
{
	struct pmg_arena *arena = &schema->arena;
	const char *threshold = pmg_text_of(json, "threshold");

	column->metric.note = pmg_arena_text(arena, pmg_text_of(json, "note"));
	column->metric.fault = pmg_arena_text(arena, pmg_text_of(json, "fault"));
	column->metric.is_of_whole_core = pmg_flag_of(json, "whole_core");
	column->topdown.summary = pmg_arena_text(arena, pmg_text_of(json, "summary"));
	for (enum pmg_combine how = 0; how < PMG_N_COMBINES; how++)
		if (strcmp(pmg_text_of(json, "combine"), pmg_combine_names[how]) == 0)
			column->combine = how;

	if (!*column->metric.fault &&
	    !pmg_schema_set_formula(schema, column, pmg_need_text(document, json, "formula")))
		pmg_document_reject(document, "formula");
	if (*threshold && !pmg_schema_set_threshold(schema, column, threshold))
		pmg_document_reject(document, "threshold");
}

static void read_group(struct document *document, const json_t *json, struct pmg_schema *schema,
		       struct pmg_schema_group *group)
{
	const json_t *events = pmg_need_list(document, json, "events");
	const json_t *formulas = pmg_need_list(document, json, "formulas");

	group->least_scope = pmg_need_scope(document, json, "least_scope");
	if (json_array_size(events) != group->events.n ||
	    json_array_size(formulas) != group->metrics.n ||
	    !pmg_is_hardware_scope(group->least_scope)) {
		pmg_document_reject(document, "groups");
		return;
	}
	for (size_t i = 0; i < group->events.n; i++)
		read_event(document, json_array_get(events, i),
			   &schema->columns[group->events.first + i]);
	for (size_t i = 0; i < group->metrics.n; i++)
		read_metric(document, json_array_get(formulas, i), schema,
			    &schema->columns[group->metrics.first + i]);
}

/* What release 0.1.0 did not store */

/*
 * It left out the formulas of software events beside the daemon's. Such a metric has one value, so
 * that serves as its formula; it also keeps the file from being merged with any other.
 */
static void keep_stored_values(const json_t *totals, struct pmg_schema *schema,
			       const struct pmg_schema_group *group)
{
	for (size_t i = group->metrics.first; i < pmg_span_end(group->metrics); i++) {
		const json_t *total = pmg_total_at(totals, i);
		struct pmg_column *column = &schema->columns[i];

		if (json_is_number(json_object_get(total, "value")))
			pmg_schema_set_formula(schema, column,
					       pmg_arena_format(&schema->arena, "%.17g",
								pmg_real_of(total, "value")));
		else
			column->metric.fault =
				pmg_arena_text(&schema->arena, pmg_text_of(total, "reason"));
	}
}

/* It left out the tree's thresholds, and one note. The installed metrics have the former. */
static void complete_tree(const json_t *head, const json_t *totals, struct pmg_schema *schema)
{
	const char *arch = pmg_text_of(json_object_get(head, "machine"), "arch");
	const struct pmg_model *model = pmg_model_find(arch);
	struct pmg_topdown *tree PMG_AUTO_FREE = calloc(1, sizeof(*tree));
	bool is_described = tree && model &&
			    pmg_topdown_load(tree, model, schema->topdown_depth, NULL) == 0 &&
			    pmg_topdown_describe(tree, schema) == 0;

	for (size_t i = schema->n_events; i < schema->n_columns; i++) {
		struct pmg_column *column = &schema->columns[i];
		const json_t *total = pmg_total_at(totals, i);

		if (strcmp(pmg_text_of(total, "note"), PMG_SIBLING_NOTE) == 0)
			column->metric.note = PMG_SIBLING_NOTE;
		/* Where those have changed since, what the run itself found has to do. */
		if (!is_described)
			pmg_schema_set_threshold(schema, column,
						 pmg_flag_of(total, "above_threshold") ? "1" : "0");
	}
	if (tree)
		pmg_topdown_clear(tree);
}

struct pmg_schema *pmg_read_schema(struct document *document, const json_t *head,
				   const json_t *totals)
{
	struct pmg_schema *schema = pmg_read_names(document, totals);
	const json_t *groups = json_object_get(head, "groups");

	if (!schema)
		return NULL;
	if (!schema->n_groups || json_array_size(groups) > schema->n_groups)
		pmg_document_reject(document, "groups");

	for (size_t i = 0; i < schema->n_groups && !document->code; i++) {
		struct pmg_schema_group *group = &schema->groups[i];

		if (group->events.n && i < json_array_size(groups))
			read_group(document, json_array_get(groups, i), schema, group);
		else if (group->events.n &&
			 !pmg_is_hardware_scope(schema->columns[group->events.first].scope))
			keep_stored_values(totals, schema, group);
		else
			pmg_document_reject(document, "groups");
	}

	const json_t *formulas = json_object_get(json_array_get(groups, 0), "formulas");
	if (!document->code && schema->topdown_depth &&
	    !json_object_get(json_array_get(formulas, 0), "summary"))
		complete_tree(head, totals, schema);
	if (!document->code)
		pmg_schema_finish(schema);
	return unless_faulty(document, schema);
}
