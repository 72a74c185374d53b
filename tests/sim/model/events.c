/* How much of an event a workload causes, and where it goes. */
#include "tests/sim/model/model.h"

#define LINE_BYTES 64
#define MILLION 1000000

/* From 1 to 1031, a prime above the most CPUs: no two instances have the same rate. */
static uint64_t tick_rate(unsigned instance, uint64_t encoding)
{
	uint64_t hash = (encoding + 1) * UINT64_C(0x9e3779b97f4a7c15);

	hash = (hash ^ hash >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
	return 1 + ((hash >> 32) + instance * UINT64_C(37)) % 1031;
}

uint64_t events_of_profile(const struct event *events, uint64_t encoding,
			   const struct sim_profile *profile)
{
	uint64_t count = 0;

	for (const struct event *event = events; event && event->mask; event++)
		if ((encoding & event->mask) == event->value)
			count += profile->amount[event->quantity];
	return count;
}

uint64_t events_count(const struct event *events, unsigned instance, uint64_t encoding,
		      const struct sim_profile *profile)
{
	return profile->amount[SIM_TICKS] * tick_rate(instance, encoding) +
	       events_of_profile(events, encoding, profile);
}

bool events_fit(const struct constraint *constraints, uint64_t encoding, unsigned counter)
{
	for (const struct constraint *row = constraints; row && row->mask; row++)
		if ((encoding & row->mask) == row->value)
			return row->counters & BIT(counter);
	return true;
}

void profile_add(struct sim_profile *total, const struct sim_profile *more)
{
	for (unsigned i = 0; i < SIM_QUANTITIES; i++)
		total->amount[i] += more->amount[i];
}

/* Past this point, bytes are lines and energy is in each register's unit. */
static struct sim_profile in_lines(const struct sim_profile *profile)
{
	static const enum sim_quantity in_bytes[] = {
		SIM_L2_READ_BYTES,  SIM_L2_WRITE_BYTES,	   SIM_L3_READ_BYTES,
		SIM_L3_WRITE_BYTES, SIM_MEMORY_READ_BYTES, SIM_MEMORY_WRITE_BYTES,
	};
	struct sim_profile lines = *profile;

	for (unsigned i = 0; i < COUNT(in_bytes); i++)
		lines.amount[in_bytes[i]] /= LINE_BYTES;
	return lines;
}

static void convert_energy(uint64_t *amount, unsigned shift)
{
	*amount = (*amount / MILLION << shift) + (*amount % MILLION << shift) / MILLION;
}

static void take_share(uint64_t *amount, unsigned rank, unsigned among)
{
	*amount = *amount / among + (rank < *amount % among);
}

/* Runs the populated ones of @boxes, which are all the instances of one type. */
static void run_boxes(struct sim *sim, struct box *boxes, const struct sim_profile *profile)
{
	const struct box_type *type = type_of(sim, boxes);
	unsigned populated = 0, rank = 0;

	for (unsigned i = 0; i < type->instances; i++)
		populated += !box_is_empty(&boxes[i]);

	for (unsigned i = 0; i < type->instances && rank < populated; i++) {
		struct sim_profile own = *profile;

		if (box_is_empty(&boxes[i]))
			continue;
		if (type->shares_traffic) {
			take_share(&own.amount[SIM_MEMORY_READ_BYTES], rank, populated);
			take_share(&own.amount[SIM_MEMORY_WRITE_BYTES], rank, populated);
		}
		if (type->energy_shift)
			convert_energy(&own.amount[type->events->quantity], type->energy_shift);
		box_run(sim, &boxes[i], &own);
		rank++;
	}
}

static void run_socket(struct sim *sim, unsigned socket, const struct sim_profile *profile)
{
	struct box *boxes = sim->sockets[socket].boxes;

	for (unsigned i = 0; i < sim->boxes_per_socket; i += type_of(sim, &boxes[i])->instances)
		run_boxes(sim, &boxes[i], profile);
}

void sim_work(struct sim *sim, const struct sim_cpuset *cpus, enum sim_ring ring,
	      const struct sim_profile *profile)
{
	LOCK(sim);
	struct sim_profile lines = in_lines(profile);
	unsigned sockets = 0;

	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++) {
		if (cpus->has[cpu] && sim_cpu_online(sim, cpu)) {
			core_run(sim, cpu, ring, &lines);
			sockets |= BIT(sim_cpu_place(sim, cpu).socket);
		}
	}
	for (unsigned socket = 0; socket < sim->options.sockets; socket++)
		if (sockets & BIT(socket))
			run_socket(sim, socket, &lines);
}

void sim_tick(struct sim *sim, unsigned cpu, enum sim_ring ring, uint64_t ticks)
{
	LOCK(sim);
	struct sim_profile profile = { .amount[SIM_TICKS] = ticks };

	if (!sim_cpu_online(sim, cpu))
		return;
	core_run(sim, cpu, ring, &profile);
	run_socket(sim, sim_cpu_place(sim, cpu).socket, &profile);
}
