/*
 * The demo's workload: a[i] = b[i] + s * c[i] on arrays that outgrow the caches. A simulated
 * machine cannot watch it run, so with --simulated the program tells the simulator what it has
 * done.
 */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "client/pmugate-marker.h"
#include "tests/sim/sim.h"

#define ELEMENTS (UINT64_C(8) << 20)
#define SWEEPS 20
#define STEPS (ELEMENTS * SWEEPS)

/* A step reads b and c, and fetches the line of a before it overwrites it. */
#define READ_PER_STEP (3 * sizeof(double))
#define WRITTEN_PER_STEP sizeof(double)

/* The simulated Skylake-SP, with one core at work */
#define SIMULATED_CPUS 48 /* as in demo.sh */
#define NOMINAL_HZ 2.1e9
#define TURBO_HZ 3.0e9
#define PACKAGE_WATTS 62
#define DRAM_WATTS 11
#define STALLED_ON_LOADS 0.65 /* of the cycles */
#define STALLED_ON_DRAM 0.6

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* One sweep, as a scalar loop of seven instructions, on the CPU that we run on. */
static void tell_simulator(struct sim *sim, double seconds)
{
	struct sim_profile profile = { {
		[SIM_INSTRUCTIONS] = 7 * ELEMENTS,
		[SIM_CYCLES] = (uint64_t)(seconds * TURBO_HZ),
		[SIM_REF_CYCLES] = (uint64_t)(seconds * NOMINAL_HZ),
		[SIM_SCALAR_DP] = 2 * ELEMENTS,
		[SIM_BRANCHES] = ELEMENTS,
		[SIM_MEMORY_READ_BYTES] = READ_PER_STEP * ELEMENTS,
		[SIM_MEMORY_WRITE_BYTES] = WRITTEN_PER_STEP * ELEMENTS,
		[SIM_PACKAGE_MICROJOULES] = (uint64_t)(seconds * PACKAGE_WATTS * 1e6),
		[SIM_DRAM_MICROJOULES] = (uint64_t)(seconds * DRAM_WATTS * 1e6),
	} };
	struct sim_cpuset cpus = { 0 };

	profile.amount[SIM_LOAD_STALLS] = (uint64_t)(STALLED_ON_LOADS * seconds * TURBO_HZ);
	profile.amount[SIM_L3_MISS_STALLS] = (uint64_t)(STALLED_ON_DRAM * seconds * TURBO_HZ);
	cpus.has[(unsigned)sched_getcpu() % SIMULATED_CPUS] = true;
	sim_work(sim, &cpus, SIM_USER, &profile);
}

/* @sim is NULL on a real machine. */
static bool run_triad(struct sim *sim)
{
	double *a = calloc(3 * ELEMENTS, sizeof(double));
	if (!a)
		return false;

	double *b = a + ELEMENTS, *c = b + ELEMENTS;
	for (size_t i = 0; i < ELEMENTS; i++) {
		b[i] = 1;
		c[i] = 2;
	}
	for (int sweep = 0; sweep < SWEEPS; sweep++) {
		PMG_BEGIN("triad");
		double start = now();
		for (size_t i = 0; i < ELEMENTS; i++)
			a[i] = b[i] + 3 * c[i];
		/* Or the compiler would drop the stores that nobody reads. */
		__asm__ volatile("" : : "r"(a) : "memory");
		if (sim)
			tell_simulator(sim, now() - start);
		PMG_END("triad");
	}
	free(a);
	return true;
}

int main(int argc, char **argv)
{
	struct sim *sim = NULL;
	bool simulated = argc > 1 && strcmp(argv[1], "--simulated") == 0;
	int r = simulated ? sim_attach(NULL, &sim) : 0;

	if (r < 0) {
		fprintf(stderr, "triad: no simulated machine at $" SIM_STATE_VARIABLE ": %s\n",
			strerror(-r));
		return EXIT_FAILURE;
	}
	if (!run_triad(sim)) {
		perror("triad");
		return EXIT_FAILURE;
	}

	printf("triad: by its own arithmetic, it read %.3f GBytes and wrote %.3f GBytes\n",
	       (double)(READ_PER_STEP * STEPS) * 1e-9, (double)(WRITTEN_PER_STEP * STEPS) * 1e-9);
	return EXIT_SUCCESS;
}
