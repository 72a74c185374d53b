/*
 * --per-cpu: a row for each CPU, socket or box, and a column for each event or metric. There may be
 * a thousand rows but only a few columns fit a page, so further columns go to further tables.
 */
#include <ctype.h>

#include "client/base/utf8.h"
#include "client/regions/regions.h"
#include "client/report/text/text.h"

#define MAX_COLUMNS 8
/* What the row's label and the citation of a remark leave of the page. */
#define ROOM (PMG_PAGE_WIDTH - PMG_TEXT_INDENT - 20)

/* The counts or the metrics of a result, seen alike. */
struct parts {
	const struct pmg_result *result;
	bool are_counts;
	const struct pmg_region_view *region; /* or NULL */
};

/* Neighbouring columns with the same rows. The values of a column are neighbours too. */
struct block {
	size_t first, n_rows, n_columns;
};

static const struct pmg_value *value_at(const struct parts *parts, size_t i)
{
	return parts->are_counts ? &parts->result->counts[i].value : &parts->result->metrics[i];
}

static unsigned instance_at(const struct parts *parts, size_t i)
{
	return parts->are_counts ? parts->result->counts[i].instance : 0;
}

/* A region has a row for each of its entries, where a whole run has one for each CPU. */
static bool is_of_entry(const struct parts *parts, size_t i)
{
	return parts->region && value_at(parts, i)->scope == pmg_scope_names[PMG_SCOPE_CPU];
}

static bool same_row(const struct parts *parts, size_t i, size_t j)
{
	const struct pmg_value *a = value_at(parts, i), *b = value_at(parts, j);

	return a->id == b->id && instance_at(parts, i) == instance_at(parts, j) &&
	       strcmp(a->scope, b->scope) == 0;
}

static bool same_column(const struct parts *parts, size_t first, size_t i)
{
	if (parts->are_counts)
		return parts->result->counts[first].event == parts->result->counts[i].event;
	/* Two metrics may have one name. Then the second begins where the rows begin again. */
	return strcmp(value_at(parts, first)->scope, value_at(parts, i)->scope) == 0 &&
	       !same_row(parts, first, i);
}

static size_t column_length(const struct parts *parts, size_t first, size_t end)
{
	size_t i = first + 1;

	if (is_of_entry(parts, first))
		return parts->region->sum.n_entries;
	while (i < end && same_column(parts, first, i))
		i++;
	return i - first;
}

static size_t column_width(const struct parts *parts, size_t first, size_t n_rows)
{
	const struct pmg_value *head = value_at(parts, first);
	size_t width = pmg_utf8_width(head->name, strlen(head->name));

	if (*head->unit)
		width += strlen(" []") + strlen(head->unit);
	for (size_t i = first; i < first + n_rows; i++) {
		char number[PMG_NUMBER_SIZE];
		size_t length = strlen(pmg_text_number(value_at(parts, i), number));
		width = length > width ? length : width;
	}
	return width + 2;
}

static bool has_rows_of(const struct parts *parts, const struct block *block, size_t first,
			size_t end)
{
	if (column_length(parts, first, end) != block->n_rows)
		return false;
	for (size_t row = 0; row < block->n_rows; row++)
		if (!same_row(parts, block->first + row, first + row))
			return false;
	return true;
}

static struct block next_block(const struct parts *parts, size_t first, size_t end)
{
	struct block block = { first, column_length(parts, first, end), 1 };
	size_t width = column_width(parts, first, block.n_rows);

	for (size_t next = first + block.n_rows; next < end; next += block.n_rows) {
		if (block.n_columns == MAX_COLUMNS || !has_rows_of(parts, &block, next, end))
			break;
		width += column_width(parts, next, block.n_rows);
		if (width > ROOM)
			break;
		block.n_columns++;
	}
	return block;
}

static bool has_several_boxes(const struct parts *parts, const struct block *block)
{
	for (size_t i = block->first + 1; i < block->first + block->n_rows; i++)
		if (value_at(parts, i)->id == value_at(parts, i - 1)->id)
			return true;
	return false;
}

static void print_block(struct pmg_text *text, const struct parts *parts, const struct block *block)
{
	char columns[MAX_COLUMNS + sizeof("rrw")] = "";
	memset(columns, 'r', 2 + block->n_columns);
	columns[2 + block->n_columns] = 'w';

	struct pmg_table *table = pmg_table_new(columns);
	const char *noun = pmg_scope_noun(value_at(parts, block->first)->scope, 1);
	bool threads = is_of_entry(parts, block->first);
	bool boxes = has_several_boxes(parts, block);

	pmg_table_cell(table, "%c%s", toupper(noun[0]), noun + 1);
	pmg_table_cell(table, "%s", threads ? "Thread" : boxes ? "Box" : "");
	for (size_t c = 0; c < block->n_columns; c++)
		pmg_text_name_cell(table, value_at(parts, block->first + c * block->n_rows));
	pmg_table_end_row(table);

	for (size_t i = block->first; i < block->first + block->n_rows; i++) {
		const struct pmg_value *row[MAX_COLUMNS];
		unsigned instance = instance_at(parts, i);
		char number[PMG_NUMBER_SIZE];

		pmg_table_cell(table, "%u", value_at(parts, i)->id);
		if (threads)
			pmg_table_cell(table, "%u",
				       parts->region->entries[i - block->first].tally->thread);
		else if (!boxes || instance == WIRE_ALL_INSTANCES)
			pmg_table_cell(table, "%s", boxes ? "all" : "");
		else
			pmg_table_cell(table, "%u", instance);
		for (size_t c = 0; c < block->n_columns; c++) {
			row[c] = value_at(parts, i + c * block->n_rows);
			pmg_table_cell(table, "%s", pmg_text_number(row[c], number));
		}
		pmg_text_remark_cell(text, table, "", row, block->n_columns);
	}
	fputc('\n', text->out);
	text->failed |= pmg_table_print(table, text->out, PMG_TEXT_INDENT) < 0;
}

static void print_parts(struct pmg_text *text, bool are_counts, struct pmg_span span)
{
	const struct parts parts = { text->result, are_counts, text->region };
	const size_t end = span.first + span.n;

	for (size_t first = span.first; first < end;) {
		struct block block = next_block(&parts, first, end);
		/* A single part is its own total, which has been shown. */
		if (block.n_rows > 1)
			print_block(text, &parts, &block);
		first += block.n_rows * block.n_columns;
	}
}

void pmg_text_parts(struct pmg_text *text, const struct pmg_result_group *group)
{
	print_parts(text, true, group->counts);
	print_parts(text, false, group->metrics);
}
