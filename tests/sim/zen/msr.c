/* Zen's model-specific registers. An unknown address or a reserved bit is -EIO. */
#include "tests/sim/zen/zen.h"

#define MSR_TSC 0x10
#define LEGACY_CONTROL 0xc0010000
#define LEGACY_COUNT 0xc0010004
#define GLOBAL_STATUS 0xc0000300
#define STATUS_CLEAR 0xc0000302
#define STATUS_SET 0xc0000303
#define P0_STATE 0xc0010064

#define ALLOWED_BITS UINT64_C(0xfffc7ffff)
#define HOST_AND_GUEST (BIT(40) | BIT(41))

static const struct {
	uint32_t address;
	unsigned slot;
	bool writable;
} clocks[] = {
	{ 0xe7, ZEN_MPERF, true }, { 0xe8, ZEN_APERF, true },	     { 0xc00000e7, ZEN_MPERF },
	{ 0xc00000e8, ZEN_APERF }, { 0xc00000e9, ZEN_IRPERF, true },
};

static const struct {
	uint32_t address;
	uint64_t value;
} constants[] = {
	{ 0x8b, 0x8301055 },	 /* microcode revision */
	{ 0xc0000080, 0xd01 },	 /* EFER */
	{ 0xc0010010, 0x40000 }, /* SYSCFG */
	{ 0xc0010061, 0x20 },	 /* P-state limit, control and status */
	{ 0xc0010062, 0 },	 { 0xc0010063, 0 }, { 0xc0010299, 0xa1003 }, /* RAPL units */
};

/* The first four counters also have the addresses of older families. */
static uint32_t unalias(uint32_t address)
{
	if (address - LEGACY_CONTROL < 4)
		return ZEN_CORE + 2 * (address - LEGACY_CONTROL);
	return address - LEGACY_COUNT < 4 ? ZEN_CORE + 2 * (address - LEGACY_COUNT) + 1 : address;
}

/* The counter whose control (0) or count (1) this is, or -1. */
static int slot_at(const struct sim *sim, uint32_t address, unsigned which)
{
	uint32_t offset = unalias(address) - ZEN_CORE;

	return offset < 2 * core_general_counters(sim) && offset % 2 == which ? (int)offset / 2
									      : -1;
}

bool zen_is_core_pmu(const struct sim *sim, uint32_t address)
{
	return slot_at(sim, address, 0) >= 0 || slot_at(sim, address, 1) >= 0 ||
	       (zen_has_v2(sim) && address >= GLOBAL_STATUS && address <= STATUS_SET);
}

uint32_t zen_rdpmc_address(uint32_t index)
{
	switch (index) {
	case 0 ... 5:
		return ZEN_CORE + 2 * index + 1;
	case 6 ... 9:
		return ZEN_FABRIC + 2 * (index - 6) + 1;
	case 10 ... 15:
		return ZEN_L3 + 2 * (index - 10) + 1;
	case 16 ... 27:
		return ZEN_FABRIC + 2 * (index - 12) + 1;
	default:
		return 0;
	}
}

static uint64_t read_pmu(const struct sim *sim, const struct cpu *cpu, uint32_t address)
{
	int control = slot_at(sim, address, 0), count = slot_at(sim, address, 1);

	if (control >= 0)
		return cpu->counters[control].control;
	if (count >= 0)
		return cpu->counters[count].value |
		       (zen_is_merged(cpu, count) ? cpu->counters[count + 1].value << 48 : 0);
	if (address == ZEN_GLOBAL_CONTROL)
		return cpu->global_control;
	return address == GLOBAL_STATUS ? cpu->global_status : 0;
}

static int read_other(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value)
{
	struct box *box = box_at_msr(sim, cpu, address);

	for (unsigned i = 0; i < COUNT(clocks); i++) {
		if (clocks[i].address == address) {
			*value = sim->cpus[cpu].counters[clocks[i].slot].value;
			return 0;
		}
	}
	for (unsigned i = 0; i < COUNT(constants); i++) {
		if (constants[i].address == address) {
			*value = constants[i].value;
			return 0;
		}
	}
	return box ? box_read(sim, box, address, value) : -EIO;
}

int zen_read(struct sim *sim, unsigned cpu, uint32_t address, uint64_t *value)
{
	const struct cpu *state = &sim->cpus[cpu];

	if (zen_is_core_pmu(sim, address))
		*value = read_pmu(sim, state, address);
	else if (address == MSR_TSC)
		*value = state->counters[ZEN_MPERF].value + state->idle_tsc + core_asleep(state);
	else if (address == ZEN_HWCR)
		*value = state->hwcr;
	else if (address - P0_STATE < 8) /* the other P-states are disabled */
		*value = address == P0_STATE ? zen_of(sim)->p0_state : 0;
	else
		return read_other(sim, cpu, address, value);
	return 0;
}

static int write_pmu(struct sim *sim, struct cpu *cpu, uint32_t address, uint64_t value)
{
	int control = slot_at(sim, address, 0), count = slot_at(sim, address, 1);

	if (control >= 0 && !(value & ~(ALLOWED_BITS | CONTROL_INTERRUPT | HOST_AND_GUEST)))
		cpu->counters[control].control = value;
	else if (count >= 0)
		cpu->counters[count].value = value & LOW_BITS(sim->options.width);
	else if (address == ZEN_GLOBAL_CONTROL && !(value >> core_general_counters(sim)))
		cpu->global_control = value;
	else if (address == STATUS_CLEAR)
		cpu->global_status &= ~value;
	else if (address == STATUS_SET)
		cpu->global_status |= value & LOW_BITS(ZEN_COUNTERS);
	else
		return -EIO;
	return 0;
}

int zen_write(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	if (zen_is_core_pmu(sim, address))
		return write_pmu(sim, &sim->cpus[cpu], address, value);
	if (address == ZEN_HWCR) {
		sim->cpus[cpu].hwcr = value;
		return 0;
	}
	for (unsigned i = 0; i < COUNT(clocks); i++) {
		if (clocks[i].address == address && clocks[i].writable) {
			sim->cpus[cpu].counters[clocks[i].slot].value = value;
			return 0;
		}
	}

	struct box *box = box_at_msr(sim, cpu, address);

	return box ? box_write(sim, box, address, value) : -EIO;
}

/* The bits of a control that a tool may not set, where they are in force. */
static uint64_t armed(uint64_t control)
{
	return control & ~ALLOWED_BITS &
	       (control & CONTROL_ENABLE ? UINT64_MAX : ~(CONTROL_INTERRUPT | HOST_AND_GUEST));
}

enum verdict zen_judge(struct sim *sim, unsigned cpu, uint32_t address, uint64_t value)
{
	const struct cpu *state = &sim->cpus[cpu];
	struct box *box = box_at_msr(sim, cpu, address);

	if (slot_at(sim, address, 0) >= 0) {
		uint64_t new_bits = armed(value) & ~armed(read_pmu(sim, state, address));

		if (new_bits)
			return new_bits & CONTROL_INTERRUPT ? SETS_INTERRUPT : SETS_FORBIDDEN;
	}
	if (zen_is_core_pmu(sim, address))
		return address == STATUS_SET ? SETS_INTERRUPT : ALLOWED;
	if (address == ZEN_HWCR)
		return value == (state->hwcr | HWCR_IRPERF) ? ALLOWED : NOT_A_COUNTER;
	return box ? box_judge(sim, box, address, value) : NOT_A_COUNTER;
}
