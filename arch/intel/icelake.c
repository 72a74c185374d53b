/* Ice Lake-SP and Ice Lake-D. Constraints are the stricter of Linux's and Intel's event lists. */
#include "arch/intel/uncore.h"

#define MSR_SLICE_COUNT 0x702

/* clang-format off */
static const struct pmg_constraint constraints[] = {
	INTEL_ARCHITECTURAL_EVENTS, INTEL_SLOTS_EVENTS(4), NO_EVENT_0,
	INTEL_CODE(0xcd, 0), /* MEM_TRANS_RETIRED needs PEBS */
	INTEL_EVENT(0xa3, 0x04, 0xff), INTEL_EVENT(0xa3, 0x10, 0xff), INTEL_EVENT(0xa3, 0x14, 0xff),
	INTEL_CODES(0x03, 0x0a, 0xf), INTEL_CODES(0x1f, 0x28, 0xf), INTEL_CODE(0x32, 0xf),
	INTEL_CODES(0x48, 0x56, 0xf), INTEL_CODES(0x60, 0x8b, 0xf), INTEL_CODE(0xa3, 0xf),
	INTEL_CODES(0xa8, 0xb0, 0xf), INTEL_CODES(0xb7, 0xbd, 0xf), INTEL_CODES(0xd0, 0xe6, 0xf),
	INTEL_CODES(0xef, 0xf4, 0xf),
};

static const struct pmg_extra_use core_uses[] = { INTEL_OFFCORE_USES, { 0xff, 0xc6, 2, UINT64_MAX } };

static const struct pmg_unit core = {
	INTEL_WIDE_CORE, INTEL_SLOTS(4), .constraints = PMG_TABLE(constraints), INTEL_OFFCORE_ALTERNATES,
	.extras = { INTEL_OFFCORE_EXTRAS(0x3fffffbfff), { 0x3f7, 0x7fff17, 0 } },
	.uses = PMG_TABLE(core_uses), .alone = PMG_BIT(2), .stand_ins = { INTEL_SLOTS_STAND_IN },
};

static const struct pmg_unit energy = {
	INTEL_ENERGY, .banks[2] = { INTEL_DRAM_ENERGY, .scale = INTEL_FIXED_DRAM_UNIT },
	.banks[3] = { INTEL_PLATFORM_ENERGY },
};

#define FREEZE .socket_freeze = { .address = 0x700, .frozen = PMG_BIT(63), .thaw = PMG_BIT(61) }

/* One function points at all four memory controllers. One without an M2M may not be there. */
#define CONTROLLER(m, at) \
	{ 0x00, 1, 0x3451, .twin_id = 0x344a, .twin_slot = 0x0c + (m), .pointer = 0xd8 + 4 * (m), .offset = (at) }
#define CHANNELS(m) CONTROLLER(m, 0x22800), CONTROLLER(m, 0x26800)
#define THIRD_CHANNEL(m) CONTROLLER(m, 0x2a800)

/* A controller has three places for channels. The third ones come last, to keep LIKWID's numbers. */
static const struct pmg_instance channels[] = {
	CHANNELS(0), CHANNELS(1), CHANNELS(2), CHANNELS(3),
	THIRD_CHANNEL(0), THIRD_CHANNEL(1), THIRD_CHANNEL(2), THIRD_CHANNEL(3),
};
static const struct pmg_instance controllers[] = {
	CONTROLLER(0, 0x2290), CONTROLLER(1, 0x2290), CONTROLLER(2, 0x2290), CONTROLLER(3, 0x2290),
};

static const struct pmg_unit imc = {
	UNCORE_UNIT(PMG_UNIT_IMC, "imc", "memory channel"), MMIO_CHANNEL("MBOX"), BOX_CONTROL(0), FREEZE,
	.instances = PMG_TABLE(channels), .constraints = PMG_TABLE(pmg_intel_imc_constraints),
	.n_doubtful = 4, .drops_if_inactive = true,
};

/* Lines of 64 bytes that were read, and written. */
static const struct pmg_unit imc_free = {
	UNCORE_BOX(PMG_UNIT_IMC_FREE, "imc-free", "memory controller"),
	.access = PMG_ACCESS_MMIO, .instances = PMG_TABLE(controllers),
	.banks = { { .name = "MDEV@C#", .count = 2, .bits = 48, .value = { 0, 8 } } },
};

/* The slices' registers are 14 apart, with a break before 18 and another before 34. */
#define SLICE(n) { .offset = (n) < 18 ? 0xe00 + 14 * (n) : (n) < 34 ? 0xe0e + 14 * (n) : 0xb60 + 14 * ((n) - 34) }
#define FOUR_SLICES(n) SLICE(n), SLICE((n) + 1), SLICE((n) + 2), SLICE((n) + 3)

static const struct pmg_instance slices[] = {
	FOUR_SLICES(0), FOUR_SLICES(4), FOUR_SLICES(8), FOUR_SLICES(12), FOUR_SLICES(16),
	FOUR_SLICES(20), FOUR_SLICES(24), FOUR_SLICES(28), FOUR_SLICES(32), FOUR_SLICES(36),
};
static const struct pmg_constraint cha_constraints[] = { INTEL_CODE(0x11, 0x1), INTEL_CODE(0x36, 0x1) };
static const struct pmg_extra_use cha_filters[] = { { UNCORE_TID, UNCORE_TID, 0 } };

static const struct pmg_unit cha = {
	UNCORE_UNIT(PMG_UNIT_SLICE, "cha", "L3 slice"), .instances = PMG_TABLE(slices), .never_empty = true,
	.banks = { MSR_COUNTERS("CBOX@C#", 4, 48, 1, 8) }, .constraints = PMG_TABLE(cha_constraints),
	.extras = { { 5, PMG_BITS(8, 0), 0 } }, .uses = PMG_TABLE(cha_filters),
	.client_bits = UNCORE_BITS | UNCORE_TID | PMG_BITS(57, 32), BOX_CONTROL(0), FREEZE,
};

static const struct pmg_unit pcu = { INTEL_PCU, FREEZE }, ubox = { INTEL_UBOX(48), FREEZE };

static const struct pmg_instance m2ms[] = {
	{ 0x0c, 0, 0x344a }, { 0x0d, 0, 0x344a }, { 0x0e, 0, 0x344a }, { 0x0f, 0, 0x344a },
};

static const struct pmg_unit m2m = {
	UNCORE_UNIT(PMG_UNIT_HOME, "m2m", "mesh-to-memory box"),
	.access = PMG_ACCESS_PCI, .instances = PMG_TABLE(m2ms),
	.banks = { PCI_COUNTERS("M2M@C#", 0x468, 8, 0x440) },
	.client_bits = UNCORE_BITS | PMG_BITS(39, 32), BOX_CONTROL(0x438), FREEZE,
};

static const struct pmg_instance links[] = { { 0x02, 1, 0x3441 }, { 0x03, 1, 0x3441 }, { 0x04, 1, 0x3441 } };

/* No tool that runs on these parts writes the extended unit mask, so we do not trust it either. */
static const struct pmg_unit upi = {
	UNCORE_UNIT(PMG_UNIT_LINK, "upi", "UPI link"),
	.access = PMG_ACCESS_PCI, .instances = PMG_TABLE(links),
	.banks = { PCI_COUNTERS("QBOX@C#", 0x350, 8, 0x320) },
	.client_bits = UNCORE_BITS, .probe = PMG_EVENT(0x01, 0), BOX_CONTROL(0x318), FREEZE,
};

static const struct pmg_instance stacks[] = {
	{ .offset = 0xa50 }, { .offset = 0xa70 }, { .offset = 0xa90 },
	{ .offset = 0xae0 }, { .offset = 0xb00 }, { .offset = 0xb20 },
};
static const struct pmg_constraint iio_constraints[] = { IIO_CONSTRAINTS };

static const struct pmg_unit iio = {
	UNCORE_UNIT(PMG_UNIT_IIO, "iio", "I/O stack"), .instances = PMG_TABLE(stacks),
	.banks = { MSR_COUNTERS("IBOX@C#", 4, 48, 8, 1) }, .constraints = PMG_TABLE(iio_constraints),
	.client_bits = IIO_BITS, .probe = PMG_EVENT(0x01, 0), BOX_CONTROL(0), FREEZE,
};

static void adapt(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	pmg_intel_adapt(pmu, reader);
	pmg_intel_fit_slices(pmu, reader, reader->msr(reader->context, MSR_SLICE_COUNT) & 0x3f);
	pmg_rdt_split(&pmu->units[PMG_UNIT_RDT], reader->nodes_per_l3);
}

const struct pmg_model pmg_icx = {
	INTEL_SERVER(0x6a), INTEL_XEON_D(0x6c),
	.name = "icx", .likwid = "ICX", .title = "Ice Lake-SP", .adapt = adapt,
	.units = { &core, &imc, &imc_free, &cha, &pcu, &ubox, &m2m, &upi, &iio, &energy, INTEL_SENSORS },
	.buses = { .ubox_id = 0x3450, .node_id = 0xc0, .node_map = 0xd4, .ubox_is_above = true },
	INTEL_LACKS_SLEEP(0),
};
/* clang-format on */
