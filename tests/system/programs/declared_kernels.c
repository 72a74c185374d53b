/*
 * The selftest's kernels for the simulator: in place of running, they tell it what they would have
 * done. The amounts are stated here a second time, from the assembly, and none comes from checks.c.
 * On hardware these do no work, so they could not pass.
 */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/selftest/kernels/kernels.h"
#include "tests/sim/sim.h"

#define ROUNDS_PER_MICROJOULE 1000
/* Long enough for counters that take turns to have many. */
#define STREAM_NS 200000000
#define OTHER_NS 10000000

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
	static const char *const without[] = { "hsx", "bdx", "srf", "zen1", "zen2", "zen3" };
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
	bool takes_turns = profile.amount[SIM_MEMORY_READ_BYTES] &&
			   (strcmp(sim_options(sim)->model, "zen2") == 0 ||
			    strcmp(sim_options(sim)->model, "zen3") == 0);

	for (unsigned i = 0; i < SIM_QUANTITIES; i++)
		profile.amount[i] *= rounds;
	profile.amount[SIM_PACKAGE_MICROJOULES] = rounds / ROUNDS_PER_MICROJOULE;
	cpus.has[sched_getcpu()] = true;

	if (!takes_turns)
		sim_work(sim, &cpus, SIM_USER, &profile);
	else if (sim_work_steadily(sim, &cpus, SIM_USER, &profile, STREAM_NS) < 0)
		abort();
	if (takes_turns || rounds > 100000000)
		usleep((takes_turns ? STREAM_NS : OTHER_NS) / 1000);
}

static void rest(const struct kernel *kernel, uint64_t rounds)
{
	(void)kernel;
	usleep(rounds * 100); /* a tenth of the time */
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

const struct kernel *kernel_find(const char *name)
{
	for (const struct declared *declared = kernels; declared->kernel.name; declared++)
		if (strcmp(declared->kernel.name, name) == 0)
			return &declared->kernel;
	return NULL;
}
