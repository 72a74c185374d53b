/*
 * Between liblikwid and libpmugate-perfmon.so, which it loads at the first call that needs it. So a
 * program that has only markers never loads the code that measures. liblikwid lets one thread at a
 * time in. likwid.h describes the calls.
 */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "client/bindings/likwid/likwid.h"

#define PMG_PERFMON_FILE "pmugate/libpmugate-perfmon.so" /* from the marker library's folder */
#define PMG_PERFMON_SYMBOL "pmg_perfmon"

/* The calls that are passed on as they are: type, name, parameters, arguments. */
/* clang-format off */
#define PMG_PERFMON_CALLS(CALL, VOID_CALL) \
	VOID_CALL(void, perfmon_finalize, (void), ()) \
	CALL(int, perfmon_addEventSet, (const char *events), (events)) \
	CALL(int, perfmon_setupCounters, (int set), (set)) \
	CALL(int, perfmon_startCounters, (void), ()) \
	CALL(int, perfmon_stopCounters, (void), ()) \
	CALL(int, perfmon_switchActiveGroup, (int set), (set)) \
	CALL(int, perfmon_readCounters, (void), ()) \
	CALL(int, perfmon_readGroupCounters, (int set), (set)) \
	CALL(int, perfmon_readCountersCpu, (int cpu), (cpu)) \
	CALL(int, perfmon_readGroupThreadCounters, (int set, int thread), (set, thread)) \
	CALL(double, perfmon_getResult, (int set, int event, int thread), (set, event, thread)) \
	CALL(double, perfmon_getMetric, (int set, int metric, int thread), (set, metric, thread)) \
	CALL(double, perfmon_getTimeOfGroup, (int set), (set)) \
	CALL(double, perfmon_getLastResult, (int set, int event, int thread), (set, event, thread)) \
	CALL(double, perfmon_getLastMetric, (int set, int metric, int thread), (set, metric, thread)) \
	CALL(double, perfmon_getLastTimeOfGroup, (int set), (set)) \
	CALL(int, perfmon_getNumberOfThreads, (void), ()) \
	CALL(int, perfmon_getNumberOfGroups, (void), ()) \
	CALL(int, perfmon_getIdOfActiveGroup, (void), ()) \
	CALL(int, perfmon_getNumberOfEvents, (int set), (set)) \
	CALL(int, perfmon_getNumberOfMetrics, (int set), (set)) \
	CALL(char *, perfmon_getGroupName, (int set), (set)) \
	CALL(char *, perfmon_getGroupInfoShort, (int set), (set)) \
	CALL(char *, perfmon_getGroupInfoLong, (int set), (set)) \
	CALL(char *, perfmon_getEventName, (int set, int event), (set, event)) \
	CALL(char *, perfmon_getCounterName, (int set, int event), (set, event)) \
	CALL(char *, perfmon_getMetricName, (int set, int metric), (set, metric)) \
	CALL(int, perfmon_getGroups, (char ***names, char ***summaries, char ***descriptions), \
	     (names, summaries, descriptions)) \
	VOID_CALL(void, perfmon_returnGroups, (int n, char **names, char **summaries, char **descriptions), \
		  (n, names, summaries, descriptions)) \
	CALL(int, perfmon_readMarkerFile, (const char *path), (path)) \
	VOID_CALL(void, perfmon_destroyMarkerResults, (void), ()) \
	CALL(int, perfmon_getNumberOfRegions, (void), ()) \
	CALL(char *, perfmon_getTagOfRegion, (int region), (region)) \
	CALL(int, perfmon_getGroupOfRegion, (int region), (region)) \
	CALL(int, perfmon_getEventsOfRegion, (int region), (region)) \
	CALL(int, perfmon_getMetricsOfRegion, (int region), (region)) \
	CALL(int, perfmon_getThreadsOfRegion, (int region), (region)) \
	CALL(int, perfmon_getCpulistOfRegion, (int region, int room, int *cpus), (region, room, cpus)) \
	CALL(int, perfmon_getCountOfRegion, (int region, int thread), (region, thread)) \
	CALL(double, perfmon_getTimeOfRegion, (int region, int thread), (region, thread)) \
	CALL(double, perfmon_getResultOfRegionThread, (int region, int event, int thread), \
	     (region, event, thread)) \
	CALL(double, perfmon_getMetricOfRegionThread, (int region, int metric, int thread), \
	     (region, metric, thread))

#define PMG_MACHINE_CALLS(CALL, VOID_CALL) \
	CALL(int, HPMinit, (void), ()) \
	CALL(int, HPMaddThread, (uint32_t cpu), (cpu)) \
	CALL(int, topology_init, (void), ()) \
	CALL(CpuInfo_t, get_cpuInfo, (void), ()) \
	CALL(CpuTopology_t, get_cpuTopology, (void), ()) \
	VOID_CALL(void, topology_finalize, (void), ()) \
	CALL(int, numa_init, (void), ()) \
	CALL(NumaTopology_t, get_numaTopology, (void), ()) \
	CALL(int, likwid_getNumberOfNodes, (void), ()) \
	VOID_CALL(void, numa_finalize, (void), ()) \
	CALL(int, affinity_init, (void), ()) \
	CALL(AffinityDomains_t, get_affinityDomains, (void), ()) \
	VOID_CALL(void, affinity_finalize, (void), ()) \
	CALL(int, cpustr_to_cpulist, (const char *list, int *cpus, int room), (list, cpus, room))
/* clang-format on */

#define PMG_CALL_MEMBER(type, name, parameters, arguments) __typeof__(name) *(name);

#define PMG_NO_MARKERS (-1)

/* pmg_marker_event(), which libpmugate-perfmon.so is not linked with. */
typedef const char *pmg_marker_event_call(size_t index);

struct pmg_perfmon {
	const char *release; /* the rest may differ between releases */
	int (*perfmon_init)(int n_cpus, const int *cpus);
	PMG_PERFMON_CALLS(PMG_CALL_MEMBER, PMG_CALL_MEMBER)
	PMG_MACHINE_CALLS(PMG_CALL_MEMBER, PMG_CALL_MEMBER)

	/* Before each call: how often this process has changed the markers' group, or
	 * PMG_NO_MARKERS. */
	void (*follow_markers)(int n_switches, pmg_marker_event_call *marker_event);
	/* These are described in hosting.h. */
	void (*host_markers)(bool (*attach)(void));
	int (*write_markers)(const char *path);
	bool (*close_markers)(void);
};

extern const struct pmg_perfmon pmg_perfmon __attribute__((visibility("default")));
