/*
 * The selftest's kernels for the simulator: in place of running, they tell it what they would have
 * done. The amounts are stated here a second time, from the assembly, and none comes from checks.c.
 * They need a simulated clock. On hardware they do no work, so they could not pass.
 */
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/selftest/kernels/kernels.h"
#include "tests/sim/follower.h"
#include "tests/sim/sim.h"

#define ROUNDS_PER_MICROJOULE 1000
/* Long enough for counters that take turns to have many. */
#define KERNEL_NS 200000000
#define NS_PER_MS 1000000

struct declared {
	struct kernel kernel;
	struct sim_profile round;
};

static struct sim *attach(void)
{
	struct sim *sim;

	if (sim_attach(NULL, &sim) < 0)
		abort();
	return sim;
}

static const char *need_avx512(void)
{
	static const char *const without[] = { "hsx", "bdx", "srf", "cwf", "zen1", "zen2", "zen3" };
	const char *model = sim_options(attach())->model;

	for (size_t i = 0; i < sizeof(without) / sizeof(*without); i++)
		if (strcmp(model, without[i]) == 0)
			return "this CPU has no AVX-512";
	return NULL;
}

static void declare(const struct kernel *kernel, uint64_t rounds)
{
	struct sim_profile profile = ((const struct declared *)kernel)->round;
	struct sim_cpuset cpus = { 0 };
	struct sim *sim = attach();

	for (unsigned i = 0; i < SIM_QUANTITIES; i++)
		profile.amount[i] *= rounds;
	profile.amount[SIM_PACKAGE_MICROJOULES] = rounds / ROUNDS_PER_MICROJOULE;
	cpus.has[sched_getcpu()] = true;

	if (sim_work_steadily(sim, &cpus, SIM_USER, &profile, KERNEL_NS) < 0 ||
	    sim_advance(sim, KERNEL_NS) < 0)
		abort();
}

static void rest(const struct kernel *kernel, uint64_t rounds)
{
	(void)kernel;
	if (sim_advance(attach(), rounds * NS_PER_MS) < 0)
		abort();
}

/* The simulator takes a fused multiply-add as two instructions of its width, as Intel counts it. */
/* clang-format off */
#define FLOAT(quantity, n) \
	{ { [SIM_INSTRUCTIONS] = 10, [SIM_BRANCHES] = 1, [SIM_CYCLES] = 4, [quantity] = (n) } }

static const struct declared kernels[] = {
	{ { "integer", declare }, { { [SIM_INSTRUCTIONS] = 10, [SIM_BRANCHES] = 2, [SIM_CYCLES] = 3 } } },
	{ { "dp-scalar", declare }, FLOAT(SIM_SCALAR_DP, 8) },
	{ { "sp-scalar", declare }, FLOAT(SIM_SCALAR_SP, 8) },
	{ { "dp-128", declare }, FLOAT(SIM_128_DP, 8) },
	{ { "sp-128", declare }, FLOAT(SIM_128_SP, 8) },
	{ { "dp-256", declare }, FLOAT(SIM_256_DP, 16) },
	{ { "sp-256", declare }, FLOAT(SIM_256_SP, 16) },
	{ { "dp-512", declare, need_avx512 }, FLOAT(SIM_512_DP, 16) },
	{ { "sp-512", declare, need_avx512 }, FLOAT(SIM_512_SP, 16) },
	{ { "stream", declare }, { { [SIM_INSTRUCTIONS] = 5, [SIM_BRANCHES] = 1, [SIM_CYCLES] = 16,
				     [SIM_MEMORY_READ_BYTES] = 64 } } },
	{ { "rest", rest } },
	{ { 0 } },
};
/* clang-format on */

/* Empty marker pairs are timed without a kernel, and so by the host's TSC. */
const struct kernel *kernel_find(const char *name)
{
	if (!pmusim_use_clock)
		abort();
	pmusim_use_clock();
	for (const struct declared *declared = kernels; declared->kernel.name; declared++)
		if (strcmp(declared->kernel.name, name) == 0)
			return &declared->kernel;
	return NULL;
}
