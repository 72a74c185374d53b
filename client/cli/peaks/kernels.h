/* The loops that `pmugate peaks` times. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define KERNEL_MAX_STREAMS 4
/* The length of a stream is a multiple of this, and its address a multiple of 64. */
#define KERNEL_BLOCK 512

struct kernel {
	const char *name;
	/* Goes once through @bytes of each stream. Returns the bytes moved, or the operations done.
	 */
	size_t (*run)(char *const *streams, size_t bytes);
	unsigned n_streams;
	bool is_for_memory; /* it bypasses the caches, or only helps to keep more misses in flight
			     */
};

enum {
	N_TRAFFIC_KERNELS = 7
};

struct kernel_set {
	const char *vectors; /* such as "AVX-512" */
	struct kernel traffic[N_TRAFFIC_KERNELS];
	struct kernel dp, sp;
};

/* With the widest vectors that this CPU has. */
const struct kernel_set *kernels_for_this_cpu(void);
