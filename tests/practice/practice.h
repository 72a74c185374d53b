/* What the guide's program shares with the library that stands in for the node's kernel. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

#include "tests/sim/sim.h"

#define PRACTICE_CPUS 8 /* as in practice.sh */
#define PRACTICE_PATH_SIZE 256

/* Where a process leaves the simulated CPU time that it has used, as a uint64_t of nanoseconds. */
static inline const char *practice_cpu_time_file(pid_t pid, char path[PRACTICE_PATH_SIZE])
{
	snprintf(path, PRACTICE_PATH_SIZE, "%s.cpu-time.%d", getenv(SIM_STATE_VARIABLE) ?: "", pid);
	return path;
}
