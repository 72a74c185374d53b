/* Looks straight into the simulator's state, since its reports are too slow for every input. */
#pragma once

#include "tests/sim/sim.h"

/* What running counters show, those of kernel perf aside. */
enum {
	SHOWS_ANYTHING = 1 << 0,
	SHOWS_KERNEL = 1 << 1,
	SHOWS_SIBLING = 1 << 2,
};

unsigned judge_cpu_shows(const struct sim *sim, unsigned cpu);
bool judge_uncore_runs(const struct sim *sim, unsigned socket);
bool judge_cpu_is_tagged(const struct sim *sim, unsigned cpu);
unsigned judge_rdpmc_switch(const struct sim *sim);
bool judge_saw_violation(const struct sim *sim);

/* A digest of every control register and freeze. Resource monitoring's selector is scratch. */
uint64_t judge_registers(const struct sim *sim);
