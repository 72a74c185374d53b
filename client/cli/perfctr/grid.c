#include "client/cli/perfctr/grid.h"

#include <stdarg.h>
#include <string.h>

#include "client/base/error.h"
#include "client/base/utf8.h"

void grid_cell(struct grid *grid, const char *format, ...)
{
	va_list arguments;
	char *text;

	/* The room doubles whenever the count reaches a power of two. */
	if ((grid->n_cells & (grid->n_cells - 1)) == 0) {
		char **cells = reallocarray(grid->cells, 2 * grid->n_cells + 1, sizeof(*cells));

		grid->out_of_memory |= !cells;
		grid->cells = cells ?: grid->cells;
	}
	if (grid->out_of_memory)
		return;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);

	char *harmless = text ? pmg_utf8_harmless(text) : NULL;
	grid->cells[grid->n_cells++] = harmless;
	grid->out_of_memory = !harmless;
	free(text);
}

static int finish(struct grid *grid)
{
	int r = grid->out_of_memory ? -ENOMEM : 0;

	for (size_t i = 0; i < grid->n_cells; i++)
		free(grid->cells[i]);
	free(grid->cells);
	*grid = (struct grid){ grid->n_columns };
	return r;
}

static int width_of(const char *text)
{
	return (int)pmg_utf8_width(text, strlen(text));
}

static void print_border(const struct grid *grid, FILE *out, const int *widths)
{
	for (size_t i = 0; i < grid->n_columns; i++) {
		fputc('+', out);
		for (int j = 0; j < widths[i] + 2; j++)
			fputc('-', out);
	}
	fputs("+\n", out);
}

/* As in LIKWID, a number is at the right of its cell, and other text in the middle. */
static void print_cell(FILE *out, const char *text, int width)
{
	int room = width - width_of(text);
	char *end;

	(void)strtod(text, &end);
	int before = !*end ? room : (room + 1) / 2;
	fprintf(out, "| %*s%s%*s ", before, "", text, room - before, "");
}

int grid_print_box(struct grid *grid, FILE *out)
{
	size_t n = grid->n_columns;
	int *widths PMG_AUTO_FREE = calloc(n, sizeof(*widths));

	grid->out_of_memory |= !widths;
	if (!widths || grid->out_of_memory)
		return finish(grid);
	for (size_t i = 0; i < grid->n_cells; i++)
		if (width_of(grid->cells[i]) > widths[i % n])
			widths[i % n] = width_of(grid->cells[i]);

	for (size_t i = 0; i < grid->n_cells; i++) {
		if (i == 0 || i == n)
			print_border(grid, out, widths);
		print_cell(out, grid->cells[i], widths[i % n]);
		if (i % n == n - 1)
			fputs("|\n", out);
	}
	print_border(grid, out, widths);
	fputc('\n', out);
	return finish(grid);
}

/* LIKWID quotes nothing, so this differs from it only where its line would be broken. */
static void print_field(FILE *out, const char *text)
{
	bool is_quoted = strpbrk(text, ",\"");
	char *end;

	(void)strtod(text, &end);
	if (is_quoted)
		fputc('"', out);
	if (*end && text[1] && strchr("=+-@", *text))
		fputc('\'', out); /* or a spreadsheet would run it */
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	if (is_quoted)
		fputc('"', out);
}

int grid_print_csv(struct grid *grid, FILE *out, size_t n_fields)
{
	size_t n = grid->n_columns;

	for (size_t i = 0; i < grid->n_cells && !grid->out_of_memory; i++) {
		print_field(out, grid->cells[i]);
		for (size_t j = n; i % n == n - 1 && j < n_fields; j++)
			fputc(',', out);
		fputc(i % n == n - 1 ? '\n' : ',', out);
	}
	return finish(grid);
}
