#include "client/report/monitor/points.h"

size_t pmg_find_metric(const struct pmg_interval *interval, const struct pmg_known_metric *known)
{
	if (!interval->numbers || (known->only_by_job && !interval->by_job))
		return PMG_NO_METRIC;

	const struct pmg_schema *schema = interval->numbers->result->schema;
	for (size_t c = schema->n_events; c < schema->n_columns; c++)
		if (strcmp(schema->columns[c].name, known->metric) == 0 &&
		    strcmp(schema->columns[c].unit, known->unit) == 0)
			return c;
	return PMG_NO_METRIC;
}

size_t pmg_find_other_metric(const struct pmg_interval *interval,
			     const struct pmg_known_metric *table, size_t n, size_t from)
{
	if (!interval->numbers || !interval->has_own_groups)
		return PMG_NO_METRIC;

	const struct pmg_schema *schema = interval->numbers->result->schema;
	for (size_t c = from; c < schema->n_columns; c++) {
		bool is_other = schema->columns[c].is_metric;

		for (size_t i = 0; i < n && is_other; i++)
			is_other = pmg_find_metric(interval, &table[i]) != c;
		if (is_other)
			return c;
	}
	return PMG_NO_METRIC;
}

size_t pmg_count_points(const struct pmg_interval *interval, size_t column)
{
	if (column == PMG_NO_METRIC)
		return 0;
	return interval->by_job ? interval->n_jobs : interval->numbers->parts[column].n_domains;
}

struct pmg_point pmg_point_at(const struct pmg_interval *interval, size_t column, size_t domain)
{
	const struct pmg_schema *schema = interval->numbers->result->schema;
	const struct pmg_breakdown *parts = &interval->numbers->parts[column];
	struct pmg_point point = {
		.group = pmg_group_name(schema, column),
		.name = schema->columns[column].name,
		.unit = schema->columns[column].unit,
		.scope = PMG_SCOPE_HOST,
	};

	if (interval->by_job) {
		point.job = interval->jobs[domain].job->id;
		point.user = interval->jobs[domain].job->user;
		point.number = interval->jobs[domain].numbers.totals[column];
	} else {
		point.scope = parts->scope;
		point.id = parts->domains[domain].id;
		point.number = parts->domains[domain].number;
	}
	return point;
}

const char *pmg_point_scope_name(const struct pmg_point *point)
{
	if (point->job)
		return "job";
	return point->scope == PMG_SCOPE_HOST ? "node" : pmg_scope_name(point->scope);
}

struct pmg_point pmg_point_of_node(const char *name, double value)
{
	return (struct pmg_point){ .name = name,
				   .scope = PMG_SCOPE_HOST,
				   .number = pmg_number_exact(value) };
}

struct pmg_point pmg_point_of_gap(const struct pmg_interval *interval)
{
	struct pmg_point gap = pmg_point_of_node("all", 0);

	gap.number = pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_UNREACHABLE, interval->reason);
	return gap;
}

bool pmg_mixes_precisions(const struct pmg_interval *interval)
{
	const struct pmg_model *model =
		interval->numbers ? pmg_model_find(interval->numbers->result->arch) : NULL;

	return model && model->mixes_precisions;
}
