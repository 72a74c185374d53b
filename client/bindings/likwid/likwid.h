/* The part of LIKWID's library that pmugate serves: markers, pinning, and a collector's calls. */
#ifndef PMUGATE_LIKWID_H
#define PMUGATE_LIKWID_H

/* Programs written for LIKWID count on getting these. */
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "likwid-marker.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* The CPU that the caller runs on. */
int likwid_getProcessorId(void);

/* Both bind the calling thread to @cpu, and return 1 on success and 0 on failure. */
int likwid_pinThread(int cpu);
int likwid_pinProcess(int cpu);

/*
 * What ClusterCockpit's collector calls, from one thread at a time. An int is 0 or a negative errno
 * of <pmugate.h>, unless said otherwise; -ELIBACC means that the installation is incomplete.
 */

/* These two only check that the daemon answers, and the third that it serves @cpu. */
int topology_init(void);
int HPMinit(void);
int HPMaddThread(uint32_t cpu);

/* These do nothing: every mode goes through pmugate-accessd. */
void HPMmode(int mode);
void timer_init(void);
void topology_finalize(void);

/* Stores up to @room CPUs of a list such as "S1:0", and returns how many. */
int cpustr_to_cpulist(const char *list, int *cpus, int room);

/* The nominal clock in Hz, or 0 if it is unknown. */
uint64_t timer_getCycleClock(void);

/* Forgets all earlier sets. A thread is from now on an index into @cpus. */
int perfmon_init(int n_cpus, const int *cpus);

/* Takes "EVENT:COUNTER,...", and returns the number of the set. There may be 64. */
int perfmon_addEventSet(const char *events);

/* Takes a background lease for @set, in the place of any other set's. */
int perfmon_setupCounters(int set);
int perfmon_startCounters(void);
int perfmon_readCounters(void);
int perfmon_stopCounters(void);

/*
 * What the @event-th event of the string counted between the last two starts, reads or stops; NaN
 * unless it was counted for all of that time. A counter that several CPUs share has its value on
 * the first of them, and 0 on the others.
 */
double perfmon_getLastResult(int set, int event, int thread);

/* That time in seconds, or NaN. */
double perfmon_getLastTimeOfGroup(int set);

void perfmon_finalize(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
