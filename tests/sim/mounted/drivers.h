/* What the kernel's drivers do between a file and the hardware, errors included. */
#pragma once

#include "tests/sim/sim.h"

struct access {
	struct sim *sim;
	const char *path;
	unsigned unit;	       /* the CPU, or the handle of the PCI function */
	uint64_t capabilities; /* the opener's effective set, at the time of open() */
	uint64_t offset;
	size_t size;
	bool kill; /* set by a write after which the caller must die */
};

/* Each returns -errno on failure. A driver without `open` lets anyone in whom the mode does. */
struct driver {
	off_t size;
	int (*open)(struct access *access);
	ssize_t (*read)(struct access *access, char *data);
	ssize_t (*write)(struct access *access, const char *data);
};

extern const struct driver msr_driver, cpuid_driver, config_driver, text_driver;
