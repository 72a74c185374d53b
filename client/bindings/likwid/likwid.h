/*
 * The part of LIKWID's library that pmugate serves: markers, counters, the machine's topology and
 * the timer. The structures have the layouts of LIKWID 5.2 and 5.3.
 *
 * No call prints or exits, and any thread may call. Unless said otherwise, an int is 0, a count or
 * an index, or else a negative errno of <pmugate.h>; -ELIBACC means that the installation is
 * incomplete. A double that is not known to be right is NaN. A pointer belongs to the library until
 * the matching finalize call, and is NULL on failure.
 */
#ifndef PMUGATE_LIKWID_H
#define PMUGATE_LIKWID_H

/* Programs written for LIKWID count on getting these. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <string.h>

#include "likwid-marker.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Pinning */

/* The CPU that the caller runs on. */
int likwid_getProcessorId(void);
int affinity_threadGetProcessorId(void);
int affinity_processGetProcessorId(void);

/* All four bind the calling thread to @cpu. The first two return 1 on success, and else 0. */
int likwid_pinThread(int cpu);
int likwid_pinProcess(int cpu);
void affinity_pinThread(int cpu);
void affinity_pinProcess(int cpu);

/* The CPUs and their caches */

typedef struct {
	uint32_t family, model, stepping;
	uint32_t vendor, part; /* 0 on x86 */
	uint64_t clock;	       /* the nominal one in Hz, or 0 */
	int turbo;
	char *osname;	  /* the brand */
	char *name;	  /* LIKWID's for the model */
	char *short_name; /* that of its folder of groups */
	char *features;	  /* such as "SSE2 AVX " */
	int isIntel;
	char architecture[20];
	int supportUncore;
	int supportClientmem; /* 0 */
	uint64_t featureFlags;
	/* Intel's core counters, as CPUID describes them. */
	uint32_t perf_version, perf_num_ctr, perf_width_ctr, perf_num_fixed_ctr;
} CpuInfo, *CpuInfo_t;

/* The ids of a CPU that is offline are UINT32_MAX. */
typedef struct {
	uint32_t threadId; /* within its core */
	uint32_t coreId;   /* within the node */
	uint32_t packageId;
	uint32_t apicId; /* the kernel's number of the CPU */
	uint32_t dieId;	 /* within its package */
	uint32_t inCpuSet;
} HWThread;

typedef enum {
	NOCACHE,
	DATACACHE,
	INSTRUCTIONCACHE,
	UNIFIEDCACHE,
	ITLB,
	DTLB
} CacheType;

typedef struct {
	uint32_t level;
	CacheType type;
	uint32_t associativity, sets;
	uint32_t lineSize, size; /* in bytes */
	uint32_t threads;	 /* the CPUs that share it */
	uint32_t inclusive;
} CacheLevel;

typedef struct {
	uint32_t numHWThreads;
	uint32_t activeHWThreads; /* those that the caller may run on */
	uint32_t numSockets, numDies;
	uint32_t numCoresPerSocket, numThreadsPerCore;
	uint32_t numCacheLevels;
	HWThread *threadPool;	       /* by the kernel's number */
	CacheLevel *cacheLevels;       /* those for data, from L1 on */
	struct treeNode *topologyTree; /* NULL */
} CpuTopology, *CpuTopology_t;

/*
 * The machine is the one that the daemon describes; or this host, if no daemon runs and
 * $PMUGATE_SOCKET is not set. Each get call makes up for a missing init call.
 */
int topology_init(void);
CpuInfo_t get_cpuInfo(void);
CpuTopology_t get_cpuTopology(void);
void topology_finalize(void);

/* NUMA nodes */

typedef struct {
	uint32_t id;
	uint64_t totalMemory, freeMemory; /* in KiB, at the init call; 0 if not known */
	uint32_t numberOfProcessors;
	uint32_t *processors;
	uint32_t numberOfDistances;
	uint32_t *distances;
} NumaNode;

typedef struct {
	uint32_t numberOfNodes;
	NumaNode *nodes;
} NumaTopology, *NumaTopology_t;

int numa_init(void);
NumaTopology_t get_numaTopology(void);
int likwid_getNumberOfNodes(void);
void numa_finalize(void);

/* Affinity domains: N, and then each Sn, Dn, Cn and Mn, with the CPUs that the caller may run on */

/* LIKWID has these from the library bstrlib, of which a tag needs no more. */
#ifndef BSTRLIB_INCLUDE
typedef struct tagbstring {
	int mlen, slen;
	unsigned char *data;
} * bstring;
#define bdata(string) ((char *)(string)->data)
#define blength(string) ((string)->slen)
#endif

typedef struct {
	bstring tag; /* bdata() gives its text */
	uint32_t numberOfProcessors, numberOfCores;
	int *processorList; /* the threads of a core are adjacent */
} AffinityDomain;

typedef struct {
	uint32_t numberOfSocketDomains, numberOfNumaDomains;
	uint32_t numberOfProcessorsPerSocket;
	uint32_t numberOfCacheDomains, numberOfCoresPerCache, numberOfProcessorsPerCache;
	uint32_t numberOfAffinityDomains;
	AffinityDomain *domains;
} AffinityDomains, *AffinityDomains_t;

int affinity_init(void);
/* A program that was linked with LIKWID 5.4 or later gets the layout of those releases. */
AffinityDomains_t get_affinityDomains(void);
void affinity_finalize(void);

/* Stores up to @room CPUs of a list such as "S1:0", and returns how many. */
int cpustr_to_cpulist(const char *list, int *cpus, int room);

/* The timer, which reads the time-stamp counter */

typedef union {
	uint64_t int64;
	struct {
		uint32_t lo, hi;
	} int32;
} TscCounter;

typedef struct {
	TscCounter start, stop;
} TimerData;

void timer_start(TimerData *timer);
void timer_stop(TimerData *timer);
void timer_reset(TimerData *timer);
uint64_t timer_printCycles(const TimerData *timer);
/* In seconds. The first call takes 20 ms to time the counter, unless timer_init() has. */
double timer_print(const TimerData *timer);

/* Both give the nominal clock in Hz, or else the rate of the counter. */
uint64_t timer_getCycleClock(void);
uint64_t timer_getCpuClock(void);

/* The cycles that are taken off each measurement: 0. */
uint64_t timer_getBaseline(void);
/* Returns the microseconds that a signal has cut off. */
int timer_sleep(unsigned long microseconds);
void timer_init(void);
void timer_finalize(void);

/* Access to the counters */

typedef enum {
	ACCESSMODE_PERF = -1,
	ACCESSMODE_DIRECT,
	ACCESSMODE_DAEMON
} AccessMode;

#define DEBUGLEV_ONLY_ERROR 0
#define DEBUGLEV_INFO 1
#define DEBUGLEV_DETAIL 2
#define DEBUGLEV_DEVELOP 3

/* These check that the daemon answers, and that it serves @cpu. */
int HPMinit(void);
int HPMaddThread(uint32_t cpu);

/* These do nothing: every mode goes through pmugate-accessd. */
void HPMmode(int mode);
void HPMfinalize(void);
void perfmon_setVerbosity(int level);

/* Event sets. Where a @set is negative, the active one is meant. */

/*
 * Forgets all earlier sets. A thread is from now on an index into @cpus. Without this call, a
 * program whose markers are on has their CPUs and sets, by $LIKWID_THREADS and $LIKWID_EVENTS.
 * Those sets name the values of likwid_markerGetRegion(), and have none of their own. There are no
 * such sets if the wrapper counts other events than the variable has.
 */
int perfmon_init(int n_cpus, const int *cpus);
void perfmon_finalize(void);

/* Takes a group's name or "EVENT:COUNTER,...", and returns the set's number. There may be 64. */
int perfmon_addEventSet(const char *events);

/*
 * Makes @set the active one, and takes its counters. If the library was loaded with dlopen(), as a
 * collector does, the lease is a background one: a reading is then -EBUSY if a job has cut into it.
 */
int perfmon_setupCounters(int set);
int perfmon_startCounters(void);
/* Gives the counters back, until the next start. */
int perfmon_stopCounters(void);
/* Stops the active set, and starts @set. */
int perfmon_switchActiveGroup(int set);

/* Each ends the last interval, of all threads or of one, and begins the next. */
int perfmon_readCounters(void);
int perfmon_readGroupCounters(int set);
int perfmon_readCountersCpu(int cpu);
int perfmon_readGroupThreadCounters(int set, int thread);

/*
 * The rows of `pmugate perfctr`, for all the time that the set has run and for its last interval.
 * A value is NaN unless it was counted for all of that time. A counter that several CPUs share has
 * its value on the first of them, and 0 on the others. A metric that also uses the CPUs' own
 * counters is computed once for them all, and is NaN on the others.
 */
double perfmon_getResult(int set, int event, int thread);
double perfmon_getMetric(int set, int metric, int thread);
double perfmon_getTimeOfGroup(int set);
double perfmon_getLastResult(int set, int event, int thread);
double perfmon_getLastMetric(int set, int metric, int thread);
double perfmon_getLastTimeOfGroup(int set);

int perfmon_getNumberOfThreads(void);
int perfmon_getNumberOfGroups(void);
int perfmon_getIdOfActiveGroup(void); /* -1 if there is none */
int perfmon_getNumberOfEvents(int set);
int perfmon_getNumberOfMetrics(int set);

char *perfmon_getGroupName(int set);
char *perfmon_getGroupInfoShort(int set);
char *perfmon_getGroupInfoLong(int set);
char *perfmon_getEventName(int set, int event);
char *perfmon_getCounterName(int set, int event);
char *perfmon_getMetricName(int set, int metric);

/* Returns the number of groups that this CPU has. The second call releases the three lists. */
int perfmon_getGroups(char ***names, char ***summaries, char ***descriptions);
void perfmon_returnGroups(int n, char **names, char **summaries, char **descriptions);

/* The regions of a marker file. Here a thread is an index into the region's own CPUs. */

/*
 * Returns the number of regions. For their metrics, add the sets of the run in their order. A file
 * is -EINVAL if it is damaged, or if a region has another number of events than its set.
 */
int perfmon_readMarkerFile(const char *path);
void perfmon_destroyMarkerResults(void);

int perfmon_getNumberOfRegions(void);
char *perfmon_getTagOfRegion(int region);
int perfmon_getGroupOfRegion(int region);
int perfmon_getEventsOfRegion(int region);
int perfmon_getMetricsOfRegion(int region);
int perfmon_getThreadsOfRegion(int region);
int perfmon_getCpulistOfRegion(int region, int room, int *cpus);
int perfmon_getCountOfRegion(int region, int thread);
double perfmon_getTimeOfRegion(int region, int thread);
double perfmon_getResultOfRegionThread(int region, int event, int thread);
double perfmon_getMetricOfRegionThread(int region, int metric, int thread);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
