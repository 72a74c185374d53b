/* What holds a program up, as far as the numbers of a summary tell. docs/summary.md has the rules.
 */
#pragma once

#include "client/analysis/figures.h"

enum pmg_bound {
	PMG_BOUND_UNKNOWN,
	PMG_BOUND_MEMORY_BANDWIDTH,
	PMG_BOUND_MEMORY,
	PMG_BOUND_CACHE,
	PMG_BOUND_COMPUTE,
	PMG_BOUND_FRONT_END,
	PMG_BOUND_SPECULATION,
	PMG_BOUND_IMBALANCE,
	PMG_BOUND_IDLE,
	PMG_N_BOUNDS,
};

/* The word that JSON and tables have for it, such as "memory-bandwidth". */
const char *pmg_bound_name(enum pmg_bound bound);

/* Its strings live as long as the numbers that it was made from. */
struct pmg_verdict {
	enum pmg_bound bound;
	const char *finding; /* a sentence with the evidence, or with why there is no verdict */
	const char *advice;  /* the next step; it may be empty */
	struct pmg_figures figures;
};

/*
 * The ceilings of a verdict or a roofline. Damaged stored peaks give way to the nominal ones,
 * which are labelled so. Returns 0 or -ENOMEM.
 */
int pmg_summary_ceilings(const struct pmg_result *result, struct pmg_ceilings *ceilings);

/*
 * Judges a section of a summary, after pmg_analyse(). The advice for a whole run names the region
 * to begin with. Returns 0 or -ENOMEM.
 */
int pmg_judge(struct pmg_numbers *numbers, const struct pmg_ceilings *ceilings,
	      struct pmg_verdict *verdict);

#define PMG_SUMMARY_REGIONS 8

/* Fills @longest with the regions that took most time, longest first. Returns their number. */
size_t pmg_longest_regions(const struct pmg_result *result,
			   const struct pmg_section *longest[PMG_SUMMARY_REGIONS]);
