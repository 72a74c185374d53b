/*
 * Usage: regions WORK
 *
 * Marks regions on CPUs 0 and 1, in which a shell runs WORK with the CPU's number behind it. Then
 * it prints them from the marker file, if there is to be one. It builds with any LIKWID.
 */
#include <likwid.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define N_CPUS 2
#define MAX_EVENTS 64

static const char *work;

static void mark(const char *tag, int cpu)
{
	char command[4096];

	snprintf(command, sizeof(command), "%s %d", work, cpu);
	likwid_markerStartRegion(tag);
	if (system(command) != 0) // NOLINT(cert-env33-c)
		exit(1);
	likwid_markerStopRegion(tag);
}

static void *second_thread(void *unused)
{
	likwid_pinThread(1);
	likwid_markerThreadInit();
	mark("both", 1);
	return unused;
}

/* The markers' values have their names from the active set. */
static void show_so_far(const char *tag)
{
	int set = perfmon_getIdOfActiveGroup(), n = MAX_EVENTS, calls;
	double values[MAX_EVENTS], seconds;

	likwid_markerGetRegion(tag, &n, values, &seconds, &calls);
	for (int i = 0; i < n; i++)
		printf("so far|%s|%s|%.7g|%d\n", perfmon_getGroupName(set),
		       perfmon_getEventName(set, i), values[i], calls);
}

static void show_thread(int region, int thread, int cpu)
{
	const char *tag = perfmon_getTagOfRegion(region);
	int set = perfmon_getGroupOfRegion(region);

	printf("%s %d|%d|calls|%d\n", tag, cpu, set, perfmon_getCountOfRegion(region, thread));
	printf("%s %d|%d|Runtime|%g\n", tag, cpu, set, perfmon_getTimeOfRegion(region, thread));
	for (int i = 0; i < perfmon_getEventsOfRegion(region); i++)
		printf("%s %d|%d|%s:%s|%.7g\n", tag, cpu, set, perfmon_getEventName(set, i),
		       perfmon_getCounterName(set, i),
		       perfmon_getResultOfRegionThread(region, i, thread));
	for (int i = 0; i < perfmon_getMetricsOfRegion(region); i++)
		printf("%s %d|%d|%s|%.7g\n", tag, cpu, set, perfmon_getMetricName(set, i),
		       perfmon_getMetricOfRegionThread(region, i, thread));
}

static int show_file(const char *path, char *events)
{
	int cpus[N_CPUS] = { 0, 1 };

	if (perfmon_init(N_CPUS, cpus) < 0)
		return 1;
	while (events)
		perfmon_addEventSet(strsep(&events, "|"));

	printf("file|regions|%d\n", perfmon_readMarkerFile(path));
	for (int region = 0; region < perfmon_getNumberOfRegions(); region++) {
		int n = perfmon_getCpulistOfRegion(region, perfmon_getThreadsOfRegion(region),
						   cpus);

		for (int thread = 0; thread < n; thread++)
			show_thread(region, thread, cpus[thread]);
	}
	perfmon_finalize();
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2)
		return 2;
	work = argv[1];
	setvbuf(stdout, NULL, _IOLBF, 0);
	likwid_markerInit();
	likwid_pinThread(0);

	mark("both", 0);
	mark("both", 0);
	show_so_far("both");
	if (pthread_create(&thread, NULL, second_thread, NULL) != 0)
		return 1;
	pthread_join(thread, NULL);
	likwid_markerNextGroup();
	mark("one-more", 0);
	show_so_far("one-more");
	likwid_markerClose();

	const char *path = getenv("LIKWID_FILEPATH");
	return path ? show_file(path, getenv("LIKWID_EVENTS")) : 0;
}
