/* How a Zen core's counters advance. */
#include "tests/sim/zen/zen.h"

#define EVENT_BITS UINT64_C(0xfff84ffff)
#define MERGE (ZEN_CODE | CONTROL_ENABLE)
#define MOST_IN_A_CYCLE 15
#define PEAK_IN_A_CYCLE 64

void zen_reset(struct sim *sim, unsigned cpu)
{
	/* The SMM lock and the aliases' lock. Linux leaves Zen 1's inaccurate IRPERF off. */
	sim->cpus[cpu].hwcr = BIT(0) | BIT(27) | (zen_of(sim)->generation > 1 ? HWCR_IRPERF : 0);
	/* The clocks have run since power-on. */
	for (unsigned slot = ZEN_IRPERF; slot <= ZEN_MPERF; slot++)
		sim->cpus[cpu].counters[slot].value =
			sim->cpus[cpu].hwcr & HWCR_IRPERF || slot != ZEN_IRPERF;
}

static uint64_t occurrences(const struct sim *sim, unsigned cpu, uint64_t control,
			    const struct sim_profile *profile)
{
	struct sim_event event = { control & EVENT_BITS };

	if ((control & ZEN_CODE) == ZEN_CODE)
		return 0;
	return events_count(model_of(sim)->events, cpu, &event, profile) +
	       events_of_profile(zen_of(sim)->flops, event.encoding, profile) +
	       events_of_profile(zen_of(sim)->fills, event.encoding, profile);
}

uint64_t zen_truth(const struct sim *sim, unsigned cpu, uint64_t encoding, unsigned rings)
{
	uint64_t count = 0;

	for (unsigned ring = SIM_USER; ring <= SIM_KERNEL; ring++)
		if (rings & BIT(ring))
			count += occurrences(sim, cpu, encoding, &sim->cpus[cpu].done[ring]);
	return count;
}

bool zen_is_merged(const struct cpu *cpu, unsigned slot)
{
	/* The partner's ring bits do not matter: Linux sets none, and LIKWID the user's. */
	return slot % 2 == 0 && (cpu->counters[slot + 1].control & ~(BIT(16) | BIT(17))) == MERGE &&
	       cpu->global_control & BIT(slot + 1);
}

/* Without SVM, a counter for only guests or only the host counts nothing. */
static bool sees(uint64_t control, enum sim_ring ring)
{
	return control & CONTROL_ENABLE && control & BIT(ring == SIM_USER ? 16 : 17) &&
	       (control >> 40 & 1) == (control >> 41 & 1);
}

/* What a counter without a partner takes of @count. Work that names no cycles runs at the peak. */
static uint64_t clip(const struct sim *sim, uint64_t control, uint64_t count,
		     const struct sim_profile *profile)
{
	uint64_t code = control & ZEN_CODE, cycles = profile->amount[SIM_CYCLES];
	uint64_t most = MOST_IN_A_CYCLE * (cycles ?: count / PEAK_IN_A_CYCLE);
	bool is_large = code == 0x003 || (code == 0x05f && zen_of(sim)->generation >= 3);

	return is_large && count > most ? most : count;
}

static void advance(struct sim *sim, struct cpu *cpu, unsigned slot, uint64_t count)
{
	struct counter *counter = &cpu->counters[slot];
	uint64_t sum = counter->value + count, carry = sum >> sim->options.width;

	counter->value = sum & LOW_BITS(sim->options.width);
	if (zen_is_merged(cpu, slot))
		counter[1].value = (counter[1].value + carry) & LOW_BITS(16);
	else if (carry)
		core_overflow(sim, cpu - sim->cpus, slot);
}

static void run_clocks(struct sim *sim, unsigned cpu, const struct sim_profile *profile)
{
	struct counter *counters = sim->cpus[cpu].counters;
	struct sim_event reference = { ZEN_EVENT(0x120, 0x01) };
	uint64_t instructions = occurrences(sim, cpu, SIM_EVENT_INSTRUCTIONS, profile);

	counters[ZEN_APERF].value += occurrences(sim, cpu, ZEN_CYCLES, profile);
	counters[ZEN_MPERF].value += events_count(sim_zen4_events, cpu, &reference, profile);
	if (zen_of(sim)->generation == 1) /* erratum 1054; the size of the error is made up */
		instructions += instructions / 16;
	if (sim->cpus[cpu].hwcr & HWCR_IRPERF)
		counters[ZEN_IRPERF].value =
			(counters[ZEN_IRPERF].value + instructions) & LOW_BITS(48);
}

void zen_count(struct sim *sim, unsigned cpu, enum sim_ring ring, const struct sim_profile *profile)
{
	struct cpu *state = &sim->cpus[cpu];

	for (unsigned slot = 0; slot < ZEN_COUNTERS; slot++) {
		struct counter *counter = &state->counters[slot];

		if (counter->held && sees(counter->held_control, ring))
			counter->held_value +=
				occurrences(sim, cpu, counter->held_control, profile);
		if (!sees(counter->control, ring) || !(state->global_control & BIT(slot)) ||
		    state->faults & BIT(SIM_FROZEN))
			continue;

		uint64_t count = occurrences(sim, cpu, counter->control, profile);

		if (!zen_is_merged(state, slot))
			count = clip(sim, counter->control, count, profile);
		advance(sim, state, slot, count);
	}
	run_clocks(sim, cpu, profile);
	zen_feed_from_cpu(sim, cpu, profile);
}
