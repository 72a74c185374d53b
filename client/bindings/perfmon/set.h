/* One of LIKWID's event sets: a background session, and its last values by position and thread. */
#pragma once

#include <stddef.h>

struct pmg_set;

/* The numbers of the CPUs, in the caller's order. */
struct pmg_threads {
	int *cpus;
	size_t n;
};

/* These give the codes of pmugate.h. The set borrows @threads. */
int pmg_set_open(const struct pmg_threads *threads, const char *events, struct pmg_set **set);
int pmg_set_acquire(struct pmg_set *set);
int pmg_set_start(struct pmg_set *set);
int pmg_set_read(struct pmg_set *set);
int pmg_set_stop(struct pmg_set *set);

/* NaN if there is none. */
double pmg_set_value(const struct pmg_set *set, size_t position, size_t thread);
double pmg_set_seconds(const struct pmg_set *set);

void pmg_set_free(struct pmg_set *set);
