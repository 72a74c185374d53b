/* One run or one sample. */
#include <math.h>

#include "client/report/json/json.h"
#include "client/result/repeats.h"

/* Totals */

static void put_extreme(struct pmg_json *json, const char *key, const struct pmg_part *part)
{
	pmg_json_object(json, key);
	pmg_json_unsigned(json, "id", part->id);
	pmg_json_string(json, "status", pmg_status_name(part->number.status));
	pmg_json_value(json, "value", &part->number);
	pmg_json_end(json);
}

static void put_total_list(struct pmg_json *json, const char *key,
			   const struct pmg_numbers *numbers, struct pmg_span columns)
{
	const struct pmg_schema *schema = numbers->result->schema;
	size_t first_group = pmg_section_groups(numbers->result, numbers->section).first;

	pmg_json_line(json);
	pmg_json_list(json, key);
	for (size_t c = columns.first; c < pmg_span_end(columns); c++) {
		const struct pmg_breakdown *parts = &numbers->parts[c];
		const struct pmg_part total = { numbers->totals[c], .counter = "" };

		pmg_json_row(json);
		pmg_json_part(json, schema, c, PMG_SCOPE_ALL, &total);
		pmg_json_unsigned(json, "group_index", schema->columns[c].group - first_group);
		pmg_json_string(json, "over", pmg_scope_name(parts->scope));
		pmg_json_unsigned(json, "parts", parts->n_present);
		pmg_json_unsigned(json, "missing", parts->n_missing);
		if (parts->n_present == 1) {
			pmg_json_unsigned(json, "part_id", parts->min->id);
		} else if (parts->n_present > 1) {
			put_extreme(json, "min", parts->min);
			put_extreme(json, "max", parts->max);
		}
		if (numbers->over_repeats)
			pmg_json_repeats(json, &numbers->over_repeats[c]);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_totals(struct pmg_json *json, const struct pmg_numbers *numbers)
{
	put_total_list(json, "counts", numbers, pmg_counted_events(numbers));
	put_total_list(json, "metrics", numbers, pmg_counted_metrics(numbers));
}

static int put_whole_run(struct pmg_json *json, const struct pmg_result *result,
			 enum pmg_sample_form form)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	if (pmg_analyse_in_form(result, &result->run, form, &numbers) < 0 ||
	    pmg_json_verdict(json, &numbers) < 0)
		return -ENOMEM;
	if (form == PMG_SAMPLE_CPUS || form == PMG_SAMPLE_SOCKETS)
		pmg_json_boxes(json, &numbers, PMG_ALL_PLACES);
	if (form == PMG_SAMPLE_COLUMNS && pmg_json_boxes_in_columns(json, &numbers) < 0)
		return -ENOMEM;
	pmg_json_line(json);
	pmg_json_object(json, "totals");
	put_totals(json, &numbers);
	pmg_json_end(json);
	return 0;
}

static void put_seconds(struct pmg_json *json, const struct pmg_result *result,
			const struct pmg_section *section)
{
	pmg_json_real(json, "seconds", section->seconds);
	if (result->repeats) {
		const struct pmg_spread spread = pmg_spread_of_time(result, section);

		pmg_json_repeats(json, &spread);
	}
}

/* Regions */

static int put_entries(struct pmg_json *json, struct pmg_numbers *numbers)
{
	const struct pmg_section *region = numbers->section;

	for (uint32_t i = 0; i < region->n_places; i++) {
		const struct pmg_place *place = &region->places[i];

		pmg_json_row(json);
		pmg_json_string(json, "name", region->name);
		pmg_json_unsigned(json, "thread", place->thread);
		if (place->kind == PMG_PLACE_ANY_CPU)
			pmg_json_null(json, "cpu");
		else
			pmg_json_unsigned(json, "cpu", place->cpu.domain[PMG_SCOPE_CPU]);
		pmg_json_unsigned(json, "pid", place->pid);
		pmg_json_pairs(json, &place->pairs);
		pmg_json_unsigned(json, "pass", region->pass);
		pmg_json_real(json, "seconds", place->seconds);
		if (place->last_ns) {
			pmg_json_signed(json, "first_ns", place->first_ns);
			pmg_json_signed(json, "last_ns", place->last_ns);
		}
		pmg_json_boxes(json, numbers, i);
		pmg_json_end(json);
	}
	return 0;
}

static int put_region_totals(struct pmg_json *json, struct pmg_numbers *numbers)
{
	const struct pmg_section *region = numbers->section;

	pmg_json_row(json);
	pmg_json_string(json, "name", region->name);
	pmg_json_unsigned(json, "threads", region->n_threads);
	pmg_json_unsigned(json, "unmeasured", region->n_unmeasured);
	pmg_json_pairs(json, &region->pairs);
	pmg_json_unsigned(json, "pass", region->pass);
	put_seconds(json, numbers->result, region);
	if (pmg_json_verdict(json, numbers) < 0)
		return -ENOMEM;
	put_totals(json, numbers);
	pmg_json_end(json);
	return 0;
}

static int put_regions(struct pmg_json *json, const char *key, const struct pmg_result *result,
		       int (*put_region)(struct pmg_json *, struct pmg_numbers *))
{
	pmg_json_line(json);
	pmg_json_list(json, key);
	for (size_t i = 0; i < result->n_regions; i++) {
		struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

		if (pmg_analyse(result, &result->regions[i], &numbers) < 0 ||
		    put_region(json, &numbers) < 0)
			return -ENOMEM;
	}
	pmg_json_end(json);
	return 0;
}

/* The run */

static void put_warnings(struct pmg_json *json, const struct pmg_result *result, bool of_markers)
{
	pmg_json_list(json, "warnings");
	for (size_t i = 0; i < result->n_warnings; i++) {
		const struct pmg_warning *warning = &result->warnings[i];

		if (warning->is_of_markers != of_markers)
			continue;
		pmg_json_row(json);
		pmg_json_string(json, "kind", warning->kind);
		pmg_json_unsigned(json, "count", warning->count);
		pmg_json_string(json, "text", warning->text);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_markers(struct pmg_json *json, const struct pmg_result *result)
{
	pmg_json_line(json);
	pmg_json_object(json, "markers");
	pmg_json_string(json, "path", result->markers.path);
	pmg_json_string(json, "text", result->markers.text);
	pmg_json_unsigned(json, "passes", result->markers.n_passes);
	put_warnings(json, result, true);
	pmg_json_empty_pair(json, result);
	pmg_json_end(json);
}

static void put_work(struct pmg_json *json, const struct pmg_host *host)
{
	pmg_json_line(json);
	pmg_json_object(json, "work");
	pmg_json_string(json, "subject", host->work.is_of_cpus ? "cpus" : "command");
	pmg_json_real(json, "command_seconds", host->work.command_seconds);
	pmg_json_rounded(json, "busy_seconds", pmg_host_shares(host).measured, 12);
	pmg_json_list(json, "busy_ms");
	for (size_t i = 0; i < host->n_cpus; i++)
		pmg_json_signed(json, NULL, llround(host->cpus[i].least_busy * 1e3));
	pmg_json_end(json);
	pmg_json_end(json);
}

static int put_run(struct pmg_json *json, const struct pmg_result *result)
{
	const struct pmg_host *host = result->hosts;

	pmg_json_unsigned(json, "format", PMG_RESULT_FORMAT);
	put_seconds(json, result, &result->run);
	pmg_json_signed(json, "exit_status", result->exit_status);
	pmg_json_unsigned(json, "passes", host->n_passes);
	pmg_json_unsigned(json, "runs", host->n_runs ?: 1);
	pmg_json_setting(json, result);
	if (host->work.is_known)
		put_work(json, host);
	pmg_json_line(json);
	put_warnings(json, result, false);

	int r = put_whole_run(json, result, PMG_SAMPLE_CPUS);
	if (r == 0)
		r = put_regions(json, "regions", result, put_entries);
	if (r < 0 || !result->markers.were_active)
		return r;
	r = put_regions(json, "region_totals", result, put_region_totals);
	if (r == 0)
		put_markers(json, result);
	return r;
}

/* The means come first, as any result has its numbers. Only the runs have readings. */
static int put_repeats(struct pmg_json *json, const struct pmg_result *result)
{
	int r = put_run(json, result);

	pmg_json_line(json);
	pmg_json_list(json, "repeated_runs");
	for (size_t i = 0; i < result->repeats->n && r == 0; i++) {
		pmg_json_row(json);
		r = put_run(json, result->repeats->runs[i]);
		pmg_json_end(json);
	}
	pmg_json_end(json);
	return r;
}

static int put_sample(struct pmg_json *json, const struct pmg_result *result,
		      enum pmg_sample_form form)
{
	pmg_json_unsigned(json, "sample", result->sample.number);
	pmg_json_real(json, "start", result->sample.start);
	pmg_json_real(json, "end", result->sample.end);
	pmg_json_unsigned(json, "missed", result->sample.missed);
	pmg_json_unsigned(json, "passes", result->hosts->n_passes);
	return put_whole_run(json, result, form);
}

int pmg_report_json(FILE *out, const struct pmg_result *result,
		    const struct pmg_report_options *options)
{
	bool in_timeline = options->interval > 0;
	struct pmg_json json = { out, in_timeline ? PMG_JSON_ONE_LINE : PMG_JSON_LINES };

	if (result->job)
		return pmg_json_job(out, result);
	pmg_json_object(&json, NULL);
	if (in_timeline)
		pmg_json_string(&json, "type", result->is_sample ? "sample" : "result");

	int r;
	if (result->is_sample)
		r = put_sample(&json, result, options->sample_form);
	else if (result->repeats)
		r = put_repeats(&json, result);
	else
		r = put_run(&json, result);
	if (r == 0)
		pmg_json_end(&json);
	return r;
}

int pmg_timeline_json_head(FILE *out, const struct pmg_result *result,
			   const struct pmg_report_options *options)
{
	struct pmg_json json = { out, PMG_JSON_ONE_LINE };

	pmg_json_object(&json, NULL);
	pmg_json_string(&json, "type", "timeline");
	pmg_json_unsigned(&json, "timeline", PMG_TIMELINE_FORMAT);
	pmg_json_rounded(&json, "interval", options->interval, 12);
	pmg_json_string(&json, "samples", pmg_sample_form_name(options->sample_form));
	pmg_json_setting(&json, result);
	pmg_json_end(&json);
	return 0;
}
