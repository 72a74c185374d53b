/* The part of LIKWID's library that pmugate serves: markers and pinning. */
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

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
