/* One run for people: what was run where, its metrics and regions, and then its events. */
#include <math.h>

#include "client/analysis/evidence.h"
#include "client/report/text/text.h"

/* The kernel tells a CPU's busy time in ticks of 10 ms, so a share of less means little. */
#define LEAST_SECONDS_FOR_SHARE 0.1

static void add_passes(struct pmg_table *table, const struct pmg_host *host)
{
	if (host->n_runs) {
		pmg_table_cell(table, "Passes");
		pmg_table_cell(table, "%u of %u replayed; the time is that of the average run",
			       host->n_runs, host->n_passes);
	} else if (host->n_passes > 1) {
		pmg_table_cell(table, "Passes");
		pmg_table_cell(table, "%u, in turns", host->n_passes);
	}
}

static void add_cpus(struct pmg_text *text, struct pmg_table *table,
		     const struct pmg_result *result)
{
	size_t n_measured = pmg_section_count_cpus(&result->run);
	char *list PMG_AUTO_FREE = pmg_host_measured_cpus(result->hosts);

	text->failed |= !list;
	if (!list || !n_measured)
		return;
	pmg_table_cell(table, "CPUs");
	pmg_table_cell(table, "%s (%zu of %zu)", list, n_measured,
		       result->hosts->n_domains[PMG_SCOPE_CPU]);
}

static void add_work(struct pmg_table *table, const struct pmg_result *result)
{
	const struct pmg_work *work = &result->hosts->work;
	struct pmg_shares shares = pmg_host_shares(result->hosts);

	pmg_table_cell(table, "Work");
	if (!result->n_command_words)
		pmg_table_cell(table, "these CPUs were busy for %.2f s", shares.measured);
	else if (shares.measured < LEAST_SECONDS_FOR_SHARE)
		pmg_table_cell(table, "these CPUs were busy for %.2f s, and the command for %.2f s",
			       shares.measured, work->command_seconds);
	else
		pmg_table_cell(
			table,
			"these CPUs were busy for %.2f s, and the command for %.2f s (%.0f%%)",
			shares.measured, work->command_seconds,
			100 * work->command_seconds / shares.measured);
}

static void print_description(struct pmg_text *text, const struct pmg_result *result)
{
	const struct pmg_host *host = result->hosts;
	struct pmg_table *table = pmg_table_new("lw");
	char seconds[PMG_NUMBER_SIZE];

	pmg_text_command(table, result, PMG_MAX_COMMAND_SHOWN);
	pmg_table_cell(table, "Run");
	pmg_table_cell(table, "%s s, exit status %d", pmg_format_real(result->run.seconds, seconds),
		       result->exit_status);
	add_passes(table, host);
	pmg_table_cell(table, "Node");
	pmg_table_cell(table, *result->arch ? "%s, %s (%s)" : "%s", host->name, result->brand,
		       result->arch);
	add_cpus(text, table, result);
	if (host->work.is_known)
		add_work(table, result);
	if (host->n_cpus)
		pmg_text_source(table, result);
	pmg_text_print(text, table, 0);
}

static void print_values(struct pmg_text *text, const struct pmg_result *result)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	if (pmg_analyse(result, &result->run, &numbers) < 0) {
		text->failed = true;
		return;
	}
	pmg_text_headlines(text, &numbers);
	pmg_text_regions(text, result);
	pmg_text_events(text, &numbers);
}

/* They come last, where a terminal still shows them. */
static void print_remarks(struct pmg_text *text, const struct pmg_result *result)
{
	bool has_markers = result->markers.were_active && !result->job;
	bool shows_empty_pair = pmg_text_shows_empty_pair(text, result);

	if (!has_markers && !shows_empty_pair && !result->n_warnings)
		return;
	struct pmg_table *table = pmg_table_new("lw");
	if (has_markers) {
		pmg_table_cell(table, "Markers");
		pmg_table_cell(table, "%s", result->markers.text);
	}
	if (shows_empty_pair)
		pmg_text_empty_pair(text, table, result);
	pmg_text_warnings(table, "Warning", result);
	pmg_text_print(text, table, 0);
}

int pmg_report_text(FILE *out, const struct pmg_result *result,
		    const struct pmg_report_options *options)
{
	struct pmg_text text = { out, options->shows_all, options->is_verbose };

	if (pmg_is_summary(result)) {
		bool has_more_groups = result->schema->n_groups > 1;
		bool is_alone = !has_more_groups && !options->is_verbose && !options->shows_all;

		pmg_text_summary(&text, result, is_alone);
		if (is_alone)
			return pmg_text_finish(&text);
	}
	if (result->job) {
		pmg_text_job(&text, result);
	} else {
		print_description(&text, result);
		if (result->repeats)
			pmg_text_repeats(&text, result);
		print_values(&text, result);
	}
	print_remarks(&text, result);
	return pmg_text_finish(&text);
}
