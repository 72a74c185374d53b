/* A thread on each chosen CPU, with memory of its own. They all run one kernel at a time. */
#pragma once

#include "client/cli/peaks/kernels.h"
#include "client/machine/cpulist.h"

struct team;

/* Returns 0, -ENOMEM, or -EACCES if a CPU is not ours. */
int team_start(const struct pmg_cpulist *cpus, size_t bytes_each, struct team **team,
	       struct pmg_error *err);
void team_stop(struct team *team);

static inline void team_stopp(struct team **team)
{
	team_stop(*team);
}

struct trial {
	/* In a second: of all threads together, and the sum of each one's while it had its CPU. */
	double joint_rate, own_rate;
	double cpu_share; /* of the time in which the threads had their CPUs */
};

/* Each thread runs @kernel on the first @bytes of its memory, for about @seconds. */
struct trial team_run(struct team *team, const struct kernel *kernel, size_t bytes, double seconds);
