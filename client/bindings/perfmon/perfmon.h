/*
 * Between liblikwid and libpmugate-perfmon.so, which it loads at a collector's first call. So a
 * program that has only markers never loads the code that measures. likwid.h describes the calls.
 */
#pragma once

#include <stdint.h>

#define PMG_PERFMON_FILE "pmugate/libpmugate-perfmon.so" /* from the marker library's folder */
#define PMG_PERFMON_SYMBOL "pmg_perfmon"

struct pmg_perfmon {
	const char *release; /* the rest may differ between releases */
	int (*check_daemon)(void);
	int (*check_cpu)(uint32_t cpu);
	int (*list_cpus)(const char *list, int *cpus, int room);
	uint64_t (*nominal_hz)(void);
	int (*init)(int n_cpus, const int *cpus);
	int (*add_set)(const char *events);
	int (*set_up)(int set);
	int (*start)(void);
	int (*read)(void);
	int (*stop)(void);
	double (*last_result)(int set, int event, int thread);
	double (*last_seconds)(int set);
	void (*finalize)(void);
};

extern const struct pmg_perfmon pmg_perfmon __attribute__((visibility("default")));
