#include "tests/fuzz/support/judge.h"

#include "tests/sim/model/model.h"

static unsigned shows(bool running, bool kernel, bool sibling)
{
	return running ? SHOWS_ANYTHING | kernel * SHOWS_KERNEL | sibling * SHOWS_SIBLING : 0;
}

unsigned judge_cpu_shows(const struct sim *sim, unsigned cpu)
{
	const struct counter *counters = sim->cpus[cpu].counters;
	unsigned all = 0;

	for (unsigned i = 0; i < COUNT(sim->cpus[cpu].counters); i++) {
		uint64_t control = counters[i].held ? 0 : counters[i].control;

		all |= i < SIM_FIXED ? shows(control & CONTROL_ENABLE, control & BIT(17),
					     control & CONTROL_ANY_THREAD)
				     : shows(control & 3, control & 1, control & 4);
	}
	return all;
}

bool judge_uncore_runs(const struct sim *sim, unsigned socket)
{
	const struct box *boxes = sim->sockets[socket].boxes;

	for (const struct box *box = boxes; box < boxes + sim->boxes_per_socket; box++)
		for (unsigned i = 0; i < COUNT(box->counters); i++)
			if (box->counters[i].control & CONTROL_ENABLE && !box->counters[i].held)
				return true;
	return false;
}

bool judge_cpu_is_tagged(const struct sim *sim, unsigned cpu)
{
	return (uint32_t)sim->rdt.association[cpu];
}

unsigned judge_rdpmc_switch(const struct sim *sim)
{
	return sim->settings[SIM_RDPMC];
}

bool judge_saw_violation(const struct sim *sim)
{
	return sim->n_violations;
}

/* Each step is a bijection, so a single changed register always changes the digest. */
static uint64_t mix(uint64_t digest, uint64_t value)
{
	digest = (digest ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return digest ^ digest >> 32;
}

static uint64_t mix_controls(uint64_t digest, const struct counter *counters, size_t n)
{
	for (size_t i = 0; i < n; i++)
		digest = mix(digest, counters[i].control);
	return digest;
}

uint64_t judge_registers(const struct sim *sim)
{
	uint64_t digest = sim->settings[SIM_RDPMC];

	for (const struct cpu *cpu = sim->cpus; cpu < sim->cpus + sim_cpu_count(sim); cpu++) {
		digest = mix_controls(mix(digest, cpu->global_control), cpu->counters,
				      COUNT(cpu->counters));
		digest = mix(digest, sim->rdt.association[cpu - sim->cpus]);
		for (unsigned i = 0; sim_plain_msrs[i].address; i++)
			digest = mix(digest, cpu->plain[i]);
	}
	for (const struct socket *s = sim->sockets; s < sim->sockets + sim->options.sockets; s++) {
		digest = mix(mix(digest, s->global_control), s->frozen);
		for (const struct box *box = s->boxes; box < s->boxes + sim->boxes_per_socket;
		     box++)
			digest =
				mix_controls(mix(mix(mix(digest, box->filters[0]), box->filters[1]),
						 box->control),
					     box->counters, COUNT(box->counters));
	}
	return digest;
}
