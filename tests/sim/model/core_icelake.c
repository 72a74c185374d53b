/* The cores from Ice Lake-SP on, with the encodings and constraints of Intel's lists and Linux. */
#include "tests/sim/model/rows.h"

/* clang-format off */
#define BETWEEN(encoding, whole, part) { (encoding), WHOLE, (whole) }, { (encoding), WHOLE, (part), -1 }
#define BOTH(encoding, one, other) { (encoding), WHOLE, (one) }, { (encoding), WHOLE, (other) }

#define COVE_EVENTS \
	FP_ARITH_EVENTS, { WITH_BITS(0x40c7), SIM_512_DP }, { WITH_BITS(0x80c7), SIM_512_SP }, \
	LOAD_EVENTS, EXECUTED(0x01b1), EXECUTED(0x02b1), \
	{ 0x0151, WHOLE, SIM_L2_READ_BYTES },		/* L1D.REPLACEMENT */ \
	{ 0x01a4, WHOLE, SIM_SLOTS },			/* TOPDOWN.SLOTS_P */ \
	{ 0x02a4, WHOLE, SIM_BACKEND_SLOTS },		/* TOPDOWN.BACKEND_BOUND_SLOTS */ \
	{ 0x02c2, WHOLE, SIM_UOPS_RETIRED },		/* UOPS_RETIRED.SLOTS */ \
	{ 0x01b1, WHOLE, SIM_UOPS_ISSUED },		/* UOPS_EXECUTED.THREAD */ \
	{ 0x019c, WHOLE, SIM_UOPS_UNDELIVERED },	/* IDQ_UOPS_NOT_DELIVERED.CORE */ \
	{ 0x10401c3, WHOLE, SIM_CLEARS },		/* MACHINE_CLEARS.COUNT */ \
	{ 0x0480, WHOLE, SIM_ICACHE_STALLS },		/* ICACHE_DATA.STALLS */ \
	{ 0x40004a3, WHOLE, SIM_STALLS },		/* CYCLE_ACTIVITY */ \
	{ 0xc000ca3, WHOLE, SIM_L1_MISS_STALLS }, \
	{ 0x50005a3, WHOLE, SIM_L2_MISS_STALLS }, \
	{ 0x60006a3, WHOLE, SIM_L3_MISS_STALLS }, \
	{ WITH_BITS(0x02a6), SIM_ONE_UOP_CYCLES },	/* EXE_ACTIVITY */ \
	{ WITH_BITS(0x04a6), SIM_TWO_UOP_CYCLES }, \
	{ WITH_BITS(0x08a6), SIM_MORE_UOP_CYCLES }, \
	{ 0x20040a6, WHOLE, SIM_STORE_STALLS }

const struct event sim_icx_events[] = {
	COVE_EVENTS,
	{ 0x10f0, WHOLE, SIM_L2_WRITE_BYTES },		/* L2_TRANS.L1D_WB: from LIKWID */
	{ 0x0283, WHOLE, SIM_ICACHE_MISSES },		/* ICACHE_64B.IFTAG_MISS */
	{ 0x1ff1, WHOLE, SIM_L3_READ_BYTES },		/* L2_LINES_IN.ALL */
	{ 0x40f0, WHOLE, SIM_L3_WRITE_BYTES },		/* L2_TRANS.L2_WB */
	{ 0x010e, WHOLE, SIM_UOPS_ISSUED },		/* UOPS_ISSUED.ANY */
	{ 0x3079, WHOLE, SIM_UOPS_MICROCODE },		/* IDQ.MS_UOPS */
	{ 0x500019c, WHOLE, SIM_FETCH_STALLS },		/* CYCLES_0_UOPS_DELIV */
	{ 0x010d, WHOLE, SIM_RECOVERY_CYCLES },		/* INT_MISC.RECOVERY_CYCLES */
	BOTH(0x104010d, SIM_BRANCH_MISSES, SIM_CLEARS),	/* INT_MISC.CLEARS_COUNT */
	{ 0x140014a3, WHOLE, SIM_LOAD_STALLS },		/* CYCLE_ACTIVITY.STALLS_MEM_ANY */
	{ 0 },
};

const struct event sim_spr_events[] = {
	COVE_EVENTS,
	{ 0x1023, WHOLE, SIM_L2_WRITE_BYTES },		/* L2_TRANS.L1D_WB: from LIKWID */
	{ 0xe424, WHOLE, SIM_ICACHE_MISSES },		/* L2_RQSTS.ALL_CODE_RD */
	{ 0x1f25, WHOLE, SIM_L3_READ_BYTES },		/* L2_LINES_IN.ALL */
	{ 0x4023, WHOLE, SIM_L3_WRITE_BYTES },		/* L2_TRANS.L2_WB */
	{ 0x0226, WHOLE, SIM_L3_WRITE_BYTES },		/* L2_LINES_OUT.NON_SILENT */
	{ 0x01ae, WHOLE, SIM_UOPS_ISSUED },		/* UOPS_ISSUED.ANY */
	{ 0x2079, WHOLE, SIM_UOPS_MICROCODE },		/* IDQ.MS_UOPS */
	{ 0x01c2, WHOLE, SIM_UOPS_MICROCODE },		/* UOPS_RETIRED.HEAVY */
	{ 0x04c2, WHOLE, SIM_UOPS_MICROCODE },		/* UOPS_RETIRED.MS */
	{ 0x600019c, WHOLE, SIM_FETCH_STALLS },		/* CYCLES_0_UOPS_DELIV */
	{ 0x01ad, WHOLE, SIM_RECOVERY_CYCLES },		/* INT_MISC.RECOVERY_CYCLES */
	BOTH(0x10401ad, SIM_BRANCH_MISSES, SIM_CLEARS),	/* INT_MISC.CLEARS_COUNT */
	{ 0x04a4, WHOLE, SIM_WASTED_SLOTS },		/* TOPDOWN */
	{ 0x08a4, WHOLE, SIM_MISPREDICT_SLOTS },
	{ 0x10a4, WHOLE, SIM_MEMORY_SLOTS },
	{ 0x50021a6, WHOLE, SIM_LOAD_STALLS },		/* EXE_ACTIVITY.BOUND_ON_LOADS */
	{ 0x3000347, WHOLE, SIM_L1_MISS_STALLS },	/* MEMORY_ACTIVITY */
	{ 0x5000547, WHOLE, SIM_L2_MISS_STALLS },
	{ 0x9000947, WHOLE, SIM_L3_MISS_STALLS },
	{ 0 },
};

#define FOREST_EVENTS \
	{ 0x7271, WHOLE, SIM_LATENCY_SLOTS },		/* TOPDOWN_FE_BOUND */ \
	BETWEEN(0x8d71, SIM_UOPS_UNDELIVERED, SIM_LATENCY_SLOTS), \
	{ 0x0073, WHOLE, SIM_WASTED_SLOTS },		/* TOPDOWN_BAD_SPECULATION */ \
	{ 0x0473, WHOLE, SIM_MISPREDICT_SLOTS }, \
	BETWEEN(0x0373, SIM_WASTED_SLOTS, SIM_MISPREDICT_SLOTS), \
	BETWEEN(0x0173, SIM_WASTED_SLOTS, SIM_MISPREDICT_SLOTS), \
	{ 0x0274, WHOLE, SIM_MEMORY_SLOTS },		/* TOPDOWN_BE_BOUND */ \
	BETWEEN(0x0174, SIM_BACKEND_SLOTS, SIM_MEMORY_SLOTS), \
	{ 0x000e, WHOLE, SIM_UOPS_ISSUED },		/* UOPS_ISSUED.ANY */ \
	{ 0x0280, WHOLE, SIM_ICACHE_MISSES },		/* ICACHE.MISSES */ \
	BETWEEN(0x0134, SIM_L1_MISS_STALLS, SIM_L2_MISS_STALLS), /* MEM_BOUND_STALLS_LOAD */ \
	BETWEEN(0x0634, SIM_L2_MISS_STALLS, SIM_L3_MISS_STALLS), \
	{ 0x02d1, WHOLE, SIM_L2_HIT_LOADS },		/* MEM_LOAD_UOPS_RETIRED */ \
	{ 0x1cd1, WHOLE, SIM_L3_HIT_LOADS }, \
	BOTH(0x80d1, SIM_L3_HIT_LOADS, SIM_L3_MISS_LOADS), \
	BOTH(0x40d1, SIM_L3_HIT_LOADS, SIM_L3_MISS_LOADS), { 0x40d1, WHOLE, SIM_L2_HIT_LOADS }, \
	/* FP_INST_RETIRED, and FP_FLOPS_RETIRED of instructions that are no FMAs */ \
	{ WITH_BITS(0x01c7), SIM_SCALAR_SP }, { WITH_BITS(0x02c7), SIM_SCALAR_DP }, \
	{ WITH_BITS(0x04c7), SIM_128_SP }, { WITH_BITS(0x08c7), SIM_128_DP }, { WITH_BITS(0x20c7), SIM_256_DP }, \
	{ WITH_BITS(0x01c8), SIM_SCALAR_DP }, { WITH_BITS(0x01c8), SIM_128_DP, 2 }, { WITH_BITS(0x01c8), SIM_256_DP, 4 }, \
	{ WITH_BITS(0x02c8), SIM_SCALAR_SP }, { WITH_BITS(0x02c8), SIM_128_SP, 4 }, { WITH_BITS(0x02c8), SIM_256_SP, 8 }

const struct event sim_srf_events[] = {
	FOREST_EVENTS,
	{ 0x0071, WHOLE, SIM_UOPS_UNDELIVERED },	/* TOPDOWN_FE_BOUND */
	{ 0x2071, WHOLE, SIM_ICACHE_STALLS, 6 },
	{ 0x0072, WHOLE, SIM_UOPS_RETIRED },		/* TOPDOWN_RETIRING */
	{ 0x0074, WHOLE, SIM_BACKEND_SLOTS },		/* TOPDOWN_BE_BOUND */
	{ 0x00c2, WHOLE, SIM_UOPS_RETIRED },		/* UOPS_RETIRED */
	{ 0x01c2, WHOLE, SIM_UOPS_MICROCODE },
	{ WITH_BITS(0x0425), SIM_L3_READ_BYTES },	/* L2_LINES_IN.E */
	{ WITH_BITS(0x0226), SIM_L3_WRITE_BYTES },	/* L2_LINES_OUT.NON_SILENT */
	{ 0x7f34, WHOLE, SIM_L1_MISS_STALLS },		/* MEM_BOUND_STALLS_LOAD */
	{ 0x7e34, WHOLE, SIM_L2_MISS_STALLS },
	{ 0x7834, WHOLE, SIM_L3_MISS_STALLS },
	{ 0xff05, WHOLE, SIM_LOAD_STALLS },		/* LD_HEAD */
	{ 0x8105, WHOLE, SIM_L1_MISS_STALLS },
	BETWEEN(0xf405, SIM_LOAD_STALLS, SIM_L1_MISS_STALLS),
	{ 0 },
};

const struct event sim_cwf_events[] = {
	FOREST_EVENTS,
	{ 0x019c, WHOLE, SIM_UOPS_UNDELIVERED },	/* TOPDOWN_FE_BOUND */
	{ 0x2071, WHOLE, SIM_ICACHE_STALLS, 8 },
	{ 0x02c2, WHOLE, SIM_UOPS_RETIRED },		/* TOPDOWN_RETIRING */
	{ 0x02a4, WHOLE, SIM_BACKEND_SLOTS },		/* TOPDOWN_BE_BOUND */
	{ 0x04c2, WHOLE, SIM_UOPS_MICROCODE },		/* UOPS_RETIRED.MS */
	{ 0 },
};

/* The event codes from @first to @last count on counters 0 to 3 alone. */
#define LOW(first, last) { (first), EVENT, 0xf, (last) - (first) }

const struct constraint sim_icx_constraints[] = {
	{ 0x04a3, UMASK, 0xff }, { 0x10a3, UMASK, 0xff }, { 0x14a3, UMASK, 0xff },
	LOW(0x03, 0x0a), LOW(0x1f, 0x28), LOW(0x32, 0x32), LOW(0x48, 0x56), LOW(0x60, 0x8b),
	LOW(0xa3, 0xa3), LOW(0xa8, 0xb0), LOW(0xb7, 0xbd), LOW(0xd0, 0xe6), LOW(0xef, 0xf4), { 0 },
};

const struct constraint sim_spr_constraints[] = {
	{ 0x2e, EVENT, 0xff }, { 0x3c, EVENT, 0xff }, LOW(0x01, 0x8f), LOW(0xd0, 0xdf),
	{ 0x01a3, UMASK, 0xf }, { 0x02a3, UMASK, 0xf }, { 0x08a3, UMASK, 0xf },
	{ 0x05a3, UMASK, 0xf }, { 0x06a3, UMASK, 0xf }, { 0x0ca3, UMASK, 0xf },
	{ 0x04a4, UMASK, 0x1 }, { 0x08a4, UMASK, 0x1 }, { 0x02cd, UMASK, 0x1 }, { 0x01cd, UMASK, 0xfe },
	{ 0xce, EVENT, 0x1 }, { 0 },
};

const struct constraint sim_srf_constraints[] = { { 0x05d0, UMASK, 0x3 }, { 0 } };

#define OFFCORE(first, second, bits) \
	{ (first), UMASK, 0x1a6, (bits), .needed = true }, \
	{ (second), UMASK, 0x1a7, (bits) & ~BIT(63), .needed = true, .counts = (first) }
#define FRONTEND(event, bits) { (event), UMASK, 0x3f7, (bits), .needed = true }
#define SPR_FILTERS OFFCORE(0x012a, 0x012b, 0x3fffffffff), FRONTEND(0x40ad, 0x7), FRONTEND(0x04c2, 0x8)

const struct filter sim_icx_filters[] = { OFFCORE(0x01b7, 0x01bb, 0x3fffffbfff), FRONTEND(0x01c6, 0x7fff17), { 0 } };
const struct filter sim_spr_filters[] = { SPR_FILTERS, FRONTEND(0x01c6, 0x7fff1f), { 0 } };
const struct filter sim_gnr_filters[] = { SPR_FILTERS, FRONTEND(0x03c6, 0x7fff1f), FRONTEND(0x02c6, 0x9), { 0 } };
const struct filter sim_srf_filters[] = { OFFCORE(0x01b7, 0x02b7, 0x800ff3ffffffffff), { 0 } };
/* clang-format on */
