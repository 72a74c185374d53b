/* One group's values as LIKWID lays them out: a row for each counter or metric, a column a CPU. */
#pragma once

#include "client/cli/perfctr/perfctr.h"
#include "client/regions/regions.h"

struct sheet_row {
	char *name;
	char *counter; /* NULL for a metric */
	/* For each column. NULL where another column has the socket's value, which shows as 0. */
	const struct pmg_value **cells;
};

struct sheet_rows {
	struct sheet_row *items;
	size_t n;
};

struct sheet {
	const char *name;
	size_t number; /* of the group, from 1 */
	size_t n_columns;
	unsigned *cpus;
	struct sheet_rows events, metrics;
};

/*
 * Of the @index-th group of the report's result or, if that is not NULL, of @region's. The sheet
 * borrows their values. Returns 0 or -ENOMEM; clear it in either case.
 */
int sheet_make(struct sheet *sheet, const struct pmg_report *report,
	       const struct pmg_region_view *region, size_t index);
void sheet_clear(struct sheet *sheet);
