#include "client/report/table.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "client/base/array.h"
#include "client/base/error.h"
#include "client/base/utf8.h"

#define GAP 2
/* With less room than this, a wrapped cell goes below its row. */
#define MIN_WRAP_WIDTH 24
#define BELOW_INDENT 4

struct pmg_table {
	const char *columns;
	size_t n_columns;
	char **cells;
	size_t n_cells;
	bool failed;
	size_t widths[];
};

struct pmg_table *pmg_table_new(const char *columns)
{
	size_t n = strlen(columns);
	struct pmg_table *table = calloc(1, sizeof(*table) + n * sizeof(table->widths[0]) + n + 1);
	if (!table)
		return NULL;

	table->columns = memcpy(&table->widths[n], columns, n + 1);
	table->n_columns = n;
	return table;
}

static size_t width_of(const char *text)
{
	return pmg_utf8_width(text, strlen(text));
}

static bool add_cell(struct pmg_table *table, const char *text)
{
	char *cell = pmg_utf8_harmless(text);
	size_t *column_width = &table->widths[table->n_cells % table->n_columns];
	char **added = cell ? PMG_APPEND(table->cells, table->n_cells) : NULL;
	if (!added) {
		free(cell);
		return false;
	}
	*added = cell;

	size_t width = width_of(cell);
	if (width > *column_width)
		*column_width = width;
	return true;
}

void pmg_table_cell(struct pmg_table *table, const char *format, ...)
{
	if (!table || table->failed)
		return;

	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);

	table->failed = length < 0 || !add_cell(table, text);
	if (length >= 0)
		free(text);
}

void pmg_table_end_row(struct pmg_table *table)
{
	while (table && !table->failed && table->n_cells % table->n_columns)
		table->failed = !add_cell(table, "");
}

/* Breaks at spaces; a word that is longer than a line, such as a list of CPUs, also at commas. */
static size_t word_length(const char *text, size_t room)
{
	size_t length = strcspn(text, " ,");
	size_t whole = length;

	while (whole <= room && text[whole] && text[whole] != ' ')
		whole++;
	return whole <= room ? whole : length + (text[length] == ',');
}

static void wrap(FILE *out, const char *text, size_t column, size_t indent)
{
	size_t room = indent < PMG_PAGE_WIDTH ? PMG_PAGE_WIDTH - indent : 0;

	for (bool first = true; *text; first = false) {
		size_t spaces = strspn(text, " ");
		const char *word = text + spaces;
		bool inside_list = !first && !spaces;
		size_t length = word_length(word, inside_list ? 0 : room);
		size_t width = pmg_utf8_width(word, length);

		if (!length)
			break;
		if (!first && column + spaces + width > PMG_PAGE_WIDTH) {
			fputc('\n', out);
			column = 0;
			spaces = indent;
		}
		fprintf(out, "%*s%.*s", (int)spaces, "", (int)length, word);
		column += spaces + width;
		text = word + length;
	}
}

/* Padding is printed only before text, so that no line ends in spaces. */
static void print_row(const struct pmg_table *table, char **cells, FILE *out, size_t indent)
{
	size_t cursor = 0, start = indent;

	for (size_t i = 0; i < table->n_columns; i++) {
		size_t width = width_of(cells[i]);
		size_t at = table->columns[i] == 'r' ? start + table->widths[i] - width : start;

		if (table->widths[i])
			start += table->widths[i] + GAP;
		if (!*cells[i])
			continue;
		if (table->columns[i] != 'w') {
			fprintf(out, "%*s%s", (int)(at - cursor), "", cells[i]);
			cursor = at + width;
			continue;
		}
		if (at + width > PMG_PAGE_WIDTH && at + MIN_WRAP_WIDTH > PMG_PAGE_WIDTH) {
			if (cursor)
				fputc('\n', out);
			cursor = 0;
			at = indent + BELOW_INDENT;
		}
		fprintf(out, "%*s", (int)(at - cursor), "");
		wrap(out, cells[i], at, at);
	}
	fputc('\n', out);
}

int pmg_table_print(struct pmg_table *table, FILE *out, unsigned indent)
{
	if (!table)
		return -ENOMEM;

	pmg_table_end_row(table);
	bool failed = table->failed;
	for (size_t i = 0; !failed && i < table->n_cells; i += table->n_columns)
		print_row(table, &table->cells[i], out, indent);

	for (size_t i = 0; i < table->n_cells; i++)
		free(table->cells[i]);
	free(table->cells);
	free(table);
	return failed ? -ENOMEM : 0;
}

int pmg_print_wrapped(FILE *out, const char *text, unsigned column, unsigned indent)
{
	char *harmless PMG_AUTO_FREE = pmg_utf8_harmless(text);

	if (harmless)
		wrap(out, harmless, column, indent);
	else
		pmg_print_harmless(out, text);
	fputc('\n', out);
	return harmless ? 0 : -ENOMEM;
}

void pmg_print_harmless(FILE *out, const char *text)
{
	while (*text) {
		uint32_t c;
		size_t length = pmg_utf8_decode(text, &c);
		bool is_harmless = length && !pmg_utf8_is_control(c);

		for (const char *end = text + (length ?: 1); text < end; text++) {
			if (is_harmless)
				putc(*text, out);
			else
				fprintf(out, "\\x%02x", (unsigned char)*text);
		}
	}
}
