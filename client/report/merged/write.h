/* What the writers of a job share. */
#pragma once

#include "client/report/text/text.h"
#include "client/stored/merge.h"

/* JSON keys, without braces or a comma around them. */
void pmg_put_column_keys(FILE *out, const struct pmg_column *column);
void pmg_put_cell_keys(FILE *out, const struct pmg_cell *cell);

/* A CSV cell with the comma before it: the number, or nothing. */
void pmg_put_csv_number(FILE *out, const struct pmg_cell *cell);

/* A table's cell: the number or the status. */
void pmg_add_number(struct pmg_table *table, const struct pmg_column *column,
		    const struct pmg_cell *cell);
/* The same for "NAME [UNIT]", indented as in the top-down tree. */
void pmg_add_name(struct pmg_table *table, const struct pmg_column *column);
