/* What tests, kernel perf and other tools do to the machine behind the daemon's back. */
#include <string.h>

#include "tests/sim/zen/zen.h"

#define PERF_FIXED_CONTROL 0xb /* both rings, and an interrupt */
#define PERF_SELECT (CONTROL_ENABLE | CONTROL_INTERRUPT | BIT(17) | BIT(16))

/* A walk over the units of a target. Each step gives a box or, if that is NULL, a CPU. */
struct walk {
	struct sim *sim;
	const struct sim_target *target;
	unsigned next, found;
	unsigned cpu;
	struct box *box;
};

static bool matches(int wanted, unsigned number)
{
	return wanted == SIM_ALL || (unsigned)wanted == number;
}

static bool next_cpu(struct walk *walk)
{
	while (walk->next < sim_cpu_count(walk->sim)) {
		walk->cpu = walk->next++;
		if (matches(walk->target->id, walk->cpu))
			return true;
	}
	return false;
}

static bool next_box(struct walk *walk)
{
	struct sim *sim = walk->sim;

	while (walk->next < sim->options.sockets * sim->boxes_per_socket) {
		unsigned socket = walk->next / sim->boxes_per_socket;

		walk->box = &sim->sockets[socket].boxes[walk->next++ % sim->boxes_per_socket];
		if (strcmp(type_of(sim, walk->box)->name, walk->target->unit) == 0 &&
		    matches(walk->target->id, socket) &&
		    matches(walk->target->instance, walk->box->instance))
			return true;
	}
	return false;
}

static bool step(struct walk *walk)
{
	bool found = strcmp(walk->target->unit, "cpu") == 0 ? next_cpu(walk) : next_box(walk);

	walk->found += found;
	return found;
}

static int walk_result(const struct walk *walk)
{
	return walk->found ? 0 : -ENODEV;
}

int sim_truth(struct sim *sim, const struct sim_target *target, uint64_t encoding, unsigned rings,
	      uint64_t *count)
{
	return sim_filtered_truth(sim, target, &(struct sim_event){ encoding }, rings, count);
}

int sim_filtered_truth(struct sim *sim, const struct sim_target *target,
		       const struct sim_event *event, unsigned rings, uint64_t *count)
{
	LOCK(sim);
	struct walk walk = { sim, target };

	for (*count = 0; step(&walk);)
		*count += walk.box ? box_truth(sim, walk.box, *event)
				   : core_truth(sim, walk.cpu, *event, rings);
	return walk_result(&walk);
}

double sim_energy_unit(const struct sim *sim, const char *unit)
{
	const struct uncore *uncore = model_of(sim)->uncore;

	for (unsigned i = 0; uncore && uncore->boxes[i].name; i++)
		if (strcmp(uncore->boxes[i].name, unit) == 0 && uncore->boxes[i].energy_shift)
			return 1.0 / BIT(uncore->boxes[i].energy_shift % WHOLE_JOULES);
	return 0;
}

int sim_peek(struct sim *sim, const struct sim_target *target, uint32_t address, uint64_t *value)
{
	LOCK(sim);
	struct walk walk = { sim, target };

	if (!step(&walk))
		return -ENODEV;
	return walk.box ? box_read(sim, walk.box, address, value)
			: msr_read(sim, walk.cpu, address, value);
}

static int poke_box(struct sim *sim, struct box *box, uint32_t address, uint64_t value)
{
	int slot = box_counter_at(sim, box, address);

	/* Even a read-only counter can be preset. */
	if (slot >= 0) {
		box_idle(sim, box);
		box->counters[slot].value = value & top_of(type_of(sim, box), slot);
		return 0;
	}

	int r = box_write(sim, box, address, value);

	if (box->control & box_freeze_bit(sim))
		box->frozen_from_outside = true;
	return r;
}

static int poke_cpu(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	unsigned socket = sim_cpu_place(sim, cpu).socket;
	struct box *box = box_at_msr(sim, cpu, address);

	if (box)
		return poke_box(sim, box, address, value);
	/* So can a sensor. */
	if (msr_plain(sim, cpu, address)) {
		*msr_plain(sim, cpu, address) = value;
		return 0;
	}
	if (address - MSR_PMC < core_general_counters(sim))
		address += MSR_FULL_PMC - MSR_PMC;

	int r = msr_write(sim, cpu, address, value);

	if (is_uncore_global(sim, address) && sim->sockets[socket].frozen)
		sim->sockets[socket].frozen_from_outside = true;
	return r;
}

int sim_poke(struct sim *sim, const struct sim_target *target, uint32_t address, uint64_t value)
{
	LOCK(sim);
	struct walk walk = { sim, target };

	while (step(&walk)) {
		int r = walk.box ? poke_box(sim, walk.box, address, value)
				 : poke_cpu(sim, walk.cpu, address, value);
		if (r < 0)
			return r;
	}
	return walk_result(&walk);
}

/* Like perf, this overwrites without looking. */
static void hold(struct counter *counter, uint64_t control, struct sim_event event)
{
	*counter = (struct counter){
		.control = control, .held = true, .held_control = control, .held_event = event
	};
}

/* Linux writes the fixed counters' one control register whole, from a copy of its own fields. */
static void wipe_foreign_fields(struct cpu *cpu)
{
	for (unsigned slot = SIM_FIXED; slot < COUNT(cpu->counters); slot++)
		cpu->counters[slot].control =
			cpu->counters[slot].held ? cpu->counters[slot].held_control : 0;
}

static void take_core_counter(struct sim *sim, unsigned cpu, unsigned slot, uint64_t encoding)
{
	uint64_t control = slot < SIM_FIXED ? encoding | PERF_SELECT : PERF_FIXED_CONTROL;

	core_idle(sim, cpu);
	hold(&sim->cpus[cpu].counters[slot], control, core_event(sim, cpu, slot, control));
	if (slot >= SIM_FIXED)
		wipe_foreign_fields(&sim->cpus[cpu]);
	if (slot == SLOTS_COUNTER)
		memset(sim->cpus[cpu].shares, 0, sizeof(sim->cpus[cpu].shares));
	sim->cpus[cpu].global_control |= core_all_counters(sim);
}

/*
 * On Zen, Linux gives FLOPs an even counter and the next. It places such a pair first, so the
 * watchdog may have to make way, and then stays on the lowest counter that was left.
 */
static void take_pair(struct sim *sim, unsigned cpu, unsigned slot, uint64_t encoding)
{
	struct cpu *state = &sim->cpus[cpu];
	bool displaces = sim->settings[SIM_WATCHDOG] && state->watchdog / 2 == slot / 2;

	take_core_counter(sim, cpu, slot, encoding);
	hold(&state->counters[slot + 1], ZEN_CODE | CONTROL_ENABLE, (struct sim_event){ 0 });
	if (!displaces)
		return;
	state->watchdog = 0;
	while (state->watchdog < ZEN_COUNTERS - 1 && state->counters[state->watchdog].held)
		state->watchdog++;
	take_core_counter(sim, cpu, state->watchdog, ZEN_CYCLES);
}

static bool is_pair(const struct sim *sim, unsigned slot, uint64_t encoding)
{
	return zen_of(sim) && slot % 2 == 0 && (encoding & ZEN_CODE) == ZEN_EVENT(0x003, 0);
}

/* A released selector keeps every bit but its enable, if it has one. */
static void release(struct counter *counter, bool fixed, uint64_t enable)
{
	if (counter->held)
		counter->control = fixed || !enable ? 0 : counter->held_control & ~enable;
	counter->held = false;
}

static void release_core_counter(struct sim *sim, unsigned cpu, unsigned slot)
{
	struct counter *counter = &sim->cpus[cpu].counters[slot];

	if (!counter->held)
		return;
	if (is_pair(sim, slot, counter->held_control))
		release(counter + 1, true, 0);
	release(counter, slot >= SIM_FIXED, CONTROL_ENABLE);
	if (slot >= SIM_FIXED)
		wipe_foreign_fields(&sim->cpus[cpu]);
	sim->cpus[cpu].dirty |= BIT(slot);
}

/* Without an enable bit, Linux stops a counter in PCI space by clearing the low dword alone. */
static void release_box_counter(struct sim *sim, struct box *box, struct counter *counter,
				bool fixed)
{
	uint64_t enable = box_enable_bit(sim, box, 0);

	release(counter, fixed, !enable && type_of(sim, box)->places ? UINT32_MAX : enable);
}

static struct counter *find_counter(const struct walk *walk, unsigned number)
{
	struct sim *sim = walk->sim;

	if (walk->box) {
		const struct box_type *type = type_of(sim, walk->box);

		if (number == SIM_FIXED && type->fixed_control)
			return &walk->box->counters[BOX_FIXED];
		return number < type->counters ? &walk->box->counters[number] : NULL;
	}
	if (number < core_general_counters(sim) || number - SIM_FIXED < core_fixed_counters(sim))
		return &sim->cpus[walk->cpu].counters[number];
	return NULL;
}

int sim_perf_take(struct sim *sim, const struct sim_target *target, unsigned counter,
		  uint64_t encoding)
{
	LOCK(sim);
	struct walk walk = { sim, target };

	while (step(&walk)) {
		if (!find_counter(&walk, counter))
			return -ENODEV;
		if (walk.box) {
			box_idle(sim, walk.box);
			hold(find_counter(&walk, counter),
			     (counter < SIM_FIXED ? encoding : 0) |
				     box_enable_bit(sim, walk.box,
						    counter < SIM_FIXED ? counter : BOX_FIXED),
			     box_event(sim, walk.box, counter < SIM_FIXED ? counter : BOX_FIXED,
				       encoding));
		} else if (is_pair(sim, counter, encoding)) {
			take_pair(sim, walk.cpu, counter, encoding);
		} else {
			take_core_counter(sim, walk.cpu, counter, encoding);
		}
	}
	return walk_result(&walk);
}

int sim_perf_release(struct sim *sim, const struct sim_target *target, unsigned counter)
{
	LOCK(sim);
	struct walk walk = { sim, target };

	while (step(&walk)) {
		if (!find_counter(&walk, counter))
			return -ENODEV;
		if (walk.box) {
			release_box_counter(sim, walk.box, find_counter(&walk, counter),
					    counter >= SIM_FIXED);
		} else {
			release_core_counter(sim, walk.cpu, counter);
			dirty_run_process(sim, walk.cpu); /* perf's own, as it ends */
		}
	}
	return walk_result(&walk);
}

void outside_set_watchdog(struct sim *sim, bool on)
{
	unsigned slot = core_fixed_counters(sim) > 1 ? SIM_FIXED + 1 : 0;

	if (on == sim->settings[SIM_WATCHDOG] || !core_general_counters(sim))
		return;
	sim->settings[SIM_WATCHDOG] = on;
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++) {
		if (on) {
			sim->cpus[cpu].watchdog = slot;
			take_core_counter(sim, cpu, slot,
					  zen_of(sim) ? ZEN_CYCLES : SIM_EVENT_CYCLES);
		} else {
			release_core_counter(sim, cpu, sim->cpus[cpu].watchdog);
		}
	}
}

void outside_cut_in(struct sim *sim, unsigned cpu)
{
	uint64_t *writes_left = &sim->settings[SIM_PERF_CUTS_IN];

	if (*writes_left && --*writes_left == 0)
		take_core_counter(sim, cpu, SIM_FIXED + 1, SIM_EVENT_CYCLES);
}

static void leave_as_likwid_does(struct sim *sim)
{
	const struct uncore *uncore = model_of(sim)->uncore;

	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++) {
		poke_cpu(sim, cpu, zen_of(sim) ? ZEN_GLOBAL_CONTROL : MSR_GLOBAL_CONTROL, 0);
		if (uncore)
			poke_cpu(sim, cpu, uncore->global, uncore->freeze);
	}
}

static int set_machine_fault(struct sim *sim, enum sim_fault fault, uint64_t value)
{
	if (fault == SIM_RDPMC && value > 2)
		return -EINVAL;
	if (fault == SIM_WATCHDOG) {
		outside_set_watchdog(sim, value);
		return 0;
	}
	if (fault == SIM_LEFT_BY_LIKWID && value)
		leave_as_likwid_does(sim);
	if (fault == SIM_RDPMC)
		dirty_set_switch(sim, value);
	if (fault == SIM_STILL)
		sim->idle_since = sim_now(sim);
	sim->settings[fault] = value;
	return 0;
}

static void set_flag(unsigned *faults, enum sim_fault fault, bool on)
{
	*faults = on ? *faults | BIT(fault) : *faults & ~BIT(fault);
}

static int set_box_fault(const struct walk *walk, enum sim_fault fault, bool on)
{
	struct box *box = walk->box;
	const struct box_type *type = type_of(walk->sim, box);

	if (fault == SIM_OFFLINE || (!type->places && fault >= SIM_PHANTOM))
		return -EINVAL;
	if (fault == SIM_HIDDEN)
		set_flag(&box->faults, SIM_ABSENT, on);
	if (fault == SIM_TEAR)
		box->tears_armed = on ? LOW_BITS(BOX_FIXED + 1) : 0;
	if (fault == SIM_PHANTOM) {
		if (walk->target->instance == SIM_ALL && box->instance != type->phantom)
			return 0;
		for (unsigned i = 1; box->instance + i < type->instances; i++)
			set_flag(&box[i].faults, SIM_ABSENT, on);
	}
	set_flag(&box->faults, fault, on);
	return 0;
}

int sim_set_fault(struct sim *sim, enum sim_fault fault, const struct sim_target *target,
		  uint64_t value)
{
	LOCK(sim);
	struct walk walk = { sim, target };

	if (fault < SIM_FIRST_UNIT_FAULT)
		return set_machine_fault(sim, fault, value);
	while (step(&walk)) {
		if (walk.box ? set_box_fault(&walk, fault, value) < 0 : fault > SIM_ALL_ONES)
			return -EINVAL;
		if (!walk.box)
			set_flag(&sim->cpus[walk.cpu].faults, fault, value);
	}
	return walk_result(&walk);
}
