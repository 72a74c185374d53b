/*
 * LIKWID's marker interface, served by pmugate. Build with -DLIKWID_PERFMON, without which the
 * macros are empty, and run under `pmugate stat -m`.
 *
 * With no such wrapper, $LIKWID_EVENTS, $LIKWID_THREADS and $LIKWID_FILEPATH have
 * likwid_markerInit() take the counters, and likwid_markerClose() write a marker file.
 *
 * Calls that return an int give 0 or a negative errno: -EFAULT when the markers are off,
 * otherwise as in <pmugate-marker.h>.
 */
#ifndef PMUGATE_LIKWID_MARKER_H
#define PMUGATE_LIKWID_MARKER_H

#ifdef __cplusplus
extern "C" {
#endif

/* Saves a jump, and keeps the loader's lazy binding out of the first pair. */
#ifdef __has_attribute
#if __has_attribute(noplt)
#define PMG_LIKWID_DIRECT __attribute__((noplt))
#endif
#endif
#ifndef PMG_LIKWID_DIRECT
#define PMG_LIKWID_DIRECT
#endif

#pragma GCC visibility push(default)

/* Under a wrapper, these three may be left out. */
void likwid_markerInit(void);
void likwid_markerThreadInit(void);
void likwid_markerClose(void);

int likwid_markerRegisterRegion(const char *tag);
PMG_LIKWID_DIRECT int likwid_markerStartRegion(const char *tag);
PMG_LIKWID_DIRECT int likwid_markerStopRegion(const char *tag);
int likwid_markerResetRegion(const char *tag);
void likwid_markerNextGroup(void);

/* This thread's totals. @n_events is the room in @events, and then how many were filled. */
void likwid_markerGetRegion(const char *tag, int *n_events, double *events, double *seconds,
			    int *calls);

/* Writes a marker file of the regions so far. Under a wrapper, which reports them, it is -ENOTSUP.
 */
int likwid_markerWriteFile(const char *path);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#ifdef LIKWID_PERFMON
#include "likwid.h"

#define LIKWID_MARKER_INIT likwid_markerInit()
#define LIKWID_MARKER_THREADINIT likwid_markerThreadInit()
#define LIKWID_MARKER_REGISTER(tag) likwid_markerRegisterRegion(tag)
#define LIKWID_MARKER_START(tag) likwid_markerStartRegion(tag)
#define LIKWID_MARKER_STOP(tag) likwid_markerStopRegion(tag)
#define LIKWID_MARKER_GET(tag, n_events, events, seconds, calls) \
	likwid_markerGetRegion(tag, n_events, events, seconds, calls)
#define LIKWID_MARKER_RESET(tag) likwid_markerResetRegion(tag)
#define LIKWID_MARKER_SWITCH likwid_markerNextGroup()
#define LIKWID_MARKER_WRITE_FILE(path) likwid_markerWriteFile(path)
#define LIKWID_MARKER_CLOSE likwid_markerClose()
#else
#define LIKWID_MARKER_INIT
#define LIKWID_MARKER_THREADINIT
#define LIKWID_MARKER_REGISTER(tag)
#define LIKWID_MARKER_START(tag)
#define LIKWID_MARKER_STOP(tag)
#define LIKWID_MARKER_GET(tag, n_events, events, seconds, calls)
#define LIKWID_MARKER_RESET(tag)
#define LIKWID_MARKER_SWITCH
#define LIKWID_MARKER_WRITE_FILE(path)
#define LIKWID_MARKER_CLOSE
#endif

/* pmugate measures no GPUs, so their markers are always empty. */
#define LIKWID_NVMARKER_INIT
#define LIKWID_NVMARKER_THREADINIT
#define LIKWID_NVMARKER_REGISTER(tag)
#define LIKWID_NVMARKER_START(tag)
#define LIKWID_NVMARKER_STOP(tag)
#define LIKWID_NVMARKER_GET(...)
#define LIKWID_NVMARKER_RESET(tag)
#define LIKWID_NVMARKER_SWITCH
#define LIKWID_NVMARKER_WRITE_FILE(path)
#define LIKWID_NVMARKER_CLOSE

#define NVMON_MARKER_INIT
#define NVMON_MARKER_THREADINIT
#define NVMON_MARKER_REGISTER(tag)
#define NVMON_MARKER_START(tag)
#define NVMON_MARKER_STOP(tag)
#define NVMON_MARKER_GET(...)
#define NVMON_MARKER_RESET(tag)
#define NVMON_MARKER_SWITCH
#define NVMON_MARKER_WRITE_FILE(path)
#define NVMON_MARKER_CLOSE

#define ROCMON_MARKER_INIT
#define ROCMON_MARKER_THREADINIT
#define ROCMON_MARKER_REGISTER(tag)
#define ROCMON_MARKER_START(tag)
#define ROCMON_MARKER_STOP(tag)
#define ROCMON_MARKER_GET(...)
#define ROCMON_MARKER_RESET(tag)
#define ROCMON_MARKER_SWITCH
#define ROCMON_MARKER_WRITE_FILE(path)
#define ROCMON_MARKER_CLOSE

#endif
