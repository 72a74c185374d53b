/*
 * Aligned text for terminals. Whatever goes through here is made harmless: control characters and
 * bytes that are not UTF-8 are shown as \xNN.
 */
#pragma once

#include <stddef.h>
#include <stdio.h>

#define PMG_PAGE_WIDTH 100

struct pmg_table;

/*
 * @columns has a letter for each: 'l' or 'r' for its alignment. If the last is 'w', it is wrapped
 * to the page. A column whose cells are all empty takes no room.
 *
 * Running out of memory needs no check until pmg_table_print(): every call accepts NULL.
 */
struct pmg_table *pmg_table_new(const char *columns);

/* Adds the next cell. A row ends by itself after its last column. */
__attribute__((format(printf, 2, 3))) void pmg_table_cell(struct pmg_table *table,
							  const char *format, ...);
/* Leaves the remaining cells of the row empty, if it has begun. */
void pmg_table_end_row(struct pmg_table *table);

/* Prints the table @indent columns from the margin, and frees it. Returns 0 or -ENOMEM. */
int pmg_table_print(struct pmg_table *table, FILE *out, unsigned indent);

/*
 * Prints a paragraph, wrapped to the page, and ends the line. The cursor is taken to be at @column;
 * further lines begin at @indent. If memory runs out, it prints it unwrapped and returns -ENOMEM.
 */
int pmg_print_wrapped(FILE *out, const char *text, unsigned column, unsigned indent);

/* Prints @text as it is but harmless; a newline is a control character too. */
void pmg_print_harmless(FILE *out, const char *text);
