/* The calls of ClusterCockpit's collector, passed on to libpmugate-perfmon.so. */
#include "client/bindings/likwid/likwid.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "client/bindings/perfmon/perfmon.h"

/* This file is installed in two folders, but the marker library, which it needs, in one. */
static const struct pmg_perfmon *load(void)
{
	char folder[PATH_MAX], path[PATH_MAX + sizeof("/" PMG_PERFMON_FILE)];
	void *markers = dlopen("libpmugate-marker.so.1", RTLD_LAZY | RTLD_NOLOAD);

	if (!markers)
		return NULL;
	int r = dlinfo(markers, RTLD_DI_ORIGIN, folder);
	dlclose(markers);
	if (r < 0)
		return NULL;

	snprintf(path, sizeof(path), "%s/" PMG_PERFMON_FILE, folder);
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return NULL;
	const struct pmg_perfmon *calls = dlsym(library, PMG_PERFMON_SYMBOL);
	if (calls && strcmp(calls->release, PMG_VERSION) == 0)
		return calls;
	dlclose(library);
	return NULL;
}

static const struct pmg_perfmon *perfmon(void)
{
	static const struct pmg_perfmon *calls;

	if (!calls)
		calls = load();
	return calls;
}

int topology_init(void)
{
	return perfmon() ? perfmon()->check_daemon() : -ELIBACC;
}

void topology_finalize(void)
{
}

void HPMmode(int mode)
{
	(void)mode;
}

int HPMinit(void)
{
	return topology_init();
}

int HPMaddThread(uint32_t cpu)
{
	return perfmon() ? perfmon()->check_cpu(cpu) : -ELIBACC;
}

int cpustr_to_cpulist(const char *list, int *cpus, int room)
{
	return perfmon() ? perfmon()->list_cpus(list, cpus, room) : -ELIBACC;
}

void timer_init(void)
{
}

uint64_t timer_getCycleClock(void)
{
	return perfmon() ? perfmon()->nominal_hz() : 0;
}

int perfmon_init(int n_cpus, const int *cpus)
{
	return perfmon() ? perfmon()->init(n_cpus, cpus) : -ELIBACC;
}

int perfmon_addEventSet(const char *events)
{
	return perfmon() ? perfmon()->add_set(events) : -ELIBACC;
}

int perfmon_setupCounters(int set)
{
	return perfmon() ? perfmon()->set_up(set) : -ELIBACC;
}

int perfmon_startCounters(void)
{
	return perfmon() ? perfmon()->start() : -ELIBACC;
}

int perfmon_readCounters(void)
{
	return perfmon() ? perfmon()->read() : -ELIBACC;
}

int perfmon_stopCounters(void)
{
	return perfmon() ? perfmon()->stop() : -ELIBACC;
}

double perfmon_getLastResult(int set, int event, int thread)
{
	return perfmon() ? perfmon()->last_result(set, event, thread) : NAN;
}

double perfmon_getLastTimeOfGroup(int set)
{
	return perfmon() ? perfmon()->last_seconds(set) : NAN;
}

void perfmon_finalize(void)
{
	if (perfmon())
		perfmon()->finalize();
}
