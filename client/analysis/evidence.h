/*
 * What `pmugate summary` counts: one group, made for the node and the caller. Its metrics are the
 * evidence of the verdict, and their formulas are in the files summary.metrics.
 */
#pragma once

#include "client/machine/selection.h"
#include "client/result/numbers.h"

#define PMG_SUMMARY_GROUP "SUMMARY"

/* Where all must fit the counters at once, the earlier ones have the first claim. */
enum pmg_evidence {
	PMG_CPU_TIME,
	PMG_CYCLES,
	PMG_IPC,
	PMG_WIDTH_USED,
	PMG_CLOCK,
	PMG_DRAM_STALLS,
	PMG_CACHE_STALLS,
	PMG_FETCH_STALLS,
	PMG_DP_RATE,
	PMG_FP_RATE, /* of both precisions, where one event counts them */
	PMG_MISPREDICT_COST,
	PMG_SP_RATE,
	PMG_IN_VECTORS,
	PMG_IN_512_BITS,
	PMG_BANDWIDTH,
	PMG_OWN_BANDWIDTH,
	PMG_INTENSITY,
	PMG_OWN_INTENSITY,
	PMG_ENERGY,
	PMG_POWER,
	PMG_FRONTEND_BOUND,
	PMG_BAD_SPECULATION,
	PMG_BACKEND_BOUND,
	PMG_RETIRING,
	PMG_SMT_CONTENTION,
	PMG_CORE_BOUND,
	PMG_N_EVIDENCE,
};

/* What limits the choice. */
struct pmg_summary_terms {
	const struct pmg_selection *selection;
	bool is_perf;	   /* there is no daemon */
	bool has_counters; /* false where the kernel offers only its software events */
	bool has_regions;
	bool must_fit; /* events cannot take turns */
};

/*
 * Makes the group. Evidence that the terms rule out is a metric whose fault says why. Returns 0,
 * -EACCES if the caller may count nothing, or an error of pmg_metrics_load().
 */
int pmg_summary_group(const struct pmg_summary_terms *terms, struct pmg_group **out,
		      struct pmg_error *err);

bool pmg_is_summary(const struct pmg_result *result);

#define PMG_NO_EVIDENCE SIZE_MAX

/* The column of a summary that has this evidence, or PMG_NO_EVIDENCE. */
size_t pmg_evidence_column(const struct pmg_schema *schema, enum pmg_evidence evidence);

/* Where the sockets' traffic gives a summary no number, puts that of RDT in its place. */
void pmg_fall_back_on_own_traffic(struct pmg_numbers *numbers);
