/*
 * Measured peaks, in a file for each kind of node. After the header, each line is one peak, with
 * tabs between: name, value, CPUs, and how many cores, L3 caches, NUMA nodes and sockets those
 * CPUs lie in.
 */
#pragma once

#include <limits.h>
#include <stdio.h>

#include "client/analysis/peaks.h"

/* Two sets of CPUs with the same shape, on one kind of node, have the same peaks. */
struct pmg_shape {
	size_t n_cores, n_l3s, n_numa_nodes, n_sockets;
};

/* Of the host's measured CPUs, or with @of_all of all that it has. */
struct pmg_shape pmg_shape_of(const struct pmg_host *host, bool of_all);
bool pmg_is_same_shape(struct pmg_shape a, struct pmg_shape b);

struct pmg_stored_peak {
	enum pmg_peak_id id;
	double value;
	const char *cpus;
	struct pmg_shape shape;
};

/* Starts as all zeros. */
struct pmg_peak_store {
	char name[NAME_MAX]; /* of its file */
	struct pmg_stored_peak *peaks;
	size_t n;
	struct pmg_arena arena;
};

/* A host with the machine's CPUs, none of them measured. False if memory runs out. */
bool pmg_host_of_machine(const struct pmg_machine *machine, struct pmg_host *host,
			 struct pmg_arena *arena);

/*
 * Reads the user's peaks for this kind of node, or else the site's; there may be none. @source and
 * @brand are a result's or a machine's. Returns 0, -ENOMEM or -EINVAL. Clear @store in any case.
 */
int pmg_peak_store_read(struct pmg_peak_store *store, const char *source, const char *brand,
			const struct pmg_host *host, struct pmg_error *err);
/* Replaces the peak of the same name and shape, if there is one. False if memory runs out. */
bool pmg_peak_store_put(struct pmg_peak_store *store, struct pmg_stored_peak peak);
void pmg_peak_store_write(const struct pmg_peak_store *store, FILE *out);
void pmg_peak_store_clear(struct pmg_peak_store *store);
