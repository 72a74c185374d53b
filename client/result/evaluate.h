/* From a result's counts to its metrics and totals, wherever those counts came from. */
#pragma once

#include "client/groups/group.h"
#include "client/machine/selection.h"
#include "client/result/result.h"

/*
 * Is shown what each metric's total is computed from, so that the totals of several hosts can be
 * joined. The inputs are those of the average one of @n_averaged domains or, if that is 0, sums.
 */
struct pmg_observer {
	void (*see)(struct pmg_observer *observer, const struct pmg_group_metric *metric,
		    struct pmg_formula_inputs *inputs, double n_averaged);
};

/*
 * Adds the metrics and totals of the @index-th group of @result, whose formulas are in @group.
 * Each event has at least one count in each of @selection's domains of its scope, and no other.
 */
int pmg_result_evaluate(struct pmg_result *result, size_t index, const struct pmg_group *group,
			const struct pmg_selection *selection, struct pmg_error *err);
