/* A job for people. Its length does not grow with the ranks, unless every row is asked for. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "client/base/utf8.h"
#include "client/report/text/text.h"

#define MOST_ROWS 16   /* beyond that, half as many of the longest and of the shortest */
#define MOST_COLUMNS 6 /* of values in one table */
#define ROOM (PMG_PAGE_WIDTH - 28)
#define NAME_BYTES_LISTED 28

static void add_extreme(struct pmg_table *table, double value, bool is_count, bool is_estimate)
{
	char number[PMG_NUMBER_SIZE];

	pmg_table_cell(table, "%s%s", is_estimate ? "~" : "",
		       is_count ? pmg_format_count((uint64_t)value, number)
				: pmg_format_real(value, number));
}

/* Three cells: the least, the greatest, and by how much and where that exceeds the mean. */
static void add_spread(struct pmg_table *table, const struct pmg_job *job, struct pmg_spread spread,
		       bool is_count)
{
	if (spread.n < 2) {
		pmg_text_blank_cells(table, 3);
		return;
	}

	int64_t rank = job->ranks[spread.max_rank].number;
	add_extreme(table, spread.min, is_count, spread.is_estimate);
	add_extreme(table, spread.max, is_count, spread.is_estimate);
	if (spread.is_shared)
		pmg_table_cell(table, "unknown");
	else if (spread.min == spread.max)
		pmg_table_cell(table, "none");
	else if (isnan(spread.imbalance))
		pmg_text_blank_cells(table, 1);
	else
		pmg_table_cell(table, rank < 0 ? "%.1f%%" : "%.1f%% in rank %" PRId64,
			       100 * spread.imbalance, rank);
}

static void print_title(struct pmg_text *text, const struct pmg_result *result, const char *title,
			const char *name)
{
	fprintf(text->out, "\n%s", title);
	pmg_print_harmless(text->out, name);
	fputs(pmg_result_is_simulated(result) ? " (simulated)\n" : "\n", text->out);
}

static const char *mark_of(const struct pmg_number *share)
{
	if (share->is_bottleneck)
		return "<- bottleneck";
	return share->is_above ? "high" : "";
}

/* Either the columns that a short view shows, or the others. */
static void print_totals(struct pmg_text *text, const struct pmg_numbers *numbers, bool headlines)
{
	static const char *const headings[] = { "Total", "Min of a rank", "Max of a rank",
						"Imbalance" };
	const struct pmg_schema *schema = numbers->result->schema;
	const struct pmg_job *job = numbers->result->job;
	bool has_spread = !pmg_is_region(numbers->section) && job->n_ranks > 1;
	const struct pmg_column *last = NULL;
	struct pmg_table *table = NULL;

	for (size_t i = 0; i < schema->n_columns; i++) {
		size_t c = (schema->n_events + i) % schema->n_columns; /* the metrics first */
		const struct pmg_column *column = &schema->columns[c];
		const struct pmg_number *total = &numbers->totals[c];

		if (pmg_is_headline(schema, c) != headlines || pmg_text_is_repeated(numbers, c))
			continue;
		if (!last)
			table = pmg_table_new("lrrrrw");
		if (!last || column->group != last->group) {
			if (last)
				pmg_text_headings(table, (const char *[]){ "" }, 1);
			pmg_table_cell(table, "%s of %s", column->is_metric ? "Metric" : "Event",
				       pmg_group_name(schema, c));
			pmg_text_headings(table, headings, has_spread ? PMG_COUNT(headings) : 1);
		}
		last = column;
		pmg_text_tree_cell(table, column);
		pmg_text_number_cell(table, total);
		if (has_spread)
			add_spread(table, job, pmg_spread_of_column(job, c), total->is_count);
		else
			pmg_text_blank_cells(table, 3);
		pmg_text_remark_cell(text, table, mark_of(total), total, 1);
	}
	if (last)
		pmg_text_print(text, table, PMG_TEXT_INDENT);
}

/* Hosts and ranks */

struct line {
	char name[PMG_NUMBER_SIZE]; /* of a rank; for a host, how many it has */
	const char *host, *cpus;
	double seconds;
	const struct pmg_number *totals;
};

struct lines {
	bool are_ranks;
	struct line *items;
	size_t n;
};

static int compare_times(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	if (a->seconds != b->seconds)
		return PMG_COMPARE(b->seconds, a->seconds);
	return strverscmp(a->name, b->name) ?: strverscmp(a->host, b->host);
}

/* The columns from @first on that fit the page. */
static struct pmg_span next_block(const struct pmg_schema *schema, size_t first)
{
	struct pmg_span block = { first, 0 };
	size_t width = 0;

	while (pmg_span_end(block) < schema->n_columns && block.n < MOST_COLUMNS) {
		const struct pmg_column *column = &schema->columns[pmg_span_end(block)];
		size_t length = pmg_utf8_width(column->name, strlen(column->name)) +
				strlen(column->unit) + 5;

		width += length > 16 ? length : 16;
		if (width > ROOM && block.n)
			break;
		block.n++;
	}
	return block;
}

static void print_block(struct pmg_text *text, const struct pmg_schema *schema,
			const struct lines *lines, struct pmg_span block)
{
	char layout[MOST_COLUMNS + sizeof("lw")] = "l";

	memset(layout + 1, 'r', block.n);
	layout[1 + block.n] = 'w';
	struct pmg_table *table = pmg_table_new(layout);

	pmg_table_cell(table, "%s", lines->are_ranks ? "Rank" : "Host");
	for (size_t c = block.first; c < pmg_span_end(block); c++)
		pmg_text_tree_cell(table, &schema->columns[c]);
	pmg_table_end_row(table);
	for (const struct line *line = lines->items; line < lines->items + lines->n; line++) {
		pmg_table_cell(table, "%s", lines->are_ranks ? line->name : line->host);
		for (size_t c = block.first; c < pmg_span_end(block); c++)
			pmg_text_number_cell(table, &line->totals[c]);
		pmg_text_remark_cell(text, table, "", &line->totals[block.first], block.n);
	}
	pmg_text_print(text, table, PMG_TEXT_INDENT);
}

static void keep_extremes(struct pmg_text *text, struct lines *lines)
{
	const size_t half = MOST_ROWS / 2;

	fprintf(text->out, "\n  The %zu longest and %zu shortest of %zu; --all shows every one.\n",
		half, half, lines->n);
	qsort(lines->items, lines->n, sizeof(*lines->items), compare_times);
	memmove(lines->items + half, lines->items + lines->n - half, half * sizeof(*lines->items));
	lines->n = MOST_ROWS;
}

/* The metrics of each line or, where there are none, its counts. */
static void print_lines(struct pmg_text *text, const struct pmg_result *result, struct lines lines)
{
	static const char *const of_ranks[] = { "Rank", "Host", "Time [s]", "CPUs" };
	static const char *const of_hosts[] = { "Host", "Ranks", "Time [s]", "" };
	const struct pmg_schema *schema = result->schema;
	struct pmg_table *table = pmg_table_new("llrw");

	print_title(text, result, lines.are_ranks ? "Ranks" : "Hosts", "");
	if (lines.n > MOST_ROWS && !text->shows_all)
		keep_extremes(text, &lines);
	pmg_text_headings(table, lines.are_ranks ? of_ranks : of_hosts, PMG_COUNT(of_ranks));
	for (const struct line *line = lines.items; line < lines.items + lines.n; line++) {
		pmg_table_cell(table, "%s", lines.are_ranks ? line->name : line->host);
		pmg_table_cell(table, "%s", lines.are_ranks ? line->host : line->name);
		pmg_text_real_cell(table, line->seconds);
		pmg_table_cell(table, "%s", line->cpus);
	}
	pmg_text_print(text, table, PMG_TEXT_INDENT);

	size_t first = schema->n_events < schema->n_columns ? schema->n_events : 0;
	while (first < schema->n_columns) {
		struct pmg_span block = next_block(schema, first);

		print_block(text, schema, &lines, block);
		first += block.n;
	}
}

static void print_hosts_and_ranks(struct pmg_text *text, const struct pmg_numbers *numbers)
{
	const struct pmg_result *result = numbers->result;
	const struct pmg_job *job = result->job;
	struct line *lines PMG_AUTO_FREE = calloc(job->n_ranks + result->n_hosts, sizeof(*lines));

	if (!lines) {
		text->failed = true;
		return;
	}
	for (size_t i = 0; i < result->n_hosts; i++) {
		const struct pmg_host *host = &result->hosts[i];

		lines[i] = (struct line){ "", host->name, "", host->seconds,
					  pmg_totals_of_host(numbers, i) };
		pmg_format_count(host->n_ranks, lines[i].name);
	}
	if (result->n_hosts > 1)
		print_lines(text, result, (struct lines){ false, lines, result->n_hosts });

	for (size_t i = 0; i < job->n_ranks; i++) {
		const struct pmg_rank *rank = &job->ranks[i];

		lines[i] = (struct line){ "", result->hosts[rank->host].name, rank->cpus,
					  rank->seconds, rank->totals };
		if (rank->number < 0)
			snprintf(lines[i].name, sizeof(lines[i].name), "file %zu", i + 1);
		else
			snprintf(lines[i].name, sizeof(lines[i].name), "%" PRId64, rank->number);
	}
	print_lines(text, result, (struct lines){ true, lines, job->n_ranks });
}

/* The job */

static void print_region(struct pmg_text *text, const struct pmg_result *result,
			 const struct pmg_section *region)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	if (pmg_analyse(result, region, &numbers) < 0) {
		text->failed = true;
		return;
	}
	print_title(text, result, "Region ", region->name);
	print_totals(text, &numbers, true);
	if (pmg_text_shows_events(text, region))
		print_totals(text, &numbers, false);
}

static void print_region_list(struct pmg_text *text, const struct pmg_result *result)
{
	static const char *const headings[] = { "Region", "Ranks", "Calls",	"Time [s]",
						"Min",	  "Max",   "Imbalance", "Share" };
	struct pmg_table *table = pmg_table_new("lrrrrrrr");

	pmg_text_headings(table, PMG_TABLE(headings));
	for (size_t i = 0; i < result->n_regions; i++) {
		const struct pmg_section *region = &result->regions[i];

		pmg_text_clipped_cell(table, region->name, NAME_BYTES_LISTED);
		pmg_text_count_cell(table, region->n_visits);
		pmg_text_count_cell(table, region->pairs.calls);
		pmg_text_real_cell(table, region->seconds);
		add_spread(table, result->job, pmg_spread_of_visits(region), false);
		pmg_text_share_cell(table, result, region);
	}
	print_title(text, result, "Regions", "");
	pmg_text_print(text, table, PMG_TEXT_INDENT);
}

static void print_description(struct pmg_text *text, const struct pmg_result *result)
{
	const struct pmg_launch *launch = &result->launch;
	const struct pmg_job *job = result->job;
	struct pmg_table *table = pmg_table_new("lw");
	char first[PMG_NUMBER_SIZE], second[PMG_NUMBER_SIZE], third[PMG_NUMBER_SIZE];

	pmg_text_command(table, result, PMG_MAX_COMMAND_SHOWN);
	if (*launch->job) {
		pmg_table_cell(table, "Job");
		pmg_table_cell(table, *launch->step ? "%s, step %s" : "%s", launch->job,
			       launch->step);
	}
	pmg_table_cell(table, "Ranks");
	pmg_table_cell(table, "%s%s%s on %s %s", pmg_format_count(job->n_ranks, first),
		       launch->size ? " of " : "",
		       launch->size ? pmg_format_count((uint64_t)launch->size, second) : "",
		       pmg_format_count(result->n_hosts, third),
		       pmg_scope_noun(PMG_SCOPE_HOST, result->n_hosts));
	pmg_table_cell(table, "Run");
	pmg_table_cell(table, "%s s%s, exit status %d", pmg_format_real(result->run.seconds, first),
		       result->n_hosts > 1 ? " on the slowest host" : "", result->exit_status);
	if (job->n_cpus) {
		pmg_table_cell(table, "CPUs");
		pmg_table_cell(table, "%s in %s %s, %s (%s)", pmg_format_count(job->n_cpus, first),
			       pmg_format_count(job->n_sockets, second),
			       pmg_scope_noun(PMG_SCOPE_SOCKET, job->n_sockets), result->brand,
			       result->arch);
	}
	if (job->work_is_known) {
		pmg_table_cell(table, "Work");
		pmg_table_cell(table,
			       "these CPUs were busy for at least %.2f s, and the ranks for %.2f s",
			       job->busy_seconds, job->command_seconds);
	}
	pmg_text_source(table, result);
	pmg_text_print(text, table, 0);
}

void pmg_text_job(struct pmg_text *text, const struct pmg_result *result)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);
	const struct pmg_schema *schema = result->schema;

	if (pmg_analyse(result, &result->run, &numbers) < 0) {
		text->failed = true;
		return;
	}
	print_description(text, result);
	if (schema->n_columns)
		print_title(text, result, "Job totals", "");
	print_totals(text, &numbers, true);
	if (result->n_regions)
		print_region_list(text, result);
	print_hosts_and_ranks(text, &numbers);
	for (size_t i = 0; i < result->n_regions && !text->failed; i++)
		print_region(text, result, &result->regions[i]);
	if (schema->n_events < schema->n_columns)
		print_title(text, result, "Events of the job", "");
	print_totals(text, &numbers, false);
}
