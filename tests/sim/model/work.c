/* Where a workload goes: to which CPUs and boxes, and when. */
#include <string.h>

#include "tests/sim/zen/zen.h"

#define LINE_BYTES 64
#define HBM_BURST_BYTES 32 /* as Intel PCM has it for Sapphire Rapids */
#define MILLION 1000000
#define STEADY_STEP_NS 20000

void work_add_occupancy(const struct sim *sim, struct sim_profile *profile)
{
	uint64_t *amount = profile->amount, clocks = amount[SIM_UNCORE_CLOCKS];
	uint64_t asleep = amount[SIM_C3_CORES] + amount[SIM_C6_CORES], cores = sim->options.cores;

	amount[SIM_C0_OCCUPANCY] = clocks * (asleep < cores ? cores - asleep : 0);
	amount[SIM_C3_OCCUPANCY] = clocks * amount[SIM_C3_CORES];
	amount[SIM_C6_OCCUPANCY] = clocks * (amount[SIM_C6_CORES] + sim->options.fused);
}

static uint64_t rest(uint64_t whole, uint64_t part)
{
	return whole > part ? whole - part : 0;
}

static void add_zen_amounts(const struct zen *zen, uint64_t *amount)
{
	amount[SIM_L3_HITS] = rest(amount[SIM_L3_READ_BYTES], amount[SIM_L3_MISS_LOADS]);
	amount[SIM_BACKEND_SLOTS] = rest(amount[SIM_CYCLES] * zen->dispatch_width,
					 amount[SIM_UOPS_ISSUED] + amount[SIM_UOPS_UNDELIVERED]);
}

/* Past this point, bytes are lines. */
static struct sim_profile prepare(const struct sim *sim, const struct sim_profile *profile)
{
	static const enum sim_quantity in_bytes[] = {
		SIM_L2_READ_BYTES,	  SIM_L2_WRITE_BYTES,	     SIM_L3_READ_BYTES,
		SIM_L3_WRITE_BYTES,	  SIM_MEMORY_READ_BYTES,     SIM_MEMORY_WRITE_BYTES,
		SIM_LINK_BYTES,		  SIM_LOCAL_READ_BYTES,	     SIM_REMOTE_READ_BYTES,
		SIM_LOCAL_PREFETCH_BYTES, SIM_REMOTE_PREFETCH_BYTES,
	};
	struct sim_profile lines = *profile;

	for (unsigned i = 0; i < COUNT(in_bytes); i++)
		lines.amount[in_bytes[i]] /= LINE_BYTES;
	lines.amount[SIM_HBM_READ_BYTES] /= HBM_BURST_BYTES;
	lines.amount[SIM_HBM_WRITE_BYTES] /= HBM_BURST_BYTES;
	lines.amount[SIM_BUS_CYCLES] =
		(__uint128_t)lines.amount[SIM_REF_CYCLES] * 100 / sim_nominal_mhz(sim);
	if (model_of(sim)->fast_bus_cycles)
		lines.amount[SIM_BUS_CYCLES] = lines.amount[SIM_REF_CYCLES];
	work_add_occupancy(sim, &lines);
	if (zen_of(sim))
		add_zen_amounts(zen_of(sim), lines.amount);
	return lines;
}

static void convert_energy(struct box *box, uint64_t *amount, unsigned shift)
{
	box->energy_left += *amount % MILLION << shift;
	*amount = (*amount / MILLION << shift) + box->energy_left / MILLION;
	box->energy_left %= MILLION;
}

void work_run_box(struct sim *sim, struct box *box, struct sim_profile profile)
{
	const struct box_type *type = type_of(sim, box);

	if (type->energy_shift)
		convert_energy(box, &profile.amount[type->events->quantity],
			       type->energy_shift % WHOLE_JOULES);
	box_run(sim, box, &profile);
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

	/* These have had the work of each CPU. */
	if (type->domain == OF_ONE_CORE || (type->sources && type->sources->only))
		return;
	for (unsigned i = 0; i < instances_of(sim, type); i++)
		populated += !box_is_empty(&boxes[i]);

	for (unsigned i = 0; i < instances_of(sim, type) && rank < populated; i++) {
		struct sim_profile own = *profile;

		if (box_is_empty(&boxes[i]))
			continue;
		if (type->shares_traffic) {
			take_share(&own.amount[SIM_MEMORY_READ_BYTES], rank, populated);
			take_share(&own.amount[SIM_MEMORY_WRITE_BYTES], rank, populated);
			take_share(&own.amount[SIM_HBM_READ_BYTES], rank, populated);
			take_share(&own.amount[SIM_HBM_WRITE_BYTES], rank, populated);
			take_share(&own.amount[SIM_LINK_BYTES], rank, populated);
		}
		/* No core runs while the uncore's own clock stands still. */
		if (strcmp(type->name, "ubox") == 0 && own.amount[SIM_REF_CYCLES] &&
		    !own.amount[SIM_UNCORE_CLOCKS])
			own.amount[SIM_UNCORE_CLOCKS] = 1;
		own.amount[SIM_SECOND_READS] = own.amount[SIM_MEMORY_READ_BYTES] / 2;
		own.amount[SIM_SECOND_WRITES] = own.amount[SIM_MEMORY_WRITE_BYTES] / 2;
		for (unsigned q = SIM_C0_OCCUPANCY; type->shares_cores && q <= SIM_C6_OCCUPANCY;
		     q++)
			take_share(&own.amount[q], rank, populated);
		work_run_box(sim, &boxes[i], own);
		rank++;
	}
}

static void run_socket(struct sim *sim, unsigned socket, const struct sim_profile *profile)
{
	struct box *boxes = sim->sockets[socket].boxes;

	profile_add(&sim->sockets[socket].done, profile);
	for (unsigned i = 0; i < sim->boxes_per_socket;
	     i += instances_of(sim, type_of(sim, &boxes[i])))
		run_boxes(sim, &boxes[i], profile);
}

static void run(struct sim *sim, const struct sim_cpuset *cpus, enum sim_ring ring,
		const struct sim_profile *profile)
{
	struct sim_profile first = *profile, second = *profile, alone = *profile;
	unsigned sockets = 0;

	/* Two threads of a core that are given the same work do it at the same time. */
	second.amount[SIM_SHARED_CYCLES] = profile->amount[SIM_CYCLES];
	alone.amount[SIM_LONE_BUS_CYCLES] = profile->amount[SIM_BUS_CYCLES];
	slots_derive(sim, &first, false);
	slots_derive(sim, &second, false);
	slots_derive(sim, &alone, true);
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++) {
		if (!cpus->has[cpu] || !sim_cpu_online(sim, cpu))
			continue;

		unsigned sibling = state_sibling(sim, cpu);
		bool shares = sibling != cpu && cpus->has[sibling] && sim_cpu_online(sim, sibling);

		core_run(sim, cpu, ring, !shares ? &alone : sibling < cpu ? &second : &first);
		rdt_run(sim, cpu, profile);
		sockets |= BIT(sim_cpu_place(sim, cpu).socket);
	}
	for (unsigned socket = 0; socket < sim->options.sockets; socket++)
		if (sockets & BIT(socket))
			run_socket(sim, socket, profile);
}

void sim_work(struct sim *sim, const struct sim_cpuset *cpus, enum sim_ring ring,
	      const struct sim_profile *profile)
{
	LOCK(sim);
	struct sim_profile prepared = prepare(sim, profile);

	run(sim, cpus, ring, &prepared);
}

int sim_work_steadily(struct sim *sim, const struct sim_cpuset *cpus, enum sim_ring ring,
		      const struct sim_profile *profile, uint64_t nanoseconds)
{
	LOCK(sim);

	for (struct steady *steady = sim->steady; steady < sim->steady + MAX_STEADY; steady++) {
		if (steady->elapsed < steady->length)
			continue;
		*steady = (struct steady){ *cpus, ring, prepare(sim, profile),
					   .start = sim_now(sim), .length = nanoseconds ?: 1 };
		return 0;
	}
	return -EBUSY;
}

/* Whoever looks at the machine does this first, so no process has to be scheduled on time. */
void work_catch_up(struct sim *sim)
{
	uint64_t least_step = sim->options.simulated_clock ? 1 : STEADY_STEP_NS;

	for (struct steady *steady = sim->steady; steady < sim->steady + MAX_STEADY; steady++) {
		if (steady->elapsed == steady->length)
			continue;

		uint64_t elapsed = sim_now(sim) - steady->start;
		struct sim_profile due;

		if (elapsed < steady->length && elapsed - steady->elapsed < least_step)
			continue;
		steady->elapsed = elapsed < steady->length ? elapsed : steady->length;
		for (unsigned i = 0; i < SIM_QUANTITIES; i++)
			due.amount[i] = (__uint128_t)steady->total.amount[i] * steady->elapsed /
						steady->length -
					steady->done.amount[i];
		profile_add(&steady->done, &due);
		run(sim, &steady->cpus, steady->ring, &due);
	}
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

void sim_add_busy(struct sim *sim, unsigned cpu, uint64_t nanoseconds)
{
	LOCK(sim);

	if (sim_cpu_online(sim, cpu))
		sim->cpus[cpu].done[SIM_USER].amount[SIM_BUSY_NS] += nanoseconds;
}
