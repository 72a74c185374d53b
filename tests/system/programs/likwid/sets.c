/*
 * Usage: sets WORK SET...
 *
 * Measures CPUs 0 and 1 with each set, while a shell runs WORK. It builds with any LIKWID, and
 * prints lines of the form "WHEN|GROUP|ROW|VALUE|VALUE".
 */
#include <likwid.h>
#include <stdio.h>
#include <stdlib.h>

#define N_CPUS 2
#define CHECK(call) check(call, #call)

typedef double getter(int set, int row, int thread);

static int check(int result, const char *call)
{
	if (result < 0) {
		printf("%s|%d\n", call, result);
		exit(1);
	}
	return result;
}

static void work(const char *command)
{
	fflush(stdout);
	CHECK(-abs(system(command))); // NOLINT(cert-env33-c)
}

static void show(const char *when, int set, getter *result, getter *metric)
{
	const char *group = perfmon_getGroupName(set);

	for (int i = 0; i < perfmon_getNumberOfEvents(set); i++)
		printf("%s|%s|%s:%s|%.10g|%.10g\n", when, group, perfmon_getEventName(set, i),
		       perfmon_getCounterName(set, i), result(set, i, 0), result(set, i, 1));
	for (int i = 0; i < perfmon_getNumberOfMetrics(set); i++)
		printf("%s|%s|%s|%.10g|%.10g\n", when, group, perfmon_getMetricName(set, i),
		       metric(set, i, 0), metric(set, i, 1));
}

/* The set counts the work five times, in two runs. */
static void measure(int set, const char *command)
{
	CHECK(perfmon_setupCounters(set));
	CHECK(perfmon_startCounters());
	work(command);
	CHECK(perfmon_readCounters());
	show("once", set, perfmon_getLastResult, perfmon_getLastMetric);
	work(command);
	work(command);
	CHECK(perfmon_stopCounters());
	show("twice", set, perfmon_getLastResult, perfmon_getLastMetric);

	work(command);
	CHECK(perfmon_startCounters());
	work(command);
	CHECK(perfmon_readCountersCpu(0));
	work(command);
	CHECK(perfmon_stopCounters());
	printf("apart|%s|first|%.10g|%.10g\n", perfmon_getGroupName(set),
	       perfmon_getLastResult(set, 0, 0), perfmon_getLastResult(set, 0, 1));
	show("total", set, perfmon_getResult, perfmon_getMetric);
	printf("total|%s|Runtime of the set|%g|%g\n", perfmon_getGroupName(set),
	       perfmon_getTimeOfGroup(set), perfmon_getLastTimeOfGroup(set));
}

/* The first and the last set each count the work once more. */
static void take_turns(int last, const char *command)
{
	CHECK(perfmon_setupCounters(0));
	CHECK(perfmon_startCounters());
	work(command);
	CHECK(perfmon_switchActiveGroup(last));
	work(command);
	CHECK(perfmon_stopCounters());
	printf("turns|%s|active|%d|%d\n", perfmon_getGroupName(-1), perfmon_getIdOfActiveGroup(),
	       perfmon_getNumberOfGroups());
	show("turns", 0, perfmon_getResult, perfmon_getMetric);
	show("turns", last, perfmon_getResult, perfmon_getMetric);
}

int main(int argc, char **argv)
{
	const int cpus[N_CPUS] = { 0, 1 };

	if (argc < 3)
		return 2;
	CHECK(topology_init());
	CHECK(numa_init());
	affinity_init();
	HPMmode(ACCESSMODE_DAEMON);
	CHECK(perfmon_init(N_CPUS, cpus));
	for (int i = 2; i < argc; i++)
		CHECK(perfmon_addEventSet(argv[i]));

	for (int set = 0; set < perfmon_getNumberOfGroups(); set++)
		measure(set, argv[1]);
	if (argc > 3)
		take_turns(argc - 3, argv[1]);

	perfmon_finalize();
	affinity_finalize();
	numa_finalize();
	topology_finalize();
	return 0;
}
