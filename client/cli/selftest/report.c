#include <math.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "client/cli/selftest/selftest.h"
#include "client/report/json.h"
#include "client/report/report.h"
#include "client/report/table.h"
#include "client/report/words.h"

#define SELFTEST_FORMAT 1
#define ERASE_LINE "\r\033[K"

static const char *const verdict_names[] = { "passed", "missed", "skipped" };

/* A NULL @what ends it. A terminal gets one line, which is gone afterwards. */
void selftest_progress(const char *what, size_t done, size_t all)
{
	bool terminal = isatty(STDERR_FILENO);

	if (terminal)
		fputs(ERASE_LINE, stderr);
	if (what)
		fprintf(stderr, "[%zu/%zu] %s%s", done + 1, all, what, terminal ? "" : "\n");
}

static const char *way_of(const struct line *line)
{
	return line->markers ? "markers" : "whole run";
}

static const char *source_of(const struct selftest *test)
{
	return pmg_text_at(test->first ?: test->info, "source");
}

/* One field of the machine, from whichever report has it. */
static json_t *machine_field(const struct selftest *test, const char *key)
{
	return json_object_get(json_object_get(test->info, "machine"), key)
		       ?: json_object_get(json_object_get(test->first, "machine"), key);
}

static const char *machine_text(const struct selftest *test, const char *key)
{
	return json_string_value(machine_field(test, key)) ?: "";
}

/* Text */

static void put_number(struct pmg_table *table, double value, const char *unit)
{
	char text[PMG_NUMBER_SIZE];

	if (isnan(value))
		pmg_table_cell(table, "-");
	else if (value >= 1e6 && value < 1e18)
		pmg_table_cell(table, "%s%s%s", pmg_format_count((uint64_t)llround(value), text),
			       *unit ? " " : "", unit);
	else
		pmg_table_cell(table, "%.2f%s%s", value, *unit ? " " : "", unit);
}

/* Equal reasons share a note. Returns the number of the line's, from 1, or 0 if it has none. */
static size_t note_of(const struct line *line, const char **notes, size_t *n_notes)
{
	if (!*line->reason)
		return 0;
	for (size_t i = 0; i < *n_notes; i++)
		if (strcmp(notes[i], line->reason) == 0)
			return i + 1;
	notes[*n_notes] = line->reason;
	return ++*n_notes;
}

static void put_line(struct pmg_table *table, const struct line *line, size_t note)
{
	static const char *const words[] = { "ok", "MISS", "skipped" };
	char mark[32] = "";

	pmg_table_cell(table, "%s", line->check);
	pmg_table_cell(table, "%s", way_of(line));
	if (isnan(line->expected))
		pmg_table_cell(table, "%g to %g %s", line->low, line->high, line->unit);
	else
		put_number(table, line->expected, line->unit);
	put_number(table, line->measured, line->unit);
	if (isnan(line->tolerance))
		pmg_table_cell(table, "-");
	else
		pmg_table_cell(table, "%g %%", 100 * line->tolerance);
	if (note)
		snprintf(mark, sizeof(mark), " [%zu]", note);
	else if (line->verdict == PASSED && line->attempts > 1)
		snprintf(mark, sizeof(mark), " (%u attempts)", line->attempts);
	pmg_table_cell(table, "%s%s", words[line->verdict], mark);
}

static void print_heading(const struct selftest *test)
{
	char text[512];

	snprintf(text, sizeof(text), "pmugate %s on CPU %u of %s (%s), source %s", PMG_VERSION,
		 test->cpu, machine_text(test, "brand"), machine_text(test, "arch"),
		 source_of(test));
	pmg_print_wrapped(stdout, text, 0, 0);
	if (pmg_is_simulated(source_of(test)))
		puts("These numbers are simulated, and say nothing about hardware.");
	putchar('\n');
}

static void print_summary(const struct selftest *test)
{
	char text[2 * REASON_SIZE];

	if (isnan(test->pair.cycles))
		snprintf(text, sizeof(text), "A marker pair was not timed: %s", test->pair.text);
	else
		snprintf(text, sizeof(text), "A marker pair takes %.0f TSC cycles: %s",
			 test->pair.cycles, test->pair.text);
	putchar('\n');
	pmg_print_wrapped(stdout, text, 0, 0);
	printf("\n%zu passed, %zu missed, %zu skipped, in %.1f s.\n", test->tally[PASSED],
	       test->tally[MISSED], test->tally[SKIPPED], test->seconds);
	if (test->tally[MISSED])
		puts("Other programs can cause a miss: try an idle CPU (-C) or node. If it stays, do not "
		     "trust\nthat value here, and attach `pmugate selftest --format json` to a bug "
		     "report.");
	else if (!test->tally[PASSED])
		puts("Nothing could be checked; `pmugate doctor` may say why.");
}

int selftest_text(const struct selftest *test)
{
	static const char *const titles[] = { "Check",	  "Through",   "Expected",
					      "Measured", "Tolerance", "Result" };
	struct pmg_table *table = pmg_table_new("llrrrl");
	const char *notes[MAX_LINES];
	size_t n_notes = 0;

	print_heading(test);
	for (size_t i = 0; i < PMG_COUNT(titles); i++)
		pmg_table_cell(table, "%s", titles[i]);
	for (const struct line *line = test->lines; line < test->lines + test->n_lines; line++)
		put_line(table, line, note_of(line, notes, &n_notes));

	int r = pmg_table_print(table, stdout, 0);
	if (n_notes)
		putchar('\n');
	for (size_t i = 0; i < n_notes; i++) {
		unsigned column = (unsigned)printf("[%zu] ", i + 1);
		pmg_print_wrapped(stdout, notes[i], column, column);
	}
	print_summary(test);
	return r;
}

/* JSON */

static json_t *number(double value)
{
	if (!isfinite(value))
		return json_null();
	return value == trunc(value) && fabs(value) < 0x1p53 ? json_integer((json_int_t)value)
							     : json_real(value);
}

static json_t *describe_line(const struct line *line)
{
	return json_pack("{ss ss ss sI ss ss so so so so so so si ss so}", "check", line->check,
			 "through", way_of(line), "kernel", line->trial->kernel, "rounds",
			 (json_int_t)line->trial->rounds, "counted", line->trial->asked, "unit",
			 line->unit, "expected", number(line->expected), "tolerance",
			 number(line->tolerance), "low", number(line->low), "high",
			 number(line->high), "measured", number(line->measured), "background",
			 number(line->background), "attempts", (int)line->attempts, "result",
			 verdict_names[line->verdict], "reason", pmg_json_text(line->reason));
}

static json_t *describe_machine(const struct selftest *test)
{
	struct utsname system = { 0 };

	uname(&system);
	return json_pack("{so ss ss so so so}", "host", pmg_json_text(system.nodename), "arch",
			 machine_text(test, "arch"), "brand", machine_text(test, "brand"),
			 "sockets", number(json_number_value(machine_field(test, "sockets"))),
			 "cpus", number(json_number_value(machine_field(test, "cpus"))), "linux",
			 pmg_json_text(system.release));
}

int selftest_json(const struct selftest *test)
{
	json_t *lines = json_array();

	for (size_t i = 0; i < test->n_lines; i++)
		pmg_json_append(&lines, describe_line(&test->lines[i]));

	json_t *pair = json_pack("{so ss so}", "cycles", number(test->pair.cycles), "path",
				 test->pair.path, "text", pmg_json_text(test->pair.text));
	json_t *grants = json_object_get(json_object_get(test->info, "caller"), "grants");
	return pmg_json_print(
		stdout,
		json_pack("{si ss ss sO? so sO? si sf si si si so so}", "format", SELFTEST_FORMAT,
			  "source", source_of(test), "release", PMG_VERSION, "daemon_release",
			  json_object_get(test->info, "release"), "machine", describe_machine(test),
			  "grants", grants, "cpu", (int)test->cpu, "seconds", test->seconds,
			  "passed", (int)test->tally[PASSED], "missed", (int)test->tally[MISSED],
			  "skipped", (int)test->tally[SKIPPED], "checks", lines, "marker_pair",
			  pair));
}
