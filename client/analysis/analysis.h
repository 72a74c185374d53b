/* What follows from a result's numbers. Writers get a section's numbers from here. */
#pragma once

#include "client/result/numbers.h"

/* As pmg_evaluate(), and then it marks the shares of a top-down tree, or completes a summary. */
int pmg_analyse(const struct pmg_result *result, const struct pmg_section *section,
		struct pmg_numbers *numbers);

/*
 * The same, for writing in @form. With PMG_SAMPLE_SOCKETS, each column has a part for each socket
 * in place of its CPUs and boxes. What perf counted belongs to no socket, and stays as it is.
 */
int pmg_analyse_in_form(const struct pmg_result *result, const struct pmg_section *section,
			enum pmg_sample_form form, struct pmg_numbers *numbers);

#define PMG_IN_TOTAL SIZE_MAX

/*
 * The share of the tree's @node-th node on the @part-th CPU or core, or PMG_IN_TOTAL. NULL in a
 * part if the node has another scope than the roots, as one with uncore events has.
 */
struct pmg_number *pmg_topdown_share(const struct pmg_numbers *numbers, size_t node, size_t part);

bool pmg_is_out_of_range(const struct pmg_number *share);
