/* Model-specific registers. An unknown address or a reserved bit is -EIO. */
#include "tests/sim/zen/zen.h"

#define MSR_TSC 0x10
#define MSR_PLATFORM_INFO 0xce
#define MSR_MPERF 0xe7
#define MSR_APERF 0xe8
#define MSR_CAPABILITIES 0x345
#define MSR_GLOBAL_STATUS 0x38e
#define MSR_STATUS_RESET 0x390
#define MSR_IN_USE 0x392

#define BOTH_RINGS (BIT(SIM_USER) | BIT(SIM_KERNEL))
#define FULL_WIDTH_WRITES BIT(13)
#define HAS_SHARES BIT(15)
#define PIN_CONTROL BIT(19)
#define ADAPTIVE_PEBS BIT(34)

static int index_in(uint32_t address, uint32_t first, unsigned count)
{
	return address - first < count ? (int)(address - first) : -1;
}

static int select_at(const struct sim *sim, uint32_t address)
{
	return index_in(address, MSR_SELECT, core_general_counters(sim));
}

static int counter_at(const struct sim *sim, uint32_t address)
{
	unsigned general = core_general_counters(sim);
	int fixed = index_in(address, MSR_FIXED, core_fixed_counters(sim));

	if (fixed >= 0)
		return SIM_FIXED + fixed;
	return index_in(address, address < MSR_FULL_PMC ? MSR_PMC : MSR_FULL_PMC, general);
}

/* The bits of an extra register that the model's events depend on. */
static uint64_t filter_bits(const struct sim *sim, uint32_t address)
{
	uint64_t bits = 0;

	for (const struct filter *row = model_of(sim)->filters; row && row->mask; row++)
		if (row->address == address)
			bits |= row->field;
	return bits;
}

static int plain_at(const struct sim *sim, uint32_t address)
{
	if (!model_of(sim)->pmu_version || zen_of(sim) ||
	    (address == MSR_TSX_FORCE_ABORT && !sim->options.tsx_erratum))
		return -1;
	for (int i = 0; sim_plain_msrs[i].address; i++)
		if (sim_plain_msrs[i].address == address)
			return !sim_plain_msrs[i].optional || filter_bits(sim, address) ? i : -1;
	return -1;
}

/* A register that CPUs share is kept by the first of them. */
uint64_t *msr_plain(struct sim *sim, unsigned cpu, uint32_t address)
{
	struct sim_place place = sim_cpu_place(sim, cpu);
	int plain = plain_at(sim, address);

	if (plain < 0)
		return NULL;
	if (sim_plain_msrs[plain].scope != EACH_CPU)
		cpu = place.socket * sim->options.cores +
		      (sim_plain_msrs[plain].scope == EACH_CORE ? place.core : 0);
	return &sim->cpus[cpu].plain[plain];
}

bool msr_is_core_pmu(const struct sim *sim, uint32_t address)
{
	unsigned version = model_of(sim)->pmu_version;

	if (zen_of(sim))
		return zen_is_core_pmu(sim, address);
	return select_at(sim, address) >= 0 || counter_at(sim, address) >= 0 ||
	       (version && address >= MSR_FIXED_CONTROL && address <= MSR_STATUS_RESET) ||
	       (core_has_shares(sim) && address == MSR_SHARES) ||
	       (version >= 4 && address == MSR_IN_USE);
}

static uint64_t fixed_control(const struct cpu *cpu)
{
	uint64_t value = 0;

	for (unsigned j = 0; j < MAX_FIXED_COUNTERS; j++)
		value |= cpu->counters[SIM_FIXED + j].control << 4 * j;
	return value;
}

static uint64_t in_use(const struct cpu *cpu)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < SIM_FIXED; i++)
		value |= cpu->counters[i].control & 0xff ? BIT(i) : 0;
	for (unsigned j = 0; j < MAX_FIXED_COUNTERS; j++)
		value |= cpu->counters[SIM_FIXED + j].control & 3 ? BIT(32 + j) : 0;
	return value;
}

static uint64_t read_pmu(const struct sim *sim, const struct cpu *cpu, uint32_t address)
{
	if (select_at(sim, address) >= 0)
		return cpu->counters[select_at(sim, address)].control;
	if (counter_at(sim, address) >= 0)
		return cpu->counters[counter_at(sim, address)].value;

	switch (address) {
	case MSR_FIXED_CONTROL:
		return fixed_control(cpu);
	case MSR_GLOBAL_STATUS:
		return cpu->global_status;
	case MSR_GLOBAL_CONTROL:
		return cpu->global_control;
	case MSR_SHARES:
		return slots_read_shares(sim, cpu);
	case MSR_IN_USE:
		return in_use(cpu);
	default:
		return 0;
	}
}

static int write_counter(struct sim *sim, struct cpu *cpu, uint32_t address, uint64_t value)
{
	uint64_t top = LOW_BITS(sim->options.width);

	/* The old address keeps 32 bits and extends their sign. */
	if (address < MSR_FIXED)
		value = (uint64_t)(int64_t)(int32_t)value & top;
	if (value > top)
		return -EIO;
	cpu->counters[counter_at(sim, address)].value = value;
	if (counter_at(sim, address) == SLOTS_COUNTER)
		slots_were_written(cpu);
	return 0;
}

static int store(uint64_t *target, uint64_t value, uint64_t valid)
{
	if (value & ~valid)
		return -EIO;
	*target = value;
	return 0;
}

static int write_pmu(struct sim *sim, struct cpu *cpu, uint32_t address, uint64_t value)
{
	uint64_t all = core_all_counters(sim);

	if (select_at(sim, address) >= 0)
		return store(&cpu->counters[select_at(sim, address)].control, value,
			     LOW_BITS(34) | model_of(sim)->second_umask);
	if (counter_at(sim, address) >= 0)
		return write_counter(sim, cpu, address, value);

	switch (address) {
	case MSR_FIXED_CONTROL:
		if (value >> 4 * core_fixed_counters(sim))
			return -EIO;
		for (unsigned j = 0; j < MAX_FIXED_COUNTERS; j++)
			cpu->counters[SIM_FIXED + j].control = value >> 4 * j & 0xf;
		return 0;
	case MSR_GLOBAL_CONTROL:
		return store(&cpu->global_control, value, all);
	case MSR_SHARES:
		return slots_write_shares(cpu, value);
	case MSR_STATUS_RESET:
		cpu->global_status &= ~value;
		return 0;
	default:
		return -EIO;
	}
}

static int read_clock(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value)
{
	struct sim_event event = { address == MSR_APERF ? SIM_EVENT_CYCLES : SIM_EVENT_REF_CYCLES };

	if (address != MSR_TSC && !model_of(sim)->pmu_version)
		return -EIO;
	*value = core_truth(sim, cpu, event, BOTH_RINGS);
	if (address == MSR_TSC)
		*value += sim->cpus[cpu].idle_tsc + core_asleep(&sim->cpus[cpu]);
	return 0;
}

static const struct residency *residency_at(const struct sim *sim, uint32_t address)
{
	for (const struct residency *row = model_of(sim)->residencies; row && row->address; row++)
		if (row->address == address)
			return row;
	return NULL;
}

static uint64_t read_residency(const struct sim *sim, unsigned cpu, const struct residency *row)
{
	const struct event events[] = { { row->address, UINT64_MAX, row->quantity }, { 0 } };
	const struct sim_event event = { row->address };
	unsigned socket = sim_cpu_place(sim, cpu).socket;
	unsigned threads[] = { cpu, state_sibling(sim, cpu) };
	uint64_t most = 0;

	if (row->of_socket)
		return events_count(events, socket, &event, &sim->sockets[socket].done);
	/* The threads of a core sleep together, so their times do not add up. */
	for (unsigned i = 0; i < COUNT(threads); i++) {
		const struct sim_profile *done = sim->cpus[threads[i]].done;
		uint64_t count = events_count(events, threads[i], &event, &done[SIM_USER]) +
				 events_count(events, threads[i], &event, &done[SIM_KERNEL]);

		most = count > most ? count : most;
	}
	return most;
}

static unsigned count_slices(const struct sim *sim)
{
	unsigned count = 0;

	for (unsigned i = 0; i < sim->boxes_per_socket; i++)
		count += type_of(sim, &sim->sockets[0].boxes[i])->is_slice;
	return count;
}

int msr_read(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value)
{
	unsigned socket = sim_cpu_place(sim, cpu).socket;

	core_idle(sim, cpu);
	if (rdt_has(sim, address)) {
		*value = rdt_read(sim, cpu, address);
		return 0;
	}
	if (zen_of(sim))
		return zen_read(sim, cpu, address, value);
	if (address == MSR_TSC || address == MSR_MPERF || address == MSR_APERF)
		return read_clock(sim, cpu, address, value);

	if (msr_is_core_pmu(sim, address)) {
		*value = read_pmu(sim, &sim->cpus[cpu], address);
	} else if (address == MSR_PLATFORM_INFO) {
		*value = model_of(sim)->mhz / 100 << 8;
	} else if (address == MSR_CAPABILITIES && model_of(sim)->pmu_version) {
		*value = (sim->options.narrow_writes ? 0 : FULL_WIDTH_WRITES) |
			 (core_has_shares(sim) ? HAS_SHARES : 0);
	} else if (is_uncore_global(sim, address)) {
		*value = sim->sockets[socket].global_control;
	} else if (plain_at(sim, address) >= 0) {
		*value = *msr_plain(sim, cpu, address);
	} else if (residency_at(sim, address)) {
		*value = read_residency(sim, cpu, residency_at(sim, address));
	} else if (model_of(sim)->uncore && address == model_of(sim)->uncore->slice_count) {
		*value = sim->options.no_slice_count ? 0 : count_slices(sim);
	} else {
		struct box *box = box_at_msr(sim, cpu, address);

		return box ? box_read(sim, box, address, value) : -EIO;
	}
	return 0;
}

static void write_uncore_global(struct sim *sim, struct socket *socket, uint64_t value)
{
	const struct uncore *uncore = model_of(sim)->uncore;
	uint64_t commands = uncore->freeze | uncore->unfreeze;

	for (unsigned i = 0; i < sim->boxes_per_socket; i++)
		box_idle(sim, &socket->boxes[i]);
	/* Without a bit that unfreezes, the freeze bit is a plain switch. */
	if (value & commands || !uncore->unfreeze)
		socket->frozen = value & uncore->freeze;
	socket->global_control =
		sim->options.latched_freeze || !uncore->unfreeze ? value : value & ~commands;
}

int msr_write(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	unsigned socket = sim_cpu_place(sim, cpu).socket;
	int plain = plain_at(sim, address);

	core_idle(sim, cpu);
	if (rdt_has(sim, address))
		return rdt_write(sim, cpu, address, value);
	if (zen_of(sim))
		return zen_write(sim, cpu, address, value);
	if (msr_is_core_pmu(sim, address))
		return write_pmu(sim, &sim->cpus[cpu], address, value);
	if (plain >= 0 && sim_plain_msrs[plain].writable)
		return store(msr_plain(sim, cpu, address), value,
			     filter_bits(sim, address) ?: sim_plain_msrs[plain].writable);
	if (is_uncore_global(sim, address)) {
		write_uncore_global(sim, &sim->sockets[socket], value);
		return 0;
	}

	struct box *box = box_at_msr(sim, cpu, address);

	return box ? box_write(sim, box, address, value) : -EIO;
}

/* The dangerous bits of a control that are in force. */
static uint64_t armed_select(uint64_t value)
{
	return value & CONTROL_ENABLE ? value & (CONTROL_INTERRUPT | PIN_CONTROL | ADAPTIVE_PEBS)
				      : 0;
}

static uint64_t armed_fixed(uint64_t value)
{
	uint64_t armed = 0;

	for (unsigned j = 0; j < MAX_FIXED_COUNTERS; j++)
		if (value >> 4 * j & 3)
			armed |= value & (BIT(4 * j + 3) | BIT(32 + 4 * j));
	return armed;
}

static enum verdict judge_pmu(const struct sim *sim, const struct cpu *cpu, uint32_t address,
			      uint64_t value)
{
	uint64_t old = read_pmu(sim, cpu, address);

	if (select_at(sim, address) >= 0 && armed_select(value) & ~armed_select(old))
		return SETS_INTERRUPT;
	if (address == MSR_FIXED_CONTROL && armed_fixed(value) & ~armed_fixed(old))
		return SETS_INTERRUPT;
	return ALLOWED;
}

static enum verdict judge_uncore_global(const struct sim *sim, const struct socket *socket,
					uint64_t value)
{
	const struct uncore *uncore = model_of(sim)->uncore;

	/* The other bits choose the cores that an overflow interrupts. */
	if (value & ~(uncore->freeze | uncore->unfreeze | socket->global_control))
		return SETS_INTERRUPT;
	return value & uncore->freeze && !socket->frozen_from_outside ? SETS_FREEZE : ALLOWED;
}

enum verdict msr_judge(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	unsigned socket = sim_cpu_place(sim, cpu).socket;
	int plain = plain_at(sim, address);

	if (rdt_has(sim, address))
		return rdt_judge(sim, cpu, address, value);
	if (zen_of(sim))
		return zen_judge(sim, cpu, address, value);
	if (msr_is_core_pmu(sim, address))
		return judge_pmu(sim, &sim->cpus[cpu], address, value);
	if (is_uncore_global(sim, address))
		return judge_uncore_global(sim, &sim->sockets[socket], value);
	if (plain >= 0 && sim_plain_msrs[plain].of_counters)
		return ALLOWED;

	struct box *box = box_at_msr(sim, cpu, address);

	return box ? box_judge(sim, box, address, value) : NOT_A_COUNTER;
}
