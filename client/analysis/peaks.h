/* The ceilings of a result: the most that its CPUs can compute, and move from each level. */
#pragma once

#include "client/result/result.h"

enum pmg_peak_id {
	PMG_PEAK_MEMORY,
	PMG_PEAK_L3,
	PMG_PEAK_L2,
	PMG_PEAK_L1,
	PMG_PEAK_DP,
	PMG_PEAK_SP,
	PMG_N_PEAKS,
};

/* "memory", "l3", "dp"..., and "GBytes/s" or "GFLOP/s". */
const char *pmg_peak_name(enum pmg_peak_id id);
const char *pmg_peak_unit(enum pmg_peak_id id);

struct pmg_ceiling {
	double value;	  /* in its unit, for all hosts together; 0 if it is not known */
	bool is_measured; /* by `pmugate peaks`; any other must be shown as "nominal" */
	/* It is what the whole sockets deliver, and the result has only some of their cores. */
	bool is_of_sockets;
	char origin[128]; /* what it was made from, such as "2 cores × 2.1 GHz × 32 operations a
			     cycle" */
};

struct pmg_ceilings {
	struct pmg_ceiling of[PMG_N_PEAKS];
};

/*
 * The ceilings of the CPUs that @result has measured: the stored peaks of its kind of node, or
 * else the data sheet's. The caches have no nominal ones, and a result that follows threads has
 * no ceilings. Returns 0, -ENOMEM, or -EINVAL with a message if the stored peaks are damaged.
 * @ceilings then has the nominal ones.
 */
int pmg_ceilings_of(const struct pmg_result *result, struct pmg_ceilings *ceilings,
		    struct pmg_error *err);

/* Fails as that would for a result of @machine, so that a command can refuse before it runs. */
int pmg_peaks_check(const struct pmg_machine *machine, struct pmg_error *err);
