/*
 * --per-cpu: a row for each CPU, socket or box, and a column for each event or metric. There may be
 * a thousand rows but only a few columns fit a page, so further columns go to further tables.
 */
#include <string.h>

#include "client/base/utf8.h"
#include "client/report/text/text.h"

#define MAX_COLUMNS 8
/* What the row's label and the citation of a remark leave of the page. */
#define ROOM (PMG_PAGE_WIDTH - PMG_TEXT_INDENT - 20)

static size_t column_width(const struct pmg_numbers *numbers, size_t index)
{
	const struct pmg_column *column = &numbers->result->schema->columns[index];
	const struct pmg_breakdown *parts = &numbers->parts[index];
	size_t width = pmg_utf8_width(column->name, strlen(column->name));

	if (*column->unit)
		width += strlen(" []") + strlen(column->unit);
	for (size_t i = 0; i < parts->n_boxes; i++) {
		char text[PMG_NUMBER_SIZE];
		size_t length = strlen(pmg_text_number(&parts->boxes[i].number, text));

		width = length > width ? length : width;
	}
	return width + 2;
}

static bool have_same_rows(const struct pmg_breakdown *a, const struct pmg_breakdown *b)
{
	if (a->scope != b->scope || a->n_boxes != b->n_boxes)
		return false;
	for (size_t i = 0; i < a->n_boxes; i++)
		if (a->boxes[i].id != b->boxes[i].id ||
		    a->boxes[i].instance != b->boxes[i].instance)
			return false;
	return true;
}

/* The columns from @first on that have the same rows, and fit the page. */
static struct pmg_span next_block(const struct pmg_numbers *numbers, size_t first, size_t end)
{
	struct pmg_span block = { first, 1 };
	size_t width = column_width(numbers, first);

	for (size_t c = first + 1; c < end && block.n < MAX_COLUMNS; c++) {
		width += column_width(numbers, c);
		if (width > ROOM || !have_same_rows(&numbers->parts[first], &numbers->parts[c]))
			break;
		block.n++;
	}
	return block;
}

/* A region has a row for each thread on each CPU, where a whole run has one for each CPU. */
static bool is_by_thread(const struct pmg_numbers *numbers, const struct pmg_breakdown *rows)
{
	return pmg_is_region(numbers->section) && rows->scope == PMG_SCOPE_CPU;
}

static bool is_by_box(const struct pmg_breakdown *rows)
{
	return rows->n_boxes > rows->n_domains;
}

static void add_label(struct pmg_table *table, const struct pmg_numbers *numbers,
		      const struct pmg_breakdown *rows, const struct pmg_part *box)
{
	pmg_table_cell(table, "%u", box->id);
	if (is_by_thread(numbers, rows))
		pmg_table_cell(table, "%u", numbers->section->places[box->place].thread);
	else if (!is_by_box(rows))
		pmg_text_blank_cells(table, 1);
	else if (box->instance == WIRE_ALL_INSTANCES)
		pmg_table_cell(table, "all");
	else
		pmg_table_cell(table, "%u", box->instance);
}

static void print_block(struct pmg_text *text, const struct pmg_numbers *numbers,
			struct pmg_span block)
{
	const struct pmg_breakdown *rows = &numbers->parts[block.first];
	char layout[MAX_COLUMNS + sizeof("rrw")] = "";

	memset(layout, 'r', 2 + block.n);
	layout[2 + block.n] = 'w';
	struct pmg_table *table = pmg_table_new(layout);

	pmg_text_scope_cell(table, rows->scope);
	if (is_by_thread(numbers, rows))
		pmg_table_cell(table, "Thread");
	else
		pmg_table_cell(table, "%s", is_by_box(rows) ? "Box" : "");
	for (size_t c = block.first; c < pmg_span_end(block); c++)
		pmg_text_name_cell(table, &numbers->result->schema->columns[c]);
	pmg_table_end_row(table);

	for (size_t i = 0; i < rows->n_boxes; i++) {
		struct pmg_number row[MAX_COLUMNS];

		add_label(table, numbers, rows, &rows->boxes[i]);
		for (size_t c = 0; c < block.n; c++) {
			row[c] = rows[c].boxes[i].number;
			pmg_text_number_cell(table, &row[c]);
		}
		pmg_text_remark_cell(text, table, "", row, block.n);
	}
	pmg_text_print(text, table, PMG_TEXT_INDENT);
}

void pmg_text_parts(struct pmg_text *text, const struct pmg_numbers *numbers,
		    struct pmg_span columns)
{
	for (size_t first = columns.first; first < pmg_span_end(columns);) {
		struct pmg_span block = next_block(numbers, first, pmg_span_end(columns));

		/* A single part is its own total, which has been shown. */
		if (numbers->parts[first].n_boxes > 1)
			print_block(text, numbers, block);
		first += block.n;
	}
}
