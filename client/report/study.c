/* A study as JSON, CSV and text. */
#include "client/report/study.h"

#include <math.h>

#include "client/report/csv.h"
#include "client/report/json/json.h"
#include "client/report/text/text.h"

/* So many runs fit across a page beside the names of their metrics. */
#define RUNS_ACROSS 4

/* JSON */

static void put_totals(struct pmg_json *json, const char *key, const struct pmg_numbers *numbers,
		       struct pmg_span columns)
{
	const struct pmg_schema *schema = numbers->result->schema;

	pmg_json_list(json, key);
	for (size_t c = columns.first; c < pmg_span_end(columns); c++) {
		pmg_json_row(json);
		pmg_json_column(json, pmg_group_name(schema, c), &schema->columns[c]);
		pmg_json_number(json, &numbers->totals[c]);
		pmg_json_topdown(json, schema, c, &numbers->totals[c]);
		if (numbers->over_repeats)
			pmg_json_repeats(json, &numbers->over_repeats[c]);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_region_times(struct pmg_json *json, const struct pmg_result *result)
{
	pmg_json_list(json, "regions");
	for (size_t i = 0; i < result->n_regions; i++) {
		pmg_json_row(json);
		pmg_json_string(json, "name", result->regions[i].name);
		pmg_json_unsigned(json, "pass", result->regions[i].pass);
		pmg_json_real(json, "seconds", result->regions[i].seconds);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_json_run(struct pmg_json *json, const struct pmg_study_run *run)
{
	const struct pmg_result *result = run->result;

	pmg_json_row(json);
	pmg_json_string(json, "file", run->name);
	pmg_json_string(json, "source", result->source);
	pmg_json_command(json, result);
	pmg_json_signed(json, "exit_status", result->exit_status);
	if (run->n_cpus)
		pmg_json_unsigned(json, "cpus", run->n_cpus);
	else
		pmg_json_null(json, "cpus");
	if (result->job)
		pmg_json_unsigned(json, "ranks", result->job->n_ranks);
	pmg_json_real(json, "seconds", result->run.seconds);
	pmg_json_repeats(json, &run->time);
	pmg_json_real(json, "speedup", run->speedup);
	pmg_json_real(json, "efficiency", run->efficiency);
	pmg_json_warning_texts(json, "warnings", result);
	pmg_json_object(json, "totals");
	put_totals(json, "counts", &run->numbers, pmg_schema_events(result->schema));
	put_totals(json, "metrics", &run->numbers, pmg_schema_metrics(result->schema));
	pmg_json_end(json);
	put_region_times(json, result);
	pmg_json_end(json);
}

int pmg_study_json(FILE *out, const struct pmg_study *study)
{
	struct pmg_json json = { out, PMG_JSON_LINES };

	pmg_json_object(&json, NULL);
	pmg_json_unsigned(&json, "format", PMG_RESULT_FORMAT);
	pmg_json_list(&json, "runs");
	for (size_t i = 0; i < study->n_runs; i++)
		put_json_run(&json, &study->runs[i]);
	pmg_json_end(&json);
	pmg_json_end(&json);
	return 0;
}

/* CSV */

static const char *heading_of(const struct pmg_study_quantity *quantity, struct pmg_arena *arena)
{
	return *quantity->unit ? pmg_arena_format(arena, "%s [%s]", quantity->name, quantity->unit)
			       : quantity->name;
}

/* All that is to be said of a run and its values, for the last field of its row. */
static void write_remarks(FILE *out, const struct pmg_study *study, size_t index)
{
	const struct pmg_result *result = study->runs[index].result;

	for (size_t i = 0; i < result->n_warnings; i++)
		fprintf(out, "%s. ", result->warnings[i].text);
	for (size_t q = 0; q < study->n_quantities; q++) {
		const struct pmg_number *value = &study->quantities[q].values[index];

		if (value->status != PMG_OK)
			fprintf(out, "%s is %s%s%s. ", study->quantities[q].name,
				pmg_status_name(value->status), *value->reason ? ": " : "",
				value->reason);
		if (*value->note)
			fprintf(out, "%s: %s. ", study->quantities[q].name, value->note);
	}
}

static int put_csv_run(struct pmg_csv *csv, const struct pmg_study *study, size_t index)
{
	const struct pmg_study_run *run = &study->runs[index];
	char *remarks PMG_AUTO_FREE = NULL;
	size_t length;
	FILE *memory = open_memstream(&remarks, &length);

	if (!memory)
		return -ENOMEM;
	write_remarks(memory, study, index);
	if (fclose(memory) != 0 || !remarks)
		return -ENOMEM;

	pmg_csv_text(csv, run->name);
	pmg_csv_text(csv, run->result->source);
	pmg_csv_unsigned(csv, (uint64_t)run->result->exit_status);
	pmg_csv_real(csv, run->n_cpus ? (double)run->n_cpus : NAN);
	pmg_csv_real(csv, run->result->run.seconds);
	pmg_csv_real(csv, pmg_spread_stddev(&run->time));
	pmg_csv_real(csv, run->speedup);
	pmg_csv_real(csv, run->efficiency);
	for (size_t q = 0; q < study->n_quantities; q++)
		pmg_csv_value(csv, &study->quantities[q].values[index]);
	pmg_csv_text(csv, remarks);
	pmg_csv_end_row(csv);
	return 0;
}

int pmg_study_csv(FILE *out, const struct pmg_study *study)
{
	struct pmg_arena arena PMG_CLEANUP(pmg_arena_clear) = { 0 };
	struct pmg_csv csv = { out };
	int r = 0;

	pmg_csv_fields(&csv, "file,source,exit_status,cpus,seconds,stddev,speedup,efficiency");
	for (size_t q = 0; q < study->n_quantities; q++)
		pmg_csv_text(&csv, heading_of(&study->quantities[q], &arena));
	pmg_csv_fields(&csv, "remarks");
	pmg_csv_end_row(&csv);
	for (size_t i = 0; i < study->n_runs && r == 0; i++)
		r = put_csv_run(&csv, study, i);
	return arena.out_of_memory ? -ENOMEM : r;
}

/* Text */

static void add_run(struct pmg_table *table, const struct pmg_study_run *run, size_t index)
{
	pmg_table_cell(table, "%zu", index + 1);
	pmg_table_cell(table, "%s", run->name);
	if (run->n_cpus)
		pmg_text_count_cell(table, run->n_cpus);
	else
		pmg_text_blank_cells(table, 1);
	pmg_text_real_cell(table, run->result->run.seconds);
	pmg_text_deviation_cell(table, &run->time);
	if (isfinite(run->speedup))
		pmg_table_cell(table, "%.2f", run->speedup);
	if (isfinite(run->efficiency))
		pmg_table_cell(table, "%.0f%%", 100 * run->efficiency);
	pmg_table_end_row(table);
}

static void print_quantities(struct pmg_text *text, const struct pmg_study *study,
			     struct pmg_span runs)
{
	char columns[RUNS_ACROSS + sizeof("lw")];

	snprintf(columns, sizeof(columns), "l%.*sw", (int)runs.n, "rrrr");
	struct pmg_table *table = pmg_table_new(columns);
	pmg_text_blank_cells(table, 1);
	for (size_t i = runs.first; i < pmg_span_end(runs); i++)
		pmg_table_cell(table, "Run %zu", i + 1);
	pmg_table_end_row(table);

	for (size_t q = 0; q < study->n_quantities; q++) {
		const struct pmg_study_quantity *quantity = &study->quantities[q];

		pmg_text_name_cell(table, &(struct pmg_column){ quantity->name, quantity->unit });
		for (size_t i = runs.first; i < pmg_span_end(runs); i++)
			pmg_text_number_cell(table, &quantity->values[i]);
		pmg_text_remark_cell(text, table, "", &quantity->values[runs.first], runs.n);
	}
	pmg_text_print(text, table, 0);
}

static void print_remarks(struct pmg_text *text, const struct pmg_study *study)
{
	struct pmg_table *table = pmg_table_new("lw");

	for (size_t i = 0; i < study->n_runs; i++) {
		const struct pmg_result *result = study->runs[i].result;
		char label[32];

		snprintf(label, sizeof(label), "Run %zu", i + 1);
		if (!i || strcmp(result->source, study->runs[i - 1].result->source) != 0)
			pmg_text_source(table, result);
		if (pmg_study_has_failed(&study->runs[i])) {
			pmg_table_cell(table, "%s", label);
			pmg_table_cell(table, "it ended with exit status %d, so it has no speed-up",
				       result->exit_status);
		}
		pmg_text_warnings(table, label, result);
	}
	pmg_text_print(text, table, 0);
}

int pmg_study_text(FILE *out, const struct pmg_study *study)
{
	static const char *const headings[] = { "Run", "File",	   "CPUs",	"Time [s]",
						"",    "Speed-up", "Efficiency" };
	struct pmg_table *table = pmg_table_new("rlrrlrr");
	struct pmg_text text = { out };

	pmg_text_headings(table, PMG_TABLE(headings));
	for (size_t i = 0; i < study->n_runs; i++)
		add_run(table, &study->runs[i], i);
	text.failed |= pmg_table_print(table, out, 0) < 0;

	for (size_t first = 0; first < study->n_runs && study->n_quantities; first += RUNS_ACROSS) {
		size_t n_left = study->n_runs - first;

		print_quantities(
			&text, study,
			(struct pmg_span){ first, n_left < RUNS_ACROSS ? n_left : RUNS_ACROSS });
	}
	print_remarks(&text, study);
	return pmg_text_finish(&text);
}
