/* The cells and rows that several tables have. */
#include <ctype.h>
#include <math.h>
#include <search.h>
#include <string.h>

#include "client/base/utf8.h"
#include "client/report/text/text.h"

int pmg_text_finish(struct pmg_text *text)
{
	tdestroy(PMG_TAKE(text->remarks), free);
	return text->failed ? -ENOMEM : 0;
}

void pmg_text_print(struct pmg_text *text, struct pmg_table *table, unsigned indent)
{
	fputc('\n', text->out);
	text->failed |= pmg_table_print(table, text->out, indent) < 0;
}

const char *pmg_text_number(const struct pmg_number *number, char text[PMG_NUMBER_SIZE])
{
	char plain[PMG_NUMBER_SIZE];

	if (!pmg_has_number(number))
		return pmg_status_name(number->status);
	snprintf(text, PMG_NUMBER_SIZE, "%s%.38s", number->status == PMG_SCALED ? "~" : "",
		 number->is_count ? pmg_format_count(number->count, plain)
				  : pmg_format_real(number->value, plain));
	return text;
}

double pmg_text_percent(double coverage)
{
	return fmin(floor(coverage * 1000 + 1e-6), 999) / 10;
}

void pmg_text_number_cell(struct pmg_table *table, const struct pmg_number *number)
{
	char text[PMG_NUMBER_SIZE];

	pmg_table_cell(table, "%s", pmg_text_number(number, text));
}

void pmg_text_count_cell(struct pmg_table *table, uint64_t count)
{
	char text[PMG_NUMBER_SIZE];

	pmg_table_cell(table, "%s", pmg_format_count(count, text));
}

void pmg_text_real_cell(struct pmg_table *table, double value)
{
	char text[PMG_NUMBER_SIZE];

	pmg_table_cell(table, "%s", pmg_format_real(value, text));
}

void pmg_text_name_cell(struct pmg_table *table, const struct pmg_column *column)
{
	pmg_table_cell(table, *column->unit ? "%s [%s]" : "%s", column->name, column->unit);
}

void pmg_text_tree_cell(struct pmg_table *table, const struct pmg_column *column)
{
	int indent = column->topdown.level ? 2 * ((int)column->topdown.level - 1) : 0;

	pmg_table_cell(table, *column->unit ? "%*s%s [%s]" : "%*s%s", indent, "", column->name,
		       column->unit);
}

void pmg_text_scope_cell(struct pmg_table *table, unsigned scope)
{
	const char *noun = pmg_scope_noun(scope, 1);

	pmg_table_cell(table, "%c%s", toupper(noun[0]), noun + 1);
}

void pmg_text_part_cell(struct pmg_table *table, unsigned scope, const struct pmg_part *part)
{
	const char *noun = pmg_scope_noun(scope, 1);

	if (part && (pmg_is_hardware_scope(scope) || scope == PMG_SCOPE_THREAD))
		pmg_table_cell(table, "%c%s %u", toupper(noun[0]), noun + 1, part->id);
	else
		pmg_text_scope_cell(table, scope);
}

void pmg_text_clipped_cell(struct pmg_table *table, const char *words, size_t most_bytes)
{
	size_t length = pmg_utf8_prefix(words, most_bytes);

	pmg_table_cell(table, "%.*s%s", (int)length, words, words[length] ? "..." : "");
}

void pmg_text_share_cell(struct pmg_table *table, const struct pmg_result *result,
			 const struct pmg_section *region)
{
	if (result->run.seconds > 0)
		pmg_table_cell(table, "%.0f%%", 100 * region->seconds / result->run.seconds);
	else
		pmg_table_cell(table, "-");
}

/* Remarks */

struct remark {
	unsigned number;
	char text[]; /* a copy, since a region's strings are gone before the report ends */
};

static int compare_remarks(const void *a, const void *b)
{
	return strcmp(((const struct remark *)a)->text, ((const struct remark *)b)->text);
}

unsigned pmg_text_remark(struct pmg_text *text, const char *words, bool *is_new)
{
	struct remark *fresh PMG_AUTO_FREE = malloc(sizeof(*fresh) + strlen(words) + 1);

	*is_new = false;
	if (fresh) {
		fresh->number = text->n_remarks + 1;
		memcpy(fresh->text, words, strlen(words) + 1);
	}
	struct remark **found = fresh ? tsearch(fresh, &text->remarks, compare_remarks) : NULL;
	if (!found) {
		text->failed = true;
		return 0;
	}
	if (*found == fresh) {
		fresh = NULL;
		text->n_remarks++;
		*is_new = true;
	}
	return (*found)->number;
}

/* @last is the remark that this cell has just cited, which it need not cite again. */
static void cite(struct pmg_text *text, FILE *cell, const char *words, unsigned *last)
{
	bool is_new;

	if (!*words)
		return;

	unsigned number = pmg_text_remark(text, words, &is_new);
	if (is_new)
		fprintf(cell, " [%u] %s", number, words);
	else if (number != *last)
		fprintf(cell, " see [%u]", number);
	*last = number;
}

void pmg_text_remark_cell(struct pmg_text *text, struct pmg_table *table, const char *prefix,
			  const struct pmg_number *numbers, size_t n)
{
	char *words PMG_AUTO_FREE = NULL;
	size_t length;
	FILE *cell = open_memstream(&words, &length);
	if (!cell) {
		text->failed = true;
		return;
	}

	double least_coverage = INFINITY;
	const char *whole = "time";
	unsigned last_reason = 0, last_note = 0;
	fputs(prefix, cell);
	for (size_t i = 0; i < n; i++) {
		cite(text, cell, numbers[i].reason, &last_reason);
		cite(text, cell, numbers[i].note, &last_note);
		if (numbers[i].status == PMG_SCALED)
			least_coverage = fmin(least_coverage, numbers[i].coverage);
		if (numbers[i].fault == PMG_FAULT_OTHER_CHANNEL)
			whole = "channels";
	}
	if (isfinite(least_coverage))
		fprintf(cell, " (scaled from %.1f%% of the %s)", pmg_text_percent(least_coverage),
			whole);

	if (fclose(cell) == 0 && words)
		pmg_table_cell(table, "%s", words + strspn(words, " "));
	else
		text->failed = true;
}

/* Rows */

void pmg_text_blank_cells(struct pmg_table *table, size_t n)
{
	for (size_t i = 0; i < n; i++)
		pmg_table_cell(table, "%s", "");
}

void pmg_text_headings(struct pmg_table *table, const char *const *headings, size_t n)
{
	for (size_t i = 0; i < n; i++)
		pmg_table_cell(table, "%s", headings[i]);
	pmg_table_end_row(table);
}

void pmg_text_command(struct pmg_table *table, const struct pmg_result *result, size_t most_bytes)
{
	char command[PMG_COMMAND_SIZE];

	if (!result->n_command_words)
		return;
	pmg_table_cell(table, "Command");
	pmg_table_cell(table, "%s", pmg_format_command(result, most_bytes, command));
}

void pmg_text_source(struct pmg_table *table, const struct pmg_result *result)
{
	const char *remark = "";

	if (pmg_result_is_simulated(result))
		remark = ": these numbers are SIMULATED, not measured on hardware";
	else if (!result->job && pmg_result_follows_threads(result))
		remark = ": the command's own threads, on any CPU";
	pmg_table_cell(table, "Source");
	pmg_table_cell(table, "%s%s", result->source, remark);
}

void pmg_text_warnings(struct pmg_table *table, const char *label, const struct pmg_result *result)
{
	for (size_t i = 0; i < result->n_warnings; i++) {
		pmg_table_cell(table, "%s", label);
		pmg_table_cell(table, "%s", result->warnings[i].text);
	}
}
