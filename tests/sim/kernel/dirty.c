/*
 * Linux remembers each core counter that perf has released. When a process that may use rdpmc next
 * runs on that CPU, it writes 0 to those counts, whoever has programmed them since.
 */
#include "tests/sim/model/model.h"

#define RDPMC_FOR_ALL 2

void dirty_clear(struct sim *sim, unsigned cpu)
{
	struct cpu *state = &sim->cpus[cpu];

	if (!state->dirty)
		return;
	core_idle(sim, cpu);
	for (unsigned slot = 0; slot < COUNT(state->counters); slot++) {
		if (!(state->dirty & BIT(slot)) || state->counters[slot].held)
			continue;
		state->counters[slot].value = 0;
		if (slot == SLOTS_COUNTER)
			slots_were_written(state);
	}
	state->dirty = 0;
}

/* An idle CPU changes no address space, so even with the switch at 2 its counters stay dirty. */
void dirty_run_process(struct sim *sim, unsigned cpu)
{
	if (sim->settings[SIM_RDPMC] == RDPMC_FOR_ALL)
		dirty_clear(sim, cpu);
}

void dirty_set_switch(struct sim *sim, unsigned setting)
{
	sim->settings[SIM_RDPMC] = setting;
	for (unsigned cpu = 0; setting == RDPMC_FOR_ALL && cpu < sim_cpu_count(sim); cpu++)
		dirty_clear(sim, cpu);
}

void sim_run_mapped(struct sim *sim, unsigned cpu)
{
	LOCK(sim);

	if (sim_cpu_online(sim, cpu) && sim->settings[SIM_RDPMC])
		dirty_clear(sim, cpu);
}
