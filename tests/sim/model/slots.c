/* The slots counter, and PERF_METRICS, whose bytes are fractions of it since the last clear. */
#include "tests/sim/model/model.h"

#define WHOLE_SHARE 255
#define LEVEL_1 4
#define GARBAGE UINT64_C(0x5eed0bad5eed0bad)

/* In the order of the bytes. */
static const struct {
	enum sim_quantity quantity;
	unsigned of_tick; /* in 255ths */
} classes[MAX_SHARES] = {
	{ SIM_UOPS_RETIRED, 51 },   { SIM_WASTED_SLOTS, 17 },	{ SIM_UOPS_UNDELIVERED, 68 },
	{ SIM_BACKEND_SLOTS, 119 }, { SIM_UOPS_MICROCODE, 11 }, { SIM_MISPREDICT_SLOTS, 13 },
	{ SIM_LATENCY_SLOTS, 34 },  { SIM_MEMORY_SLOTS, 85 },
};

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static uint64_t part_of(uint64_t whole, uint64_t part, uint64_t total)
{
	return total ? (__uint128_t)whole * least(part, total) / total : 0;
}

void slots_derive(const struct sim *sim, struct sim_profile *profile, bool alone)
{
	uint64_t *n = profile->amount, width = model_of(sim)->pipeline_width;

	if (!width)
		return;
	n[SIM_WASTED_SLOTS] = n[SIM_UOPS_ISSUED] - least(n[SIM_UOPS_ISSUED], n[SIM_UOPS_RETIRED]) +
			      width * n[SIM_RECOVERY_CYCLES];

	uint64_t offered = width * n[SIM_CYCLES] / (alone ? 1 : 2);
	uint64_t used = n[SIM_UOPS_RETIRED] + n[SIM_WASTED_SLOTS] + n[SIM_UOPS_UNDELIVERED];

	n[SIM_BACKEND_SLOTS] = offered - least(offered, used);
	n[SIM_SLOTS] = used + n[SIM_BACKEND_SLOTS];
	n[SIM_MISPREDICT_SLOTS] = part_of(n[SIM_WASTED_SLOTS], n[SIM_BRANCH_MISSES],
					  n[SIM_BRANCH_MISSES] + n[SIM_CLEARS]);
	n[SIM_LATENCY_SLOTS] = least(n[SIM_UOPS_UNDELIVERED], width * n[SIM_FETCH_STALLS]);
	n[SIM_MEMORY_SLOTS] =
		part_of(n[SIM_BACKEND_SLOTS], n[SIM_LOAD_STALLS] + n[SIM_STORE_STALLS],
			n[SIM_STALLS] + n[SIM_ONE_UOP_CYCLES] + n[SIM_STORE_STALLS]);
}

static int class_of(uint64_t encoding)
{
	for (int i = 0; i < MAX_SHARES; i++)
		if (encoding == (uint64_t)SIM_EVENT_SHARE(i))
			return i;
	return -1;
}

bool slots_is_event(const struct sim *sim, uint64_t encoding)
{
	return model_of(sim)->shares &&
	       (encoding == SIM_EVENT_SLOTS || encoding == SIM_EVENT_GENERAL_SLOTS ||
		class_of(encoding) >= 0);
}

/* A tick has a multiple of 255 slots, so that its shares are exact. */
uint64_t slots_count(unsigned cpu, uint64_t encoding, const struct sim_profile *profile)
{
	uint64_t ticks = profile->amount[SIM_TICKS] * (1 + cpu % 4);
	int i = class_of(encoding);

	return i < 0 ? ticks * WHOLE_SHARE + profile->amount[SIM_SLOTS]
		     : ticks * classes[i].of_tick + profile->amount[classes[i].quantity];
}

static bool is_counting(const struct cpu *cpu)
{
	return cpu->counters[SLOTS_COUNTER].control & 3 && cpu->global_control & BIT(35);
}

void slots_run(struct sim *sim, unsigned cpu, const struct sim_profile *profile)
{
	struct cpu *state = &sim->cpus[cpu];

	if (!is_counting(state) || !(state->global_control & GLOBAL_SHARES))
		return;
	for (unsigned i = 0; i < MAX_SHARES; i++)
		state->shares[i] += slots_count(cpu, SIM_EVENT_SHARE(i), profile);
}

static uint64_t rounded(uint64_t part, uint64_t slots)
{
	return ((__uint128_t)least(part, slots) * WHOLE_SHARE + slots / 2) / slots;
}

uint64_t slots_read_shares(const struct sim *sim, const struct cpu *cpu)
{
	uint64_t slots = cpu->counters[SLOTS_COUNTER].value, value = 0, sum = 0;

	if (cpu->shares_lost)
		return GARBAGE >> 8 * (MAX_SHARES - model_of(sim)->shares);
	for (unsigned i = 0; slots && i < model_of(sim)->shares; i++) {
		/* Level 1 is rounded so that it adds up. */
		uint64_t before = i < LEVEL_1 ? sum : 0;

		sum = before + cpu->shares[i];
		value |= (rounded(sum, slots) - rounded(before, slots)) << 8 * i;
	}
	return value;
}

/*
 * The only good way to write them: with counting stopped, the slots and then the shares. A clear
 * writes 0 to both. At a context switch, Linux writes back the two values that it had read.
 */
void slots_were_written(struct cpu *cpu)
{
	cpu->shares_lost = true;
	cpu->zeroed_while_counting = is_counting(cpu);
}

int slots_write_shares(struct cpu *cpu, uint64_t value)
{
	uint64_t slots = cpu->counters[SLOTS_COUNTER].value;
	bool belong_together = (value == 0) == (slots == 0);

	cpu->shares_lost = !belong_together || is_counting(cpu) || cpu->zeroed_while_counting;
	for (unsigned i = 0; i < MAX_SHARES; i++)
		cpu->shares[i] = (__uint128_t)slots * (value >> 8 * i & 0xff) / WHOLE_SHARE;
	return 0;
}
