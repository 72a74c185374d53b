/* LIKWID's timeline: a line for each group and sample. */
#include <math.h>

#include "client/cli/perfctr/page.h"

static const struct sheet_rows *sampled_rows(const struct sheet *sheet)
{
	return sheet->metrics.n ? &sheet->metrics : &sheet->events;
}

static const char *separator(const struct page *page)
{
	return page->options->csv ? "," : " ";
}

/* It goes to stdout and the samples to stderr, unless a file takes both. */
static int print_timeline_head(struct page *page)
{
	const struct sheet *sheet = &page->sheet;
	const struct sheet_rows *rows = sampled_rows(sheet);
	const char *prefix = page->options->prefix;
	bool to_file = page->request->output;
	const char *bar = to_file ? separator(page) : "|";
	FILE *out = to_file ? page->out : stdout;

	if (sheet->number == 1) {
		fprintf(out, "%s# HWThreads%s", prefix, to_file ? bar : ": ");
		for (size_t i = 0; i < sheet->n_columns; i++)
			fprintf(out, "%u%s", sheet->cpus[i], i + 1 < sheet->n_columns ? bar : "\n");
	}
	fprintf(out, "%s# GID%s%sCount%sCpuCount%sTotal runtime [s]", prefix, bar,
		sheet->metrics.n ? "Metrics" : "Event", bar, bar);
	for (size_t i = 0; i < rows->n; i++) {
		fputs(bar, out);
		pmg_print_harmless(out, rows->items[i].name);
	}
	fputc('\n', out);
	fflush(out);
	return 0;
}

static int print_sample(struct page *page)
{
	const struct sheet *sheet = &page->sheet;
	const struct sheet_rows *rows = sampled_rows(sheet);
	const char *gap = separator(page);

	page_tell_of_rows(page, rows);
	fprintf(page->out, "%s%zu%s%zu%s%zu%s%.14g", page->options->prefix, sheet->number, gap,
		rows->n, gap, sheet->n_columns, gap, page->result->sample.end);
	for (const struct sheet_row *row = rows->items; row < rows->items + rows->n; row++) {
		for (size_t i = 0; i < sheet->n_columns; i++) {
			long double number = page_cell(row, i);

			fputs(gap, page->out);
			if (isnan(number))
				fputs(page->options->zeros ? "0" : "-", page->out);
			else
				fprintf(page->out, number == floorl(number) ? "%.0Lf" : "%.14Lg",
					number);
		}
	}
	fputc('\n', page->out);
	return 0;
}

static int tell_of_whole_run(struct page *page)
{
	page_tell_of_rows(page, sampled_rows(&page->sheet));
	return 0;
}

/* Only the whole run knows whose work was counted, and a timeline has no table of that. */
int page_end_timeline(struct page *page)
{
	const struct pmg_result *result = page->result;

	if (!pmg_session_has_counted(page->options->session))
		return 0;
	for (size_t i = 0; i < result->n_warnings; i++)
		page_tell(page->options, "%s", result->warnings[i].text);
	return page_each_group(page, tell_of_whole_run);
}

int perfctr_write_sample(const struct measure_request *request, FILE *out,
			 const struct pmg_result *result)
{
	struct page page = { request, request->context, out, result };
	const struct pmg_session *session = page.options->session;

	if (!session || !pmg_session_has_counted(session)) {
		if (result->is_sample)
			page_tell(page.options, "no samples: %s", result->run.readings->reason);
		return 0;
	}
	if (result->sample.missed && !request->output)
		page_tell(page.options,
			  "cannot keep up with -t, so some samples cover several intervals");
	return page_each_group(&page, result->is_sample ? print_sample : print_timeline_head);
}
