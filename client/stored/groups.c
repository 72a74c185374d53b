/* What was measured: the columns of a job, and its formulas. */
#include <string.h>

#include "client/stored/state.h"

static int find_event(const void *context, const char *name)
{
	const struct pmg_group *group = context;
	char *end;
	unsigned long index = strtoul(name + (*name != 0), &end, 10);

	return *name == 'E' && name[1] && !*end && index < group->events.count ? (int)index
									       : -ENOENT;
}

static char *kept(struct pmg_merge *merge, json_t *object, const char *key)
{
	return (char *)pmg_pool_text(&merge->pool, pmg_text_at(object, key));
}

static void read_event(struct pmg_merge *merge, struct pmg_file *file, json_t *json,
		       struct section *section)
{
	size_t index = section->group.events.count++;
	struct pmg_count *blank = &merge->blanks[section->first_event + index];
	const struct pmg_column *column = &merge->job.columns[section->first_event + index];

	section->group.events.items[index].unit =
		pmg_flag_at(json, "all_slices") ? PMG_UNIT_SLICE : PMG_UNIT_CORE;
	section->group.events.items[index].instance = PMG_ALL_INSTANCES;
	*blank = (struct pmg_count){
		.value = pmg_value_missing(PMG_UNAVAILABLE, ""),
		.event = (uint32_t)index,
		.unit = pmg_need_number(file, json, "pmu", PMG_MAX_UNITS - 1),
		.scope = pmg_need_scope(file, json, "scope"),
		.level = pmg_flag_at(json, "level"),
		.averaged = pmg_flag_at(json, "averaged"),
		.peak = pmg_flag_at(json, "peak"),
	};
	blank->value.group = column->group;
	blank->value.name = column->name;
	blank->value.unit = column->unit;
	blank->value.scope = pmg_scope_names[blank->scope];
}

static void read_formula(struct pmg_merge *merge, struct pmg_file *file, json_t *json,
			 struct pmg_group *group)
{
	struct pmg_group_metric *metric = &group->metrics[group->n_metrics++];
	const struct pmg_formula_names names = { find_event, group };

	*metric = (struct pmg_group_metric){ .name = kept(merge, json, "name"),
					     .unit = kept(merge, json, "unit"),
					     .note = kept(merge, json, "note"),
					     .fault = kept(merge, json, "fault"),
					     .is_of_whole_core = pmg_flag_at(json, "whole_core") };
	if (!*metric->fault && pmg_formula_compile_printed(pmg_need_text(file, json, "formula"),
							   &names, &metric->formula, NULL) < 0)
		pmg_file_reject(file, "formula");
}

/* False if the groups do not account for the totals. */
static bool read_sections(struct pmg_merge *merge, struct pmg_file *file, json_t *groups)
{
	struct pmg_pool *pool = &merge->pool;
	size_t event = 0, metric = merge->n_events, i, j;
	json_t *json, *item;

	merge->sections = pmg_pool_alloc(pool, json_array_size(groups), sizeof(*merge->sections));
	merge->blanks = pmg_pool_alloc(pool, merge->n_events, sizeof(*merge->blanks));
	json_array_foreach (groups, i, json) {
		json_t *events = pmg_need_list(file, json, "events");
		json_t *formulas = pmg_need_list(file, json, "formulas");
		size_t n_events = json_array_size(events), n_metrics = json_array_size(formulas);
		struct pmg_event *items = pmg_pool_alloc(pool, n_events, sizeof(*items));
		struct pmg_group_metric *metrics =
			pmg_pool_alloc(pool, n_metrics, sizeof(*metrics));
		if (pool->out_of_memory || !n_events || event + n_events > merge->n_events)
			return false;

		struct section *section = &merge->sections[merge->n_sections++];
		*section = (struct section){ .first_event = event, .first_metric = metric };
		section->group.name = kept(merge, json, "name");
		section->group.least_scope = pmg_need_scope(file, json, "least_scope");
		section->group.events.items = items;
		section->group.metrics = metrics;
		json_array_foreach (events, j, item)
			read_event(merge, file, item, section);
		json_array_foreach (formulas, j, item)
			read_formula(merge, file, item, &section->group);
		event += n_events;
		metric += n_metrics;
	}
	for (; event < merge->n_events && !merge->is_of_threads; event++, merge->n_own_events++)
		if (strcmp(merge->job.columns[event].scope, PMG_SCOPE_COMMAND_NAME) != 0)
			return false;
	return event == merge->n_events && metric == merge->job.n_columns;
}

static json_t *total_at(json_t *totals, size_t column)
{
	json_t *counts = json_object_get(totals, "counts");

	if (column < json_array_size(counts))
		return json_array_get(counts, column);
	return json_array_get(json_object_get(totals, "metrics"), column - json_array_size(counts));
}

void pmg_merge_read_columns(struct pmg_merge *merge, struct pmg_file *file)
{
	struct pmg_job *job = &merge->job;
	json_t *totals = json_object_get(file->root, "totals");

	merge->n_events = json_array_size(pmg_need_list(file, totals, "counts"));
	size_t n = merge->n_events + json_array_size(pmg_need_list(file, totals, "metrics"));
	job->columns = pmg_pool_alloc(&merge->pool, n, sizeof(*job->columns));
	job->n_columns = job->columns ? n : 0;
	for (size_t i = 0; i < job->n_columns; i++) {
		json_t *json = total_at(totals, i);
		job->columns[i] = (struct pmg_column){
			.group = kept(merge, json, "group"),
			.name = kept(merge, json, i < merge->n_events ? "event" : "name"),
			.unit = kept(merge, json, "unit"),
			.scope = kept(merge, json, "over"),
			.parent = kept(merge, json, "parent"),
			.level = (unsigned)pmg_number_at(json, "level"),
			.is_metric = i >= merge->n_events,
		};
	}
}

struct pmg_cell *pmg_merge_read_totals(struct pmg_merge *merge, struct pmg_file *file,
				       json_t *totals)
{
	struct pmg_cell *cells = pmg_pool_alloc(&merge->pool, merge->job.n_columns, sizeof(*cells));

	for (size_t i = 0; cells && i < merge->job.n_columns; i++)
		cells[i] = pmg_cell_kept(&merge->pool, pmg_need_cell(file, total_at(totals, i)));
	return cells;
}

int pmg_merge_define(struct pmg_merge *merge, struct pmg_file *file, struct pmg_error *err)
{
	struct pmg_job *job = &merge->job;
	json_t *groups = pmg_need_list(file, file->root, "groups");
	json_t *machine = json_object_get(file->root, "machine");
	const char *source = pmg_text_at(file->root, "source"),
		   *arch = pmg_text_at(machine, "arch");

	if (!groups)
		return pmg_file_check(file, err);
	if (merge->defining_file) {
		const char *brand = pmg_text_at(machine, "brand");
		if (strcmp(source, job->source) != 0)
			return pmg_fail(
				err, -EINVAL,
				"%s is from the source %s, and %s from %s; report them apart",
				file->path, source, merge->defining_file, job->source);
		if (strcmp(arch, job->arch) != 0 || strcmp(brand, job->brand) != 0)
			return pmg_fail(err, -EINVAL,
					"%s is of another processor (%s) than %s (%s); report them "
					"apart",
					file->path, brand, merge->defining_file, job->brand);
		if (!json_equal(groups, merge->groups))
			return pmg_fail(
				err, -EINVAL,
				"%s has other events or formulas than %s; report them apart",
				file->path, merge->defining_file);
		return 0;
	}

	merge->defining_file = pmg_pool_text(&merge->pool, file->path);
	merge->groups = json_incref(groups);
	merge->is_of_threads = strcmp(source, "perf") == 0;
	job->source = kept(merge, file->root, "source");
	job->arch = kept(merge, machine, "arch");
	job->brand = kept(merge, machine, "brand");
	job->base_hz = pmg_number_at(file->root, "base_hz");
	pmg_merge_read_columns(merge, file);
	if (!read_sections(merge, file, groups))
		return merge->pool.out_of_memory
			       ? pmg_no_memory(err)
			       : pmg_fail(
					 err, -EINVAL,
					 "%s cannot be merged: it lacks the formulas of some of its "
					 "values, as of a group of software events beside the daemon's",
					 file->path);
	return pmg_file_check(file, err);
}
