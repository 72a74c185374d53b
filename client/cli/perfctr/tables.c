/* LIKWID's tables, of a whole run or of its regions. */
#include <math.h>

#include "client/cli/perfctr/grid.h"
#include "client/cli/perfctr/page.h"

#define NUMBER_SIZE 48
#define N_STATISTICS 4

static void put_number(const struct page *page, struct grid *grid, long double number)
{
	char text[NUMBER_SIZE];
	int length = snprintf(text, sizeof(text), "%.4Lf", number);

	if (isnan(number))
		grid_cell(grid, page->options->zeros ? "0" : "-");
	else if (number == floorl(number) && fabsl(number) < 1e24L)
		grid_cell(grid, "%.0Lf", number + 0);
	else if (length < 12 && strtod(text, NULL) != 0)
		grid_cell(grid, "%s", text);
	else
		grid_cell(grid, "%Le", number);
}

/* Sum and Avg need every number. Min and Max are of those that there are. */
static void put_statistics(const struct page *page, struct grid *grid, const struct sheet_row *row)
{
	long double sum = 0, min = NAN, max = NAN;

	for (size_t i = 0; i < page->sheet.n_columns; i++) {
		long double number = page_cell(row, i);

		sum += number;
		min = fminl(min, number);
		max = fmaxl(max, number);
	}
	put_number(page, grid, row->total && !isnan(sum) ? page_number(row->total) : sum);
	put_number(page, grid, min);
	put_number(page, grid, max);
	put_number(page, grid, sum / (long double)page->sheet.n_columns);
}

/* Tables */

static int print_grid(const struct page *page, struct grid *grid)
{
	return page->options->csv ? grid_print_csv(grid, page->out, page->n_fields)
				  : grid_print_box(grid, page->out);
}

static void put_cpus(const struct page *page, struct grid *grid)
{
	for (size_t i = 0; i < page->sheet.n_columns; i++)
		grid_cell(grid, "HWThread %u", page->sheet.cpus[i]);
}

static int print_region_info(const struct page *page)
{
	const struct pmg_place *threads = page->region->places;
	size_t n = page->sheet.n_columns;
	struct grid grid = { 1 + n };

	grid_cell(&grid, "Region Info");
	put_cpus(page, &grid);
	grid_cell(&grid, "RDTSC Runtime [s]");
	for (size_t i = 0; i < n; i++)
		grid_cell(&grid, "%.6f", threads[i].seconds);
	grid_cell(&grid, "call count");
	for (size_t i = 0; i < n; i++)
		put_number(page, &grid, (long double)threads[i].pairs.calls);
	return print_grid(page, &grid);
}

static int print_title(const struct page *page, const char *kind, size_t n_rows)
{
	struct grid grid = { page->region ? 5 : 4 };

	grid_cell(&grid, "TABLE");
	if (page->region)
		grid_cell(&grid, "Region %s", page->region->name);
	grid_cell(&grid, "Group %zu %s", page->sheet.number, kind);
	grid_cell(&grid, "%s", page->sheet.name);
	grid_cell(&grid, "%zu", n_rows);
	return print_grid(page, &grid);
}

static void put_row(const struct page *page, struct grid *grid, const struct sheet_row *row,
		    bool statistics)
{
	grid_cell(grid, statistics ? "%s STAT" : "%s", row->name);
	if (row->counter)
		grid_cell(grid, "%s", row->counter);
	if (statistics)
		put_statistics(page, grid, row);
	for (size_t i = 0; !statistics && i < page->sheet.n_columns; i++)
		put_number(page, grid, page_cell(row, i));
}

/* The first row of a group that has no metrics. */
static void put_runtime(const struct page *page, struct grid *grid, bool statistics)
{
	size_t n = page->sheet.n_columns;
	struct pmg_part *times PMG_AUTO_FREE = calloc(n, sizeof(*times));
	const struct pmg_part **cells PMG_AUTO_FREE = calloc(n, sizeof(struct pmg_part *));
	const char *name = "Runtime (RDTSC) [s]", *counter = "TSC";

	if (!times || !cells) {
		grid->out_of_memory = true;
		return;
	}
	for (size_t i = 0; i < n; i++) {
		times[i].number.value =
			page->region ? page->region->places[i].seconds : page->result->run.seconds;
		cells[i] = &times[i];
	}
	if (statistics) {
		put_row(page, grid, &(struct sheet_row){ name, counter, cells }, true);
		return;
	}
	grid_cell(grid, "%s", name);
	grid_cell(grid, "%s", counter);
	for (size_t i = 0; i < n; i++)
		grid_cell(grid, "%e", times[i].number.value);
}

static int print_table(const struct page *page, const struct sheet_rows *rows, bool statistics)
{
	static const char *const kinds[2][2] = { { "Metric", "Metric STAT" },
						 { "Raw", "Raw STAT" } };
	static const char *const heads[N_STATISTICS] = { "Sum", "Min", "Max", "Avg" };
	bool raw = rows == &page->sheet.events, has_runtime = !page->sheet.metrics.n;
	struct grid grid = { 1 + raw + (statistics ? N_STATISTICS : page->sheet.n_columns) };

	int r = page->options->csv
			? print_title(page, kinds[raw][statistics], rows->n + has_runtime)
			: 0;
	if (r == 0 && page->region && raw && !statistics)
		r = print_region_info(page);
	if (r < 0)
		return r;

	grid_cell(&grid, raw ? "Event" : "Metric");
	if (raw)
		grid_cell(&grid, "Counter");
	for (size_t i = 0; statistics && i < N_STATISTICS; i++)
		grid_cell(&grid, "%s", heads[i]);
	if (!statistics)
		put_cpus(page, &grid);
	if (has_runtime)
		put_runtime(page, &grid, statistics);
	for (size_t i = 0; i < rows->n; i++)
		put_row(page, &grid, &rows->items[i], statistics);
	return print_grid(page, &grid);
}

static int print_heading(const struct page *page)
{
	const struct pmg_machine *machine = pmg_session_machine(page->options->session);

	if (page->options->csv) {
		struct grid grid = { 3 };

		grid_cell(&grid, "STRUCT");
		grid_cell(&grid, "Info");
		grid_cell(&grid, "3");
		int r = print_grid(page, &grid);
		grid.n_columns = 2;
		grid_cell(&grid, "CPU name:");
		grid_cell(&grid, "%s", machine->pmu.brand);
		grid_cell(&grid, "CPU type:");
		grid_cell(&grid, "%s", sheet_cpu_type(machine->pmu.model));
		grid_cell(&grid, "CPU clock:");
		grid_cell(&grid, machine->pmu.base_hz ? "%.10g GHz" : "-",
			  (double)machine->pmu.base_hz / 1e9);
		return print_grid(page, &grid) ?: r;
	}
	if (strcmp(page->request->output, "-") != 0) {
		perfctr_print_banner(page->out, machine);
		fputs(PERFCTR_RULE, page->out);
	}
	if (page->region) {
		fputs("Region ", page->out);
		pmg_print_harmless(page->out, page->region->name);
		fputs(", ", page->out);
	}
	fprintf(page->out, "Group %zu: ", page->sheet.number);
	pmg_print_harmless(page->out, page->sheet.name);
	fputc('\n', page->out);
	return 0;
}

static int print_tables(struct page *page)
{
	const struct sheet *sheet = &page->sheet;
	const struct sheet_rows *const tables[] = { &sheet->events, &sheet->metrics };
	size_t n_cpus = pmg_section_count_cpus(&page->result->run);
	bool is_wide = page->options->stats || n_cpus > 1;

	page->n_fields =
		2 + (is_wide && sheet->n_columns < N_STATISTICS ? N_STATISTICS : sheet->n_columns);
	int r = print_heading(page);
	for (size_t i = 0; r == 0 && i < PMG_COUNT(tables) && tables[i]->n; i++) {
		page_tell_of_rows(page, tables[i]);
		r = print_table(page, tables[i], false);
		if (r == 0 && (page->options->stats || sheet->n_columns > 1))
			r = print_table(page, tables[i], true);
	}
	return r;
}

static int print_regions(struct page *page)
{
	const struct pmg_result *result = page->result;
	int r = 0;

	for (size_t i = 0; r == 0 && i < result->n_regions; i++) {
		page->region = &result->regions[i];
		/* As in LIKWID, a region that never ended has a warning and no table. */
		if (page->region->pairs.calls || page->region->n_unmeasured)
			r = page_each_group(page, print_tables);
	}
	return r;
}

int perfctr_write(const struct measure_request *request, FILE *out, const struct pmg_result *result)
{
	struct page page = { request, request->context, out, result };

	/* With no session there are not even CPUs for the columns. The reason has been given. */
	if (!page.options->session)
		return 0;
	if (request->interval_ms)
		return page_end_timeline(&page);
	if (strcmp(request->output, "-") == 0)
		fputs(PERFCTR_RULE, out);

	int r = request->markers ? print_regions(&page) : page_each_group(&page, print_tables);
	for (size_t i = 0; i < result->n_warnings; i++)
		cli_warn("%s", result->warnings[i].text);
	return r;
}
