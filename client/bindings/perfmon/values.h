/* The cells of a sheet as LIKWID's calls give them: plain doubles, with NaN for any doubt. */
#pragma once

#include "client/sheet/sheet.h"

/* These calls have no way to say that a number is an estimate, so there are none. */
double pmg_cell_value(const struct sheet *sheet, const struct sheet_row *row, size_t column);

/* Those of one interval, for each thread. Starts as all zeros, and then has only NaN. */
struct pmg_values {
	double *cells; /* for each thread: its events, and then its metrics */
	size_t n_events, n_metrics, n_threads;
	double seconds;
};

/* Makes room for the rows of @sheet. Returns 0 or -ENOMEM. */
int pmg_values_make(struct pmg_values *values, const struct sheet *sheet, size_t n_threads);
/* Sets every value, and the time, to NaN. */
void pmg_values_forget(struct pmg_values *values);
/* Copies a column of @sheet, which must have the same rows. */
void pmg_values_take(struct pmg_values *values, size_t thread, const struct sheet *sheet,
		     size_t column);
void pmg_values_clear(struct pmg_values *values);

/* NaN if there is no such cell. */
double pmg_value_of_event(const struct pmg_values *values, size_t event, size_t thread);
double pmg_value_of_metric(const struct pmg_values *values, size_t metric, size_t thread);
