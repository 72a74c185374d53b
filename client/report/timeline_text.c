/*
 * A row for each sample, with the totals: as wide on 256 CPUs as on 2. What does not fit a row,
 * like each CPU's values, takes a block for each sample.
 */
#include <inttypes.h>
#include <search.h>

#include "client/base/utf8.h"
#include "client/report/text/text.h"
#include "client/report/timeline.h"

#define TIME_WIDTH 9
#define METRIC_WIDTH 11 /* "unavailable" */
#define COUNT_WIDTH 15
#define ROWS_PER_HEADING 40
#define HEADING_LINES 8

struct column {
	const struct pmg_value *value;
	int width;
};

struct row {
	struct column columns[PMG_TIMELINE_COLUMNS];
	size_t n;
};

/* A group shows its metrics, or its counts if it has none. False if that makes no row. */
static bool make_row(const struct pmg_report *report, struct row *row)
{
	const struct pmg_result *result = report->result;

	row->n = 0;
	for (size_t g = 0; g < result->n_groups; g++) {
		const struct pmg_result_group *group = &result->groups[g];
		bool metrics = group->metric_totals.n;
		const struct pmg_total *totals =
			metrics ? result->metric_totals : result->count_totals;
		struct pmg_span span = metrics ? group->metric_totals : group->count_totals;

		if (row->n + span.n > PMG_TIMELINE_COLUMNS)
			return false;
		for (size_t i = span.first; i < span.first + span.n; i++)
			row->columns[row->n++] =
				(struct column){ &totals[i].value,
						 metrics ? METRIC_WIDTH : COUNT_WIDTH };
	}
	return !report->per_cpu;
}

/* "NAME [UNIT]", harmless, to be freed; or NULL. */
static char *title_of(const struct pmg_value *value)
{
	char *title;

	if (asprintf(&title, *value->unit ? "%s [%s]" : "%s", value->name, value->unit) < 0)
		return NULL;
	char *harmless = pmg_utf8_harmless(title);
	free(title);
	return harmless;
}

/* How many bytes of @text go on a line: up to a break between words, if there is one. */
static size_t line_length(const char *text, int width)
{
	size_t length = 0, at_break = 0;
	uint32_t character;

	while (text[length]) {
		size_t next = length + (pmg_utf8_decode(text + length, &character) ?: 1);
		if (text[length] == ' ')
			at_break = length;
		if (length && pmg_utf8_width(text, next) > (size_t)width)
			return at_break ?: length;
		if (strchr("._:", text[length]))
			at_break = next;
		length = next;
	}
	return length;
}

static int print_heading(FILE *out, const struct row *row)
{
	char *titles[PMG_TIMELINE_COLUMNS];
	const char *rest[PMG_TIMELINE_COLUMNS];
	bool more = true;
	int r = 0;

	for (size_t i = 0; i < row->n; i++) {
		titles[i] = title_of(row->columns[i].value);
		rest[i] = titles[i] ?: "";
		r = titles[i] ? r : -ENOMEM;
	}
	fputc('\n', out);
	for (unsigned line = 0; more && line < HEADING_LINES; line++) {
		int gap = line ? TIME_WIDTH : 0;

		if (!line)
			fprintf(out, "%*s", TIME_WIDTH, "End [s]");
		more = false;
		for (size_t i = 0; i < row->n; i++) {
			size_t length = line_length(rest[i], row->columns[i].width);

			gap += 1 + row->columns[i].width - (int)pmg_utf8_width(rest[i], length);
			if (length) {
				fprintf(out, "%*s%.*s", gap, "", (int)length, rest[i]);
				gap = 0;
			}
			rest[i] += length + strspn(rest[i] + length, " ");
			more |= *rest[i] != '\0';
		}
		fputc('\n', out);
	}
	for (size_t i = 0; i < row->n; i++)
		free(titles[i]);
	return r;
}

static void print_cell(FILE *out, const struct column *column)
{
	const struct pmg_value *value = column->value;
	char number[PMG_NUMBER_SIZE];
	const char *text = pmg_text_number(value, number);

	if (pmg_value_has_number(value) && strlen(text) > (size_t)column->width) {
		snprintf(number, sizeof(number), "%s%.4e", value->status == PMG_SCALED ? "~" : "",
			 value->value);
		text = number;
	}
	fprintf(out, " %*s", column->width, text);
}

static uint64_t hash_of(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash;
}

/* A reason is spelled out when it first appears, and not again while a column has it. */
static void print_reasons(FILE *out, const struct row *row, struct pmg_timeline_text *state)
{
	for (size_t i = 0; i < row->n; i++) {
		const struct pmg_value *value = row->columns[i].value;
		uint64_t hash = hash_of(value->reason);
		bool known = false;

		if (!*value->reason)
			continue;
		for (size_t other = 0; other < row->n; other++)
			known |= state->reasons[other] == hash;
		state->reasons[i] = hash;
		if (known)
			continue;
		fprintf(out, "%*s %s: ", TIME_WIDTH, "", pmg_status_name(value->status));
		pmg_print_wrapped(out, value->reason,
				  TIME_WIDTH + 3 + strlen(pmg_status_name(value->status)),
				  TIME_WIDTH + 3);
	}
}

static void end_time_line(FILE *out, const struct pmg_sample *sample)
{
	if (sample->missed)
		fprintf(out, "  (%" PRIu64 " missed)", sample->missed);
	fputc('\n', out);
}

static int print_block(FILE *out, const struct pmg_report *report)
{
	struct pmg_text text = { .out = out, .result = report->result, .topdown = report->topdown };

	fprintf(out, "\nFrom %.3f to %.3f s", report->sample->start, report->sample->end);
	end_time_line(out, report->sample);
	pmg_text_groups(&text, report->per_cpu);
	tdestroy(text.remarks, free);
	return text.failed ? -ENOMEM : 0;
}

int pmg_timeline_text_head(FILE *out, const struct pmg_report *report, double interval)
{
	const struct pmg_result *result = report->result;

	fprintf(out, "One sample every %g s", interval);
	if (result->n_cpus)
		fprintf(out, ", over %zu %s", result->n_cpus,
			pmg_scope_noun("cpu", result->n_cpus));
	fputs(pmg_is_simulated(result->source) ? " (simulated)\n" : "\n", out);
	return ferror(out) ? -EIO : 0;
}

int pmg_timeline_text_sample(FILE *out, const struct pmg_report *report,
			     struct pmg_timeline_text *state)
{
	struct row row;

	if (!make_row(report, &row))
		return print_block(out, report);

	int r = report->sample->number % ROWS_PER_HEADING ? 0 : print_heading(out, &row);
	fprintf(out, "%*.3f", TIME_WIDTH, report->sample->end);
	for (size_t i = 0; i < row.n; i++)
		print_cell(out, &row.columns[i]);
	end_time_line(out, report->sample);
	print_reasons(out, &row, state);
	return ferror(out) ? -EIO : r;
}
