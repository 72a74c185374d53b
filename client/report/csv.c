/* One table with one header. Each row names its run, so that files can be joined. */
#include <inttypes.h>
#include <math.h>

#include "client/report/report.h"
#include "client/report/utf8.h"

#define HEADER \
	"kind,group,name,counter,scope,id,value,unit,status,coverage,reason,note,source,host,seconds,exit_status\n"

struct writer {
	FILE *out;
	const struct pmg_report *report;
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

static void put_row(struct writer *w, const char *kind, const struct pmg_value *value)
{
	const struct pmg_result *result = w->report->result;
	bool has_number = pmg_has_number(value);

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
	fprintf(w->out, ",%d\n", w->report->exit_status);
}

int pmg_report_csv(FILE *out, const struct pmg_report *report)
{
	const struct pmg_result *result = report->result;
	struct writer w = { .out = out, .report = report };

	fputs(HEADER, out);
	for (size_t i = 0; i < result->n_counts; i++)
		put_row(&w, "count", &result->counts[i].value);
	for (size_t i = 0; i < result->n_metrics; i++)
		put_row(&w, "metric", &result->metrics[i]);
	/* Counts have no such rows: readers can add them up, and would then add the total too. */
	for (size_t i = 0; i < result->n_metric_totals; i++)
		if (result->metric_totals[i].n_parts > 1)
			put_row(&w, "total", &result->metric_totals[i].value);
	return ferror(out) ? -EIO : w.failed ? -ENOMEM : 0;
}
