/* One table with one header. Each row names its run, so that files can be joined. */
#include <inttypes.h>
#include <math.h>

#include "client/analysis/topdown.h"
#include "client/base/utf8.h"
#include "client/regions/regions.h"
#include "client/report/report.h"
#include "client/report/timeline.h"

#define HEADER \
	"kind,group,name,counter,scope,id,value,unit,status,coverage,reason,note,source,host,seconds,exit_status"
#define REGION_HEADER ",region,pass,thread,cpu,calls,migrated,preempted,region_seconds"
#define NO_REGION ",,,,,,,,"
#define MARK_HEADER ",level,parent,above_threshold,bottleneck"
#define NO_MARK ",,,,"
#define SAMPLE_HEADER ",sample,start,end,missed"
#define NO_SAMPLE ",,,,"

struct writer {
	FILE *out;
	const struct pmg_report *report;
	const struct pmg_result *values; /* the result that they are of: the run's or a region's */
	const struct pmg_region_sum *region; /* that the rows are about, or NULL */
	const struct pmg_entry *entry;	     /* likewise */
	bool failed;
};

/* A spreadsheet would run it, even from inside quotes. */
static bool looks_like_formula(const char *text)
{
	text += strspn(text, " ");
	return *text && strchr("=+-@\t\r\n", *text);
}

/* Each of these writes a comma and then a cell. */

static void put_text(struct writer *w, const char *text)
{
	char *valid PMG_AUTO_FREE = pmg_utf8_repair(text);
	if (!valid) {
		w->failed = true;
		return;
	}

	/* Some spreadsheets also split at semicolons and tabs. */
	bool quoted = strpbrk(valid, ",\"\r\n;\t");
	fputs(quoted ? ",\"" : ",", w->out);
	if (looks_like_formula(valid))
		fputc('\'', w->out);
	for (const char *c = valid; *c; c++) {
		if (*c == '"')
			fputc('"', w->out);
		fputc(*c, w->out);
	}
	if (quoted)
		fputc('"', w->out);
}

/* Reads back as the same double, without printing 0.48 as 0.47999999999999998. */
static void put_real(struct writer *w, double value)
{
	char text[32] = "";

	for (int digits = 15; digits <= 17 && isfinite(value); digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	fprintf(w->out, ",%s", text);
}

bool pmg_csv_put_text(FILE *out, const char *text)
{
	struct writer w = { .out = out };

	put_text(&w, text);
	return !w.failed;
}

void pmg_csv_put_real(FILE *out, double value)
{
	put_real(&(struct writer){ .out = out }, value);
}

static void put_region_cells(struct writer *w)
{
	if (!w->region) {
		fputs(NO_REGION, w->out);
		return;
	}

	const uint64_t *pairs = w->entry ? w->entry->tally->pairs : w->region->pairs;
	put_text(w, w->region->name);
	fprintf(w->out, ",%u", w->region->pass);
	if (w->entry && pmg_regions_follow_threads(w->report->regions))
		fprintf(w->out, ",%u,", w->entry->tally->thread);
	else if (w->entry)
		fprintf(w->out, ",%u,%u", w->entry->tally->thread, w->entry->tally->domain);
	else
		fputs(",,", w->out);
	fprintf(w->out, ",%" PRIu64 ",%" PRIu64 ",", pairs[PMG_PAIRS_CALLS],
		pairs[PMG_PAIRS_MIGRATED]);
	if (!pmg_preempted_is_unknown(pairs))
		fprintf(w->out, "%" PRIu64, pairs[PMG_PAIRS_PREEMPTED]);
	put_real(w, w->entry ? w->entry->seconds : w->region->seconds);
}

static void put_mark_cells(struct writer *w, const struct pmg_mark *mark)
{
	if (!mark) {
		fputs(NO_MARK, w->out);
		return;
	}
	fprintf(w->out, ",%u", mark->node->level);
	put_text(w, mark->node->parent ? mark->node->parent->metric->name : "");
	fprintf(w->out, ",%d,%d", mark->is_above, mark->is_bottleneck);
}

static void put_sample_cells(struct writer *w, const struct pmg_sample *sample)
{
	if (sample)
		fprintf(w->out, ",%" PRIu64 ",%.9f,%.9f,%" PRIu64, sample->number, sample->start,
			sample->end, sample->missed);
	else
		fputs(NO_SAMPLE, w->out);
}

static void put_row(struct writer *w, const char *kind, const struct pmg_value *value)
{
	const struct pmg_result *result = w->report->result;
	bool has_number = pmg_value_has_number(value);

	fputs(w->report->sample ? "sample_" : "", w->out);
	fputs(kind, w->out);
	put_text(w, value->group);
	put_text(w, value->name);
	put_text(w, value->counter);
	put_text(w, value->scope);
	fprintf(w->out, ",%" PRIu32, value->id);
	if (has_number && value->is_count)
		fprintf(w->out, ",%" PRIu64, value->count);
	else
		put_real(w, has_number ? value->value : NAN);
	put_text(w, value->unit);
	put_text(w, pmg_status_name(value->status));
	put_real(w, has_number ? value->coverage : NAN);
	put_text(w, value->reason);
	put_text(w, value->note);
	put_text(w, result->source);
	put_text(w, result->host);
	put_real(w, result->seconds);
	fprintf(w->out, w->report->sample ? "," : ",%d", w->report->exit_status);
	if (w->report->with_markers)
		put_region_cells(w);
	if (w->report->topdown)
		put_mark_cells(w, pmg_topdown_mark_of(w->values, value));
	if (w->report->in_timeline)
		put_sample_cells(w, w->report->sample);
	fputc('\n', w->out);
}

static void put_region(struct writer *w, const struct pmg_region_view *view)
{
	w->region = &view->sum;
	w->values = view->result;
	for (w->entry = view->entries; w->entry < view->entries + view->sum.n_entries; w->entry++) {
		for (size_t i = 0; i < w->entry->counts.n; i++)
			put_row(w, "region_count", w->entry->counts.items[i]);
		for (size_t i = 0; i < w->entry->metrics.n; i++)
			put_row(w, "region_metric", w->entry->metrics.items[i]);
	}
	w->entry = NULL;
	for (size_t i = 0; i < view->result->n_count_totals; i++)
		put_row(w, "region_count_total", &view->result->count_totals[i].value);
	for (size_t i = 0; i < view->result->n_metric_totals; i++)
		put_row(w, "region_metric_total", &view->result->metric_totals[i].value);
	w->region = NULL;
	w->values = w->report->result;
}

static void put_remark(struct writer *w, const char *kind, const char *name, uint64_t count,
		       const char *text)
{
	put_row(w, kind,
		&(struct pmg_value){ .group = "",
				     .name = name,
				     .unit = "",
				     .counter = "",
				     .scope = PMG_SCOPE_ALL_NAME,
				     .reason = "",
				     .note = text,
				     .coverage = 1,
				     .count = count,
				     .is_count = true });
}

static void put_regions(struct writer *w, const struct pmg_regions *regions)
{
	for (size_t i = 0; i < regions->harvest.n_regions && !w->failed; i++) {
		struct pmg_region_view view;

		if (pmg_region_evaluate(regions, i, &view) == 0)
			put_region(w, &view);
		else
			w->failed = true;
		pmg_region_view_clear(&view);
	}
	put_remark(w, "markers", pmg_path_name(regions->route.path),
		   regions->layout.image->n_passes, regions->route.text);
	for (size_t i = 0; i < regions->n_warnings; i++)
		put_remark(w, "warning", regions->warnings[i].kind, regions->warnings[i].count,
			   regions->warnings[i].text);
}

int pmg_report_csv_header(FILE *out, const struct pmg_report *report)
{
	fprintf(out, HEADER "%s%s%s\n", report->with_markers ? REGION_HEADER : "",
		report->topdown ? MARK_HEADER : "", report->in_timeline ? SAMPLE_HEADER : "");
	return ferror(out) ? -EIO : 0;
}

int pmg_report_csv(FILE *out, const struct pmg_report *report)
{
	const struct pmg_result *result = report->result;
	struct writer w = { .out = out, .report = report, .values = result };

	if (!report->in_timeline)
		pmg_report_csv_header(out, report);
	for (size_t i = 0; i < result->n_counts; i++)
		put_row(&w, "count", &result->counts[i].value);
	for (size_t i = 0; i < result->n_metrics; i++)
		put_row(&w, "metric", &result->metrics[i]);
	/* Counts have no such rows: readers can add them up, and would then add the total too. */
	for (size_t i = 0; i < result->n_metric_totals; i++)
		if (result->metric_totals[i].n_parts > 1)
			put_row(&w, "total", &result->metric_totals[i].value);
	if (report->regions)
		put_regions(&w, report->regions);
	return ferror(out) ? -EIO : w.failed ? -ENOMEM : 0;
}
