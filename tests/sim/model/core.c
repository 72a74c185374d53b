/* How a core's counters advance. */
#include "tests/sim/zen/zen.h"

#define EVENT_BITS UINT64_C(0xff03ff84ffff)
#define FIXED_INTERRUPT BIT(3)
#define GARBAGE UINT64_C(0x5eed0bad)

/* What a control register asks for. */
struct setting {
	uint64_t encoding;
	unsigned rings;
	bool any_thread;
};

static unsigned less(unsigned count, unsigned hidden)
{
	return count > hidden ? count - hidden : 0;
}

unsigned core_general_counters(const struct sim *sim)
{
	bool has_eight = sim->options.threads == 1 || model_of(sim)->pmu_version >= 5;

	if (!model_of(sim)->pmu_version)
		return 0;
	if (zen_of(sim))
		return less(ZEN_COUNTERS, zen_has_v2(sim) ? sim->options.fewer_general : 0);
	return less(has_eight ? 8 : 4, sim->options.fewer_general);
}

unsigned core_fixed_counters(const struct sim *sim)
{
	if (!model_of(sim)->pmu_version || zen_of(sim))
		return 0;
	return less(model_of(sim)->shares ? 4 : 3, sim->options.fewer_fixed);
}

bool core_has_shares(const struct sim *sim)
{
	return core_fixed_counters(sim) == 4;
}

uint64_t core_all_counters(const struct sim *sim)
{
	return LOW_BITS(core_general_counters(sim)) | LOW_BITS(core_fixed_counters(sim)) << 32 |
	       (core_has_shares(sim) ? GLOBAL_SHARES : 0);
}

uint64_t core_asleep(const struct cpu *cpu)
{
	uint64_t ticks = 0;

	for (unsigned state = SIM_CORE_C1; state <= SIM_CORE_C7; state++)
		ticks += cpu->done[SIM_USER].amount[state] + cpu->done[SIM_KERNEL].amount[state];
	return ticks;
}

void core_reset(struct sim *sim, unsigned cpu)
{
	/* As Linux leaves it. */
	sim->cpus[cpu].global_control = core_all_counters(sim);
	if (zen_of(sim))
		zen_reset(sim, cpu);
	for (unsigned i = 0; sim_plain_msrs[i].address; i++)
		sim->cpus[cpu].plain[i] = sim_plain_msrs[i].initial;
}

static struct setting decode(unsigned slot, uint64_t control)
{
	static const uint64_t fixed_events[MAX_FIXED_COUNTERS] = {
		SIM_EVENT_INSTRUCTIONS,
		SIM_EVENT_CYCLES,
		SIM_EVENT_REF_CYCLES,
		SIM_EVENT_SLOTS,
	};

	/* The two ring bits of a fixed counter are in the opposite order to a selector's. */
	if (slot >= SIM_FIXED)
		return (struct setting){
			.encoding = fixed_events[slot - SIM_FIXED],
			.rings = (control & 1) << SIM_KERNEL | (control >> 1 & 1) << SIM_USER,
			.any_thread = control & 4,
		};
	/* Event 0 is no event, so reference cycles need their fixed counter. */
	if (!(control & CONTROL_ENABLE) || !(control & 0xff))
		return (struct setting){ 0 };
	return (struct setting){
		.encoding = control & EVENT_BITS,
		.rings = (control >> 16 & 1) << SIM_USER | (control >> 17 & 1) << SIM_KERNEL,
		.any_thread = control & CONTROL_ANY_THREAD,
	};
}

struct sim_event core_event(struct sim *sim, unsigned cpu, unsigned slot, uint64_t control)
{
	struct sim_event event = { decode(slot, control).encoding };

	for (const struct filter *row = model_of(sim)->filters; row && row->mask; row++)
		if ((event.encoding & row->mask) == row->value)
			event.extra[0] = *msr_plain(sim, cpu, row->address);
	return event;
}

static bool is_core_wide(const struct sim *sim, uint64_t encoding)
{
	return model_of(sim)->core_wide && (encoding & 0xffff) == model_of(sim)->core_wide;
}

static uint64_t occurrences(const struct sim *sim, unsigned cpu, struct sim_event event,
			    bool any_thread, const struct sim_profile *profile)
{
	if (slots_is_event(sim, event.encoding))
		return slots_count(cpu, event.encoding, profile);
	if (!events_filter(model_of(sim)->filters, 0, &event))
		return 0;

	uint64_t count = events_count(model_of(sim)->events, cpu, &event, profile) +
			 events_of_profile(sim_architectural_events, event.encoding, profile);

	if (any_thread && event.encoding == SIM_EVENT_CYCLES)
		count -= profile->amount[SIM_SHARED_CYCLES];
	return count;
}

/* Work that one CPU does, as the counters of either thread of its core see it. */
struct work {
	unsigned cpu;
	enum sim_ring ring;
	const struct sim_profile *profile;
};

static uint64_t seen(const struct sim *sim, const struct work *work, unsigned cpu, unsigned slot,
		     uint64_t control, struct sim_event event)
{
	struct setting setting = decode(slot, control);
	bool any_thread = setting.any_thread || is_core_wide(sim, event.encoding);

	if (!(setting.rings & BIT(work->ring)) || (cpu != work->cpu && !any_thread))
		return 0;
	if (slot < SIM_FIXED && !events_fit(model_of(sim)->constraints, setting.encoding, slot))
		return 0;
	if (event.encoding == sim->settings[SIM_WRONG_UMASK])
		event.encoding = (event.encoding & 0xff) | (event.encoding & 0x7f00) << 1;
	if (model_of(sim)->upper_need_kernel && slot >= 4 && slot < SIM_FIXED &&
	    !(setting.rings & BIT(SIM_KERNEL)))
		return 0;
	return occurrences(sim, work->cpu, event, any_thread, work->profile);
}

static uint64_t global_bit_of(unsigned slot)
{
	return slot < SIM_FIXED ? BIT(slot) : BIT(32 + slot - SIM_FIXED);
}

void core_overflow(struct sim *sim, unsigned cpu, unsigned slot)
{
	uint64_t interrupt = slot < SIM_FIXED ? CONTROL_INTERRUPT : FIXED_INTERRUPT;

	sim->cpus[cpu].global_status |= global_bit_of(slot);
	if (!(sim->cpus[cpu].counters[slot].control & interrupt))
		device_note_violation(
			sim,
			(struct access){ .verdict = OVERFLOWS, .where = cpu, .address = slot });
}

static void advance(struct sim *sim, unsigned cpu, unsigned slot, uint64_t count)
{
	struct cpu *state = &sim->cpus[cpu];
	struct counter *counter = &state->counters[slot];
	uint64_t global_bit = global_bit_of(slot);
	uint64_t top = LOW_BITS(sim->options.width);

	if (!count || !(state->global_control & global_bit) || state->faults & BIT(SIM_FROZEN) ||
	    !decode(slot, counter->control).rings)
		return;
	if (slot == 3 && sim->options.tsx_erratum && !(state->plain[0] & 1))
		count += GARBAGE;
	if (count > top - counter->value)
		core_overflow(sim, cpu, slot);
	counter->value = (counter->value + count) & top;
}

static bool leaks(const struct sim *sim, unsigned slot, uint64_t control)
{
	return model_of(sim)->sibling_leak && slot < SIM_FIXED && (control & 0xfc) == 0xd0;
}

static void count_work(struct sim *sim, const struct work *work, unsigned cpu)
{
	unsigned sibling = state_sibling(sim, cpu);

	for (unsigned slot = 0; slot < COUNT(sim->cpus[cpu].counters); slot++) {
		struct counter *counter = &sim->cpus[cpu].counters[slot];
		uint64_t count = seen(sim, work, cpu, slot, counter->control,
				      core_event(sim, cpu, slot, counter->control));

		advance(sim, cpu, slot, count);
		if (slot == SLOTS_COUNTER && count)
			slots_run(sim, cpu, work->profile);
		if (sibling != cpu && leaks(sim, slot, counter->control))
			advance(sim, sibling, slot, count);
		if (counter->held)
			counter->held_value += seen(sim, work, cpu, slot, counter->held_control,
						    counter->held_event);
	}
}

void core_run(struct sim *sim, unsigned cpu, enum sim_ring ring, const struct sim_profile *profile)
{
	struct work work = { cpu, ring, profile };

	if (ring == SIM_USER)
		dirty_run_process(sim, cpu);
	profile_add(&sim->cpus[cpu].done[ring], profile);
	if (zen_of(sim)) {
		zen_count(sim, cpu, ring, profile);
		return;
	}
	count_work(sim, &work, cpu);
	if (state_sibling(sim, cpu) != cpu)
		count_work(sim, &work, state_sibling(sim, cpu));
}

/* An idle CPU wakes for interrupts only, so it runs a little, and never in user mode. */
void core_idle(struct sim *sim, unsigned cpu)
{
	uint64_t nanoseconds = state_idle_time(sim, &sim->cpus[cpu].idled_at);
	uint64_t tsc = nanoseconds * model_of(sim)->mhz / 1000, cycles = tsc / 128 + 1;

	if (!tsc)
		return;

	struct sim_profile profile = { 0 };

	profile.amount[SIM_CYCLES] = profile.amount[SIM_REF_CYCLES] = cycles;
	profile.amount[SIM_INSTRUCTIONS] = cycles / 2 + 1;
	if (zen_of(sim) && !sim->settings[SIM_QUIET])
		profile.amount[SIM_L3_READ_BYTES] = profile.amount[SIM_L3_HITS] = cycles / 1000;
	slots_derive(sim, &profile, true);
	core_run(sim, cpu, SIM_KERNEL, &profile);
	sim->cpus[cpu].idle_tsc += tsc - cycles;
}

uint64_t core_truth(struct sim *sim, unsigned cpu, struct sim_event event, unsigned rings)
{
	unsigned sibling = state_sibling(sim, cpu);
	bool any = event.encoding & CONTROL_ANY_THREAD || is_core_wide(sim, event.encoding);
	uint64_t count = 0;

	if (zen_of(sim))
		return zen_truth(sim, cpu, event.encoding, rings);
	event.encoding &= EVENT_BITS;
	for (unsigned ring = SIM_USER; ring <= SIM_KERNEL; ring++) {
		if (!(rings & BIT(ring)))
			continue;
		count += occurrences(sim, cpu, event, any, &sim->cpus[cpu].done[ring]);
		if (any && sibling != cpu)
			count += occurrences(sim, sibling, event, any,
					     &sim->cpus[sibling].done[ring]);
	}
	return count;
}
