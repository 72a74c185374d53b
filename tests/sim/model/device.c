/* The CPUs as the msr device and rdpmc show them: with faults, a trace and a judge. */
#include "tests/sim/zen/zen.h"

#define RDPMC_FIXED BIT(30)
#define RDPMC_SHARES BIT(29)

void device_note_violation(struct sim *sim, struct access access)
{
	if (sim->n_violations < MAX_VIOLATIONS)
		sim->violations[sim->n_violations] = access;
	sim->n_violations++;
}

/* The counters see the instruction after it has read one of them. */
static void charge_rdpmc(struct sim *sim, unsigned cpu)
{
	uint64_t ns = sim->options.rdpmc_ns;
	struct sim_profile profile = { .amount = { [SIM_INSTRUCTIONS] = 1,
						   [SIM_CYCLES] =
							   ns * sim_nominal_mhz(sim) / 1000 } };

	core_run(sim, cpu, SIM_USER, &profile);
	clock_skip(sim, ns);
}

/* A load from memory costs nothing. */
static void charge(struct sim *sim, struct access access)
{
	bool is_msr = access.kind == MSR_READ || access.kind == MSR_WRITE;
	bool is_pci = access.kind == PCI_READ || access.kind == PCI_WRITE;

	if (is_msr && access.where < SIM_MAX_CPUS)
		sim->interrupts[access.where]++;
	if ((is_msr || is_pci) && sim->options.access_us)
		clock_skip(sim, sim->options.access_us * UINT64_C(1000));
	if (access.kind == RDPMC && !access.error && sim->options.rdpmc_ns)
		charge_rdpmc(sim, access.where);
}

int device_record(struct sim *sim, struct access access)
{
	bool is_write = access.kind == MSR_WRITE || access.kind == PCI_WRITE ||
			access.kind == FILE_WRITE || access.kind == MEMORY_WRITE;
	uint64_t *writes_left = &sim->settings[SIM_KILL_AFTER];

	if (access.kind == MSR_READ || access.kind == MSR_WRITE)
		cgroup_cut_in(sim);
	sim->accesses[access.kind]++;
	charge(sim, access);
	sim->trace[sim->n_traced++ % TRACE_LENGTH] = access;
	if (access.verdict != ALLOWED)
		device_note_violation(sim, access);
	if (is_write && !access.error && *writes_left && --*writes_left == 0)
		return SIM_KILL;
	return access.error;
}

int sim_msr_open(struct sim *sim, unsigned cpu)
{
	LOCK(sim);
	return sim_cpu_online(sim, cpu) ? -(int)sim->settings[SIM_OPEN_ERROR] : -ENOENT;
}

static int may_write_msr(const struct sim *sim)
{
	return sim->settings[SIM_LOCKDOWN] || sim->settings[SIM_WRITES_OFF] ? -EPERM : 0;
}

int sim_msr_may_write(struct sim *sim)
{
	LOCK(sim);
	return may_write_msr(sim);
}

/* The faults of the unit that this MSR belongs to. */
static unsigned msr_faults(struct sim *sim, unsigned cpu, uint32_t address)
{
	if (msr_is_core_pmu(sim, address))
		return sim->cpus[cpu].faults;

	struct box *box = box_at_msr(sim, cpu, address);

	return box ? box->faults : 0;
}

static int read_msr(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value)
{
	if (!sim_cpu_online(sim, cpu))
		return -ENXIO;

	unsigned faults = msr_faults(sim, cpu, address);

	if (faults & (BIT(SIM_ABSENT) | BIT(SIM_UNADVERTISED)))
		return -EIO;
	if (faults & BIT(SIM_ALL_ONES)) {
		*value = UINT64_MAX;
		return 0;
	}
	return msr_read(sim, cpu, address, value);
}

int sim_msr_read(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value)
{
	LOCK(sim);
	struct access access = { MSR_READ, .where = cpu, .address = address };

	access.error = read_msr(sim, cpu, address, &access.value);
	*value = access.value;
	return device_record(sim, access);
}

bool device_drops_writes(unsigned faults)
{
	return faults &
	       (BIT(SIM_DROPS_WRITES) | BIT(SIM_ALL_ONES) | BIT(SIM_ABSENT) | BIT(SIM_PHANTOM));
}

static int write_msr(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	unsigned faults = msr_faults(sim, cpu, address);

	if (may_write_msr(sim) < 0)
		return may_write_msr(sim);
	if (!sim_cpu_online(sim, cpu))
		return -ENXIO;
	if (faults & (BIT(SIM_ABSENT) | BIT(SIM_UNADVERTISED)))
		return -EIO;
	return device_drops_writes(faults) ? 0 : msr_write(sim, cpu, address, value);
}

int sim_msr_write(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	LOCK(sim);
	struct access access = { MSR_WRITE, .where = cpu, .address = address, .value = value };

	if (cpu >= sim_cpu_count(sim))
		return -ENXIO;
	if (address == MSR_FIXED_CONTROL)
		outside_cut_in(sim, cpu);
	access.verdict = msr_judge(sim, cpu, address, value);
	access.error = write_msr(sim, cpu, address, value);
	return device_record(sim, access);
}

/* The MSR that an index reads, or 0. */
static uint32_t rdpmc_address(const struct sim *sim, uint32_t index)
{
	uint32_t number = index & ~RDPMC_FIXED, first = index & RDPMC_FIXED ? MSR_FIXED : MSR_PMC;
	unsigned count =
		index & RDPMC_FIXED ? core_fixed_counters(sim) : core_general_counters(sim);

	if (zen_of(sim))
		return zen_rdpmc_address(index);
	if (index == RDPMC_SHARES)
		return MSR_SHARES;
	return number < count ? first + number : 0;
}

int sim_rdpmc(struct sim *sim, unsigned cpu, uint32_t index, bool mapped, uint64_t *value)
{
	LOCK(sim);
	struct access access = { RDPMC, .where = cpu, .address = index };
	uint32_t address = rdpmc_address(sim, index);

	if (mapped && sim->settings[SIM_RDPMC])
		dirty_clear(sim, cpu);
	if (sim->settings[SIM_RDPMC] < (mapped ? 1U : 2U))
		access.error = -EPERM;
	else if (!address || read_msr(sim, cpu, address, &access.value) < 0)
		access.error = -EINVAL;
	*value = access.value;
	return device_record(sim, access);
}
