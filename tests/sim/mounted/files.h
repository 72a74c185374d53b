/* The files whose contents come from the model at each access, served through FUSE. */
#pragma once

#include "tests/sim/sim.h"

struct files_options {
	bool no_msr, no_cpuid;
};

/*
 * Starts the server and puts each file where the kernel would have it. Returns the pid of the
 * server, which also ends when its parent does.
 */
pid_t files_mount(struct sim *sim, int fuse, const struct files_options *options);
