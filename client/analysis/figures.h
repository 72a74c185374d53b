/* What a summary shows of one section, and what its verdict is judged by. */
#pragma once

#include "client/analysis/evidence.h"
#include "client/analysis/peaks.h"

/* They continue enum pmg_evidence, from which they are derived. Shares are in percent. */
enum {
	PMG_BUSY_CPUS = PMG_N_EVIDENCE, /* the CPU time over the section's */
	PMG_IDLE_SHARE,			/* of the time, on the busiest CPU */
	PMG_IMBALANCE,			/* by how much that CPU exceeds the mean */
	PMG_KERNEL_SHARE,		/* of the CPU time */
	PMG_GBYTES,			/* a second; our own traffic, wherever that is known */
	PMG_GFLOPS,
	PMG_BANDWIDTH_SHARE, /* of the ceiling; it has no number for others' traffic */
	PMG_BUSIEST_SOCKET,  /* that share, where it is highest */
	PMG_FLOPS_SHARE,
	PMG_EXECUTING, /* Retiring and Core_Bound */
	PMG_UNSTALLED, /* the cycles that none of the four kinds of stall accounts for */
	PMG_N_FIGURES,
};

/* Its strings live as long as the numbers that it was made from. */
struct pmg_figures {
	struct pmg_number of[PMG_N_FIGURES];
	double seconds;
	size_t n_cpus, n_working; /* or threads; both are 0 where only the total is known */
	bool is_whole_run;
	bool traffic_is_own;	/* from RDT */
	bool traffic_is_shared; /* it includes that of other busy CPUs */
	bool energy_is_shared;
	bool lacks_precision; /* singles and doubles were counted as one */
	bool lacks_sp;	      /* the operations are those in double precision alone */
	const struct pmg_ceilings *ceilings;
};

void pmg_figures_of(const struct pmg_numbers *numbers, const struct pmg_ceilings *ceilings,
		    struct pmg_figures *figures);

/* "measured" or "nominal". */
static inline const char *pmg_ceiling_kind(const struct pmg_figures *figures, enum pmg_peak_id id)
{
	return figures->ceilings->of[id].is_measured ? "measured" : "nominal";
}
