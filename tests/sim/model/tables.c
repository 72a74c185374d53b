/* The machines. Encodings and constraints are those of Intel's event lists and of Linux. */
#include "tests/sim/model/rows.h"
#include "tests/sim/zen/zen.h"

const struct event sim_architectural_events[] = {
	{ SIM_EVENT_INSTRUCTIONS, WHOLE, SIM_INSTRUCTIONS },
	{ SIM_EVENT_CYCLES, WHOLE, SIM_CYCLES },
	{ SIM_EVENT_REF_CYCLES, WHOLE, SIM_REF_CYCLES },
	{ 0x013c, WHOLE, SIM_BUS_CYCLES },
	{ 0x023c, WHOLE, SIM_LONE_BUS_CYCLES },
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

#define PIPELINE_EVENTS \
	{ 0x010e, WHOLE, SIM_UOPS_ISSUED },		/* UOPS_ISSUED.ANY */ \
	{ 0x02c2, WHOLE, SIM_UOPS_RETIRED },		/* UOPS_RETIRED.RETIRE_SLOTS */ \
	{ 0x019c, WHOLE, SIM_UOPS_UNDELIVERED },	/* IDQ_UOPS_NOT_DELIVERED.CORE */ \
	{ 0x400019c, WHOLE, SIM_FETCH_STALLS },		/* and its CYCLES_0_UOPS_DELIV */ \
	{ 0x3079, WHOLE, SIM_UOPS_MICROCODE },		/* IDQ.MS_UOPS */ \
	{ 0x10401c3, WHOLE, SIM_CLEARS },		/* MACHINE_CLEARS.COUNT */ \
	{ 0x0480, WHOLE, SIM_ICACHE_STALLS },		/* IFDATA_STALL */ \
	{ 0x40004a3, WHOLE, SIM_STALLS },		/* CYCLE_ACTIVITY */ \
	{ 0xc000ca3, WHOLE, SIM_L1_MISS_STALLS }, \
	{ 0x50005a3, WHOLE, SIM_L2_MISS_STALLS }, \
	{ 0x08a2, WHOLE, SIM_STORE_STALLS },		/* RESOURCE_STALLS.SB */ \
	LOAD_EVENTS, \
	EXECUTED(0x01b1), EXECUTED(0x02b1)

#define HASWELL_PIPELINE_EVENTS \
	PIPELINE_EVENTS, \
	{ 0x100030d, WHOLE, SIM_RECOVERY_CYCLES },	/* INT_MISC.RECOVERY_CYCLES */ \
	{ 0x60006a3, WHOLE, SIM_LOAD_STALLS }		/* CYCLE_ACTIVITY.STALLS_LDM_PENDING */
/* clang-format on */

static const struct event hsx_events[] = {
	HASWELL_CACHE_EVENTS,	       HASWELL_PIPELINE_EVENTS,
	{ 0x07c6, WHOLE, SIM_256_DP }, /* AVX_INSTS.ALL */
	{ 0x07c6, WHOLE, SIM_256_SP }, { 0 },
};

static const struct event bdx_events[] = {
	HASWELL_CACHE_EVENTS,
	HASWELL_PIPELINE_EVENTS,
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
	PIPELINE_EVENTS,
	{ 0x010d, WHOLE, SIM_RECOVERY_CYCLES },	 /* INT_MISC.RECOVERY_CYCLES */
	{ 0x104010d, WHOLE, SIM_BRANCH_MISSES }, /* INT_MISC.CLEARS_COUNT */
	{ 0x104010d, WHOLE, SIM_CLEARS },
	{ 0x140014a3, WHOLE, SIM_LOAD_STALLS },	  /* CYCLE_ACTIVITY.STALLS_MEM_ANY */
	{ 0x60006a3, WHOLE, SIM_L3_MISS_STALLS }, /* CYCLE_ACTIVITY.STALLS_L3_MISS */
	{ 0x02a6, WHOLE, SIM_ONE_UOP_CYCLES },	  /* EXE_ACTIVITY */
	{ 0x04a6, WHOLE, SIM_TWO_UOP_CYCLES },
	{ 0x40a6, WHOLE, SIM_STORE_STALLS },
	{ 0x01b1, WHOLE, SIM_UOPS_ISSUED }, /* UOPS_EXECUTED.THREAD */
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

/* clang-format off */
#define OFFCORE_FILTERS \
	{ 0x01b7, UMASK, 0x1a6, 0x3fffff8fff, .needed = true }, \
	{ 0x01bb, UMASK, 0x1a7, 0x3fffff8fff, .needed = true, .counts = 0x01b7 }

static const struct filter hsx_filters[] = { OFFCORE_FILTERS, { 0 } };
static const struct filter skx_filters[] = {
	OFFCORE_FILTERS, { 0x01c6, UMASK, 0x3f7, 0x7fff17, .needed = true }, { 0 },
};

#define SKX_RESIDENCIES \
	{ 0x3fd, SIM_CORE_C6 }, { 0x60d, SIM_PACKAGE_C2, true }, { 0x3f9, SIM_PACKAGE_C6, true }

static const struct residency skx_residencies[] = { SKX_RESIDENCIES, { 0 } };
static const struct residency icx_residencies[] = { SKX_RESIDENCIES, { 0x660, SIM_CORE_C1 }, { 0 } };
static const struct residency hsx_residencies[] = {
	SKX_RESIDENCIES, { 0x3fc, SIM_CORE_C3 }, { 0x3fe, SIM_CORE_C7 },
	{ 0x3f8, SIM_PACKAGE_C3, true }, { 0x3fa, SIM_PACKAGE_C7, true }, { 0 },
};
/* clang-format on */

#define ZEN(n, l2, table)                                                                      \
	.pmu_version = 1, .l2_kib = (l2), .l2_ways = 8, .avx512 = (n) >= 4, .events = (table), \
	.uncore = &sim_zen_uncore[(n)-1], .zen = &sim_zen[(n)-1]

#define WIDE(core, extras, boxes)                                                                 \
	.pmu_version = 5, .events = sim_##core##_events, .constraints = sim_##core##_constraints, \
	.filters = sim_##extras##_filters, .residencies = icx_residencies,                        \
	.uncore = &sim_##boxes##_uncore

/* clang-format off */
#define BROADWELL \
	.max_leaf = 0x14, .pmu_version = 3, .l2_kib = 256, .l2_ways = 8, .upper_need_kernel = true, \
	.events = bdx_events, .constraints = bdx_constraints, .filters = hsx_filters, \
	.residencies = hsx_residencies, .core_wide = 0x02b1 /* UOPS_EXECUTED.CORE */
#define SKYLAKE \
	.max_leaf = 0x16, .pmu_version = 4, .l2_kib = 1024, .l2_ways = 16, .avx512 = true, \
	.events = skx_events, .constraints = skx_constraints, .filters = skx_filters, \
	.residencies = skx_residencies, .core_wide = 0x02b1
#define ICE_LAKE \
	.max_leaf = 0x1b, .l2_kib = 1280, .l2_ways = 20, .pipeline_width = 5, .shares = 4, \
	.avx512 = true, WIDE(icx, icx, icx)
#define RAPIDS(generation) \
	.l2_kib = 2048, .l2_ways = 16, .pipeline_width = 6, .shares = 8, .avx512 = true, \
	.fast_bus_cycles = true, WIDE(spr, generation, generation)
#define RYZEN(n) \
	.max_leaf = 0x10, .pmu_version = 1, .l2_kib = 512, .l2_ways = 8, .events = sim_zen_events, \
	.uncore = &sim_zen_uncore[(n) - 1], .zen = &sim_ryzen[(n) - 2]
/* clang-format on */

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
		.filters = hsx_filters,
		.residencies = hsx_residencies,
		.core_wide = 0x02b1, /* UOPS_EXECUTED.CORE */
		.uncore = &sim_hsx_uncore,
	},
	{ "bdx", "Intel(R) Xeon(R) CPU E5-2699 v4 @ 2.20GHz", 0x406f1, .mhz = 2200, BROADWELL,
	  .uncore = &sim_bdx_uncore },
	{ "bdx-de", "Intel(R) Xeon(R) CPU D-1541 @ 2.10GHz", 0x50663, .mhz = 2100, BROADWELL,
	  .uncore = &sim_bdx_de_uncore },
	{ "skx", "Intel(R) Xeon(R) Platinum 8160 CPU @ 2.10GHz", 0x50654, .mhz = 2100, SKYLAKE,
	  .uncore = &sim_skx_uncore },
	{ "clx", "Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz", 0x50657, .mhz = 2500, SKYLAKE,
	  .uncore = &sim_skx_uncore },
	{ "cpx", "Intel(R) Xeon(R) Platinum 8380H CPU @ 2.90GHz", 0x5065b, .mhz = 2900, SKYLAKE,
	  .uncore = &sim_cpx_uncore },
	{ "icx", "Intel(R) Xeon(R) Platinum 8360Y CPU @ 2.40GHz", 0x606a6, .mhz = 2400, ICE_LAKE },
	{ "icx-d", "Intel(R) Xeon(R) D-2796NT CPU @ 2.00GHz", 0x606c1, .mhz = 2000, ICE_LAKE,
	  .no_links = true },
	{ "spr", "Intel(R) Xeon(R) Platinum 8480+", 0x806f8, .max_leaf = 0x20, .mhz = 2000,
	  RAPIDS(spr) },
	{ "emr", "INTEL(R) XEON(R) PLATINUM 8592+", 0xc06f2, .max_leaf = 0x20, .mhz = 1900,
	  RAPIDS(spr) },
	{ "gnr", "Intel(R) Xeon(R) 6980P", 0xa06d1, .max_leaf = 0x24, .mhz = 2000, RAPIDS(gnr) },
	{ "gnr-d", "Intel(R) Xeon(R) 6726P-B", 0xa06e1, .max_leaf = 0x24, .mhz = 2300, RAPIDS(gnr),
	  .no_links = true },
	{ "srf", "Intel(R) Xeon(R) 6780E", 0xa06f3, .max_leaf = 0x23, .mhz = 2200, .l2_kib = 4096,
	  .l2_ways = 16, .pipeline_width = 6, .no_smt = true, .fast_bus_cycles = true,
	  WIDE(srf, srf, gnr) },
	{ "cwf", "Intel(R) Xeon(R) 6990E+", 0xd06d1, .max_leaf = 0x23, .mhz = 2200, .l2_kib = 4096,
	  .l2_ways = 16, .pipeline_width = 8, .no_smt = true, .fast_bus_cycles = true,
	  .second_umask = BITS(47, 40), .pmu_version = 5, .events = sim_cwf_events,
	  .filters = sim_srf_filters, .residencies = icx_residencies, .uncore = &sim_gnr_uncore },
	{ "zen1", "AMD EPYC 7601 32-Core Processor", 0x800f12, .max_leaf = 0xd, .mhz = 2200,
	  ZEN(1, 512, sim_zen_events) },
	{ "zen2", "AMD EPYC 7742 64-Core Processor", 0x830f10, .max_leaf = 0x10, .mhz = 2250,
	  ZEN(2, 512, sim_zen_events) },
	{ "zen3", "AMD EPYC 7763 64-Core Processor", 0xa00f11, .max_leaf = 0x10, .mhz = 2450,
	  ZEN(3, 512, sim_zen_events) },
	{ "zen4", "AMD EPYC 9654 96-Core Processor", 0xa10f11, .max_leaf = 0x10, .mhz = 2400,
	  ZEN(4, 1024, sim_zen4_events) },
	{ "zen5", "AMD EPYC 9755 128-Core Processor", 0xb00f21, .max_leaf = 0x10, .mhz = 2700,
	  ZEN(5, 1024, sim_zen4_events) },
	{ "zen2-desktop", "AMD Ryzen 9 3900X 12-Core Processor", 0x870f10, .mhz = 3800, RYZEN(2) },
	{ "zen3-desktop", "AMD Ryzen 9 5950X 16-Core Processor", 0xa20f10, .mhz = 3400, RYZEN(3) },
	{ "zen3-mobile", "AMD Ryzen 5 5600GE with Radeon Graphics", 0xa50f00, .mhz = 3400,
	  RYZEN(3) },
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
	{ 0x19c, 0x88320000, .scope = EACH_CORE },		  /* THERM_STATUS */
	{ 0x1a0, 0x850089, .writable = 0x4400c50089 },		  /* MISC_ENABLE */
	{ 0x1a2, 0x5f0000 },					  /* TEMPERATURE_TARGET */
	{ 0x1a4, .writable = 0xf },				  /* prefetchers */
	{ 0x1a6, .writable = 0x3fffff8fff, .of_counters = true }, /* OFFCORE_RSP_0 */
	{ 0x1a7, .writable = 0x3fffff8fff, .of_counters = true }, /* OFFCORE_RSP_1 */
	{ 0x1ad, 0x1e1e1e1e1e1e1e1e },				  /* TURBO_RATIO_LIMIT */
	{ 0x1ae, 0x1c1814100c080402 },				  /* TURBO_RATIO_LIMIT_CORES */
	{ 0x1b1, 0x08300000, .scope = EACH_SOCKET },		  /* PACKAGE_THERM_STATUS */
	{ 0x1d9, .writable = 0xffc3 },				  /* DEBUGCTL */
	{ 0x3f1, .writable = 0xf0000000f },			  /* PEBS_ENABLE */
	{ 0x3f7, .writable = 0x7fff17, .of_counters = true, .optional = true }, /* FRONTEND */
	{ 0x600, .writable = UINT64_MAX },					/* DS_AREA */
	{ 0x606, 0xa0e03 },	    /* RAPL_POWER_UNIT */
	{ 0x614, 150 * 8 },	    /* PKG_POWER_INFO */
	{ 0x701, .writable = 0x3 }, /* the uncore's global status, which LIKWID clears */
	{ 0 },
};
_Static_assert(COUNT(sim_plain_msrs) <= MAX_PLAIN_MSRS, "struct cpu has no room for them");
