/*
 * One group's values as LIKWID lays them out: a row for each counter or metric, and a column for
 * each CPU. `pmugate perfctr` prints sheets, and liblikwid hands out their cells.
 */
#pragma once

#include "client/result/numbers.h"
#include "client/session/session.h"
#include "client/source/daemon/lease.h"

#define SHEET_NO_EVENT (-1)
#define SHEET_ALL_BOXES UINT32_MAX

struct sheet_row {
	const char *name;
	const char *counter; /* NULL for a metric */
	/* For each column. NULL where another column has the socket's value, which shows as 0. */
	const struct pmg_part **cells;
	const struct pmg_breakdown *parts; /* that they are from; NULL if it counts nothing */

	/* Of an event. The indices are those of the group. */
	int event;	   /* SHEET_NO_EVENT for AMD's MERGE, which counts nothing */
	int whole;	   /* the event that the cells are a fraction of, or SHEET_NO_EVENT */
	uint32_t instance; /* of the box; or SHEET_ALL_BOXES if the event has just this row */

	/* Of a metric. A rate's cells may be over different times, and then do not add up. */
	const struct pmg_number *total; /* NULL unless it is a rate */
	bool joins_scopes;		/* so a CPU without a cell has no true 0 */
};

struct sheet_rows {
	struct sheet_row *items;
	size_t n;
};

struct sheet {
	const char *name;
	size_t number; /* of the group, from 1 */
	size_t n_columns;
	const struct pmg_place *places; /* one for each column */
	unsigned *cpus;
	struct sheet_rows events, metrics;
	struct pmg_arena arena;
};

/* All zeros give LIKWID's table: an event of several boxes has a row for each that was read. */
struct sheet_style {
	const struct pmg_boxes *boxes; /* if given: for each that the machine has, read or not */
	bool adds_boxes;	       /* such an event has one row, with their sum */
	bool omits_merges;
};

/* Adds what LIKWID means by @argument, which is a group's name or an event string. */
int sheet_add_group(struct pmg_session *session, const char *argument, struct pmg_error *err);

/*
 * Of the @index-th group of the lease that @numbers were counted under. The cells borrow from those
 * numbers. Returns 0 or -ENOMEM; clear the sheet in either case.
 */
int sheet_make(struct sheet *sheet, const struct pmg_lease *lease,
	       const struct pmg_numbers *numbers, size_t index, struct sheet_style style);
void sheet_clear(struct sheet *sheet);

/* The cell that covers the CPU of @column, in that column or another. NULL if there is none. */
const struct pmg_part *sheet_covering_cell(const struct sheet *sheet, const struct sheet_row *row,
					   size_t column);
