/* The machines. Encodings and constraints are those of Intel's event lists and of Linux. */
#include "tests/sim/model/model.h"

/* Masks: the whole encoding; the event and umask; the event alone. */
#define WHOLE UINT64_MAX
#define UMASK 0xffff
#define EVENT 0xff

/* Any umask that has these bits, for events whose umask bits add up. */
#define WITH_BITS(encoding) (encoding), ~UINT64_C(0xff00) | (encoding)

const struct event sim_architectural_events[] = {
	{ SIM_EVENT_INSTRUCTIONS, WHOLE, SIM_INSTRUCTIONS },
	{ SIM_EVENT_CYCLES, WHOLE, SIM_CYCLES },
	{ SIM_EVENT_REF_CYCLES, WHOLE, SIM_REF_CYCLES },
	{ 0x00c4, WHOLE, SIM_BRANCHES },
	{ 0x00c5, WHOLE, SIM_BRANCH_MISSES },
	{ 0x4f2e, WHOLE, SIM_L3_READ_BYTES }, /* LONGEST_LAT_CACHE.REFERENCE */
	{ 0 },
};

/* clang-format off */
#define HASWELL_CACHE_EVENTS \
	{ 0x0151, WHOLE, SIM_L2_READ_BYTES },	/* L1D.REPLACEMENT */ \
	{ 0x10f0, WHOLE, SIM_L2_WRITE_BYTES },	/* L2_TRANS.L1D_WB */ \
	{ 0x0280, WHOLE, SIM_ICACHE_MISSES },	/* ICACHE.MISSES */ \
	{ 0x07f1, WHOLE, SIM_L3_READ_BYTES },	/* L2_LINES_IN.ALL */ \
	{ 0x40f0, WHOLE, SIM_L3_WRITE_BYTES },	/* L2_TRANS.L2_WB */ \
	{ 0x06f2, WHOLE, SIM_L3_WRITE_BYTES }	/* L2_LINES_OUT.DEMAND_DIRTY */

#define FP_ARITH_EVENTS \
	{ WITH_BITS(0x01c7), SIM_SCALAR_DP }, \
	{ WITH_BITS(0x02c7), SIM_SCALAR_SP }, \
	{ WITH_BITS(0x04c7), SIM_128_DP }, \
	{ WITH_BITS(0x08c7), SIM_128_SP }, \
	{ WITH_BITS(0x10c7), SIM_256_DP }, \
	{ WITH_BITS(0x20c7), SIM_256_SP }
/* clang-format on */

static const struct event hsx_events[] = {
	HASWELL_CACHE_EVENTS,
	{ 0x07c6, WHOLE, SIM_256_DP }, /* AVX_INSTS.ALL */
	{ 0x07c6, WHOLE, SIM_256_SP },
	{ 0 },
};

static const struct event bdx_events[] = {
	HASWELL_CACHE_EVENTS,
	FP_ARITH_EVENTS,
	{ 0 },
};

static const struct event skx_events[] = {
	{ 0x0151, WHOLE, SIM_L2_READ_BYTES },  /* L1D.REPLACEMENT */
	{ 0x0451, WHOLE, SIM_L2_WRITE_BYTES }, /* L1D.M_EVICT: from LIKWID, not Intel's list */
	{ 0x0283, WHOLE, SIM_ICACHE_MISSES },  /* ICACHE_64B.IFTAG_MISS */
	{ 0x1ff1, WHOLE, SIM_L3_READ_BYTES },  /* L2_LINES_IN.ALL */
	{ 0x40f0, WHOLE, SIM_L3_WRITE_BYTES }, /* L2_TRANS.L2_WB */
	FP_ARITH_EVENTS,
	{ WITH_BITS(0x40c7), SIM_512_DP },
	{ WITH_BITS(0x80c7), SIM_512_SP },
	{ 0 },
};

static const struct constraint hsx_constraints[] = {
	{ 0x0148, UMASK, 0x4 },	 /* L1D_PEND_MISS.PENDING */
	{ 0x08a3, UMASK, 0x4 },	 /* CYCLE_ACTIVITY.CYCLES_L1D_PENDING */
	{ 0x0ca3, UMASK, 0x4 },	 /* CYCLE_ACTIVITY.STALLS_L1D_PENDING */
	{ 0x02a3, UMASK, 0xf },	 /* CYCLE_ACTIVITY.CYCLES_LDM_PENDING */
	{ 0x04a3, 0xfcff, 0xf }, /* CYCLE_ACTIVITY, umasks 4 to 7 */
	{ 0x01c0, UMASK, 0x2 },	 /* INST_RETIRED.PREC_DIST */
	{ 0xcd, EVENT, 0x8 },	 /* MEM_TRANS_RETIRED */
	{ 0xd0, 0xfc, 0xf },	 /* MEM_UOPS_RETIRED and MEM_LOAD_UOPS_* */
	{ 0x9c, EVENT, 0xf },	 /* IDQ_UOPS_NOT_DELIVERED */
	{ 0xb7, EVENT, 0xf },	 /* OFFCORE_RESPONSE_0 */
	{ 0xbb, EVENT, 0xf },	 /* OFFCORE_RESPONSE_1 */
	{ 0 },
};

static const struct constraint bdx_constraints[] = {
	{ 0x0148, UMASK, 0x4 },	 /* L1D_PEND_MISS.PENDING */
	{ 0x08a3, 0x08ff, 0x4 }, /* CYCLE_ACTIVITY with L1D_PENDING */
	{ 0x01c0, UMASK, 0x2 },	 /* INST_RETIRED.PREC_DIST */
	{ 0xcd, EVENT, 0x8 },	 /* MEM_TRANS_RETIRED */
	{ 0xd0, 0xfc, 0xf },	 /* MEM_UOPS_RETIRED and MEM_LOAD_UOPS_* */
	{ 0xc7, EVENT, 0xf },	 /* FP_ARITH_INST_RETIRED */
	{ 0x9c, EVENT, 0xf },	 /* IDQ_UOPS_NOT_DELIVERED */
	{ 0xb7, EVENT, 0xf },	 /* OFFCORE_RESPONSE_0 */
	{ 0xbb, EVENT, 0xf },	 /* OFFCORE_RESPONSE_1 */
	{ 0 },
};

static const struct constraint skx_constraints[] = {
	{ 0x01c0, UMASK, 0x2 }, /* INST_RETIRED.PREC_DIST */
	{ 0x14a3, UMASK, 0xf }, /* CYCLE_ACTIVITY.STALLS_MEM_ANY */
	{ 0xc6, EVENT, 0xf },	/* FRONTEND_RETIRED */
	{ 0xcd, EVENT, 0xf },	/* MEM_TRANS_RETIRED */
	{ 0xd0, 0xfc, 0xf },	/* MEM_INST_RETIRED and MEM_LOAD_* */
	{ 0xd4, EVENT, 0xf },	/* MEM_LOAD_MISC_RETIRED */
	{ 0xb7, EVENT, 0xf },	/* OFFCORE_RESPONSE_0 */
	{ 0xbb, EVENT, 0xf },	/* OFFCORE_RESPONSE_1 */
	{ 0 },
};

static const struct event imc_events[] = {
	{ 0x0000, WHOLE, SIM_UNCORE_CLOCKS },
	{ WITH_BITS(0x0304), SIM_MEMORY_READ_BYTES },  /* CAS_COUNT.RD */
	{ WITH_BITS(0x0c04), SIM_MEMORY_WRITE_BYTES }, /* CAS_COUNT.WR */
	{ 0 },
};

static const struct event package_events[] = { { 0, WHOLE, SIM_PACKAGE_MICROJOULES }, { 0 } };
static const struct event dram_events[] = { { 0, WHOLE, SIM_DRAM_MICROJOULES }, { 0 } };

static const struct pci_place hsx_channels[] = {
	{ 0x14, 0, 0x2fb0 }, { 0x14, 1, 0x2fb1 }, { 0x15, 0, 0x2fb4 }, { 0x15, 1, 0x2fb5 },
	{ 0x17, 0, 0x2fd0 }, { 0x17, 1, 0x2fd1 }, { 0x18, 0, 0x2fd4 }, { 0x18, 1, 0x2fd5 },
};

static const struct pci_place bdx_channels[] = {
	{ 0x14, 0, 0x6fb0 }, { 0x14, 1, 0x6fb1 }, { 0x15, 0, 0x6fb4 }, { 0x15, 1, 0x6fb5 },
	{ 0x17, 0, 0x6fd0 }, { 0x17, 1, 0x6fd1 }, { 0x18, 0, 0x6fd4 }, { 0x18, 1, 0x6fd5 },
};

static const struct pci_place skx_channels[] = {
	{ 0x0a, 2, 0x2042 }, { 0x0a, 6, 0x2046 }, { 0x0b, 2, 0x204a },
	{ 0x0c, 2, 0x2042 }, { 0x0c, 6, 0x2046 }, { 0x0d, 2, 0x204a },
};

/* clang-format off */
#define IMC(channels) \
	.name = "imc", .instances = COUNT(channels), .places = (channels), .shares_traffic = true, \
	.box_control = 0xf4, .control = 0xd8, .control_step = 4, .counter = 0xa0, \
	.counter_step = 8, .counters = 4, .fixed_control = 0xf0, .fixed_counter = 0xd0, \
	.width = 48, .event_bits = 0xff84ffff, .events = imc_events

#define ENERGY(unit, msr, shift) \
	.name = #unit, .instances = 1, .fixed_counter = (msr), .width = 32, \
	.events = unit##_events, .energy_shift = (shift)
/* clang-format on */

/* On all of these, DRAM energy ignores the unit that MSR 0x606 states. */
static const struct box_type hsx_boxes[] = {
	{ IMC(hsx_channels), .bus = 64, .phantom = 4 },
	{ ENERGY(package, 0x611, 14) },
	{ ENERGY(dram, 0x619, 16) },
	{ 0 },
};

static const struct box_type bdx_boxes[] = {
	{ IMC(bdx_channels), .bus = 64, .phantom = 4 },
	{ ENERGY(package, 0x611, 14) },
	{ ENERGY(dram, 0x619, 16) },
	{ 0 },
};

static const struct box_type skx_boxes[] = {
	{ IMC(skx_channels), .bus = 29 },
	{ ENERGY(package, 0x611, 14) },
	{ ENERGY(dram, 0x619, 16) },
	{ 0 },
};

static const struct uncore hsx_uncore = {
	.boxes = hsx_boxes,
	.ubox = { 0x10, 5, 0x2f1e },
	.ubox_bus = 64,
	.node_id = 0x40,
	.node_map = 0x54,
	.freeze = BIT(31),
	.unfreeze = BIT(29),
};

static const struct uncore bdx_uncore = {
	.boxes = bdx_boxes,
	.ubox = { 0x10, 5, 0x6f1e },
	.ubox_bus = 64,
	.node_id = 0x40,
	.node_map = 0x54,
	.freeze = BIT(31),
	.unfreeze = BIT(29),
};

static const struct uncore skx_uncore = {
	.boxes = skx_boxes,
	.ubox = { 0x08, 0, 0x2014 },
	.ubox_bus = 0,
	.node_id = 0xc0,
	.node_map = 0xd4,
	.freeze = BIT(63),
	.unfreeze = BIT(61),
};

const struct model sim_models[] = {
	{
		.name = "hsx",
		.brand = "Intel(R) Xeon(R) CPU E5-2699 v3 @ 2.30GHz",
		.signature = 0x306f2,
		.max_leaf = 0xf,
		.mhz = 2300,
		.pmu_version = 3,
		.l2_kib = 256,
		.l2_ways = 8,
		.sibling_leak = true,
		.events = hsx_events,
		.constraints = hsx_constraints,
		.uncore = &hsx_uncore,
	},
	{
		.name = "bdx",
		.brand = "Intel(R) Xeon(R) CPU E5-2699 v4 @ 2.20GHz",
		.signature = 0x406f1,
		.max_leaf = 0x14,
		.mhz = 2200,
		.pmu_version = 3,
		.l2_kib = 256,
		.l2_ways = 8,
		.events = bdx_events,
		.constraints = bdx_constraints,
		.uncore = &bdx_uncore,
	},
	{
		.name = "skx",
		.brand = "Intel(R) Xeon(R) Platinum 8160 CPU @ 2.10GHz",
		.signature = 0x50654,
		.max_leaf = 0x16,
		.mhz = 2100,
		.pmu_version = 4,
		.l2_kib = 1024,
		.l2_ways = 16,
		.avx512 = true,
		.events = skx_events,
		.constraints = skx_constraints,
		.uncore = &skx_uncore,
	},
	{
		.name = "clx",
		.brand = "Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz",
		.signature = 0x50657,
		.max_leaf = 0x16,
		.mhz = 2500,
		.pmu_version = 4,
		.l2_kib = 1024,
		.l2_ways = 16,
		.avx512 = true,
		.events = skx_events,
		.constraints = skx_constraints,
		.uncore = &skx_uncore,
	},
	{
		.name = "unknown",
		.brand = "Genuine Intel(R) CPU 0000 @ 2.00GHz",
		.signature = 0xf06e0,
		.max_leaf = 0x16,
		.mhz = 2000,
		.pmu_version = 4,
		.l2_kib = 1024,
		.l2_ways = 16,
	},
	{
		/* What a hypervisor shows by default. */
		.name = "nopmu",
		.brand = "Intel Xeon Processor (Skylake)",
		.signature = 0x50654,
		.max_leaf = 0xd,
		.mhz = 2000,
		.l2_kib = 1024,
		.l2_ways = 16,
	},
	{ 0 },
};

/* TSX_FORCE_ABORT is first, where the core looks for it. */
const struct plain_msr sim_plain_msrs[] = {
	{ MSR_TSX_FORCE_ABORT, .writable = 0x7 },
	{ 0x17, 0 },						  /* PLATFORM_ID */
	{ 0x34, 0 },						  /* SMI_COUNT */
	{ 0x8b, UINT64_C(0x43) << 32, .writable = UINT64_MAX },	  /* microcode revision */
	{ 0x19c, 0x88320000 },					  /* THERM_STATUS */
	{ 0x1a0, 0x850089, .writable = 0x4400c50089 },		  /* MISC_ENABLE */
	{ 0x1a2, 0x5f0000 },					  /* TEMPERATURE_TARGET */
	{ 0x1a4, .writable = 0xf },				  /* prefetchers */
	{ 0x1a6, .writable = 0x3fffff8fff, .of_counters = true }, /* OFFCORE_RSP_0 */
	{ 0x1a7, .writable = 0x3fffff8fff, .of_counters = true }, /* OFFCORE_RSP_1 */
	{ 0x1ad, 0x1e1e1e1e1e1e1e1e },				  /* TURBO_RATIO_LIMIT */
	{ 0x1ae, 0x1c1814100c080402 },				  /* TURBO_RATIO_LIMIT_CORES */
	{ 0x1b1, 0x08300000 },					  /* PACKAGE_THERM_STATUS */
	{ 0x1d9, .writable = 0xffc3 },				  /* DEBUGCTL */
	{ 0x3f1, .writable = 0xf0000000f },			  /* PEBS_ENABLE */
	{ 0x600, .writable = UINT64_MAX },			  /* DS_AREA */
	{ 0x606, 0xa0e03 },					  /* RAPL_POWER_UNIT */
	{ 0x614, 150 * 8 },					  /* PKG_POWER_INFO */
	{ 0x701, .writable = 0x3 }, /* the uncore's global status, which LIKWID clears */
	{ 0xe02, 0 },		    /* a control of CHA 0, which LIKWID reads as that status */
	{ 0 },
};
_Static_assert(COUNT(sim_plain_msrs) <= MAX_PLAIN_MSRS, "struct cpu has no room for them");
