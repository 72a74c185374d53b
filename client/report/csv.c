/* One table with one header. Each row names its run, so that files can be joined. */
#include "client/report/csv.h"

#include <math.h>

#include "client/analysis/analysis.h"
#include "client/report/report.h"
#include "client/result/empty_pair.h"
#include "client/result/repeats.h"

#define HEADER \
	"kind,group,name,counter,scope,id,value,unit,status,coverage,reason,note,source,host,seconds,exit_status"
#define JOB_HEADER "rank,region"
#define REGION_HEADER "region,pass,thread,cpu,calls,migrated,preempted,region_seconds"
#define N_REGION_FIELDS 8
#define TOPDOWN_HEADER "level,parent,above_threshold,bottleneck"
#define N_TOPDOWN_FIELDS 4
#define SAMPLE_HEADER "sample,start,end,missed"
#define N_SAMPLE_FIELDS 4

struct table {
	struct pmg_csv csv;
	const struct pmg_result *result;
	bool in_timeline;
	enum pmg_sample_form form;

	/* What the rows at hand are about. */
	const char *host;
	double seconds;
	int exit_status;
	int64_t rank;			  /* or -1 */
	const struct pmg_section *region; /* or NULL */
	const struct pmg_place *thread;	  /* of that region, or NULL */
};

/* A value, or with no @column a remark, which has only a name. */
struct row {
	const char *kind;
	const struct pmg_column *column;
	const char *name;
	unsigned scope;
	struct pmg_part part;
};

void pmg_csv_value(struct pmg_csv *csv, const struct pmg_number *number)
{
	if (pmg_has_number(number) && number->is_count)
		pmg_csv_unsigned(csv, number->count);
	else
		pmg_csv_real(csv, pmg_has_number(number) ? number->value : NAN);
}

/* Rows */

static void put_region_fields(struct table *table)
{
	struct pmg_csv *csv = &table->csv;
	const struct pmg_section *region = table->region;
	const struct pmg_place *thread = table->thread;

	if (!region) {
		pmg_csv_skip(csv, N_REGION_FIELDS);
		return;
	}
	pmg_csv_text(csv, region->name);
	pmg_csv_unsigned(csv, region->pass);
	if (thread)
		pmg_csv_unsigned(csv, thread->thread);
	else
		pmg_csv_skip(csv, 1);
	if (thread && thread->kind != PMG_PLACE_ANY_CPU)
		pmg_csv_unsigned(csv, thread->cpu.domain[PMG_SCOPE_CPU]);
	else
		pmg_csv_skip(csv, 1);

	const struct pmg_pairs *pairs = thread ? &thread->pairs : &region->pairs;
	pmg_csv_unsigned(csv, pairs->calls);
	pmg_csv_unsigned(csv, pairs->migrated);
	if (pmg_preempted_is_unknown(pairs))
		pmg_csv_skip(csv, 1);
	else
		pmg_csv_unsigned(csv, pairs->preempted);
	pmg_csv_real(csv, thread ? thread->seconds : region->seconds);
}

static void put_topdown_fields(struct table *table, const struct row *row)
{
	const struct pmg_column *columns = table->result->schema->columns;
	struct pmg_csv *csv = &table->csv;

	if (!row->column || !row->column->topdown.level) {
		pmg_csv_skip(csv, N_TOPDOWN_FIELDS);
		return;
	}
	size_t parent = row->column->topdown.parent;
	pmg_csv_unsigned(csv, row->column->topdown.level);
	pmg_csv_text(csv, parent == PMG_NO_PARENT ? "" : columns[parent].name);
	pmg_csv_unsigned(csv, row->part.number.is_above);
	pmg_csv_unsigned(csv, row->part.number.is_bottleneck);
}

static void put_sample_fields(struct table *table)
{
	const struct pmg_sample *sample = &table->result->sample;

	if (!table->result->is_sample) {
		pmg_csv_skip(&table->csv, N_SAMPLE_FIELDS);
		return;
	}
	pmg_csv_unsigned(&table->csv, sample->number);
	pmg_csv_real(&table->csv, sample->start);
	pmg_csv_real(&table->csv, sample->end);
	pmg_csv_unsigned(&table->csv, sample->missed);
}

static void put_job_fields(struct table *table)
{
	if (table->rank < 0)
		pmg_csv_skip(&table->csv, 1);
	else
		pmg_csv_unsigned(&table->csv, (uint64_t)table->rank);
	pmg_csv_text(&table->csv, table->region ? table->region->name : "");
}

static void put_row(struct table *table, const struct row *row)
{
	const struct pmg_result *result = table->result;
	const struct pmg_number *number = &row->part.number;
	struct pmg_csv *csv = &table->csv;

	pmg_csv_fields(csv, row->kind);
	pmg_csv_text(csv, row->column ? result->schema->groups[row->column->group].name : "");
	pmg_csv_text(csv, row->column ? row->column->name : row->name);
	pmg_csv_text(csv, row->part.counter ?: "");
	pmg_csv_fields(csv, pmg_scope_name(row->scope));
	pmg_csv_unsigned(csv, row->part.id);
	pmg_csv_value(csv, number);
	pmg_csv_text(csv, row->column ? row->column->unit : "");
	pmg_csv_fields(csv, pmg_status_name(number->status));
	pmg_csv_real(csv, pmg_has_number(number) ? number->coverage : NAN);
	pmg_csv_text(csv, number->reason);
	pmg_csv_text(csv, number->note);
	pmg_csv_text(csv, result->source);
	pmg_csv_text(csv, table->host);
	pmg_csv_real(csv, table->seconds);
	if (result->is_sample)
		pmg_csv_skip(csv, 1);
	else
		pmg_csv_unsigned(csv, (uint64_t)table->exit_status);

	if (result->job)
		put_job_fields(table);
	if (!result->job && result->markers.were_asked_for)
		put_region_fields(table);
	if (!result->job && result->schema->topdown_depth)
		put_topdown_fields(table, row);
	if (table->in_timeline)
		put_sample_fields(table);
	pmg_csv_end_row(csv);
}

static void put_boxes(struct table *table, const char *kind, const struct pmg_numbers *numbers,
		      size_t column, struct pmg_span boxes)
{
	const struct pmg_breakdown *parts = &numbers->parts[column];
	struct row row = { kind, &table->result->schema->columns[column], .scope = parts->scope };

	for (size_t i = boxes.first; i < pmg_span_end(boxes); i++) {
		row.part = parts->boxes[i];
		put_row(table, &row);
	}
}

static void put_totals(struct table *table, const char *kind, const struct pmg_number *totals,
		       struct pmg_span columns)
{
	for (size_t c = columns.first; c < pmg_span_end(columns); c++)
		put_row(table, &(struct row){ kind, &table->result->schema->columns[c],
					      .scope = PMG_SCOPE_ALL, .part.number = totals[c] });
}

/* A job's warnings count nothing. */
static void put_remark(struct table *table, const char *kind, const char *name, uint64_t count,
		       const char *text)
{
	struct row row = { kind, .name = name, .scope = PMG_SCOPE_ALL };

	row.part.number = (struct pmg_number){
		.value = NAN,
		.coverage = table->result->job ? NAN : 1,
		.reason = "",
		.count = count,
		.is_count = !table->result->job,
		.note = text,
	};
	put_row(table, &row);
}

static void put_empty_pair(struct table *table)
{
	const struct pmg_result *result = table->result;
	struct row row = { "empty_pair", .name = "seconds", .scope = PMG_SCOPE_ALL };

	row.part.number = pmg_number_exact(result->markers.empty_pair.seconds);
	put_row(table, &row);
	for (size_t e = 0; e < result->schema->n_events; e++) {
		const struct pmg_number *count = pmg_empty_pair_count(result, e);

		if (!count)
			continue;
		row.column = &result->schema->columns[e];
		row.part.number = *count;
		put_row(table, &row);
	}
}

static struct pmg_span all_columns(const struct table *table)
{
	return (struct pmg_span){ 0, table->result->schema->n_columns };
}

/* A run */

static void put_whole_run(struct table *table, const struct pmg_numbers *numbers)
{
	const struct pmg_schema *schema = table->result->schema;
	bool is_sample = table->result->is_sample;
	const char *count = is_sample ? "sample_count" : "count";
	const char *metric = is_sample ? "sample_metric" : "metric";

	if (table->form == PMG_SAMPLE_TOTALS) {
		put_totals(table, "sample_total", numbers->totals, all_columns(table));
		return;
	}
	for (size_t c = 0; c < schema->n_columns; c++)
		put_boxes(table, schema->columns[c].is_metric ? metric : count, numbers, c,
			  (struct pmg_span){ 0, numbers->parts[c].n_boxes });
	/* Counts have no such rows: readers can add them up, and would then add the total too. */
	put_totals(table, is_sample ? "sample_total" : "total", numbers->totals,
		   pmg_schema_metrics(schema));
}

static void put_region(struct table *table, const struct pmg_numbers *numbers)
{
	const struct pmg_schema *schema = table->result->schema;

	for (uint32_t i = 0; i < table->region->n_places; i++) {
		table->thread = &table->region->places[i];
		for (size_t c = 0; c < schema->n_columns; c++)
			put_boxes(table,
				  schema->columns[c].is_metric ? "region_metric" : "region_count",
				  numbers, c, pmg_boxes_of_place(&numbers->parts[c], i));
	}
	table->thread = NULL;
	put_totals(table, "region_count_total", numbers->totals, pmg_counted_events(numbers));
	put_totals(table, "region_metric_total", numbers->totals, pmg_counted_metrics(numbers));
}

/* A job */

static void put_whole_job(struct table *whole, const struct pmg_numbers *numbers)
{
	const struct pmg_result *result = whole->result;
	const struct pmg_job *job = result->job;
	struct table table = *whole;

	for (uint32_t host = 0; host < result->n_hosts; host++) {
		table.host = result->hosts[host].name;
		table.seconds = result->hosts[host].seconds;
		for (size_t c = 0; c < result->schema->n_columns; c++)
			put_boxes(&table, result->schema->columns[c].is_metric ? "metric" : "count",
				  numbers, c, pmg_boxes_of_host(&numbers->parts[c], host));
		put_totals(&table, "host_total", pmg_totals_of_host(numbers, host),
			   all_columns(whole));
	}
	for (const struct pmg_rank *rank = job->ranks; rank < job->ranks + job->n_ranks; rank++) {
		table.host = result->hosts[rank->host].name;
		table.seconds = rank->seconds;
		table.exit_status = rank->exit_status;
		table.rank = rank->number;
		put_totals(&table, "rank_total", rank->totals, all_columns(whole));
	}
	put_totals(whole, "job_total", numbers->totals, all_columns(whole));
}

/* Repeats */

static void put_spread(struct table *table, struct row row, const struct pmg_spread *spread)
{
	const struct {
		const char *kind;
		double value;
	} figures[] = {
		{ "repeats_n", (double)spread->n },
		{ "repeats_stddev", pmg_spread_stddev(spread) },
		{ "repeats_min", spread->min },
		{ "repeats_max", spread->max },
	};

	row.scope = PMG_SCOPE_ALL;
	row.part.number.is_count = false;
	for (size_t i = 0; i < PMG_COUNT(figures) && pmg_has_number(&row.part.number); i++) {
		row.kind = figures[i].kind;
		row.part.number.value = figures[i].value;
		put_row(table, &row);
	}
}

static void put_spreads(struct table table, const struct pmg_numbers *numbers)
{
	const struct pmg_schema *schema = table.result->schema;
	const struct pmg_spread time = pmg_spread_of_time(table.result, numbers->section);

	table.region = pmg_is_region(numbers->section) ? numbers->section : NULL;
	put_spread(&table, (struct row){ .name = "seconds", .part.number = pmg_number_exact(0) },
		   &time);
	for (size_t c = 0; c < schema->n_columns; c++)
		put_spread(&table,
			   (struct row){ .column = &schema->columns[c],
					 .part.number = numbers->totals[c] },
			   &numbers->over_repeats[c]);
}

static int put_section(struct table table, const struct pmg_section *section)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	if (pmg_analyse_in_form(table.result, section, table.form, &numbers) < 0)
		return -ENOMEM;
	if (numbers.over_repeats)
		put_spreads(table, &numbers);
	if (!pmg_is_region(section)) {
		(table.result->job ? put_whole_job : put_whole_run)(&table, &numbers);
		return 0;
	}

	table.region = section;
	if (table.result->job) {
		table.seconds = section->seconds;
		put_totals(&table, "region_total", numbers.totals, all_columns(&table));
	} else {
		put_region(&table, &numbers);
	}
	return 0;
}

int pmg_timeline_csv_head(FILE *out, const struct pmg_result *result,
			  const struct pmg_report_options *options)
{
	struct pmg_csv csv = { out };

	pmg_csv_fields(&csv, HEADER);
	if (result->job)
		pmg_csv_fields(&csv, JOB_HEADER);
	if (!result->job && result->markers.were_asked_for)
		pmg_csv_fields(&csv, REGION_HEADER);
	if (!result->job && result->schema->topdown_depth)
		pmg_csv_fields(&csv, TOPDOWN_HEADER);
	if (options->interval > 0)
		pmg_csv_fields(&csv, SAMPLE_HEADER);
	pmg_csv_end_row(&csv);
	return 0;
}

int pmg_report_csv(FILE *out, const struct pmg_result *result,
		   const struct pmg_report_options *options)
{
	const struct pmg_markers *markers = &result->markers;
	struct table table = {
		.csv = { out },
		.result = result,
		.in_timeline = options->interval > 0,
		.form = result->is_sample ? options->sample_form : PMG_SAMPLE_CPUS,
		.host = result->job ? "" : result->hosts->name,
		.seconds = result->run.seconds,
		.exit_status = result->exit_status,
		.rank = -1,
	};

	/* A timeline has had its header before the samples. */
	if (!table.in_timeline)
		pmg_timeline_csv_head(out, result, options);
	int r = put_section(table, &result->run);
	for (size_t i = 0; i < result->n_regions && r == 0; i++)
		r = put_section(table, &result->regions[i]);

	if (markers->were_active)
		put_remark(&table, "markers", markers->path, markers->n_passes, markers->text);
	if (markers->empty_pair.is_measured)
		put_empty_pair(&table);
	for (size_t i = 0; i < result->n_warnings; i++)
		put_remark(&table, "warning", result->warnings[i].kind, result->warnings[i].count,
			   result->warnings[i].text);
	return r;
}
