/* `pmugate summary`: one screen, with the verdict. A run and a job look alike. */
#include <math.h>
#include <string.h>

#include "client/analysis/verdict.h"
#include "client/report/text/text.h"
#include "client/result/notes.h"
#include "client/result/repeats.h"

#define NAME_BYTES_LISTED 28
#define SCREEN_LINES 30
/* A missing grant, the description, the figures, the blank lines, and the last line of warnings. */
#define FIXED_LINES 13
/* What a row has room for beside its label, and beside its label and its value. */
#define LONG_ROOM (PMG_PAGE_WIDTH - 13)
#define SHORT_ROOM (PMG_PAGE_WIDTH - 28)

/* Three significant digits, marked as in every table if they are an estimate. */
static const char *rounded(const struct pmg_number *number, double factor,
			   char text[PMG_NUMBER_SIZE])
{
	double value = number->value * factor;
	int decimals = 0;

	if (!pmg_has_number(number))
		return "-";
	if (value != 0 && fabs(value) < 99.95)
		decimals = (int)fmin(2 - floor(log10(fabs(value))), 3);
	snprintf(text, PMG_NUMBER_SIZE, "%s%.*f", number->status == PMG_SCALED ? "~" : "", decimals,
		 value);
	return text;
}

struct screen {
	struct pmg_text *text;
	const struct pmg_result *result;
	const struct pmg_figures *of_run;
	struct pmg_footer footer;
};

/* The rows have words of their own for other busy CPUs, and for RDT, whose note has no code. */
static const char *untold_note(const struct pmg_number *number)
{
	return number->notes & ~PMG_NOTE_BIT(PMG_NOTE_OTHERS_BUSY) ? number->note : "";
}

/* The four rows of figures */

/* Without a number, a row has the cause. Its remedy, after a semicolon, stays if there is room. */
static void add_row(struct screen *screen, struct pmg_table *table, const char *label,
		    const struct pmg_number *number, const char *unit,
		    const struct pmg_phrases *line)
{
	char value[PMG_NUMBER_SIZE];
	size_t length = strlen(number->reason);
	struct pmg_marks marks = { "" };

	pmg_table_cell(table, "%s", label);
	if (pmg_has_number(number)) {
		pmg_footer_cite(&screen->footer, &marks, untold_note(number));
		pmg_table_cell(table, "%s %s%s%s", rounded(number, 1, value), unit,
			       *marks.text ? " " : "", marks.text);
		pmg_text_clipped_cell(table, line->text, SHORT_ROOM);
		return;
	}

	struct pmg_phrases reason;
	if (length > SHORT_ROOM)
		length = strcspn(number->reason, ";");
	snprintf(reason.text, sizeof(reason.text), "%.*s", (int)length, number->reason);
	pmg_table_cell(table, "-");
	pmg_text_clipped_cell(table, reason.text, SHORT_ROOM);
}

static void add_time(struct screen *screen, struct pmg_table *table)
{
	const struct pmg_figures *figures = screen->of_run;
	const struct pmg_number *of = figures->of;
	struct pmg_number seconds = pmg_number_exact(figures->seconds);
	char value[PMG_NUMBER_SIZE];
	struct pmg_phrases line = { "" };

	if (pmg_has_number(&of[PMG_BUSY_CPUS]) && figures->n_cpus)
		pmg_add_phrase(&line, "%.1f of %zu %s busy", of[PMG_BUSY_CPUS].value,
			       figures->n_cpus, pmg_scope_noun(PMG_SCOPE_CPU, figures->n_cpus));
	else if (pmg_has_number(&of[PMG_BUSY_CPUS]))
		pmg_add_phrase(&line, "%.1f CPUs busy", of[PMG_BUSY_CPUS].value);
	if (pmg_has_number(&of[PMG_IMBALANCE]))
		pmg_add_phrase(&line, "imbalance %.0f%%", of[PMG_IMBALANCE].value);
	if (pmg_has_number(&of[PMG_CLOCK]))
		pmg_add_phrase(&line, "%s GHz", rounded(&of[PMG_CLOCK], 1e-3, value));
	if (pmg_has_number(&of[PMG_IPC]))
		pmg_add_phrase(&line, "IPC %s", rounded(&of[PMG_IPC], 1, value));
	/* The row's mark stands for its phrases too. */
	seconds.notes = of[PMG_IPC].notes;
	seconds.note = of[PMG_IPC].note;
	add_row(screen, table, "Time", &seconds, "s", &line);
}

static void add_memory(struct screen *screen, struct pmg_table *table)
{
	const struct pmg_figures *figures = screen->of_run;
	const struct pmg_ceiling *ceiling = &figures->ceilings->of[PMG_PEAK_MEMORY];
	const struct pmg_number *share = &figures->of[PMG_BANDWIDTH_SHARE];
	struct pmg_phrases line = { "" };

	if (pmg_has_number(share))
		pmg_add_phrase(&line, "%.0f%% of the %s peak%s", share->value,
			       pmg_ceiling_kind(figures, PMG_PEAK_MEMORY),
			       ceiling->is_of_sockets ? " of whole sockets" : "");
	else
		pmg_add_phrase(&line, "%s", share->reason);
	if (figures->traffic_is_own)
		pmg_add_phrase(&line, "own traffic by RDT");
	add_row(screen, table, "Memory", &figures->of[PMG_GBYTES], "GB/s", &line);
}

static void add_compute(struct screen *screen, struct pmg_table *table)
{
	const struct pmg_figures *figures = screen->of_run;
	const struct pmg_number *of = figures->of;
	struct pmg_phrases line = { "" };

	if (pmg_has_number(&of[PMG_FLOPS_SHARE]))
		pmg_add_phrase(&line, "%.0f%% of the %s peak%s", of[PMG_FLOPS_SHARE].value,
			       pmg_ceiling_kind(figures, PMG_PEAK_DP),
			       figures->lacks_precision ? " for doubles" : "");
	else if (figures->ceilings->of[PMG_PEAK_DP].is_measured)
		pmg_add_phrase(&line, "%s", of[PMG_FLOPS_SHARE].reason);
	if (figures->lacks_sp)
		pmg_add_phrase(&line, "single precision not counted");
	if (pmg_has_number(&of[PMG_IN_512_BITS]) && of[PMG_IN_512_BITS].value >= 50)
		pmg_add_phrase(&line, "%.0f%% of the work in 512-bit vectors",
			       of[PMG_IN_512_BITS].value);
	else if (pmg_has_number(&of[PMG_IN_VECTORS]))
		pmg_add_phrase(&line, "%.0f%% of the work in vectors", of[PMG_IN_VECTORS].value);
	add_row(screen, table, "Compute", &of[PMG_GFLOPS], "GFLOP/s", &line);
}

static void add_energy(struct screen *screen, struct pmg_table *table)
{
	const struct pmg_figures *figures = screen->of_run;
	struct pmg_number energy = figures->of[PMG_ENERGY];
	bool is_large = pmg_has_number(&energy) && energy.value >= 1e3;
	char value[PMG_NUMBER_SIZE];
	struct pmg_phrases line = { "" };

	pmg_add_phrase(&line, "%s W for whole sockets", rounded(&figures->of[PMG_POWER], 1, value));
	if (figures->energy_is_shared)
		pmg_add_phrase(&line, "with the work of other busy CPUs");
	if (is_large)
		energy.value /= 1e3;
	add_row(screen, table, "Energy", &energy, is_large ? "kJ" : "J", &line);
}

static void print_figures(struct screen *screen)
{
	struct pmg_table *table = pmg_table_new("lll");

	add_time(screen, table);
	add_memory(screen, table);
	add_compute(screen, table);
	add_energy(screen, table);
	pmg_text_print(screen->text, table, 0);
}

/* The rest of the screen */

static void print_description(struct pmg_text *text, const struct pmg_result *result)
{
	struct pmg_table *table = pmg_table_new("ll");
	struct pmg_phrases line = { "" };

	pmg_text_command(table, result, LONG_ROOM);
	if (result->job)
		pmg_add_phrase(&line, "%zu rank%s on %zu %s", result->job->n_ranks,
			       result->job->n_ranks == 1 ? "" : "s", result->n_hosts,
			       pmg_scope_noun(PMG_SCOPE_HOST, result->n_hosts));
	else
		pmg_add_phrase(&line, "%s", result->hosts->name);
	if (result->repeats)
		pmg_add_phrase(&line, "the mean of %zu run%s", result->repeats->n,
			       result->repeats->n == 1 ? "" : "s");
	if (result->exit_status)
		pmg_add_phrase(&line, "exit status %d", result->exit_status);
	if (*result->brand)
		pmg_add_phrase(&line, "%s", result->brand);
	pmg_table_cell(table, "Run");
	pmg_text_clipped_cell(table, line.text, LONG_ROOM);
	if (pmg_result_is_simulated(result) || pmg_result_follows_threads(result))
		pmg_text_source(table, result);
	pmg_text_print(text, table, 0);
}

/* Whether the reason for a region's dash stands elsewhere on the screen. */
static bool is_explained(const struct screen *screen, const struct pmg_figures *of_region,
			 unsigned figure)
{
	const struct pmg_number *of = of_region->of;

	/* The whole run's intensity has no row, but its two ingredients have. */
	if (figure == PMG_INTENSITY)
		return !pmg_has_number(&of[PMG_GFLOPS]) || !pmg_has_number(&of[PMG_GBYTES]);
	return !pmg_has_number(&screen->of_run->of[figure]);
}

/* The cycles stand for the evidence of the region's bound. Without them, it has none. */
static void add_marks(struct screen *screen, struct pmg_table *table,
		      const struct pmg_verdict *verdict)
{
	static const unsigned shown[] = { PMG_CYCLES, PMG_GFLOPS, PMG_GBYTES, PMG_INTENSITY };
	const struct pmg_figures *figures = &verdict->figures;
	struct pmg_marks marks = { "" };

	for (size_t i = 0; i < PMG_COUNT(shown); i++) {
		const struct pmg_number *number = &figures->of[shown[i]];

		if (pmg_has_number(number))
			pmg_footer_cite(&screen->footer, &marks, untold_note(number));
		else if (!is_explained(screen, figures, shown[i]))
			pmg_footer_cite(&screen->footer, &marks, number->reason);
	}
	if (verdict->bound == PMG_BOUND_UNKNOWN && pmg_has_number(&figures->of[PMG_CYCLES]))
		pmg_footer_cite(&screen->footer, &marks, verdict->finding);
	pmg_table_cell(table, "%s", marks.text);
}

static void add_region(struct screen *screen, struct pmg_table *table,
		       const struct pmg_section *region)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);
	const struct pmg_number seconds = pmg_number_exact(region->seconds);
	struct pmg_verdict verdict;
	char value[PMG_NUMBER_SIZE];

	if (pmg_analyse(screen->result, region, &numbers) < 0 ||
	    pmg_judge(&numbers, screen->of_run->ceilings, &verdict) < 0) {
		screen->text->failed = true;
		return;
	}

	const struct pmg_number *of = verdict.figures.of;
	pmg_text_clipped_cell(table, region->name, NAME_BYTES_LISTED);
	pmg_table_cell(table, "%s", rounded(&seconds, 1, value));
	pmg_text_share_cell(table, screen->result, region);
	pmg_table_cell(table, "%s", rounded(&of[PMG_GFLOPS], 1, value));
	pmg_table_cell(table, "%s",
		       verdict.figures.traffic_is_shared ? "shared"
							 : rounded(&of[PMG_GBYTES], 1, value));
	pmg_table_cell(table, "%s", rounded(&of[PMG_INTENSITY], 1, value));
	pmg_table_cell(table, "%s", pmg_bound_name(verdict.bound));
	add_marks(screen, table, &verdict);
}

static void print_regions(struct screen *screen)
{
	static const char *const headings[] = { "Region", "Time [s]", "Share",	 "GFLOP/s",
						"GB/s",	  "FLOP/B",   "Bound by" };
	const struct pmg_section *longest[PMG_SUMMARY_REGIONS];
	size_t n = pmg_longest_regions(screen->result, longest);
	struct pmg_table *table = pmg_table_new("lrrrrrll");

	pmg_text_headings(table, PMG_TABLE(headings));
	for (size_t i = 0; i < n; i++)
		add_region(screen, table, longest[i]);
	pmg_text_print(screen->text, table, 0);
	if (screen->result->n_regions > n)
		fprintf(screen->text->out, "These are the %zu longest of %zu regions.\n", n,
			screen->result->n_regions);
}

static size_t lines_left_for_footer(const struct pmg_result *result,
				    const struct pmg_verdict *verdict)
{
	size_t used = FIXED_LINES + pmg_footer_lines(verdict->finding) +
		      pmg_footer_lines(verdict->advice);

	if (result->n_regions)
		used += 2 + (size_t)fmin((double)result->n_regions, PMG_SUMMARY_REGIONS + 1);
	return used < SCREEN_LINES ? SCREEN_LINES - used : 0;
}

void pmg_text_summary(struct pmg_text *text, const struct pmg_result *result, bool is_alone)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);
	struct pmg_ceilings ceilings;
	struct pmg_verdict verdict;

	if (pmg_analyse(result, &result->run, &numbers) < 0 ||
	    pmg_summary_ceilings(result, &ceilings) < 0 ||
	    pmg_judge(&numbers, &ceilings, &verdict) < 0) {
		text->failed = true;
		return;
	}

	size_t room = is_alone ? lines_left_for_footer(result, &verdict) : SIZE_MAX;
	struct screen screen = { text, result, &verdict.figures, { text, room } };
	if (is_alone)
		print_description(text, result);
	print_figures(&screen);
	fputc('\n', text->out);
	pmg_print_wrapped(text->out, verdict.finding, 0, 0);
	if (*verdict.advice)
		pmg_print_wrapped(text->out, verdict.advice, 0, 0);
	if (result->n_regions)
		print_regions(&screen);
	for (size_t i = 0; is_alone && i < result->n_warnings; i++)
		pmg_footer_warn(&screen.footer, &result->warnings[i]);
	pmg_footer_print(&screen.footer);
}
