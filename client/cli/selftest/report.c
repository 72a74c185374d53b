#include <math.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "client/cli/selftest/selftest.h"
#include "client/report/report.h"
#include "client/report/syntax/json.h"
#include "client/report/table.h"
#include "client/report/words.h"

#define SELFTEST_FORMAT 1
#define ERASE_LINE "\r\033[K"

static const char *const outcome_names[] = { "passed", "missed", "skipped" };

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
	else if (line->outcome == PASSED && line->attempts > 1)
		snprintf(mark, sizeof(mark), " (%u attempts)", line->attempts);
	pmg_table_cell(table, "%s%s", words[line->outcome], mark);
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
	printf("\n%zu passed, %zu missed, %zu skipped, in %.1f s.\n", test->n_lines_with[PASSED],
	       test->n_lines_with[MISSED], test->n_lines_with[SKIPPED], test->seconds);
	if (test->n_lines_with[MISSED])
		puts("Other programs can cause a miss: try an idle CPU (-C) or node. If it stays, do not "
		     "trust\nthat value here, and attach `pmugate selftest --format json` to a bug "
		     "report.");
	else if (!test->n_lines_with[PASSED])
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

static void put_json_number(struct pmg_json *json, const char *key, double value)
{
	if (value == trunc(value) && fabs(value) < 0x1p53)
		pmg_json_signed(json, key, (int64_t)value);
	else
		pmg_json_real(json, key, value);
}

static void put_json_line(struct pmg_json *json, const struct line *line)
{
	pmg_json_row(json);
	pmg_json_string(json, "check", line->check);
	pmg_json_string(json, "through", way_of(line));
	pmg_json_string(json, "kernel", line->trial->kernel);
	pmg_json_unsigned(json, "rounds", line->trial->rounds);
	pmg_json_string(json, "counted", line->trial->asked);
	pmg_json_string(json, "unit", line->unit);
	put_json_number(json, "expected", line->expected);
	put_json_number(json, "tolerance", line->tolerance);
	put_json_number(json, "low", line->low);
	put_json_number(json, "high", line->high);
	put_json_number(json, "measured", line->measured);
	put_json_number(json, "background", line->background);
	pmg_json_unsigned(json, "attempts", line->attempts);
	pmg_json_string(json, "result", outcome_names[line->outcome]);
	pmg_json_string(json, "reason", line->reason);
	pmg_json_end(json);
}

static void put_json_machine(struct pmg_json *json, const struct selftest *test)
{
	struct utsname system = { 0 };

	uname(&system);
	pmg_json_line(json);
	pmg_json_object(json, "machine");
	pmg_json_string(json, "host", system.nodename);
	pmg_json_string(json, "arch", machine_text(test, "arch"));
	pmg_json_string(json, "brand", machine_text(test, "brand"));
	put_json_number(json, "sockets", json_number_value(machine_field(test, "sockets")));
	put_json_number(json, "cpus", json_number_value(machine_field(test, "cpus")));
	pmg_json_string(json, "linux", system.release);
	pmg_json_end(json);
}

static void put_json_grants(struct pmg_json *json, const struct selftest *test)
{
	const json_t *grants = json_object_get(json_object_get(test->info, "caller"), "grants");

	pmg_json_line(json);
	if (!grants) {
		pmg_json_null(json, "grants");
		return;
	}
	pmg_json_list(json, "grants");
	for (size_t i = 0; i < json_array_size(grants); i++)
		pmg_json_string(json, NULL, json_string_value(json_array_get(grants, i)));
	pmg_json_end(json);
}

void selftest_json(const struct selftest *test)
{
	struct pmg_json json = { stdout, PMG_JSON_LINES };

	pmg_json_object(&json, NULL);
	pmg_json_unsigned(&json, "format", SELFTEST_FORMAT);
	pmg_json_string(&json, "source", source_of(test));
	pmg_json_string(&json, "release", PMG_VERSION);
	pmg_json_string(&json, "daemon_release",
			json_string_value(json_object_get(test->info, "release")));
	put_json_machine(&json, test);
	put_json_grants(&json, test);
	pmg_json_unsigned(&json, "cpu", test->cpu);
	pmg_json_real(&json, "seconds", test->seconds);
	pmg_json_unsigned(&json, "passed", test->n_lines_with[PASSED]);
	pmg_json_unsigned(&json, "missed", test->n_lines_with[MISSED]);
	pmg_json_unsigned(&json, "skipped", test->n_lines_with[SKIPPED]);

	pmg_json_list(&json, "checks");
	for (size_t i = 0; i < test->n_lines; i++)
		put_json_line(&json, &test->lines[i]);
	pmg_json_end(&json);

	pmg_json_line(&json);
	pmg_json_object(&json, "marker_pair");
	put_json_number(&json, "cycles", test->pair.cycles);
	pmg_json_string(&json, "path", test->pair.path);
	pmg_json_string(&json, "text", test->pair.text);
	pmg_json_end(&json);
	pmg_json_end(&json);
}
