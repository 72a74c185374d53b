/*
 * The demo's workload: a[i] = b[i] + s * c[i] on arrays that outgrow the caches. A simulated
 * machine cannot watch it run, so with --simulated the program tells the simulator what it has
 * done.
 */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tests/sim/sim.h"

#define ELEMENTS (UINT64_C(8) << 20)
#define SWEEPS 20
#define STEPS (ELEMENTS * SWEEPS)

/* A step reads b and c, and fetches the line of a before it overwrites it. */
#define READ_PER_STEP (3 * sizeof(double))
#define WRITTEN_PER_STEP sizeof(double)

/* The simulated Skylake-SP, with one core at work */
#define NOMINAL_HZ 2.1e9
#define TURBO_HZ 3.0e9
#define PACKAGE_WATTS 62
#define DRAM_WATTS 11

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool run_triad(void)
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
		for (size_t i = 0; i < ELEMENTS; i++)
			a[i] = b[i] + 3 * c[i];
		/* Or the compiler would drop the stores that nobody reads. */
		__asm__ volatile("" : : "r"(a) : "memory");
	}
	free(a);
	return true;
}

/* As a scalar loop of seven instructions on CPU 0. */
static int tell_simulator(double seconds)
{
	struct sim *sim;
	int r = sim_attach(NULL, &sim);
	if (r < 0)
		return r;

	const struct sim_profile profile = { {
		[SIM_INSTRUCTIONS] = 7 * STEPS,
		[SIM_CYCLES] = (uint64_t)(seconds * TURBO_HZ),
		[SIM_REF_CYCLES] = (uint64_t)(seconds * NOMINAL_HZ),
		[SIM_SCALAR_DP] = 2 * STEPS,
		[SIM_BRANCHES] = STEPS,
		[SIM_MEMORY_READ_BYTES] = READ_PER_STEP * STEPS,
		[SIM_MEMORY_WRITE_BYTES] = WRITTEN_PER_STEP * STEPS,
		[SIM_PACKAGE_MICROJOULES] = (uint64_t)(seconds * PACKAGE_WATTS * 1e6),
		[SIM_DRAM_MICROJOULES] = (uint64_t)(seconds * DRAM_WATTS * 1e6),
	} };
	sim_work(sim, &(struct sim_cpuset){ .has[0] = true }, SIM_USER, &profile);
	return 0;
}

int main(int argc, char **argv)
{
	double start = now();

	if (!run_triad()) {
		perror("triad");
		return EXIT_FAILURE;
	}

	bool simulated = argc > 1 && strcmp(argv[1], "--simulated") == 0;
	int r = simulated ? tell_simulator(now() - start) : 0;
	if (r < 0) {
		fprintf(stderr, "triad: no simulated machine at $" SIM_STATE_VARIABLE ": %s\n",
			strerror(-r));
		return EXIT_FAILURE;
	}

	printf("triad: by its own arithmetic, it read %.3f GBytes and wrote %.3f GBytes\n",
	       (double)(READ_PER_STEP * STEPS) * 1e-9, (double)(WRITTEN_PER_STEP * STEPS) * 1e-9);
	return EXIT_SUCCESS;
}
