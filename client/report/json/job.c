/* A merged job. docs/formats.md has the keys. */
#include "client/report/json/json.h"

static void put_rank_number(struct pmg_json *json, const char *key, const struct pmg_rank *rank)
{
	if (rank->number < 0)
		pmg_json_null(json, key);
	else
		pmg_json_signed(json, key, rank->number);
}

static void put_spread(struct pmg_json *json, const struct pmg_job *job, struct pmg_spread spread)
{
	if (!spread.n)
		return;
	pmg_json_object(json, "over_ranks");
	pmg_json_unsigned(json, "ranks", spread.n);
	pmg_json_real(json, "min", spread.min);
	pmg_json_real(json, "mean", spread.mean);
	pmg_json_real(json, "max", spread.max);
	put_rank_number(json, "min_rank", &job->ranks[spread.min_rank]);
	put_rank_number(json, "max_rank", &job->ranks[spread.max_rank]);
	pmg_json_real(json, "imbalance", spread.imbalance);
	pmg_json_flag(json, "shared", spread.is_shared);
	pmg_json_string(json, "status", pmg_status_name(spread.is_estimate ? PMG_SCALED : PMG_OK));
	pmg_json_end(json);
}

/* A merged file has no readings from which to find a number's notes again. */
static void put_number(struct pmg_json *json, const struct pmg_number *number)
{
	pmg_json_number(json, number);
	pmg_json_note_flags(json, number->notes);
}

static void put_total_list(struct pmg_json *json, const char *key,
			   const struct pmg_numbers *numbers, struct pmg_span columns)
{
	const struct pmg_schema *schema = numbers->result->schema;
	const struct pmg_job *job = numbers->result->job;

	pmg_json_line(json);
	pmg_json_list(json, key);
	for (size_t c = columns.first; c < pmg_span_end(columns); c++) {
		pmg_json_row(json);
		pmg_json_column(json, pmg_group_name(schema, c), &schema->columns[c]);
		if (!schema->columns[c].is_metric)
			pmg_json_string(json, "counter", "");
		pmg_json_string(json, "scope", pmg_scope_name(PMG_SCOPE_ALL));
		pmg_json_unsigned(json, "id", 0);
		put_number(json, &numbers->totals[c]);
		pmg_json_unsigned(json, "group_index", schema->columns[c].group);
		pmg_json_string(json, "over", pmg_scope_name(schema->columns[c].scope));
		pmg_json_topdown(json, schema, c, &numbers->totals[c]);
		if (!pmg_is_region(numbers->section))
			put_spread(json, job, pmg_spread_of_column(job, c));
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_totals(struct pmg_json *json, const struct pmg_numbers *numbers)
{
	put_total_list(json, "counts", numbers, pmg_schema_events(numbers->result->schema));
	put_total_list(json, "metrics", numbers, pmg_schema_metrics(numbers->result->schema));
}

static void put_box(struct pmg_json *json, const struct pmg_result *result, size_t index,
		    const struct pmg_part *box)
{
	const struct pmg_column *column = &result->schema->columns[index];

	pmg_json_row(json);
	pmg_json_column(json, pmg_group_name(result->schema, index), column);
	pmg_json_string(json, "host", result->hosts[box->host].name);
	if (!column->is_metric) {
		pmg_json_string(json, "counter", box->counter);
		pmg_json_unsigned(json, "instance", box->instance);
	}
	pmg_json_string(json, "scope", pmg_scope_name(column->scope));
	pmg_json_unsigned(json, "id", box->id);
	pmg_json_unsigned(json, "index",
			  column->is_metric ? index - result->schema->n_events : index);
	put_number(json, &box->number);
	pmg_json_end(json);
}

static void put_boxes(struct pmg_json *json, const char *key, const struct pmg_numbers *numbers,
		      struct pmg_span columns)
{
	pmg_json_line(json);
	pmg_json_list(json, key);
	for (uint32_t host = 0; host < numbers->result->n_hosts; host++) {
		for (size_t c = columns.first; c < pmg_span_end(columns); c++) {
			struct pmg_span boxes = pmg_boxes_of_host(&numbers->parts[c], host);

			for (size_t i = boxes.first; i < pmg_span_end(boxes); i++)
				put_box(json, numbers->result, c, &numbers->parts[c].boxes[i]);
		}
	}
	pmg_json_end(json);
}

/* There may be a million of these, so one with nothing to remark is a bare number. */
static void put_values(struct pmg_json *json, const struct pmg_schema *schema,
		       const struct pmg_number *totals)
{
	pmg_json_list(json, "values");
	for (size_t c = 0; c < schema->n_columns; c++) {
		if (pmg_number_is_plain(&totals[c])) {
			pmg_json_value(json, NULL, &totals[c]);
			continue;
		}
		pmg_json_object(json, NULL);
		put_number(json, &totals[c]);
		if (schema->columns[c].topdown.level)
			pmg_json_marks(json, &totals[c]);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_hosts(struct pmg_json *json, const struct pmg_numbers *numbers)
{
	const struct pmg_result *result = numbers->result;

	pmg_json_line(json);
	pmg_json_list(json, "hosts");
	for (size_t i = 0; i < result->n_hosts; i++) {
		pmg_json_row(json);
		pmg_json_string(json, "host", result->hosts[i].name);
		pmg_json_unsigned(json, "ranks", result->hosts[i].n_ranks);
		pmg_json_real(json, "seconds", result->hosts[i].seconds);
		put_values(json, result->schema, pmg_totals_of_host(numbers, i));
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_ranks(struct pmg_json *json, const struct pmg_result *result)
{
	const struct pmg_job *job = result->job;

	pmg_json_line(json);
	pmg_json_list(json, "ranks");
	for (const struct pmg_rank *rank = job->ranks; rank < job->ranks + job->n_ranks; rank++) {
		pmg_json_row(json);
		put_rank_number(json, "rank", rank);
		pmg_json_string(json, "host", result->hosts[rank->host].name);
		pmg_json_unsigned(json, "host_index", rank->host);
		pmg_json_signed(json, "exit_status", rank->exit_status);
		pmg_json_string(json, "file", rank->file);
		pmg_json_string(json, "cpus", rank->cpus);
		pmg_json_real(json, "seconds", rank->seconds);
		pmg_json_optional(json, "unmeasured", rank->unmeasured);
		put_values(json, result->schema, rank->totals);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static int put_region(struct pmg_json *json, const struct pmg_result *result,
		      const struct pmg_section *region)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	if (pmg_analyse(result, region, &numbers) < 0)
		return -ENOMEM;
	pmg_json_row(json);
	pmg_json_string(json, "name", region->name);
	pmg_json_unsigned(json, "pass", region->pass);
	pmg_json_unsigned(json, "threads", region->n_threads);
	pmg_json_pairs(json, &region->pairs);
	pmg_json_flag(json, "preempted_at_least", region->pairs.is_unwatched);
	pmg_json_real(json, "seconds", region->seconds);
	put_spread(json, result->job, pmg_spread_of_visits(region));
	if (pmg_json_verdict(json, &numbers) < 0)
		return -ENOMEM;
	put_totals(json, &numbers);

	pmg_json_line(json);
	pmg_json_list(json, "visits");
	for (size_t i = 0; i < region->n_visits; i++) {
		const struct pmg_visit *visit = &region->visits[i];

		pmg_json_row(json);
		put_rank_number(json, "rank", &result->job->ranks[visit->rank]);
		pmg_json_unsigned(json, "rank_index", visit->rank);
		pmg_json_unsigned(json, "calls", visit->calls);
		pmg_json_real(json, "seconds", visit->seconds);
		pmg_json_end(json);
	}
	pmg_json_end(json);
	pmg_json_end(json);
	return 0;
}

static void put_description(struct pmg_json *json, const struct pmg_result *result)
{
	pmg_json_unsigned(json, "format", PMG_RESULT_FORMAT);
	pmg_json_string(json, "source", result->source);
	pmg_json_real(json, "seconds", result->run.seconds);
	pmg_json_signed(json, "exit_status", result->exit_status);
	pmg_json_command(json, result);

	pmg_json_line(json);
	pmg_json_object(json, "machine");
	pmg_json_string(json, "host", result->n_hosts == 1 ? result->hosts->name : "");
	pmg_json_string(json, "arch", result->arch);
	pmg_json_string(json, "brand", result->brand);
	pmg_json_end(json);
	pmg_json_unsigned(json, "base_hz", result->base_hz);

	pmg_json_line(json);
	pmg_json_object(json, "job");
	pmg_json_string(json, "id", result->launch.job);
	pmg_json_string(json, "step", result->launch.step);
	if (result->launch.size)
		pmg_json_signed(json, "ranks", result->launch.size);
	pmg_json_end(json);
}

static void put_work(struct pmg_json *json, const struct pmg_job *job)
{
	pmg_json_object(json, "work");
	pmg_json_real(json, "command_seconds", job->command_seconds);
	pmg_json_real(json, "busy_seconds", job->busy_seconds);
	pmg_json_end(json);
}

static void put_summary(struct pmg_json *json, const struct pmg_result *result)
{
	const struct pmg_job *job = result->job;

	pmg_json_line(json);
	pmg_json_object(json, "merged");
	pmg_json_string(json, "release", PMG_VERSION);
	pmg_json_unsigned(json, "files", job->n_ranks);
	pmg_json_unsigned(json, "cpus", job->n_cpus);
	pmg_json_unsigned(json, "cores", job->n_cores);
	pmg_json_unsigned(json, "sockets", job->n_sockets);
	pmg_json_rank_ranges(json, "missing", job->missing, job->n_missing);
	pmg_json_rank_ranges(json, "duplicates", job->duplicates, job->n_duplicates);
	put_spread(json, job, pmg_spread_of_seconds(job));
	pmg_json_warning_texts(json, "warnings", result);
	pmg_json_list(json, "warning_kinds");
	for (size_t i = 0; i < result->n_warnings; i++)
		pmg_json_string(json, NULL, result->warnings[i].kind);
	pmg_json_end(json);
	pmg_json_empty_pair(json, result);
	pmg_json_end(json);
}

static int put_whole_run(struct pmg_json *json, const struct pmg_result *result)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	if (pmg_analyse(result, &result->run, &numbers) < 0 || pmg_json_verdict(json, &numbers) < 0)
		return -ENOMEM;
	put_boxes(json, "counts", &numbers, pmg_schema_events(result->schema));
	put_boxes(json, "metrics", &numbers, pmg_schema_metrics(result->schema));
	pmg_json_line(json);
	pmg_json_object(json, "totals");
	put_totals(json, &numbers);
	pmg_json_end(json);
	put_hosts(json, &numbers);
	return 0;
}

int pmg_json_job(FILE *out, const struct pmg_result *result)
{
	struct pmg_json json = { out, PMG_JSON_LINES };

	pmg_json_object(&json, NULL);
	put_description(&json, result);
	if (result->job->work_is_known)
		put_work(&json, result->job);
	put_summary(&json, result);
	if (put_whole_run(&json, result) < 0)
		return -ENOMEM;
	put_ranks(&json, result);

	pmg_json_line(&json);
	pmg_json_list(&json, "regions");
	pmg_json_end(&json);
	pmg_json_list(&json, "region_totals");
	for (size_t i = 0; i < result->n_regions; i++)
		if (put_region(&json, result, &result->regions[i]) < 0)
			return -ENOMEM;
	pmg_json_end(&json);
	pmg_json_end(&json);
	return 0;
}
