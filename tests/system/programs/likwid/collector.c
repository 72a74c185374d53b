/*
 * Loads liblikwid and calls it in the order of ClusterCockpit's collector.
 *
 *   collector LIBRARY CPU...
 *
 * Each line of the input is "ROUNDS N_EVENTS EVENTS". The last of those rounds prints "started" and
 * "counting", and waits for a line after each. Then it prints the time, and each event's values.
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/bindings/likwid/likwid.h"

#define MAX_CPUS 64
#define CALL(name, ...) ((__typeof__(name) *)find(#name))(__VA_ARGS__)
#define FAILS(name, ...) failed(#name, CALL(name, __VA_ARGS__))

static void *library;
static int cpus[MAX_CPUS], n_cpus;

static void *find(const char *name)
{
	void *function = dlsym(library, name);

	if (!function)
		errx(1, "%s", dlerror());
	return function;
}

static bool failed(const char *name, int result)
{
	if (result < 0)
		printf("%s %d\n", name, result);
	return result < 0;
}

static void pause_at(const char *word)
{
	puts(word);
	if (getchar() != '\n')
		errx(1, "no line after '%s'", word);
}

static bool begin(void)
{
	int first[2] = { -1, -1 };

	if (FAILS(topology_init))
		return false;
	CALL(HPMmode, 1);
	if (FAILS(HPMinit))
		return false;
	for (int i = 0; i < n_cpus; i++)
		if (FAILS(HPMaddThread, cpus[i]))
			return false;
	int n = CALL(cpustr_to_cpulist, "S0:0", &first[0], 1) +
		CALL(cpustr_to_cpulist, "S1:0", &first[1], 1);
	CALL(timer_init);
	printf("%d %d %d %" PRIu64 "\n", n, first[0], first[1], CALL(timer_getCycleClock));
	return true;
}

/* Like the collector, it does not finalize after a failure. */
static void take_turn(const char *events, int n_events, bool is_shown)
{
	if (FAILS(perfmon_init, n_cpus, cpus))
		return;
	int set = CALL(perfmon_addEventSet, events);
	if (failed("perfmon_addEventSet", set) || FAILS(perfmon_setupCounters, set) ||
	    FAILS(perfmon_startCounters))
		return;
	if (is_shown)
		pause_at("started");
	if (FAILS(perfmon_readCounters))
		return;
	if (is_shown)
		pause_at("counting");
	if (FAILS(perfmon_readCounters))
		return;

	if (is_shown) {
		printf("%.17g", CALL(perfmon_getLastTimeOfGroup, set));
		for (int i = 0; i < n_events * n_cpus; i++)
			printf(" %.17g", CALL(perfmon_getLastResult, set, i / n_cpus, i % n_cpus));
		puts("");
	}
	FAILS(perfmon_stopCounters);
	CALL(perfmon_finalize);
}

static size_t bytes_in_use(void)
{
#if __GLIBC_PREREQ(2, 33)
	return mallinfo2().uordblks + mallinfo2().hblkhd;
#else
	return mallinfo().uordblks + mallinfo().hblkhd;
#endif
}

int main(int argc, char **argv)
{
	char line[4096];

	setlinebuf(stdout);
	library = dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL);
	if (!library)
		errx(1, "%s", dlerror());
	for (; n_cpus + 2 < argc && n_cpus < MAX_CPUS; n_cpus++)
		cpus[n_cpus] = (int)strtol(argv[n_cpus + 2], NULL, 10);
	if (!begin())
		return 0;

	while (fgets(line, sizeof(line), stdin)) {
		char *rest;
		long rounds = strtol(line, &rest, 10), n_events = strtol(rest, &rest, 10);

		rest[strcspn(rest, "\n")] = '\0';
		while (rounds--)
			take_turn(rest + 1, (int)n_events, !rounds);
		printf("heap %zu\n", bytes_in_use());
	}
	CALL(topology_finalize);
	return 0;
}
