/* LIKWID's calls have no handle, so their state is here. None of it outlives perfmon_finalize(). */
#include "client/bindings/perfmon/perfmon.h"

#include <math.h>
#include <string.h>

#include "client/bindings/perfmon/set.h"
#include "client/session/session.h"

#define MAX_SETS 64

static struct pmg_threads threads;
static struct pmg_set *sets[MAX_SETS], *current;
static int n_sets;

/* The machine. Each question has a connection of its own, which no restart can leave stale. */

static int check_daemon(void)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;

	return pmg_session_open(NULL, &session, NULL);
}

static int check_cpus(const int *cpus, int n)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;

	int r = pmg_session_open(NULL, &session, NULL);
	for (int i = 0; r == 0 && i < n; i++)
		if (!pmg_machine_cpu(pmg_session_machine(session), cpus[i]))
			r = -ERANGE;
	return r;
}

static int check_cpu(uint32_t cpu)
{
	return check_cpus(&(int){ (int)cpu }, 1);
}

static int list_cpus(const char *list, int *cpus, int room)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	int n = 0;

	if (!list || !cpus)
		return -EINVAL;
	int r = pmg_session_open(NULL, &session, NULL) ?: pmg_session_set_cpus(session, list, NULL);
	if (r < 0)
		return r;
	for (; n < room && pmg_session_cpu(session, n) >= 0; n++)
		cpus[n] = pmg_session_cpu(session, n);
	return n;
}

static uint64_t nominal_hz(void)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;

	if (pmg_session_open(NULL, &session, NULL) < 0)
		return 0;
	return pmg_session_machine(session)->pmu.base_hz;
}

/* Measuring */

static void finalize(void)
{
	while (n_sets)
		pmg_set_free(sets[--n_sets]);
	current = NULL;
	free(threads.cpus);
	threads = (struct pmg_threads){ 0 };
}

static int init(int n_cpus, const int *cpus)
{
	/* A caller that gives up half-way does not finalize. */
	finalize();
	if (!cpus || n_cpus <= 0 || n_cpus > WIRE_MAX_CPUS)
		return -EINVAL;
	int r = check_cpus(cpus, n_cpus);
	if (r < 0)
		return r;

	threads.cpus = calloc(n_cpus, sizeof(*cpus));
	if (!threads.cpus)
		return -ENOMEM;
	memcpy(threads.cpus, cpus, n_cpus * sizeof(*cpus));
	threads.n = n_cpus;
	return 0;
}

static int add_set(const char *events)
{
	if (!threads.n)
		return -EBADFD;
	if (n_sets == MAX_SETS)
		return -ENOSPC;
	return pmg_set_open(&threads, events, &sets[n_sets]) ?: n_sets++;
}

static bool exists(int set)
{
	return set >= 0 && set < n_sets;
}

static int set_up(int set)
{
	if (!exists(set))
		return -ENOENT;
	if (current && current != sets[set])
		pmg_set_stop(current);
	current = sets[set];
	return pmg_set_acquire(current);
}

static int start(void)
{
	return current ? pmg_set_start(current) : -EBADFD;
}

static int read_counters(void)
{
	return current ? pmg_set_read(current) : -EBADFD;
}

static int stop(void)
{
	return current ? pmg_set_stop(current) : -EBADFD;
}

static double last_result(int set, int event, int thread)
{
	return exists(set) ? pmg_set_value(sets[set], event, thread) : NAN;
}

static double last_seconds(int set)
{
	return exists(set) ? pmg_set_seconds(sets[set]) : NAN;
}

const struct pmg_perfmon pmg_perfmon = {
	.release = PMG_VERSION,
	.check_daemon = check_daemon,
	.check_cpu = check_cpu,
	.list_cpus = list_cpus,
	.nominal_hz = nominal_hz,
	.init = init,
	.add_set = add_set,
	.set_up = set_up,
	.start = start,
	.read = read_counters,
	.stop = stop,
	.last_result = last_result,
	.last_seconds = last_seconds,
	.finalize = finalize,
};
