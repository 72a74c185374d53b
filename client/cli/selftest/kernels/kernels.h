/* Loops whose counts are known. checks.c says what one round of each does. */
#pragma once

#include <stdint.h>

/* The exit status of selftest-kernels, after a message, if a kernel cannot run here. */
#define KERNEL_CANNOT_RUN 3
#define KERNEL_REGION "kernel"

struct kernel {
	const char *name;
	/* @rounds is at least 1. */
	void (*run)(const struct kernel *kernel, uint64_t rounds);
	/* Optional. Returns NULL, or why the kernel cannot run here. */
	const char *(*prepare)(void);
};

/* NULL if there is none of that name. */
const struct kernel *kernel_find(const char *name);
