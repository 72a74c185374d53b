/* A table of text, printed as one of LIKWID's boxes or as its CSV. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Starts as all zeros but for @n_columns. The first row is the head. */
struct grid {
	size_t n_columns;
	char **cells;
	size_t n_cells;
	bool out_of_memory;
};

/* Adds the next cell, made harmless. Running out of memory shows when the grid is printed. */
__attribute__((format(printf, 2, 3))) void grid_cell(struct grid *grid, const char *format, ...);

/* These empty the grid, and return 0 or -ENOMEM. CSV lines are padded to @n_fields. */
int grid_print_box(struct grid *grid, FILE *out);
int grid_print_csv(struct grid *grid, FILE *out, size_t n_fields);
