/* The events and shared units of Zen 1 to Zen 5. */
#include "tests/sim/model/rows.h"
#include "tests/sim/zen/zen.h"

/* clang-format off */
#define ON(code, bits) WITH_BITS(ZEN_EVENT(code, bits))

/* On every generation. */
#define COMMON \
	{ ON(0x076, 0), SIM_CYCLES }, { ON(0x0c0, 0), SIM_INSTRUCTIONS }, \
	{ ON(0x0c1, 0), SIM_UOPS_RETIRED }, { ON(0x0c2, 0), SIM_BRANCHES }, \
	{ ON(0x0c3, 0), SIM_BRANCH_MISSES }, \
	{ ON(0x060, 0x80), SIM_L2_READ_BYTES }, { ON(0x060, 0x10), SIM_ICACHE_MISSES }, \
	{ ON(0x064, 0x08), SIM_L3_READ_BYTES }, { ON(0x064, 0x40), SIM_L2_HIT_LOADS }

const struct event sim_zen_events[] = { COMMON, { 0 } };

const struct event sim_zen4_events[] = {
	COMMON,
	{ ON(0x120, 0x01), SIM_REF_CYCLES },
	{ ON(0x0aa, 0x01), SIM_UOPS_ISSUED },
	{ ON(0x1c2, 0), SIM_UOPS_MICROCODE },
	{ ON(0x096, 0), SIM_CLEARS },
	{ ZEN_EVENT(0x1a0, 0x01), WHOLE, SIM_UOPS_UNDELIVERED },
	{ ZEN_EVENT(0x1a0, 0x1e), WHOLE, SIM_BACKEND_SLOTS },
	/* With a cmask of the dispatch width: the cycles in which nothing was delivered. */
	{ ZEN_EVENT(0x1a0, 0x01) | 6 << 24, WHOLE, SIM_FETCH_STALLS },
	{ ZEN_EVENT(0x1a0, 0x01) | 8 << 24, WHOLE, SIM_FETCH_STALLS },
	{ ZEN_EVENT(0x0d6, 0x02), WHOLE, SIM_STALLS },
	{ ZEN_EVENT(0x0d6, 0xa2), WHOLE, SIM_LOAD_STALLS },
	{ 0 },
};

/* Fills of the L1 by their source: the L2, the CCX, local DRAM, remote DRAM. */
#define DEMAND_FILLS(code) \
	{ ON(code, 0x01), SIM_L2_HIT_LOADS }, { ON(code, 0x02), SIM_L3_HIT_LOADS }, \
	{ ON(code, 0x08), SIM_LOCAL_READ_BYTES }, { ON(code, 0x40), SIM_REMOTE_READ_BYTES }
#define PREFETCH_FILLS(code) \
	{ ON(code, 0x08), SIM_LOCAL_PREFETCH_BYTES }, { ON(code, 0x40), SIM_REMOTE_PREFETCH_BYTES }

static const struct event zen1_fills[] = { DEMAND_FILLS(0x043), PREFETCH_FILLS(0x05a), { 0 } };
static const struct event zen3_fills[] = {
	DEMAND_FILLS(0x043), PREFETCH_FILLS(0x05a), DEMAND_FILLS(0x044), PREFETCH_FILLS(0x044), { 0 },
};
/* Zen 5 also counts the fills of L2 by their source. */
static const struct event zen5_fills[] = {
	DEMAND_FILLS(0x043), PREFETCH_FILLS(0x05a), DEMAND_FILLS(0x044), PREFETCH_FILLS(0x044),
	{ ON(0x165, 0x02), SIM_L3_HIT_LOADS }, { ON(0x165, 0x08), SIM_LOCAL_READ_BYTES },
	{ ON(0x165, 0x40), SIM_REMOTE_READ_BYTES }, PREFETCH_FILLS(0x165), { 0 },
};

/* The event counts operations. Scalar work is additions here, and packed work is FMAs. */
#define FLOPS(bits, type) ZEN_EVENT(0x003, bits), ~UINT64_C(0xff00) | ((bits) | (type)) << 8
#define SINGLE(add, fma, type) \
	{ FLOPS(add, type), SIM_SCALAR_SP }, { FLOPS(fma, type), SIM_128_SP, 4 }, \
	{ FLOPS(fma, type), SIM_256_SP, 8 }, { FLOPS(fma, type), SIM_512_SP, 16 }
#define DOUBLE(add, fma, type) \
	{ FLOPS(add, type), SIM_SCALAR_DP }, { FLOPS(fma, type), SIM_128_DP, 2 }, \
	{ FLOPS(fma, type), SIM_256_DP, 4 }, { FLOPS(fma, type), SIM_512_DP, 8 }

static const struct event zen1_flops[] = { SINGLE(0x01, 0x08, 0), DOUBLE(0x10, 0x80, 0), { 0 } };
static const struct event zen2_flops[] = { SINGLE(0x01, 0x08, 0), DOUBLE(0x01, 0x08, 0), { 0 } };
/* Bits 7:5 are a code: 0 is any type, 2 and 3 are scalar and packed single, 4 and 5 double. */
static const struct event zen5_flops[] = {
	SINGLE(0x01, 0x08, 0xe0), DOUBLE(0x01, 0x08, 0xe0),
	SINGLE(0x41, 0x68, 0xe0), DOUBLE(0x81, 0xa8, 0xe0), { 0 },
};

#define L3_REQUESTS { WITH_BITS(0xfe04), SIM_L3_HITS }, { WITH_BITS(0x0104), SIM_L3_MISS_LOADS }

static const struct event zen1_l3[] = {
	L3_REQUESTS, { WITH_BITS(0x8001), SIM_L3_READ_BYTES }, { WITH_BITS(0x0106), SIM_L3_MISS_LOADS }, { 0 },
};
static const struct event zen4_l3[] = { L3_REQUESTS, { 0 } };

/* Of a DRAM channel on the fabric, without the event's code. All traffic is from local CPUs. */
static const struct event zen1_channel[] = {
	{ ZEN_EVENT(0, 0x38), WHOLE, SIM_MEMORY_READ_BYTES },
	{ ZEN_EVENT(0, 0x38), WHOLE, SIM_MEMORY_WRITE_BYTES }, { 0 },
};
static const struct event zen4_channel[] = {
	{ ZEN_EVENT(0, 0x7fe), ~ZEN_EVENT(0, 0x800), SIM_MEMORY_READ_BYTES },
	{ ZEN_EVENT(0, 0x7ff), ~ZEN_EVENT(0, 0x800), SIM_MEMORY_WRITE_BYTES }, { 0 },
};

/* All that leaves a socket takes its first link. */
static const struct event zen1_links[] = { { ZEN_EVENT(0x7c7, 0x02), WHOLE, SIM_LINK_BYTES, 2 }, { 0 } };
static const struct event zen4_links[] = { { ZEN_EVENT(0xb5f, 0xf3e), WHOLE, SIM_LINK_BYTES }, { 0 } };
static const struct event zen5_links[] = { { ZEN_EVENT(0xd5f, 0xf3e), WHOLE, SIM_LINK_BYTES }, { 0 } };

static const struct event umc_events[] = {
	{ 0x000, WHOLE, SIM_UNCORE_CLOCKS },
	{ 0x00a, WHOLE, SIM_MEMORY_READ_BYTES }, { 0x10a, WHOLE, SIM_MEMORY_READ_BYTES },
	{ 0x00a, WHOLE, SIM_MEMORY_WRITE_BYTES }, { 0x20a, WHOLE, SIM_MEMORY_WRITE_BYTES }, { 0 },
};

static const struct event core_energy[] = { { 0, WHOLE, SIM_CORE_MICROJOULES }, { 0 } };
static const struct event package_energy[] = { { 0, WHOLE, SIM_PACKAGE_MICROJOULES }, { 0 } };

#define PAIRS(base, count) \
	.control = (base), .counter = (base) + 1, .counters = (count), \
	.control_step = 2, .counter_step = 2, .width = 48, .strict = true

#define L3(bits, table) [ZEN_BOX_L3] = { "l3", 1, .domain = OF_CCX, PAIRS(ZEN_L3, 6), \
	.event_bits = (bits), .events = (table), .sources = &sim_zen_threads }
#define L3_17H L3(0xff0f00000000ffff, zen1_l3)
#define L3_19H(table) L3(0x0307dc000000ffff, table)

#define FABRIC(count, bits, table) [ZEN_BOX_FABRIC] = { "df", 1, .domain = OF_DIE, PAIRS(ZEN_FABRIC, count), \
	.event_bits = (bits), .events = (table), .sources = &sim_zen_channels, .shares_traffic = true }
#define OLD_FABRIC FABRIC(4, 0x1800000f0000ffff, zen1_links)
#define NEW_FABRIC(table) FABRIC(16, 0x3f0f00ffff, table)

/* Before Zen 4 a channel has no counters of its own. */
#define CHANNELS(count) [ZEN_BOX_UMC] = { "umc", (count), .domain = OF_DIE, .shares_traffic = true, \
	.is_channel = true, .event_bits = 0x3ff, .events = umc_events
#define UMCS CHANNELS(12), PAIRS(0xc0010800, 4), .msr_stride = 8, .enable = BIT(31), .saturates = true }

#define ENERGY(bits) \
	[ZEN_BOX_CORE_ENERGY] = { "core-energy", 1, .domain = OF_ONE_CORE, .fixed_counter = 0xc001029a, \
	  .width = (bits), .events = core_energy, .energy_shift = 16 }, \
	{ "package", 1, .fixed_counter = 0xc001029b, .width = (bits), .events = package_energy, .energy_shift = 16 }, \
	{ 0 }

static const struct box_type zen1_boxes[] = { L3_17H, OLD_FABRIC, CHANNELS(2) }, ENERGY(32) };
static const struct box_type zen2_boxes[] = { L3_17H, OLD_FABRIC, CHANNELS(8) }, ENERGY(32) };
static const struct box_type zen3_boxes[] = { L3_19H(zen1_l3), OLD_FABRIC, CHANNELS(8) }, ENERGY(32) };
static const struct box_type zen4_boxes[] = { L3_19H(zen4_l3), NEW_FABRIC(zen4_links), UMCS, ENERGY(64) };
static const struct box_type zen5_boxes[] = { L3_19H(zen4_l3), NEW_FABRIC(zen5_links), UMCS, ENERGY(64) };

const struct uncore sim_zen_uncore[] = {
	{ zen1_boxes }, { zen2_boxes }, { zen3_boxes }, { zen4_boxes }, { zen5_boxes },
};

/* P-state 0 is 200 MHz times bits 7:0 over bits 13:8, and on Zen 5, 5 MHz times bits 11:0. */
const struct zen sim_zen[] = {
	{ 1, 4, 8, 6, BIT(63) | 10 << 8 | 110, zen1_flops, zen1_fills, 0x007, zen1_channel },
	{ 2, 4, 16, 6, BIT(63) | 8 << 8 | 90, zen2_flops, zen1_fills, 0x007, zen1_channel },
	{ 3, 8, 32, 6, BIT(63) | 8 << 8 | 98, zen2_flops, zen3_fills, 0x007, zen1_channel },
	{ 4, 8, 32, 6, BIT(63) | 8 << 8 | 96, zen2_flops, zen3_fills, 0x01f, zen4_channel },
	{ 5, 8, 32, 8, BIT(63) | 540, zen5_flops, zen5_fills, 0x01f, zen4_channel },
};
const struct zen sim_ryzen[] = {
	{ 2, 4, 16, 6, BIT(63) | 8 << 8 | 152, zen2_flops, zen1_fills, 0x007, zen1_channel, true },
	{ 3, 8, 32, 6, BIT(63) | 8 << 8 | 136, zen2_flops, zen3_fills, 0x007, zen1_channel, true },
};
/* clang-format on */
