/*
 * A row for each sample, with the totals: as wide on 256 CPUs as on 2. What does not fit a row,
 * like each CPU's values, takes a block for each sample.
 */
#include <inttypes.h>
#include <string.h>

#include "client/base/utf8.h"
#include "client/report/text/text.h"

#define TIME_WIDTH 9
#define METRIC_WIDTH 11 /* "unavailable" */
#define COUNT_WIDTH 15
#define ROWS_PER_HEADING 40
#define HEADING_LINES 8

struct cell {
	const struct pmg_column *column;
	size_t index; /* of that column */
	int width;
};

struct row {
	struct cell cells[PMG_TIMELINE_COLUMNS];
	size_t n;
};

/* A group shows its metrics, or its counts if it has none. False if they do not fit a row. */
static bool make_row(const struct pmg_schema *schema, struct row *row)
{
	row->n = 0;
	for (size_t g = 0; g < schema->n_groups; g++) {
		const struct pmg_schema_group *group = &schema->groups[g];
		struct pmg_span shown = group->metrics.n ? group->metrics : group->events;
		int width = group->metrics.n ? METRIC_WIDTH : COUNT_WIDTH;

		if (row->n + shown.n > PMG_TIMELINE_COLUMNS)
			return false;
		for (size_t c = shown.first; c < pmg_span_end(shown); c++)
			row->cells[row->n++] = (struct cell){ &schema->columns[c], c, width };
	}
	return true;
}

/* "NAME [UNIT]", harmless, to be freed; or NULL. */
static char *title_of(const struct pmg_column *column)
{
	char *title;

	if (asprintf(&title, *column->unit ? "%s [%s]" : "%s", column->name, column->unit) < 0)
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
		titles[i] = title_of(row->cells[i].column);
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
			size_t length = line_length(rest[i], row->cells[i].width);

			gap += 1 + row->cells[i].width - (int)pmg_utf8_width(rest[i], length);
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

static void print_number(FILE *out, const struct pmg_number *number, int width)
{
	char room[PMG_NUMBER_SIZE];
	const char *text = pmg_text_number(number, room);

	if (pmg_has_number(number) && strlen(text) > (size_t)width)
		snprintf(room, sizeof(room), "%s%.4e", number->status == PMG_SCALED ? "~" : "",
			 number->value);
	fprintf(out, " %*s", width, text);
}

static uint64_t hash_of(const char *text)
{
	uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */

	for (; *text; text++)
		hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
	return hash;
}

/* A remark is spelled out when it first appears, and not again while a column has it. */
static void print_remark(FILE *out, const char *label, const char *remark, size_t cell,
			 uint64_t shown[PMG_TIMELINE_COLUMNS])
{
	uint64_t hash = hash_of(remark);
	bool is_known = false;

	if (!*remark)
		return;
	for (size_t other = 0; other < PMG_TIMELINE_COLUMNS; other++)
		is_known |= shown[other] == hash;
	shown[cell] = hash;
	if (is_known)
		return;
	fprintf(out, "%*s %s: ", TIME_WIDTH, "", label);
	pmg_print_wrapped(out, remark, TIME_WIDTH + 3 + (unsigned)strlen(label), TIME_WIDTH + 3);
}

static void end_time_line(FILE *out, const struct pmg_sample *sample)
{
	if (sample->missed)
		fprintf(out, "  (%" PRIu64 " missed)", sample->missed);
	fputc('\n', out);
}

static int print_block(FILE *out, const struct pmg_result *result, bool shows_all,
		       enum pmg_sample_form form)
{
	struct pmg_text text = { out, shows_all };

	fprintf(out, "\nFrom %.3f to %.3f s", result->sample.start, result->sample.end);
	end_time_line(out, &result->sample);
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);
	if (pmg_analyse_in_form(result, &result->run, form, &numbers) < 0)
		return -ENOMEM;
	pmg_text_headlines(&text, &numbers);
	pmg_text_events(&text, &numbers);
	return pmg_text_finish(&text);
}

static int print_row(FILE *out, const struct pmg_result *result, const struct row *row,
		     struct pmg_timeline_text *state)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	if (pmg_analyse(result, &result->run, &numbers) < 0)
		return -ENOMEM;
	fprintf(out, "%*.3f", TIME_WIDTH, result->sample.end);
	for (size_t i = 0; i < row->n; i++)
		print_number(out, &numbers.totals[row->cells[i].index], row->cells[i].width);
	end_time_line(out, &result->sample);

	for (size_t i = 0; i < row->n; i++) {
		const struct pmg_number *total = &numbers.totals[row->cells[i].index];

		print_remark(out, pmg_status_name(total->status), total->reason, i, state->reasons);
		print_remark(out, "note", total->note, i, state->notes);
	}
	return 0;
}

int pmg_timeline_text_head(FILE *out, const struct pmg_result *result,
			   const struct pmg_report_options *options)
{
	size_t n_cpus = pmg_section_count_cpus(&result->run);

	fprintf(out, "One sample every %g s", options->interval);
	if (n_cpus)
		fprintf(out, ", over %zu %s", n_cpus, pmg_scope_noun(PMG_SCOPE_CPU, n_cpus));
	fputs(pmg_result_is_simulated(result) ? " (simulated)\n" : "\n", out);
	return 0;
}

int pmg_timeline_text_sample(FILE *out, const struct pmg_result *sample,
			     const struct pmg_report_options *options,
			     struct pmg_timeline_text *state)
{
	enum pmg_sample_form form = options->sample_form;
	bool shows_parts =
		form == PMG_SAMPLE_SOCKETS || (options->shows_all && form != PMG_SAMPLE_TOTALS);
	struct row row;

	if (shows_parts || !make_row(sample->schema, &row))
		return print_block(out, sample, shows_parts, form);
	if (sample->sample.number % ROWS_PER_HEADING == 0 && print_heading(out, &row) < 0)
		return -ENOMEM;
	return print_row(out, sample, &row, state);
}
