/* Zen 1 to Zen 5. A shared unit has one address on all CPUs; the CPU that asks picks the box. */
#include "arch/amd/amd.h"

/* clang-format off */
#define COUNTERS(name_, count_, base) \
	.name = (name_), .kind = PMG_CONTROL_SELECT, .count = (count_), .bits = 48, \
	.control = { (base), 2 }, .value = { (base) + 1, 2 }

/* A counter adds at most 15 a cycle. For more it is merged with the odd counter above it. */
#define MERGE AMD_EVENT(0xfff, 0)
#define MERGED(code) { AMD_CODE_BITS, AMD_EVENT(code, 0), 0x15, .paired = true }

static const struct pmg_constraint zen1_constraints[] = {
	{ AMD_CODE_BITS, MERGE, 0 },
	MERGED(0x003), /* retired floating-point operations */
};

static const struct pmg_constraint zen3_constraints[] = {
	{ AMD_CODE_BITS, MERGE, 0 },
	MERGED(0x003),
	MERGED(0x05f), /* L1 misses in flight */
};

/* A client may not set the interrupt (20), or choose between host and guest (41:40). */
#define CORE(table) \
	.id = PMG_UNIT_CORE, .name = "core", .title = "the core PMU", \
	.scope = PMG_SCOPE_CPU, .grant = PMG_GRANT_CORE, \
	.banks = { { COUNTERS("PMC#", 6, 0xc0010200), .preload = { 0xc0010201, 2 }, .global_bits = 1, .has_rdpmc = true } }, \
	.constraints = PMG_TABLE(table), .partner = MERGE, .watchdog = PMG_BIT(0), \
	.client_bits = 0xfff87ffff, .kernel_bits = PMG_KERNEL, .enable = PMG_BIT(22), \
	.probe = AMD_EVENT(0x076, 0) | PMG_USER | PMG_KERNEL, .start = PMG_BIT(45), .wrap_ms = 60000

static const struct pmg_unit zen1_core = { CORE(zen1_constraints) };
static const struct pmg_unit zen3_core = { CORE(zen3_constraints) };
static const struct pmg_unit zen4_core = { CORE(zen3_constraints), .global_enable = 0xc0000301 };

/* These count in every ring. APERF and MPERF are read through their read-only aliases. */
static const struct pmg_unit clocks = {
	.id = PMG_UNIT_CLOCKS, .name = "clocks", .title = "the CPU's clock counter",
	.scope = PMG_SCOPE_CPU, .grant = PMG_GRANT_CORE,
	.banks = {
		{ PMG_FREE_COUNTER("TSC", 0, 64, 0x10) },
		{ PMG_FREE_COUNTER("FIXC1", 1, 64, 0xc00000e8), .zero_is_absent = true, .has_rdpru = true, .rdpmc = 1 },
		{ PMG_FREE_COUNTER("FIXC2", 2, 64, 0xc00000e7), .zero_is_absent = true, .has_rdpru = true, .rdpmc = 0 },
		{ PMG_FREE_COUNTER("FIXC0", 3, 48, 0xc00000e9), .zero_is_absent = true },
	},
	.wrap_ms = 3600000,
};

/* From Zen 4 on these have 64 bits. The low 32 serve everywhere. */
static const struct pmg_unit energy = {
	.id = PMG_UNIT_ENERGY, .name = "energy", .title = "the energy counter", .quantity = "J",
	.scope = PMG_SCOPE_SOCKET, .grant = PMG_GRANT_ENERGY, .wrap_ms = 60000,
	.banks = { { PMG_FREE_COUNTER("PWR1", 0, 32, 0xc001029b), .zero_is_absent = true } },
};

static const struct pmg_unit core_energy = {
	.id = PMG_UNIT_CORE_ENERGY, .name = "core-energy", .title = "the core's energy counter", .quantity = "J",
	.scope = PMG_SCOPE_CORE, .grant = PMG_GRANT_ENERGY, .wrap_ms = 60000,
	.banks = { { PMG_FREE_COUNTER("PWR0", 0, 32, 0xc001029a), .zero_is_absent = true } },
};

#define SHARED_UNIT(id_, name_, title_, scope_) \
	.id = (id_), .name = (name_), .title = (title_), .scope = (scope_), \
	.grant = PMG_GRANT_UNCORE, .wrap_ms = 60000

#define L3(bits, all) \
	SHARED_UNIT(PMG_UNIT_L3, "l3", "the L3 cache's unit", PMG_SCOPE_L3), \
	.banks = { { COUNTERS("CPMC#", 6, 0xc0010230), .has_rdpmc = true, .rdpmc = 10 } }, .enable = PMG_BIT(22), \
	.client_bits = (bits) | 0xffff, .selection.everything = (all), .probe = (all) | PMG_EVENT(0x04, 0xff)

/* Masks of slices (51:48) and of threads (63:56). */
static const struct pmg_unit zen1_l3 = {
	L3(0xff0f000000000000, 0xff0f000000000000),
	.selection.needs = { PMG_BITS(51, 48), PMG_BITS(63, 56) },
};

/* A core (44:42) or all (47), a slice (50:48) or all (46), and a mask of threads (57:56). */
static const struct pmg_unit zen3_l3 = {
	L3(0x0307dc0000000000, 0x0300c00000000000),
	.selection.needs = { PMG_BITS(57, 56) },
};

/* The fabric has no clock event. Its probe tries the DRAM channels in turn, since some are empty. */
#define FABRIC(scope, count, bits, table) \
	SHARED_UNIT(PMG_UNIT_FABRIC, "df", "the Data Fabric's unit", scope), \
	.banks = { { COUNTERS("DFC#", count, 0xc0010240), .has_rdpmc = true, .rdpmc = 6 } }, .enable = PMG_BIT(22), \
	.client_bits = (bits), .probes = PMG_TABLE(table)

#define OLD_CHANNEL(c) AMD_EVENT(0x007 + 0x40 * (c), 0x38)
#define NEW_CHANNEL(c) AMD_EVENT(0x01f + 0x40 * (c), 0x7fe)

static const uint64_t zen1_channels[] = { OLD_CHANNEL(0), OLD_CHANNEL(1) };
static const uint64_t zen2_channels[] = {
	OLD_CHANNEL(0), OLD_CHANNEL(1), OLD_CHANNEL(2), OLD_CHANNEL(3),
	OLD_CHANNEL(4), OLD_CHANNEL(5), OLD_CHANNEL(6), OLD_CHANNEL(7),
};
static const uint64_t zen4_channels[] = {
	NEW_CHANNEL(0), NEW_CHANNEL(1), NEW_CHANNEL(2), NEW_CHANNEL(3), NEW_CHANNEL(4), NEW_CHANNEL(5),
	NEW_CHANNEL(6), NEW_CHANNEL(7), NEW_CHANNEL(8), NEW_CHANNEL(9), NEW_CHANNEL(10), NEW_CHANNEL(11),
};

#define FURTHER_CHANNEL(c) { AMD_CODE_BITS, OLD_CHANNEL(c) & AMD_CODE_BITS, PMG_GENERAL_COUNTERS, .of_channel = true }

static const struct pmg_constraint further_channels[] = {
	FURTHER_CHANNEL(2), FURTHER_CHANNEL(3), FURTHER_CHANNEL(4),
	FURTHER_CHANNEL(5), FURTHER_CHANNEL(6), FURTHER_CHANNEL(7),
};

static const struct pmg_unit zen1_fabric = { FABRIC(PMG_SCOPE_DIE, 4, 0xf0000ffff, zen1_channels) };
static const struct pmg_unit zen2_fabric = {
	FABRIC(PMG_SCOPE_SOCKET, 4, 0xf0000ffff, zen2_channels), .constraints = PMG_TABLE(further_channels),
	.pairs_channels = true,
};
static const struct pmg_unit zen4_fabric = { FABRIC(PMG_SCOPE_SOCKET, 16, 0x3f0f00ffff, zen4_channels) };

/* Channels are numbered by their rank among the active ones. Bits 9:8 choose reads or writes. */
static const struct pmg_unit umc = {
	SHARED_UNIT(PMG_UNIT_IMC, "umc", "memory channel", PMG_SCOPE_SOCKET),
	.n_instances = 12, .instance_step = 8, .never_empty = true, .count_instances = pmg_amd_count_channels,
	.banks = { { COUNTERS("UMC@C#", 4, 0xc0010800), .preload = { 0xc0010801, 2 }, .saturates = true } },
	.client_bits = 0x3ff, .enable = PMG_BIT(31), .probe = PMG_EVENT(0x00, 0), .start = PMG_BIT(40),
};

/* A desktop part has two channels, and the events of the third and fourth count something else. */
static void adapt_desktop(struct pmg_pmu *pmu)
{
	pmu->units[PMG_UNIT_FABRIC].missing = PMG_BITS(PMG_COUNT(further_channels) - 1, 0);
	pmu->units[PMG_UNIT_FABRIC].n_probes = 2;
}

/* The parts with graphics have other fabrics again, of which no measurement is known. */
static void adapt_mobile(struct pmg_pmu *pmu)
{
	pmg_unit_withhold(&pmu->units[PMG_UNIT_FABRIC], UINT32_MAX, PMG_DOUBT_CHANNELS);
}

#define DESKTOP(first, last) { (first), (last), .adapt = adapt_desktop }
#define MOBILE(first, last) { (first), (last), .adapt = adapt_mobile }

#define ZEN(number) \
	.name = "zen" #number, .title = "AMD Zen " #number, .vendor = "AuthenticAMD", \
	.adapt = pmg_amd_adapt, .locate = pmg_amd_locate
#define FREE_RUNNING &clocks, &energy, &core_energy

const struct pmg_model pmg_zen1 = {
	ZEN(1), .likwid = "zen", .family = 0x17,
	.numbers = { { 0x00, 0x0f }, MOBILE(0x10, 0x2f), MOBILE(0x50, 0x5f) },
	.units = { &zen1_core, &zen1_l3, &zen1_fabric, FREE_RUNNING },
	.lacks = { [PMG_UNIT_CLOCKS] = PMG_BIT(3) }, /* erratum 1054: IRPERF is inaccurate */
};

const struct pmg_model pmg_zen2 = {
	ZEN(2), .mixes_precisions = true, .likwid = "zen2", .family = 0x17,
	.numbers = { { 0x30, 0x3f }, MOBILE(0x40, 0x4f), MOBILE(0x60, 0x6f), DESKTOP(0x70, 0x7f),
		     MOBILE(0x90, 0x91), MOBILE(0xa0, 0xaf) },
	.units = { &zen1_core, &zen1_l3, &zen2_fabric, &pmg_rdt, FREE_RUNNING },
};

const struct pmg_model pmg_zen3 = {
	ZEN(3), .mixes_precisions = true, .likwid = "zen3", .family = 0x19,
	.numbers = { { 0x00, 0x0f }, DESKTOP(0x20, 0x2f), { 0x30, 0x3f }, MOBILE(0x40, 0x5f) },
	.units = { &zen3_core, &zen3_l3, &zen2_fabric, &pmg_rdt, FREE_RUNNING },
};

const struct pmg_model pmg_zen4 = {
	ZEN(4), .mixes_precisions = true, .likwid = "zen4", .alias = "zen4c", .family = 0x19,
	.numbers = { { 0x10, 0x1f }, { 0x60, 0xaf } },
	.units = { &zen4_core, &zen3_l3, &zen4_fabric, &umc, &pmg_rdt, FREE_RUNNING },
};

const struct pmg_model pmg_zen5 = {
	ZEN(5), .likwid = "zen5", .family = 0x1a,
	.numbers = { { 0x00, 0x2f }, { 0x40, 0x4f }, { 0x60, 0x7f }, { 0xd0, 0xd7 } },
	.units = { &zen4_core, &zen3_l3, &zen4_fabric, &umc, &pmg_rdt, FREE_RUNNING },
};
/* clang-format on */
