#include "client/bindings/perfmon/values.h"

#include <math.h>

double pmg_cell_value(const struct sheet *sheet, const struct sheet_row *row, size_t column)
{
	const struct pmg_part *cell = sheet_covering_cell(sheet, row, column);

	/* LIKWID's formulas add up the boxes of the largest chip. */
	if (!cell || (cell->is_lacking && row->counter))
		return 0;
	if (cell->number.status != PMG_OK)
		return NAN;
	if (cell == row->cells[column])
		return cell->number.value;
	return row->joins_scopes ? NAN : 0;
}

static double *cells_of(const struct pmg_values *values, size_t thread)
{
	return &values->cells[thread * (values->n_events + values->n_metrics)];
}

int pmg_values_make(struct pmg_values *values, const struct sheet *sheet, size_t n_threads)
{
	double *cells =
		calloc(n_threads * (sheet->events.n + sheet->metrics.n) + 1, sizeof(*cells));

	if (!cells)
		return -ENOMEM;
	*values = (struct pmg_values){ cells, sheet->events.n, sheet->metrics.n, n_threads };
	pmg_values_forget(values);
	return 0;
}

void pmg_values_forget(struct pmg_values *values)
{
	for (double *cell = values->cells; cell < cells_of(values, values->n_threads); cell++)
		*cell = NAN;
	values->seconds = NAN;
}

void pmg_values_take(struct pmg_values *values, size_t thread, const struct sheet *sheet,
		     size_t column)
{
	double *cells = cells_of(values, thread);

	for (size_t i = 0; i < values->n_events; i++)
		cells[i] = pmg_cell_value(sheet, &sheet->events.items[i], column);
	for (size_t i = 0; i < values->n_metrics; i++)
		cells[values->n_events + i] =
			pmg_cell_value(sheet, &sheet->metrics.items[i], column);
}

void pmg_values_clear(struct pmg_values *values)
{
	free(values->cells);
	*values = (struct pmg_values){ 0 };
}

double pmg_value_of_event(const struct pmg_values *values, size_t event, size_t thread)
{
	if (event >= values->n_events || thread >= values->n_threads)
		return NAN;
	return cells_of(values, thread)[event];
}

double pmg_value_of_metric(const struct pmg_values *values, size_t metric, size_t thread)
{
	if (metric >= values->n_metrics || thread >= values->n_threads)
		return NAN;
	return cells_of(values, thread)[values->n_events + metric];
}
