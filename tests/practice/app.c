/*
 * The program that the guide measures, on the node of practice.sh. It computes nothing: it tells
 * the simulator what a small solver would do on the node's first CPUs, and lets the time pass.
 */
#include <err.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client/pmugate-marker.h"
#include "tests/practice/practice.h"
#include "tests/sim/follower.h"
#include "tests/sim/sim.h"

#define EXPORT __attribute__((visibility("default")))
#define STEPS 20

#define NOMINAL_HZ 2.1e9
#define TURBO_HZ 2.8e9
#define THREAD_BYTES_PER_SECOND 20e9
#define SOCKET_BYTES_PER_SECOND 108e9
#define THREAD_FLOPS 60e9

/* What one step does in a region, over all threads. */
struct kernel {
	const char *name;
	double flops, bytes;
};

static struct kernel kernels[] = {
	{ "stencil", 1.2e9, 7.2e9 },
	{ "reaction", 12e9, 0.1e9 },
};

static struct sim *sim;
static pthread_barrier_t barrier;
static unsigned n_threads = PRACTICE_CPUS;
static bool is_endless; /* it then also keeps to the pace of real time, until it is killed */
static double jitter;	/* by which this run's times differ from the usual */
static __thread int own_cpu;

/* The markers ask these two. The host's answers would be of its own CPUs, which we share. */
EXPORT int sched_getcpu(void)
{
	return own_cpu;
}

EXPORT int getrusage(__rusage_who_t who, struct rusage *usage)
{
	(void)who;
	memset(usage, 0, sizeof(*usage));
	return 0;
}

static void hide_rseq(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (!filter || seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(rseq), 0) < 0 ||
	    seccomp_load(filter) < 0)
		errx(EXIT_FAILURE, "cannot load a seccomp filter");
	seccomp_release(filter);
}

/* One thread's part. It computes for @busy cycles, and waits for memory in the rest. */
static struct sim_profile profile_of(const struct kernel *kernel, double seconds)
{
	double cycles = seconds * TURBO_HZ, vectors = kernel->flops / n_threads / 8;
	double busy = fmin(kernel->flops / n_threads / THREAD_FLOPS * TURBO_HZ, cycles);
	double lines = kernel->bytes / n_threads / 64, stalls = 0.9 * (cycles - busy);
	double uops = 3 * busy + 4 * lines;

	return (struct sim_profile){ {
		[SIM_BUSY_NS] = (uint64_t)(seconds * 1e9),
		[SIM_CYCLES] = (uint64_t)cycles,
		[SIM_REF_CYCLES] = (uint64_t)(seconds * NOMINAL_HZ),
		[SIM_INSTRUCTIONS] = (uint64_t)uops,
		[SIM_512_DP] = (uint64_t)vectors,
		[SIM_BRANCHES] = (uint64_t)(uops / 20),
		[SIM_UOPS_ISSUED] = (uint64_t)(1.01 * uops),
		[SIM_UOPS_RETIRED] = (uint64_t)uops,
		[SIM_UOPS_UNDELIVERED] = (uint64_t)(0.1 * cycles),
		[SIM_STALLS] = (uint64_t)stalls,
		[SIM_LOAD_STALLS] = (uint64_t)(0.98 * stalls),
		[SIM_L1_MISS_STALLS] = (uint64_t)(0.97 * stalls),
		[SIM_L2_MISS_STALLS] = (uint64_t)(0.95 * stalls),
		[SIM_L3_MISS_STALLS] = (uint64_t)(0.9 * stalls),
		[SIM_ONE_UOP_CYCLES] = (uint64_t)(0.1 * (cycles - stalls)),
		[SIM_MORE_UOP_CYCLES] = (uint64_t)(0.9 * (cycles - stalls)),
		[SIM_L2_READ_BYTES] = (uint64_t)(lines * 64),
		[SIM_L3_READ_BYTES] = (uint64_t)(lines * 64),
		/* The simulator takes these once for the socket. */
		[SIM_MEMORY_READ_BYTES] = (uint64_t)(0.75 * kernel->bytes),
		[SIM_MEMORY_WRITE_BYTES] = (uint64_t)(0.25 * kernel->bytes),
		[SIM_PACKAGE_MICROJOULES] = (uint64_t)(seconds * (40 + 11 * n_threads) * 1e6),
		[SIM_DRAM_MICROJOULES] = (uint64_t)(seconds * 8e6 + kernel->bytes * 2e-4),
	} };
}

static double seconds_of(const struct kernel *kernel)
{
	double bandwidth = fmin(n_threads * THREAD_BYTES_PER_SECOND, SOCKET_BYTES_PER_SECOND);

	return jitter * fmax(kernel->bytes / bandwidth, kernel->flops / (n_threads * THREAD_FLOPS));
}

static void simulate(const struct kernel *kernel)
{
	double seconds = seconds_of(kernel);
	struct sim_profile profile = profile_of(kernel, seconds);
	struct sim_cpuset cpus = { 0 };
	uint64_t nanoseconds = (uint64_t)(seconds * 1e9);

	for (unsigned i = 0; i < n_threads; i++)
		cpus.has[i] = true;
	if (sim_work_steadily(sim, &cpus, SIM_USER, &profile, nanoseconds) < 0 ||
	    sim_advance(sim, nanoseconds) < 0)
		errx(EXIT_FAILURE, "the simulated node does not answer");
	if (is_endless)
		usleep((useconds_t)(seconds * 1e6));
}

static void *run_thread(void *cpu)
{
	own_cpu = *(int *)cpu;
	for (int step = 0; step < STEPS || is_endless; step++) {
		for (size_t i = 0; i < sizeof(kernels) / sizeof(*kernels); i++) {
			pmg_marker_begin(kernels[i].name);
			pthread_barrier_wait(&barrier);
			if (own_cpu == 0)
				simulate(&kernels[i]);
			pthread_barrier_wait(&barrier);
			pmg_marker_end(kernels[i].name);
			pthread_barrier_wait(&barrier);
		}
	}
	return NULL;
}

static void read_options(int argc, char **argv)
{
	const char *threads = getenv("OMP_NUM_THREADS");

	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--blocked") == 0)
			kernels[0].bytes /= 2;
		else if (strcmp(argv[i], "--endless") == 0)
			is_endless = true;
		else
			errx(EXIT_FAILURE, "usage: app [--blocked] [--endless]");
	}
	if (threads)
		n_threads = (unsigned)strtoul(threads, NULL, 10);
	if (n_threads < 1 || n_threads > PRACTICE_CPUS)
		errx(EXIT_FAILURE, "OMP_NUM_THREADS must be from 1 to %d", PRACTICE_CPUS);
}

static void leave_cpu_time(uint64_t nanoseconds)
{
	char path[PRACTICE_PATH_SIZE];
	FILE *file = fopen(practice_cpu_time_file(getpid(), path), "w");

	if (!file || fwrite(&nanoseconds, sizeof(nanoseconds), 1, file) != 1 || fclose(file) != 0)
		err(EXIT_FAILURE, "%s", path);
}

/* Each run on a node adds a byte to a file. */
static long count_earlier_runs(void)
{
	char path[PRACTICE_PATH_SIZE];

	snprintf(path, sizeof(path), "%s.runs", getenv(SIM_STATE_VARIABLE));
	FILE *file = fopen(path, "a");
	long n = file ? ftell(file) : -1;

	if (n < 0 || fputc('.', file) == EOF || fclose(file) != 0)
		err(EXIT_FAILURE, "%s", path);
	return n;
}

int main(int argc, char **argv)
{
	pthread_t threads[PRACTICE_CPUS];
	int cpus[PRACTICE_CPUS];

	read_options(argc, argv);
	if (sim_attach(NULL, &sim) < 0)
		errx(EXIT_FAILURE, "this program runs only in the shell of 'make practice'");
	if (pmusim_use_clock)
		pmusim_use_clock();
	hide_rseq();

	uint64_t start = sim_now(sim);
	jitter = 1 + 0.004 * sin(2.0 * (double)count_earlier_runs());
	pthread_barrier_init(&barrier, NULL, n_threads);
	for (unsigned i = 0; i < n_threads; i++) {
		cpus[i] = (int)i;
		if (pthread_create(&threads[i], NULL, run_thread, &cpus[i]) != 0)
			errx(EXIT_FAILURE, "cannot start a thread");
	}
	for (unsigned i = 0; i < n_threads; i++)
		pthread_join(threads[i], NULL);
	leave_cpu_time((sim_now(sim) - start) * n_threads);
	return EXIT_SUCCESS;
}
