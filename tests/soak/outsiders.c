/*
 * Kernel perf, the watchdog and careless tools. They do nothing that docs/internals/architecture.md
 * lists as invisible, and keep out of each other's way, so that whatever spoils perf's count is the
 * daemon.
 */
#include <inttypes.h>
#include <string.h>

#include "tests/soak/soak.h"

#define MAX_CPUS 64
#define GENERAL 4
#define FIXED 3
#define CHANNELS 6
#define ENABLE PMG_BIT(22)
#define MSR_GLOBAL_ENABLE 0x38f
#define MSR_UNCORE_GLOBAL 0x700
#define BOX_CONTROL 0xf4
#define BOX_FREEZE PMG_BIT(8)
#define WATCHDOG (SIM_FIXED + 1)
/* No client asks for these, so a control that has them is not the daemon's. */
#define OTHER_EVENT 0x0280
#define LEAKING_EVENT 0x02d1

enum owner {
	NOBODY,
	PERF,
	TOOL,
	/* These stay to the end of the round, since the daemon sees only what is still there. */
	LEAKER,
	DISABLER,
};

struct counter {
	struct sim_target target;
	unsigned number;
	uint32_t control, count; /* addresses */

	enum owner owner;
	uint64_t left; /* in its control; a fixed counter has none of its own */
	uint64_t truth;
	bool leaked_into;
};

static struct counter cores[MAX_CPUS][GENERAL + FIXED], channels[CHANNELS][GENERAL];
/* Socket 0 has outsiders on its memory counters, and socket 1 has the freezes. */
static const int frozen_socket = 1;
static bool box_frozen[CHANNELS], socket_frozen;

static uint64_t peek(const struct sim_target *target, uint32_t address)
{
	uint64_t value;

	CHECK(!sim_peek(sim, target, address, &value));
	return value;
}

static void poke(const struct sim_target *target, uint32_t address, uint64_t value)
{
	CHECK(!sim_poke(sim, target, address, value));
}

static struct counter *core_counter(unsigned cpu, unsigned i)
{
	struct counter *counter = &cores[cpu][i];

	CHECK(cpu < MAX_CPUS);
	counter->target = (struct sim_target){ "cpu", cpu };
	counter->number = i < GENERAL ? i : SIM_FIXED + i - GENERAL;
	counter->control = i < GENERAL ? 0x186 + i : 0;
	counter->count = i < GENERAL ? 0xc1 + i : 0x309 + i - GENERAL;
	return counter;
}

static struct counter *channel_counter(unsigned channel, unsigned i)
{
	struct counter *counter = &channels[channel][i];

	counter->target = (struct sim_target){ "imc", !frozen_socket, channel };
	counter->number = i;
	counter->control = 0xd8 + 4 * i;
	counter->count = 0xa0 + 8 * i;
	return counter;
}

static bool of_core(const struct counter *counter)
{
	return !strcmp(counter->target.unit, "cpu");
}

static struct counter *sibling_of(const struct counter *counter)
{
	unsigned n = sim_cpu_count(sim);

	return core_counter((counter->target.id + n / 2) % n, counter->number);
}

static uint64_t enable_bit(const struct counter *counter)
{
	return PMG_BIT(counter->control ? counter->number : 32 + counter->number - SIM_FIXED);
}

static uint64_t perf_truth(const struct counter *counter)
{
	static const uint64_t fixed[FIXED] = { SIM_EVENT_INSTRUCTIONS, SIM_EVENT_CYCLES,
					       SIM_EVENT_REF_CYCLES };
	uint64_t event = counter->control ? OTHER_EVENT : fixed[counter->number - SIM_FIXED], count;

	CHECK(!sim_truth(sim, &counter->target, event, 1 << SIM_USER | 1 << SIM_KERNEL, &count));
	return count;
}

/* Perf sets every global enable of its CPU, which would hide one that was cleared. */
static void perf_take(struct counter *counter)
{
	uint64_t enables = of_core(counter) ? peek(&counter->target, MSR_GLOBAL_ENABLE) : 0;

	CHECK(!sim_perf_take(sim, &counter->target, counter->number, OTHER_EVENT));
	if (of_core(counter))
		poke(&counter->target, MSR_GLOBAL_ENABLE, enables);
	counter->owner = PERF;
	counter->truth = perf_truth(counter);
	counter->left = counter->control ? peek(&counter->target, counter->control) : 0;
	/* Nobody can shield a newcomer from a Haswell sibling that already leaks. */
	counter->leaked_into =
		of_core(counter) && counter->control && !strcmp(sim_options(sim)->model, "hsx") &&
		(peek(&sibling_of(counter)->target, counter->control) & (ENABLE | 0xfc)) ==
			(ENABLE | 0xd0);
}

static void check_control(const struct counter *counter)
{
	uint64_t found = counter->control ? peek(&counter->target, counter->control) : 0;

	if (found != counter->left)
		fail("%s %d, register %#x holds %#" PRIx64 ", not %#" PRIx64, counter->target.unit,
		     counter->target.id, counter->control, found, counter->left);
}

static void perf_release(struct counter *counter)
{
	uint64_t found = peek(&counter->target, counter->count);
	uint64_t truth = perf_truth(counter) - counter->truth;

	check_control(counter);
	if (found == truth)
		note("perf's count is right");
	else if (!counter->leaked_into)
		fail("%s %d, perf's counter %u has %" PRIu64 ", but the truth is %" PRIu64,
		     counter->target.unit, counter->target.id, counter->number, found, truth);
	CHECK(!sim_perf_release(sim, &counter->target, counter->number));
	counter->left &= ~ENABLE;
	counter->owner = NOBODY;
}

static void rewrite(struct counter *counter, enum owner owner, uint64_t control)
{
	poke(&counter->target, counter->control, control);
	counter->left = control;
	counter->owner = owner;
}

static void let_go(struct counter *counter)
{
	if (counter->owner == PERF) {
		perf_release(counter);
	} else if (counter->owner == TOOL) {
		check_control(counter);
		rewrite(counter, NOBODY, 0);
	}
}

static void visit_counters(void (*visit)(struct counter *counter))
{
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++)
		for (unsigned i = 0; i < GENERAL + FIXED; i++)
			visit(core_counter(cpu, i));
	for (unsigned channel = 0; channel < CHANNELS; channel++)
		for (unsigned i = 0; i < GENERAL; i++)
			visit(channel_counter(channel, i));
}

static void maybe_let_go(struct counter *counter)
{
	if (counter->owner && counter->number != WATCHDOG && !below(8))
		let_go(counter);
}

static bool watchdog_on(void)
{
	return cores[0][GENERAL + 1].owner == PERF;
}

static void toggle_watchdog(void)
{
	bool on = !watchdog_on();
	uint64_t enables[MAX_CPUS];
	unsigned n = sim_cpu_count(sim);

	for (unsigned cpu = 0; cpu < n; cpu++) {
		struct counter *counter = core_counter(cpu, GENERAL + 1);

		(on ? perf_take : perf_release)(counter);
		enables[cpu] = peek(&counter->target, MSR_GLOBAL_ENABLE);
	}
	CHECK(!sim_set_fault(sim, SIM_WATCHDOG, NULL, on));
	for (unsigned cpu = 0; cpu < n; cpu++)
		poke(&cores[cpu][GENERAL + 1].target, MSR_GLOBAL_ENABLE, enables[cpu]);
}

static void disturb_core(struct counter *counter)
{
	const struct sim_target *cpu = &counter->target;
	unsigned dice = below(12);

	if (counter->owner == PERF)
		return;
	if (dice < 3)
		poke(cpu, counter->count, 0);
	if (counter->owner || counter->number == WATCHDOG || dice < 3)
		return;

	if (dice < 5) {
		poke(cpu, MSR_GLOBAL_ENABLE, peek(cpu, MSR_GLOBAL_ENABLE) & ~enable_bit(counter));
		counter->owner = DISABLER;
	} else if (dice < 9 || !counter->control) {
		perf_take(counter);
	} else if (dice < 11) {
		rewrite(counter, TOOL, OTHER_EVENT | PMG_USER | ENABLE);
	} else if (sibling_of(counter)->owner != PERF) {
		rewrite(counter, LEAKER, LEAKING_EVENT | PMG_USER | ENABLE);
	}
}

static void disturb_channel(struct counter *counter)
{
	if (counter->owner)
		return;
	if (below(2))
		perf_take(counter);
	else
		rewrite(counter, below(2) ? TOOL : NOBODY, 0);
	if (counter->owner == TOOL)
		rewrite(counter, TOOL, OTHER_EVENT | ENABLE);
}

static struct sim_target frozen_cpu(void)
{
	return (struct sim_target){ "cpu", frozen_socket * sim_options(sim)->cores };
}

/* The bit that thaws is two below it. */
static uint64_t socket_freeze(void)
{
	return PMG_BIT(strcmp(sim_options(sim)->model, "hsx") ? 63 : 31);
}

static void freeze(void)
{
	struct sim_target cpu = frozen_cpu(), box = { "imc", frozen_socket, below(CHANNELS) };

	if (sim_options(sim)->latched_freeze && !below(4)) {
		poke(&cpu, MSR_UNCORE_GLOBAL, socket_freeze());
		socket_frozen = true;
	} else {
		poke(&box, BOX_CONTROL, BOX_FREEZE);
		box_frozen[box.instance] = true;
	}
}

void outsiders_act(void)
{
	unsigned dice = below(40), which = below(GENERAL + FIXED);

	visit_counters(maybe_let_go);
	if (dice < 1)
		toggle_watchdog();
	else if (dice < 4)
		freeze();
	else if (dice < 10)
		disturb_channel(channel_counter(below(CHANNELS), which % GENERAL));
	else
		disturb_core(core_counter(below(sim_cpu_count(sim)), which));
}

static void undo_counter(struct counter *counter)
{
	let_go(counter);
	check_control(counter);
	if (counter->owner == DISABLER) {
		uint64_t enables = peek(&counter->target, MSR_GLOBAL_ENABLE);

		CHECK(!(enables & enable_bit(counter)));
		poke(&counter->target, MSR_GLOBAL_ENABLE, enables | enable_bit(counter));
	}
	if (counter->left)
		rewrite(counter, NOBODY, 0);
	counter->owner = NOBODY;
}

static void undo_freezes(void)
{
	struct sim_target cpu = frozen_cpu(), box = { "imc", frozen_socket };

	for (; box.instance < CHANNELS; box.instance++) {
		CHECK(peek(&box, BOX_CONTROL) == (box_frozen[box.instance] ? BOX_FREEZE : 0));
		poke(&box, BOX_CONTROL, 0);
		box_frozen[box.instance] = false;
	}
	CHECK(peek(&cpu, MSR_UNCORE_GLOBAL) == (socket_frozen ? socket_freeze() : 0));
	poke(&cpu, MSR_UNCORE_GLOBAL, socket_freeze() >> 2);
	poke(&cpu, MSR_UNCORE_GLOBAL, 0);
	socket_frozen = false;
}

void outsiders_leave(void)
{
	if (watchdog_on())
		toggle_watchdog();
	visit_counters(undo_counter);
	undo_freezes();
}
