#include "client/result/schema.h"

#include <stdio.h>
#include <string.h>

#include "client/base/error.h"

#define INPUT_NAME_SIZE 24

const char *pmg_scope_name(unsigned scope)
{
	static const char *const names[PMG_N_RESULT_SCOPES] = {
		[PMG_SCOPE_COMMAND] = "command",
		[PMG_SCOPE_THREAD] = "thread",
		[PMG_SCOPE_HOST] = "host",
		[PMG_SCOPE_ALL] = "all",
	};

	return pmg_is_hardware_scope(scope) ? pmg_scope_names[scope] : names[scope];
}

struct pmg_schema *pmg_schema_new(size_t n_groups, size_t n_events, size_t n_metrics)
{
	struct pmg_schema *schema PMG_CLEANUP(pmg_schema_releasep) = calloc(1, sizeof(*schema));

	if (!schema)
		return NULL;
	schema->n_references = 1;
	if (!PMG_ARENA_ARRAY(&schema->arena, schema->groups, n_groups) ||
	    !PMG_ARENA_ARRAY(&schema->arena, schema->columns, n_events + n_metrics))
		return NULL;

	schema->n_events = n_events;
	schema->n_columns = n_events + n_metrics;
	for (size_t i = 0; i < schema->n_columns; i++)
		schema->columns[i] = (struct pmg_column){
			.name = "",
			.unit = "",
			.is_metric = i >= n_events,
			.event = { .label = "" },
			.metric = { .text = "", .fault = "", .note = "" },
			.topdown = { .parent = PMG_NO_PARENT, .summary = "", .threshold_text = "" },
		};
	return PMG_TAKE(schema);
}

struct pmg_schema *pmg_schema_share(struct pmg_schema *schema)
{
	__atomic_add_fetch(&schema->n_references, 1, __ATOMIC_RELAXED);
	return schema;
}

void pmg_schema_release(struct pmg_schema *schema)
{
	if (!schema || __atomic_sub_fetch(&schema->n_references, 1, __ATOMIC_ACQ_REL) > 0)
		return;
	for (size_t i = 0; i < schema->n_columns; i++) {
		pmg_formula_free(schema->columns[i].metric.formula);
		pmg_formula_free(schema->columns[i].topdown.threshold);
	}
	pmg_arena_clear(&schema->arena);
	free(schema);
}

struct pmg_schema_group *pmg_schema_add_group(struct pmg_schema *schema, const char *name,
					      size_t n_events, size_t n_metrics)
{
	size_t index = schema->n_groups++;
	struct pmg_schema_group *group = &schema->groups[index];

	group->name = pmg_arena_text(&schema->arena, name);
	group->events = (struct pmg_span){ 0, n_events };
	group->metrics = (struct pmg_span){ schema->n_events, n_metrics };
	if (index > 0) {
		group->events.first = pmg_span_end(group[-1].events);
		group->metrics.first = pmg_span_end(group[-1].metrics);
	}
	for (size_t i = 0; i < n_events; i++)
		schema->columns[group->events.first + i].group = index;
	for (size_t i = 0; i < n_metrics; i++)
		schema->columns[group->metrics.first + i].group = index;
	return group;
}

/* Formulas */

static int find_input(const void *n_inputs, const char *name)
{
	char *end;

	if (name[0] != 'E' || !name[1])
		return -ENOENT;
	unsigned long index = strtoul(name + 1, &end, 10);
	return !*end && index < *(const size_t *)n_inputs ? (int)index : -ENOENT;
}

static bool compile(struct pmg_schema *schema, const char *text, size_t n_inputs,
		    struct pmg_formula **formula)
{
	const struct pmg_formula_names names = { find_input, &n_inputs };
	int r = pmg_formula_compile_printed(text, &names, formula, NULL);

	schema->arena.out_of_memory |= r == -ENOMEM;
	return r == 0;
}

bool pmg_schema_set_formula(struct pmg_schema *schema, struct pmg_column *column, const char *text)
{
	column->metric.text = pmg_arena_text(&schema->arena, text);
	return compile(schema, text, schema->groups[column->group].events.n,
		       &column->metric.formula);
}

bool pmg_schema_set_threshold(struct pmg_schema *schema, struct pmg_column *column,
			      const char *text)
{
	column->topdown.threshold_text = pmg_arena_text(&schema->arena, text);
	return compile(schema, text, schema->groups[column->group].metrics.n,
		       &column->topdown.threshold);
}

const char *pmg_schema_print(struct pmg_schema *schema, const struct pmg_formula *formula,
			     size_t n_inputs, struct pmg_error *err)
{
	char(*names)[INPUT_NAME_SIZE] PMG_AUTO_FREE = calloc(n_inputs + 1, sizeof(*names));
	const char **labels PMG_AUTO_FREE = calloc(n_inputs + 1, sizeof(*labels));
	char *text PMG_AUTO_FREE = NULL;
	size_t n_used;
	const unsigned *used = pmg_formula_events(formula, &n_used);

	for (size_t i = 0; names && labels && i < n_used; i++) {
		snprintf(names[used[i]], INPUT_NAME_SIZE, "E%u", used[i]);
		labels[used[i]] = names[used[i]];
	}
	int r = names && labels ? pmg_formula_print(formula, labels, &text, err)
				: pmg_no_memory(err);
	schema->arena.out_of_memory |= r == -ENOMEM;
	return pmg_arena_text(&schema->arena, text);
}

/* The formula goes through its text, so a live result computes just what a stored one will. */
static void copy_metric(struct pmg_schema *schema, const struct pmg_group_metric *metric,
			struct pmg_column *column)
{
	struct pmg_arena *arena = &schema->arena;
	struct pmg_error why = { "the formula is too large to be stored; split it up" };

	column->name = pmg_arena_text(arena, metric->name);
	column->unit = pmg_arena_text(arena, metric->unit);
	column->combine = metric->combine;
	column->metric.note = pmg_arena_text(arena, metric->note);
	column->metric.is_of_whole_core = metric->is_of_whole_core;
	if (!metric->formula) {
		column->metric.fault = pmg_arena_text(arena, metric->fault);
		return;
	}

	size_t n_events = schema->groups[column->group].events.n;
	const char *text = pmg_schema_print(schema, metric->formula, n_events, &why);
	if (!*text || !pmg_schema_set_formula(schema, column, text))
		column->metric.fault = pmg_arena_text(arena, why.message);
}

struct pmg_schema_group *pmg_schema_copy_group(struct pmg_schema *schema,
					       const struct pmg_group *group)
{
	struct pmg_schema_group *copy =
		pmg_schema_add_group(schema, group->name, group->events.count, group->n_metrics);

	copy->least_scope = group->least_scope;
	for (size_t i = 0; i < group->events.count; i++) {
		const struct pmg_event *event = &group->events.items[i];
		struct pmg_column *column = &schema->columns[copy->events.first + i];

		column->name = pmg_arena_text(&schema->arena, event->name);
		column->event.label = pmg_arena_text(&schema->arena, event->label);
		column->event.unit = event->unit;
	}
	for (size_t i = 0; i < group->n_metrics; i++)
		copy_metric(schema, &group->metrics[i], &schema->columns[copy->metrics.first + i]);
	return copy;
}

/* What follows from the description */

static void widen_scopes(struct pmg_column_metric *metric, unsigned scope)
{
	if (scope < metric->narrowest_scope)
		metric->narrowest_scope = scope;
	if (scope > metric->widest_scope)
		metric->widest_scope = scope;
}

static void find_scope(const struct pmg_schema *schema, struct pmg_column *column)
{
	const struct pmg_schema_group *group = &schema->groups[column->group];
	const struct pmg_column *events = &schema->columns[group->events.first];
	struct pmg_column_metric *metric = &column->metric;
	size_t n_used = 0;
	const unsigned *used =
		metric->formula ? pmg_formula_events(metric->formula, &n_used) : NULL;

	metric->is_timer = n_used == 0;
	metric->narrowest_scope = PMG_SCOPE_ALL;
	for (size_t i = 0; i < n_used; i++)
		widen_scopes(metric, events[used[i]].scope);
	if (metric->is_timer) {
		for (size_t i = 0; i < group->events.n; i++)
			widen_scopes(metric, events[i].scope);
		metric->widest_scope = metric->narrowest_scope;
	}

	column->scope = metric->widest_scope;
	if (metric->is_of_whole_core && column->scope < PMG_SCOPE_CORE)
		column->scope = PMG_SCOPE_CORE;
	if (column->scope < group->least_scope)
		column->scope = group->least_scope;
}

/* Two CPUs at 3 GHz do not make 6 GHz, nor do their shares or temperatures add up. */
static bool is_intensive(const char *unit)
{
	static const char *const units[] = { "Hz", "kHz",     "MHz", "GHz",
					     "%",  "percent", "C",   "\u00b0C" };

	for (size_t i = 0; i < PMG_COUNT(units); i++)
		if (strcasecmp(unit, units[i]) == 0)
			return true;
	return false;
}

/* For a metric whose group does not say how it combines. docs/groups.md lists these rules. */
static enum pmg_combine usual_combine(const struct pmg_column *column)
{
	const struct pmg_formula *formula = column->metric.formula;

	if (column->metric.is_timer)
		return PMG_COMBINE_FORMULA;
	/* A socket's cores in some state are a ratio of counts, yet those of two sockets add up. */
	if (column->scope > PMG_SCOPE_CPU && strcasecmp(column->unit, "cores") == 0)
		return PMG_COMBINE_SUM;
	if (is_intensive(column->unit) || !pmg_formula_is_proportional(formula))
		return PMG_COMBINE_MEAN;
	/* Cycles that are turned into time are of CPUs that ran side by side. */
	if (pmg_formula_uses_variable(formula, PMG_VAR_INVERSE_CLOCK) &&
	    !pmg_formula_uses_variable(formula, PMG_VAR_TIME))
		return PMG_COMBINE_MEAN;
	return PMG_COMBINE_FORMULA;
}

int pmg_schema_finish(struct pmg_schema *schema)
{
	if (schema->arena.out_of_memory)
		return -ENOMEM;
	for (size_t i = 0; i < schema->n_columns; i++) {
		struct pmg_column *column = &schema->columns[i];

		if (column->is_metric)
			find_scope(schema, column);
		if (column->combine == PMG_COMBINE_UNSAID)
			column->combine =
				column->is_metric ? usual_combine(column) : PMG_COMBINE_SUM;
	}
	return 0;
}

static bool columns_equal(const struct pmg_column *a, const struct pmg_column *b)
{
	return a->group == b->group && a->scope == b->scope && a->combine == b->combine &&
	       a->event.unit == b->event.unit && a->event.is_level == b->event.is_level &&
	       a->event.is_peak == b->event.is_peak && strcmp(a->name, b->name) == 0 &&
	       strcmp(a->metric.text, b->metric.text) == 0 &&
	       strcmp(a->metric.note, b->metric.note) == 0 &&
	       (!a->is_metric || strcmp(a->unit, b->unit) == 0);
}

bool pmg_schema_equal(const struct pmg_schema *a, const struct pmg_schema *b)
{
	if (a->n_groups != b->n_groups || a->n_events != b->n_events ||
	    a->n_columns != b->n_columns)
		return false;
	for (size_t i = 0; i < a->n_groups; i++)
		if (strcmp(a->groups[i].name, b->groups[i].name) != 0)
			return false;
	for (size_t i = 0; i < a->n_columns; i++)
		if (!columns_equal(&a->columns[i], &b->columns[i]))
			return false;
	return true;
}
