#include "client/result/views.h"

#include "client/result/numbers.h"

struct list {
	struct pmg_value *values;
	size_t n;
};

struct pmg_views {
	struct pmg_numbers numbers; /* it owns their strings */
	struct list counts, metrics, count_totals, metric_totals;
};

void pmg_views_free(struct pmg_views *views)
{
	if (!views)
		return;
	pmg_numbers_clear(&views->numbers);
	free(views->counts.values);
	free(views->metrics.values);
	free(views->count_totals.values);
	free(views->metric_totals.values);
	free(views);
}

static bool add_view(struct list *list, const struct pmg_schema *schema, size_t column,
		     unsigned scope, const struct pmg_part *part)
{
	struct pmg_value *value = PMG_APPEND(list->values, list->n);

	if (!value)
		return false;
	*value = (struct pmg_value){
		.group = pmg_group_name(schema, column),
		.name = schema->columns[column].name,
		.unit = schema->columns[column].unit,
		.counter = part->counter,
		.scope = pmg_scope_name(scope),
		.reason = part->number.reason,
		.note = part->number.note,
		.value = part->number.value,
		.coverage = part->number.coverage,
		.count = part->number.count,
		.id = part->id,
		.status = part->number.status,
		.is_count = part->number.is_count,
	};
	return true;
}

int pmg_result_publish(struct pmg_result *result)
{
	const struct pmg_schema *schema = result->schema;
	struct pmg_views *views = calloc(1, sizeof(*views));

	result->views = views;
	if (!views || pmg_evaluate(result, &result->run, &views->numbers) < 0)
		return -ENOMEM;

	for (size_t c = 0; c < schema->n_columns; c++) {
		bool is_metric = schema->columns[c].is_metric;
		const struct pmg_breakdown *parts = &views->numbers.parts[c];
		const struct pmg_part total = { views->numbers.totals[c], .counter = "" };

		if (!add_view(is_metric ? &views->metric_totals : &views->count_totals, schema, c,
			      PMG_SCOPE_ALL, &total))
			return -ENOMEM;
		for (size_t i = 0; i < parts->n_boxes; i++)
			if (!add_view(is_metric ? &views->metrics : &views->counts, schema, c,
				      parts->scope, &parts->boxes[i]))
				return -ENOMEM;
	}
	return 0;
}

static const struct pmg_value *value_at(const struct list *list, size_t index)
{
	return index < list->n ? &list->values[index] : NULL;
}

const struct pmg_value *pmg_result_count(const struct pmg_result *result, size_t index)
{
	return value_at(&result->views->counts, index);
}

const struct pmg_value *pmg_result_metric(const struct pmg_result *result, size_t index)
{
	return value_at(&result->views->metrics, index);
}

const struct pmg_value *pmg_result_count_total(const struct pmg_result *result, size_t index)
{
	return value_at(&result->views->count_totals, index);
}

const struct pmg_value *pmg_result_metric_total(const struct pmg_result *result, size_t index)
{
	return value_at(&result->views->metric_totals, index);
}

double pmg_result_seconds(const struct pmg_result *result)
{
	return result->run.seconds;
}

const char *pmg_result_source(const struct pmg_result *result)
{
	return result->source;
}

const char *pmg_status_name(enum pmg_status status)
{
	static const char *const names[] = { "ok", "scaled", "disturbed", "unavailable" };

	return names[(unsigned)status < PMG_COUNT(names) ? status : PMG_UNAVAILABLE];
}

const char *pmg_version(void)
{
	return PMG_VERSION;
}
