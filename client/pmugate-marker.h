/*
 * Marker regions: counters for parts of a program, for each thread.
 *
 *	PMG_BEGIN("triad");
 *	...
 *	PMG_END("triad");
 *
 * Build with `pkg-config --cflags --libs pmugate-marker`, and run under `pmugate stat -m`. Without
 * that the calls do nothing. With -DPMG_MARKERS=0 the macros compile to nothing.
 *
 * There is nothing to initialise or close. Regions may nest and overlap; a pair begins and ends in
 * one thread. No call prints, and none may be made from a signal handler. They return 0 or:
 *
 *	-ENODEV    the program does not run under `pmugate stat -m`
 *	-EALREADY  the region was open; its pair starts again
 *	-ENOENT    the region was not open
 *	-EBUSY     the region is open, so it cannot be reset
 *	-EINVAL    a NULL name or handle
 *	-ENOSPC    a limit was reached; the report says so
 */
#ifndef PMUGATE_MARKER_H
#define PMUGATE_MARKER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define PMG_MAX_REGIONS 16384	 /* names in one process */
#define PMG_MAX_REGION_NAME 4096 /* bytes */

/* Saves a jump, and keeps the loader's lazy binding out of the first pair. */
#ifdef __has_attribute
#if __has_attribute(noplt)
#define PMG_DIRECT __attribute__((noplt))
#endif
#endif
#ifndef PMG_DIRECT
#define PMG_DIRECT
#endif

/* A name may be any text, and is copied. */
PMG_DIRECT int pmg_marker_begin(const char *name);
PMG_DIRECT int pmg_marker_end(const char *name);

/* A handle saves the look-up. It serves every thread, for good. NULL past a limit. */
struct pmg_region *pmg_region_get(const char *name);
PMG_DIRECT int pmg_region_begin(struct pmg_region *region);
PMG_DIRECT int pmg_region_end(struct pmg_region *region);

/* Does for this thread what its first begin would have to do. */
int pmg_region_prepare(struct pmg_region *region);

struct pmg_region_totals {
	uint64_t calls;	    /* pairs that are in the totals */
	uint64_t migrated;  /* pairs left out because the thread changed CPU */
	uint64_t preempted; /* pairs in the totals in which the thread was seen to lose its CPU */
	double seconds;
	uint64_t reserved[4];
};

/*
 * This thread's totals for the current group. Fills up to @n @values in the order of the group's
 * events, and returns how many events it has. An event that sees a whole socket has the value for
 * all threads there. A value that cannot be vouched for is NaN. Either pointer may be NULL.
 */
int pmg_region_read(struct pmg_region *region, struct pmg_region_totals *totals, double *values,
		    size_t n);

/* The name of the current group's @index-th event, or NULL. */
const char *pmg_marker_event(size_t index);

/* Zeroes this thread's totals, and those that it shares with the others of its socket. */
int pmg_region_reset(struct pmg_region *region);

/*
 * Makes the next -g the current group, for all threads, round and round. Call it while no region
 * is open. Groups that fit the counters together are all counted all the time.
 */
int pmg_marker_next_group(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#if !defined(PMG_MARKERS) || PMG_MARKERS
#define PMG_BEGIN(name) ((void)pmg_marker_begin(name))
#define PMG_END(name) ((void)pmg_marker_end(name))
#define PMG_REGION_GET(name) pmg_region_get(name)
#define PMG_REGION_BEGIN(region) ((void)pmg_region_begin(region))
#define PMG_REGION_END(region) ((void)pmg_region_end(region))
#else
#define PMG_BEGIN(name) ((void)sizeof(name))
#define PMG_END(name) ((void)sizeof(name))
#define PMG_REGION_GET(name) ((void)sizeof(name), (struct pmg_region *)NULL)
#define PMG_REGION_BEGIN(region) ((void)sizeof(region))
#define PMG_REGION_END(region) ((void)sizeof(region))
#endif

#endif
