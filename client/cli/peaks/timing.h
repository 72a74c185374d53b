/* Finds each peak: the best of several short trials of each kernel that suits it. */
#pragma once

#include "client/analysis/peak_store.h"
#include "client/cli/peaks/team.h"

struct timed_peak {
	double value; /* 0 if the CPU has no such cache, or no thread got its CPU */
	const char *kernel;
	bool is_disturbed; /* others took the CPUs in every trial, so the true peak is higher */
};

/* @shape is that of @cpus. It shows its progress on stderr. Returns 0, or an error of team.h. */
int time_peaks(const struct pmg_cpulist *cpus, struct pmg_shape shape,
	       struct timed_peak peaks[PMG_N_PEAKS], struct pmg_error *err);
