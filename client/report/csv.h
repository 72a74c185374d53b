/* What the CSV of a result shares with that of a comparison. */
#pragma once

#include "client/formula/number.h"
#include "client/report/syntax/csv.h"

/* The exact count or the value, or an empty field. */
void pmg_csv_value(struct pmg_csv *csv, const struct pmg_number *number);
