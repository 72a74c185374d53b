/*
 * Linux zeroes a counter that perf once used when a process that may use rdpmc next comes to its
 * CPU. Being that process before the lease begins keeps the zeroing out of the measurement.
 */
#pragma once

#include <sched.h>

#include "client/session/session.h"

struct pmg_affinity {
	cpu_set_t sets[WIRE_MAX_CPUS / CPU_SETSIZE];
};

/* Pins the calling thread to the first measured CPU. False if it could not come back later. */
bool pmg_visit_begin(const struct pmg_session *session, struct pmg_affinity *before);
/* Runs on each measured CPU that the thread may use. The measured program may use no others. */
void pmg_visit_all(const struct pmg_session *session);
/*
 * The opposite: keeps the calling thread off the measured CPUs, if it may run on others, so that
 * its work is not counted. A command that is forked meanwhile would be kept off them too.
 */
void pmg_visit_others(const struct pmg_session *session, struct pmg_affinity *before);
/* It does nothing if @before is all zeros. */
void pmg_visit_end(const struct pmg_affinity *before);
