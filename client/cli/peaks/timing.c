#include "client/cli/peaks/timing.h"

#include <unistd.h>

#include "client/base/clock.h"
#include "client/cli/cli.h"
#include "client/machine/sysfs.h"

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)

/* The data in memory is so many times the last cache, so that next to none of it is found there. */
#define MEMORY_OVER_CACHE 16
#define LEAST_MEMORY (512 * MIB)

/* Threads that share a limit must have their CPUs for this share of a trial, all at once. */
#define QUIET_SHARE 0.8
/* Until one trial was so quiet, a peak may take this many times its usual time. */
#define PATIENCE 3

static const struct schedule {
	double trial_seconds, seconds;
	bool is_shared; /* by the cores */
} schedules[PMG_N_PEAKS] = {
	[PMG_PEAK_MEMORY] = { 0.04, 2.2, true }, [PMG_PEAK_L3] = { 0.03, 0.4, true },
	[PMG_PEAK_L2] = { 0.02, 0.3 },		 [PMG_PEAK_L1] = { 0.02, 0.3 },
	[PMG_PEAK_DP] = { 0.04, 0.5 },		 [PMG_PEAK_SP] = { 0.04, 0.5 },
};

/* The bytes that each thread works on, for each level. */
static void choose_sizes(const struct pmg_cpulist *cpus, struct pmg_shape shape,
			 size_t bytes[PMG_N_PEAKS])
{
	size_t l1 = pmg_cache_bytes(cpus->cpus[0], 1) * shape.n_cores / cpus->n;
	size_t l2 = pmg_cache_bytes(cpus->cpus[0], 2) * shape.n_cores / cpus->n;
	size_t l3 = pmg_cache_bytes(cpus->cpus[0], 3) * shape.n_l3s / cpus->n;
	size_t most = (size_t)sysconf(_SC_PHYS_PAGES) / 4 * (size_t)sysconf(_SC_PAGESIZE) / cpus->n;

	bytes[PMG_PEAK_L1] = l1 / 2;
	bytes[PMG_PEAK_L2] = l2 / 2;
	bytes[PMG_PEAK_L3] = l3 / 2;
	/* An L3 that is hardly larger than the L2s holds only what those have no room for. */
	if (l3 && l3 < 4 * l2)
		bytes[PMG_PEAK_L3] += l2;

	bytes[PMG_PEAK_MEMORY] = MEMORY_OVER_CACHE * (l2 + l3);
	if (bytes[PMG_PEAK_MEMORY] < LEAST_MEMORY / cpus->n)
		bytes[PMG_PEAK_MEMORY] = LEAST_MEMORY / cpus->n;
	if (bytes[PMG_PEAK_MEMORY] > most)
		bytes[PMG_PEAK_MEMORY] = most;
}

static size_t choose_kernels(enum pmg_peak_id id, size_t bytes,
			     const struct kernel *kernels[N_TRAFFIC_KERNELS])
{
	const struct kernel_set *set = kernels_for_this_cpu();
	size_t n = 0;

	if (id == PMG_PEAK_DP || id == PMG_PEAK_SP) {
		kernels[0] = id == PMG_PEAK_DP ? &set->dp : &set->sp;
		return 1;
	}
	if (bytes < (size_t)KERNEL_MAX_STREAMS * KERNEL_BLOCK)
		return 0;
	for (size_t i = 0; i < N_TRAFFIC_KERNELS; i++)
		if (id == PMG_PEAK_MEMORY || !set->traffic[i].is_for_memory)
			kernels[n++] = &set->traffic[i];
	return n;
}

/* Where threads share no limit, the time in which one had lost its CPU can simply be left out. */
static struct timed_peak time_peak(struct team *team, enum pmg_peak_id id, size_t bytes,
				   size_t n_threads)
{
	const struct schedule *schedule = &schedules[id];
	const struct kernel *kernels[N_TRAFFIC_KERNELS];
	size_t n_kernels = choose_kernels(id, bytes, kernels);
	bool is_joint = schedule->is_shared && n_threads > 1;
	struct timed_peak peak = { .kernel = "", .is_disturbed = n_kernels > 0 };
	double start = pmg_clock_seconds();

	for (size_t i = 0; n_kernels; i++) {
		const struct kernel *kernel = kernels[i % n_kernels];
		struct trial trial = team_run(team, kernel, bytes, schedule->trial_seconds);
		double value = (is_joint ? trial.joint_rate : trial.own_rate) / 1e9;

		if (value > peak.value)
			peak = (struct timed_peak){ value, kernel->name,
						    is_joint && trial.cpu_share < QUIET_SHARE };
		if (pmg_clock_seconds() - start >
		    schedule->seconds * (peak.is_disturbed ? PATIENCE : 1))
			break;
	}
	return peak;
}

int time_peaks(const struct pmg_cpulist *cpus, struct pmg_shape shape,
	       struct timed_peak peaks[PMG_N_PEAKS], struct pmg_error *err)
{
	struct team *team PMG_CLEANUP(team_stopp) = NULL;
	size_t bytes[PMG_N_PEAKS] = { 0 }, most = 0;
	bool has_terminal = isatty(STDERR_FILENO);

	choose_sizes(cpus, shape, bytes);
	for (enum pmg_peak_id id = 0; id < PMG_N_PEAKS; id++)
		if (bytes[id] > most)
			most = bytes[id];
	int r = team_start(cpus, most, &team, err);
	if (r < 0)
		return r;

	for (enum pmg_peak_id id = 0; id < PMG_N_PEAKS; id++) {
		fprintf(stderr, "pmugate: timing %s (%u of %d)%c", pmg_peak_name(id), id + 1,
			PMG_N_PEAKS, has_terminal ? '\r' : '\n');
		peaks[id] = time_peak(team, id, bytes[id], cpus->n);
		if (has_terminal)
			fputs("\033[K", stderr);
	}
	return 0;
}
