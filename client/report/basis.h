/* The keys of a JSON result that let `pmugate report` print it again and merge it with others. */
#pragma once

#include "client/report/report.h"

/* Each key comes with the comma before it. */

/* The job, the machine's layout and the formulas. Returns 0 or -ENOMEM. */
int pmg_basis_of_run(FILE *out, const struct pmg_report *report);

/* The readings of one of @result's counts, or the range of one of its totals. */
void pmg_basis_of_value(FILE *out, const struct pmg_result *result, const struct pmg_value *value);
