/* One group's values as LIKWID lays them out: a row for each counter or metric, a column a CPU. */
#pragma once

#include "client/cli/perfctr/perfctr.h"
#include "client/result/numbers.h"
#include "client/source/daemon/lease.h"

struct sheet_row {
	char *name;
	char *counter; /* NULL for a metric */
	/* For each column. NULL where another column has the socket's value, which shows as 0. */
	const struct pmg_number **cells;
	/* Of a rate. Its cells may be over different times, and then do not add up to this. */
	const struct pmg_number *total;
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
 * Of the @index-th group of the lease that @numbers were counted under. The sheet borrows them.
 * Returns 0 or -ENOMEM; clear it in either case.
 */
int sheet_make(struct sheet *sheet, const struct pmg_lease *lease,
	       const struct pmg_numbers *numbers, size_t index);
void sheet_clear(struct sheet *sheet);
