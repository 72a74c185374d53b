/* A job for people. Its length does not grow with the ranks, unless every row is asked for. */
#include <inttypes.h>
#include <math.h>
#include <search.h>

#include "client/base/utf8.h"
#include "client/report/merged/write.h"

#define MOST_ROWS 16   /* beyond that, half as many of the longest and of the shortest */
#define MOST_COLUMNS 6 /* of values in one table */
#define ROOM (PMG_PAGE_WIDTH - 28)

/* A host or a rank. */
struct line {
	char label[PMG_NUMBER_SIZE];
	const char *host, *cpus;
	double seconds;
	const struct pmg_cell *cells;
};

void pmg_add_number(struct pmg_table *table, const struct pmg_column *column,
		    const struct pmg_cell *cell)
{
	struct pmg_value value = pmg_cell_value(column, cell);
	char number[PMG_NUMBER_SIZE];

	pmg_table_cell(table, "%s", pmg_text_number(&value, number));
}

void pmg_add_name(struct pmg_table *table, const struct pmg_column *column)
{
	pmg_table_cell(table, *column->unit ? "%*s%s [%s]" : "%*s%s",
		       column->level && column->level < 16 ? 2 * ((int)column->level - 1) : 0, "",
		       column->name, column->unit);
}

static void add_real(struct pmg_table *table, double value, bool is_count, bool is_estimate)
{
	char number[PMG_NUMBER_SIZE];

	pmg_table_cell(table, "%s%s", is_estimate ? "~" : "",
		       is_count ? pmg_format_count((uint64_t)value, number)
				: pmg_format_real(value, number));
}

static void add_headings(struct pmg_table *table, const char *const *headings, size_t n)
{
	for (size_t i = 0; i < n; i++)
		pmg_table_cell(table, "%s", headings[i]);
	pmg_table_end_row(table);
}

/* Three cells: the least, the greatest, and by how much and where that exceeds the mean. */
static void add_spread(struct pmg_table *table, const struct pmg_job *job,
		       const struct pmg_spread *spread, bool is_count)
{
	if (!spread || spread->n < 2) {
		for (int i = 0; i < 3; i++)
			pmg_table_cell(table, "%s", "");
		return;
	}

	int64_t rank = job->ranks[spread->max_rank].number;
	add_real(table, spread->min, is_count, spread->is_estimate);
	add_real(table, spread->max, is_count, spread->is_estimate);
	if (isnan(spread->imbalance) || spread->min == spread->max)
		pmg_table_cell(table, "%s", spread->min == spread->max ? "none" : "");
	else
		pmg_table_cell(table, rank < 0 ? "%.1f%%" : "%.1f%% at %" PRId64,
			       100 * spread->imbalance, rank);
}

static void print_table(struct pmg_text *text, struct pmg_table *table)
{
	fputc('\n', text->out);
	text->failed |= pmg_table_print(table, text->out, PMG_TEXT_INDENT) < 0;
}

static void print_title(struct pmg_text *text, const struct pmg_job *job, const char *title,
			const char *name)
{
	fprintf(text->out, "\n%s", title);
	pmg_print_harmless(text->out, name);
	fputs(pmg_is_simulated(job->source) ? " (simulated)\n" : "\n", text->out);
}

static void print_totals(struct pmg_text *text, const struct pmg_job *job,
			 const struct pmg_cell *cells, const struct pmg_spread *spreads)
{
	struct pmg_table *table = pmg_table_new("lrrrrw");
	bool has_spread = spreads && job->n_ranks > 1;

	for (size_t c = 0; c < job->n_columns; c++) {
		const struct pmg_column *column = &job->columns[c];
		struct pmg_value value = pmg_cell_value(column, &cells[c]);

		if (!c || column->is_metric != column[-1].is_metric ||
		    strcmp(column->group, column[-1].group) != 0) {
			static const char *const headings[] = { "Total", "Min of a rank",
								"Max of a rank", "Imbalance" };
			if (c) {
				pmg_table_cell(table, "%s", "");
				pmg_table_end_row(table);
			}
			pmg_table_cell(table, "%s of %s", column->is_metric ? "Metric" : "Event",
				       column->group);
			add_headings(table, headings, has_spread ? PMG_COUNT(headings) : 1);
		}
		pmg_add_name(table, column);
		pmg_add_number(table, column, &cells[c]);
		add_spread(table, job, has_spread ? &spreads[c] : NULL, cells[c].is_count);
		pmg_text_remark_cell(text, table,
				     cells[c].is_bottleneck ? "<- bottleneck"
				     : cells[c].is_above    ? "high"
							    : "",
				     &(const struct pmg_value *){ &value }, 1);
	}
	print_table(text, table);
}

/* Hosts and ranks */

static int compare_times(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return a->seconds != b->seconds ? (a->seconds < b->seconds) - (a->seconds > b->seconds)
					: strverscmp(a->label, b->label) ?: strverscmp(a->host, b->host);
}

/* Returns the end of the columns from @first on that fit the page. */
static size_t print_block(struct pmg_text *text, const struct pmg_job *job, const char *noun,
			  const struct line *lines, size_t n, size_t first)
{
	char layout[MOST_COLUMNS + sizeof("lw")] = "l";
	size_t end = first, width = 0;

	for (; end < job->n_columns && end - first < MOST_COLUMNS; end++) {
		const struct pmg_column *column = &job->columns[end];
		size_t length = pmg_utf8_width(column->name, strlen(column->name)) +
				strlen(column->unit) + 5;
		width += length > 16 ? length : 16;
		if (width > ROOM && end > first)
			break;
		layout[1 + end - first] = 'r';
	}
	layout[1 + end - first] = 'w';

	struct pmg_table *table = pmg_table_new(layout);
	pmg_table_cell(table, "%s", noun);
	for (size_t c = first; c < end; c++)
		pmg_add_name(table, &job->columns[c]);
	pmg_table_end_row(table);
	for (const struct line *line = lines; line < lines + n; line++) {
		struct pmg_value values[MOST_COLUMNS];
		const struct pmg_value *row[MOST_COLUMNS];

		pmg_table_cell(table, "%s", line->cpus ? line->label : line->host);
		for (size_t c = first; c < end; c++) {
			values[c - first] = pmg_cell_value(&job->columns[c], &line->cells[c]);
			row[c - first] = &values[c - first];
			pmg_add_number(table, &job->columns[c], &line->cells[c]);
		}
		pmg_text_remark_cell(text, table, "", row, end - first);
	}
	print_table(text, table);
	return end;
}

/* The metrics of each line or, where there are none, its counts. */
static void print_lines(struct pmg_text *text, const struct pmg_job *job, struct line *lines,
			size_t n, bool every_row)
{
	bool are_ranks = lines->cpus;
	struct pmg_table *table = pmg_table_new("llrw");
	size_t first = 0;

	print_title(text, job, are_ranks ? "Ranks" : "Hosts", "");
	if (n > MOST_ROWS && !every_row) {
		fprintf(text->out,
			"\n  The %d longest and %d shortest of %zu; --all shows every one.\n",
			MOST_ROWS / 2, MOST_ROWS / 2, n);
		qsort(lines, n, sizeof(*lines), compare_times);
		memmove(lines + MOST_ROWS / 2, lines + n - MOST_ROWS / 2,
			MOST_ROWS / 2 * sizeof(*lines));
		n = MOST_ROWS;
	}
	add_headings(table,
		     (const char *[]){ are_ranks ? "Rank" : "Host", are_ranks ? "Host" : "Ranks",
				       "Time [s]", are_ranks ? "CPUs" : "" },
		     4);
	for (const struct line *line = lines; line < lines + n; line++) {
		pmg_table_cell(table, "%s", are_ranks ? line->label : line->host);
		pmg_table_cell(table, "%s", are_ranks ? line->host : line->label);
		add_real(table, line->seconds, false, false);
		pmg_table_cell(table, "%s", are_ranks ? line->cpus : "");
	}
	print_table(text, table);

	while (first < job->n_columns && !job->columns[first].is_metric)
		first++;
	for (first = first == job->n_columns ? 0 : first; first < job->n_columns;)
		first = print_block(text, job, are_ranks ? "Rank" : "Host", lines, n, first);
}

static void print_hosts_and_ranks(struct pmg_text *text, const struct pmg_job *job, bool every_row)
{
	struct line *lines PMG_AUTO_FREE = calloc(job->n_ranks + job->n_hosts, sizeof(*lines));
	if (!lines) {
		text->failed = true;
		return;
	}

	for (size_t i = 0; i < job->n_hosts; i++) {
		const struct pmg_host *host = &job->hosts[i];
		lines[i] = (struct line){ "", host->name, NULL, host->seconds, host->totals };
		pmg_format_count(host->n_ranks, lines[i].label);
	}
	if (job->n_hosts > 1)
		print_lines(text, job, lines, job->n_hosts, every_row);
	for (size_t i = 0; i < job->n_ranks; i++) {
		const struct pmg_rank *rank = &job->ranks[i];
		lines[i] = (struct line){ "", job->hosts[rank->host].name, rank->cpus,
					  rank->seconds, rank->totals };
		if (rank->number < 0)
			snprintf(lines[i].label, sizeof(lines[i].label), "file %zu", i + 1);
		else
			snprintf(lines[i].label, sizeof(lines[i].label), "%" PRId64, rank->number);
	}
	print_lines(text, job, lines, job->n_ranks, every_row);
}

static void print_regions(struct pmg_text *text, const struct pmg_job *job)
{
	static const char *const headings[] = { "Region", "Ranks", "Calls",    "Time [s]",
						"Min",	  "Max",   "Imbalance" };
	struct pmg_table *table = pmg_table_new("lrrrrrr");

	add_headings(table, PMG_TABLE(headings));
	for (const struct pmg_job_region *r = job->regions; r < job->regions + job->n_regions;
	     r++) {
		char number[PMG_NUMBER_SIZE];
		size_t length = strnlen(r->name, 32);

		print_title(text, job, "Region ", r->name);
		print_totals(text, job, r->totals, NULL);
		while (length && (r->name[length] & 0xc0) == 0x80) /* inside a UTF-8 character */
			length--;
		pmg_table_cell(table, "%.*s%s", (int)length, r->name, r->name[length] ? "..." : "");
		pmg_table_cell(table, "%s", pmg_format_count(r->n_visits, number));
		pmg_table_cell(table, "%s", pmg_format_count(r->calls, number));
		add_real(table, r->seconds.mean, false, false);
		add_spread(table, job, &r->seconds, false);
	}
	print_title(text, job, "Regions", "");
	print_table(text, table);
}

static void print_job(struct pmg_text *text, const struct pmg_job *job)
{
	struct pmg_table *table = pmg_table_new("lw");
	char a[PMG_NUMBER_SIZE], b[PMG_NUMBER_SIZE], c[PMG_NUMBER_SIZE], command[240] = "";

	for (size_t i = 0, length = 0; job->command[i] && length < sizeof(command); i++)
		length += (size_t)snprintf(command + length, sizeof(command) - length,
					   i ? " %s" : "%s", job->command[i]);
	pmg_table_cell(table, "Command");
	pmg_table_cell(table, "%s", command);
	if (*job->id) {
		pmg_table_cell(table, "Job");
		pmg_table_cell(table, *job->step ? "%s, step %s" : "%s", job->id, job->step);
	}
	pmg_table_cell(table, "Ranks");
	pmg_table_cell(table, "%s%s%s on %s host%s", pmg_format_count(job->n_ranks, a),
		       job->size ? " of " : "",
		       job->size ? pmg_format_count((uint64_t)job->size, b) : "",
		       pmg_format_count(job->n_hosts, c), job->n_hosts == 1 ? "" : "s");
	pmg_table_cell(table, "Run");
	pmg_table_cell(table, "%s s%s, exit status %d", pmg_format_real(job->seconds, a),
		       job->n_hosts > 1 ? " on the average host" : "", job->exit_status);
	if (job->n_cpus) {
		pmg_table_cell(table, "CPUs");
		pmg_table_cell(table, "%s in %s %s, %s (%s)", pmg_format_count(job->n_cpus, a),
			       pmg_format_count(job->n_sockets, b),
			       pmg_scope_noun("socket", job->n_sockets), job->brand, job->arch);
	}
	pmg_table_cell(table, "Source");
	pmg_table_cell(table, "%s%s", job->source,
		       pmg_is_simulated(job->source)
			       ? ": these numbers are SIMULATED, not measured on hardware"
			       : "");
	fputc('\n', text->out);
	text->failed |= pmg_table_print(table, text->out, 0) < 0;
}

int pmg_job_text(FILE *out, const struct pmg_job *job, bool every_row)
{
	struct pmg_text text = { .out = out };
	struct pmg_table *warnings = pmg_table_new("lw");

	print_job(&text, job);
	if (job->n_columns) {
		print_title(&text, job, "Job totals", "");
		print_totals(&text, job, job->totals, job->spreads);
	}
	print_hosts_and_ranks(&text, job, every_row);
	if (job->n_regions)
		print_regions(&text, job);
	/* They come last, where a terminal still shows them. */
	for (size_t i = 0; i < job->n_warnings; i++) {
		pmg_table_cell(warnings, "Warning");
		pmg_table_cell(warnings, "%s", job->warnings[i]);
	}
	fputs(job->n_warnings ? "\n" : "", out);
	text.failed |= pmg_table_print(warnings, out, 0) < 0;
	tdestroy(text.remarks, free);
	return ferror(out) ? -EIO : text.failed ? -ENOMEM : 0;
}
