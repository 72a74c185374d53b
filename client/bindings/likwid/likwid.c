/* LIKWID's markers in terms of ours. */
#include <sched.h>
#include <stdlib.h>

#include "client/bindings/likwid/loader.h"
#include "client/marker/area.h"
#include "client/pmugate-marker.h"

/* With no wrapper, the counters go back at the close, and later pairs count nothing of ours. */
static bool counters_are_gone;

/* To LIKWID, starting an open region again is no error. The report still counts it. */
static inline int translate(int error)
{
	return error == -ENODEV ? -EFAULT : error == -EALREADY ? 0 : error;
}

static inline int result(int error)
{
	return __builtin_expect(error, 0) ? translate(error) : 0;
}

/* Any call attaches the process, by which the wrapper knows that the markers were compiled in. */
static bool markers_are_on(void)
{
	return pmg_marker_event(0) != NULL;
}

/* With no wrapper, LIKWID's variables may ask the library itself to measure and write a file. */
static bool wants_marker_file(void)
{
	return secure_getenv("LIKWID_FILEPATH") && !secure_getenv(PMG_AREA_VARIABLE);
}

void likwid_markerInit(void)
{
	if (wants_marker_file()) {
		const struct pmg_perfmon *calls = pmg_perfmon_enter();

		if (calls)
			calls->host_markers(markers_are_on);
		pmg_perfmon_leave();
	}
	if (markers_are_on())
		pmg_note_markers_on();
}

/* Threads are pinned as they are created, and set up by their first region. */
void likwid_markerThreadInit(void)
{
}

/* Where there is a wrapper, each pair is in its hands as soon as it ends. */
void likwid_markerClose(void)
{
	if (!wants_marker_file())
		return;

	const struct pmg_perfmon *calls = pmg_perfmon_enter();
	if (calls && calls->close_markers())
		__atomic_store_n(&counters_are_gone, true, __ATOMIC_RELAXED);
	pmg_perfmon_leave();
}

int likwid_markerRegisterRegion(const char *tag)
{
	return result(pmg_region_prepare(pmg_region_get(tag)));
}

int likwid_markerStartRegion(const char *tag)
{
	return result(pmg_marker_begin(tag));
}

int likwid_markerStopRegion(const char *tag)
{
	return result(pmg_marker_end(tag));
}

int likwid_markerResetRegion(const char *tag)
{
	return result(pmg_region_reset(pmg_region_get(tag)));
}

void likwid_markerNextGroup(void)
{
	if (pmg_marker_next_group() == 0)
		pmg_note_marker_switch();
}

void likwid_markerGetRegion(const char *tag, int *n_events, double *events, double *seconds,
			    int *calls)
{
	struct pmg_region_totals totals = { 0 };
	int room = n_events && events && *n_events > 0 ? *n_events : 0;
	int n = 0;

	if (!__atomic_load_n(&counters_are_gone, __ATOMIC_RELAXED))
		n = pmg_region_read(pmg_region_get(tag), &totals, events, (size_t)room);
	if (n_events)
		*n_events = n < 0 ? 0 : n < room ? n : room;
	if (seconds)
		*seconds = totals.seconds;
	if (calls)
		*calls = totals.calls < INT_MAX ? (int)totals.calls : INT_MAX;
}

int likwid_markerWriteFile(const char *path)
{
	if (!markers_are_on())
		return -EFAULT;
	if (!wants_marker_file())
		return -ENOTSUP;

	const struct pmg_perfmon *calls = pmg_perfmon_enter();
	int r = calls ? calls->write_markers(path) : -ELIBACC;
	pmg_perfmon_leave();
	return r;
}

int likwid_getProcessorId(void)
{
	return sched_getcpu();
}

int likwid_pinThread(int cpu)
{
	cpu_set_t set[WIRE_MAX_CPUS / CPU_SETSIZE];

	if (cpu < 0 || cpu >= WIRE_MAX_CPUS)
		return 0;
	CPU_ZERO_S(sizeof(set), set);
	CPU_SET_S(cpu, sizeof(set), set);
	return sched_setaffinity(0, sizeof(set), set) == 0;
}

int likwid_pinProcess(int cpu)
{
	return likwid_pinThread(cpu);
}
