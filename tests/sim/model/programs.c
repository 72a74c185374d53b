/* Whole programs, each with one cause that holds it up. The amounts are those of 1,000 cycles. */
#include <string.h>

#include "tests/sim/zen/zen.h"

/* It waits for memory, one line at a time. */
static const struct sim_profile dram_bound = { {
	[SIM_CYCLES] = 1000,
	[SIM_INSTRUCTIONS] = 250,
	[SIM_BRANCHES] = 30,
	[SIM_BRANCH_MISSES] = 1,
	[SIM_UOPS_ISSUED] = 320,
	[SIM_UOPS_RETIRED] = 300,
	[SIM_UOPS_UNDELIVERED] = 120,
	[SIM_UOPS_MICROCODE] = 16,
	[SIM_CLEARS] = 1,
	[SIM_RECOVERY_CYCLES] = 5,
	[SIM_FETCH_STALLS] = 20,
	[SIM_ICACHE_STALLS] = 4,
	[SIM_STALLS] = 800,
	[SIM_LOAD_STALLS] = 780,
	[SIM_L1_MISS_STALLS] = 775,
	[SIM_L2_MISS_STALLS] = 760,
	[SIM_L3_MISS_STALLS] = 720,
	[SIM_STORE_STALLS] = 10,
	[SIM_ONE_UOP_CYCLES] = 130,
	[SIM_TWO_UOP_CYCLES] = 40,
	[SIM_MORE_UOP_CYCLES] = 30,
	[SIM_L2_HIT_LOADS] = 2,
	[SIM_L3_HIT_LOADS] = 3,
	[SIM_L3_MISS_LOADS] = 8,
	[SIM_L2_READ_BYTES] = 13 * 64,
	[SIM_L3_READ_BYTES] = 11 * 64,
	[SIM_LOCAL_READ_BYTES] = 8 * 64,
	[SIM_MEMORY_READ_BYTES] = 8 * 64,
} };

/* It waits for the L2 and the L3. */
static const struct sim_profile cache_bound = { {
	[SIM_CYCLES] = 1000,	       [SIM_INSTRUCTIONS] = 500,
	[SIM_BRANCHES] = 60,	       [SIM_BRANCH_MISSES] = 1,
	[SIM_UOPS_ISSUED] = 540,       [SIM_UOPS_RETIRED] = 520,
	[SIM_UOPS_UNDELIVERED] = 80,   [SIM_RECOVERY_CYCLES] = 5,
	[SIM_FETCH_STALLS] = 10,       [SIM_STALLS] = 700,
	[SIM_LOAD_STALLS] = 660,       [SIM_L1_MISS_STALLS] = 640,
	[SIM_L2_MISS_STALLS] = 400,    [SIM_ONE_UOP_CYCLES] = 100,
	[SIM_TWO_UOP_CYCLES] = 100,    [SIM_MORE_UOP_CYCLES] = 100,
	[SIM_L2_HIT_LOADS] = 20,       [SIM_L3_HIT_LOADS] = 12,
	[SIM_L2_READ_BYTES] = 32 * 64, [SIM_L3_READ_BYTES] = 12 * 64,
} };

/* It is a chain of scalar arithmetic, which keeps the execution units busy. */
static const struct sim_profile compute_bound = { {
	[SIM_CYCLES] = 1000,	     [SIM_INSTRUCTIONS] = 1800,	 [SIM_BRANCHES] = 60,
	[SIM_BRANCH_MISSES] = 1,     [SIM_UOPS_ISSUED] = 1870,	 [SIM_UOPS_RETIRED] = 1850,
	[SIM_UOPS_UNDELIVERED] = 80, [SIM_RECOVERY_CYCLES] = 5,	 [SIM_FETCH_STALLS] = 10,
	[SIM_STALLS] = 150,	     [SIM_LOAD_STALLS] = 30,	 [SIM_L1_MISS_STALLS] = 25,
	[SIM_L2_MISS_STALLS] = 15,   [SIM_ONE_UOP_CYCLES] = 300, [SIM_TWO_UOP_CYCLES] = 250,
	[SIM_MORE_UOP_CYCLES] = 300, [SIM_L2_HIT_LOADS] = 2,	 [SIM_L3_HIT_LOADS] = 1,
	[SIM_SCALAR_DP] = 900,
} };

/* Its code does not fit the caches. */
static const struct sim_profile front_end_bound = { {
	[SIM_CYCLES] = 1000,	       [SIM_INSTRUCTIONS] = 500,
	[SIM_BRANCHES] = 60,	       [SIM_BRANCH_MISSES] = 1,
	[SIM_UOPS_ISSUED] = 540,       [SIM_UOPS_RETIRED] = 520,
	[SIM_UOPS_UNDELIVERED] = 2900, [SIM_RECOVERY_CYCLES] = 5,
	[SIM_FETCH_STALLS] = 650,      [SIM_STALLS] = 650,
	[SIM_LOAD_STALLS] = 30,	       [SIM_L1_MISS_STALLS] = 25,
	[SIM_L2_MISS_STALLS] = 15,     [SIM_ONE_UOP_CYCLES] = 100,
	[SIM_TWO_UOP_CYCLES] = 100,    [SIM_MORE_UOP_CYCLES] = 150,
	[SIM_L2_HIT_LOADS] = 2,	       [SIM_L3_HIT_LOADS] = 1,
	[SIM_ICACHE_STALLS] = 500,     [SIM_ICACHE_MISSES] = 30,
} };

/* It branches at random. */
static const struct sim_profile speculation_bound = { {
	[SIM_CYCLES] = 1000,
	[SIM_INSTRUCTIONS] = 500,
	[SIM_BRANCHES] = 150,
	[SIM_BRANCH_MISSES] = 40,
	[SIM_UOPS_ISSUED] = 3000,
	[SIM_UOPS_RETIRED] = 520,
	[SIM_UOPS_UNDELIVERED] = 200,
	[SIM_RECOVERY_CYCLES] = 80,
	[SIM_FETCH_STALLS] = 40,
	[SIM_STALLS] = 150,
	[SIM_LOAD_STALLS] = 30,
	[SIM_L1_MISS_STALLS] = 25,
	[SIM_L2_MISS_STALLS] = 15,
	[SIM_ONE_UOP_CYCLES] = 100,
	[SIM_TWO_UOP_CYCLES] = 100,
	[SIM_MORE_UOP_CYCLES] = 650,
	[SIM_L2_HIT_LOADS] = 2,
	[SIM_L3_HIT_LOADS] = 1,
} };

static const struct {
	const char *name;
	const struct sim_profile *profile;
	enum sim_quantity
		lost; /* slots of a core that is 4 wide, so a wider one loses more; or 0 */
} programs[] = {
	{ "dram-bound", &dram_bound },
	{ "cache-bound", &cache_bound },
	{ "compute-bound", &compute_bound },
	{ "front-end-bound", &front_end_bound, SIM_UOPS_UNDELIVERED },
	{ "speculation-bound", &speculation_bound, SIM_UOPS_ISSUED },
};

static unsigned issue_width(const struct sim *sim)
{
	if (zen_of(sim))
		return zen_of(sim)->dispatch_width;
	return model_of(sim)->pipeline_width ?: 4;
}

bool sim_add_program(const struct sim *sim, struct sim_profile *profile, const char *name,
		     uint64_t cycles)
{
	for (unsigned p = 0; p < COUNT(programs); p++) {
		if (strcmp(name, programs[p].name) != 0)
			continue;

		struct sim_profile own = *programs[p].profile;
		own.amount[programs[p].lost] = own.amount[programs[p].lost] * issue_width(sim) / 4;
		for (unsigned i = 0; i < SIM_QUANTITIES; i++)
			profile->amount[i] += cycles / 1000 * own.amount[i];
		return true;
	}
	return false;
}
