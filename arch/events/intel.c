/* The names that every Intel CPU has, and the other spellings of Intel's events. */
#include "arch/events/tables.h"

/* Instructions and cycles have the encodings of a general counter, so either kind will do. */
/* clang-format off */
static const struct pmg_event_row architectural_rows[] = {
	CORE(EVERY_MODEL, "INST_RETIRED.ANY", EV(0xc0, 0x00), "Instructions retired"),
	CORE(EVERY_MODEL, "CPU_CLK_UNHALTED.THREAD", EV(0x3c, 0x00), "Core cycles with this thread running"),
	CORE(EVERY_MODEL, "CPU_CLK_UNHALTED.REF_TSC", PMG_REF_CYCLES, "Cycles of the nominal clock with this thread running"),
	CORE(EVERY_MODEL, "CPU_CLK_UNHALTED.REF_XCLK", EV(0x3c, 0x01), "Bus-clock ticks with this thread running"),
	CORE(EVERY_MODEL, "BR_INST_RETIRED.ALL_BRANCHES", EV(0xc4, 0x00), "Branches retired"),
	CORE(EVERY_MODEL, "BR_MISP_RETIRED.ALL_BRANCHES", EV(0xc5, 0x00), "Mispredicted branches retired"),
	CORE(EVERY_MODEL, "LONGEST_LAT_CACHE.REFERENCE", EV(0x2e, 0x4f), "Requests to the last-level cache"),
	CORE(EVERY_MODEL, "LONGEST_LAT_CACHE.MISS", EV(0x2e, 0x41), "Requests that missed the last-level cache"),
};
/* clang-format on */
const struct pmg_event_table pmg_events_architectural = { PMG_TABLE(architectural_rows) };

static const struct pmg_event_field field_rows[] = {
	{ EVERY_MODEL, ON(CORE), "event", "CONFIG", { PMG_BITS(7, 0) } },
	{ EVERY_MODEL, ON(CORE), "umask", "UMASK", { PMG_BITS(15, 8) } },
	{ EVERY_MODEL, ON(CORE), "edge", "EDGEDETECT", { PMG_EDGE } },
	{ EVERY_MODEL, ON(CORE), "any", "ANYTHREAD", { PMG_ANY_THREAD } },
	{ EVERY_MODEL, ON(CORE), "inv", "INVERT", { PMG_INVERT } },
	{ EVERY_MODEL, ON(CORE), "cmask", "THRESHOLD", { PMG_BITS(31, 24) } },
};
const struct pmg_field_table pmg_fields_architectural = { PMG_TABLE(field_rows) };

const struct pmg_event_alias pmg_aliases_intel[] = {
	/* Intel's */
	{ "INST_RETIRED.ANY_P", "INST_RETIRED.ANY" },
	{ "CPU_CLK_UNHALTED.THREAD_P", "CPU_CLK_UNHALTED.THREAD" },
	{ "CPU_CLK_UNHALTED.THREAD_ANY", "CPU_CLK_UNHALTED.THREAD_P_ANY" },
	{ "CPU_CLK_THREAD_UNHALTED.REF_XCLK", "CPU_CLK_UNHALTED.REF_XCLK" },
	{ "CPU_CLK_THREAD_UNHALTED.ONE_THREAD_ACTIVE", "CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE" },
	{ "UNC_C_CLOCKTICKS", "UNC_CHA_CLOCKTICKS" },
	/* LIKWID's, where they do not follow from Intel's */
	{ "INSTR_RETIRED_ANY", "INST_RETIRED.ANY" },
	{ "CPU_CLK_UNHALTED_CORE", "CPU_CLK_UNHALTED.THREAD" },
	{ "CPU_CLK_UNHALTED_REF", "CPU_CLK_UNHALTED.REF_TSC" },
	{ "CPU_CLOCK_UNHALTED_THREAD_P", "CPU_CLK_UNHALTED.THREAD" },
	{ "CPU_CLOCK_UNHALTED_THREAD_P_ANY", "CPU_CLK_UNHALTED.THREAD_P_ANY" },
	{ "CPU_CLOCK_UNHALTED_REF_XCLK", "CPU_CLK_UNHALTED.REF_XCLK" },
	{ "DTLB_LOAD_MISSES_CAUSES_A_WALK", "DTLB_LOAD_MISSES.MISS_CAUSES_A_WALK" },
	{ "DTLB_STORE_MISSES_CAUSES_A_WALK", "DTLB_STORE_MISSES.MISS_CAUSES_A_WALK" },
	{ "ITLB_MISSES_CAUSES_A_WALK", "ITLB_MISSES.MISS_CAUSES_A_WALK" },
	{ "DRAM_CLOCKTICKS", "UNC_M_CLOCKTICKS_F" },
	{ "CYCLE_ACTIVITY_CYCLES_L1D_PENDING", "CYCLE_ACTIVITY.CYCLES_L1D_MISS" },
	{ "CYCLE_ACTIVITY_CYCLES_L2_PENDING", "CYCLE_ACTIVITY.CYCLES_L2_MISS" },
	{ "CYCLE_ACTIVITY_CYCLES_LDM_PENDING", "CYCLE_ACTIVITY.CYCLES_MEM_ANY" },
	{ "CYCLE_ACTIVITY_CYCLES_NO_EXECUTE", "CYCLE_ACTIVITY.STALLS_TOTAL" },
	{ "CYCLE_ACTIVITY_STALLS_L1D_PENDING", "CYCLE_ACTIVITY.STALLS_L1D_MISS" },
	{ "CYCLE_ACTIVITY_STALLS_L2_PENDING", "CYCLE_ACTIVITY.STALLS_L2_MISS" },
	{ "CYCLE_ACTIVITY_STALLS_LDM_PENDING", "CYCLE_ACTIVITY.STALLS_MEM_ANY" },
	{ "CYCLE_ACTIVITY_STALLS_TOTAL", "CYCLE_ACTIVITY.CYCLES_NO_EXECUTE" },
	{ "MEM_UOPS_RETIRED_LOADS", "MEM_UOPS_RETIRED.ALL_LOADS" },
	{ "MEM_UOPS_RETIRED_LOADS_ALL", "MEM_UOPS_RETIRED.ALL_LOADS" },
	{ "MEM_UOPS_RETIRED_STORES", "MEM_UOPS_RETIRED.ALL_STORES" },
	{ "MEM_UOPS_RETIRED_STORES_ALL", "MEM_UOPS_RETIRED.ALL_STORES" },
	{ "OFFCORE_RESPONSE_0_OPTIONS", "OFFCORE_RESPONSE" },
	{ "LLC_VICTIMS_M", "UNC_C_LLC_VICTIMS.M_STATE" },
	{ "RING_BL_USED_ANY", "UNC_C_RING_BL_USED.ALL" },
	{ "UNCORE_CLOCK", "UNC_U_CLOCKTICKS" },
	{ "CBOX_CLOCKTICKS", "UNC_C_CLOCKTICKS" },
	{ "CBOX_CLOCKTICKS", "UNC_CHA_CLOCKTICKS" },
	{ "BBOX_CLOCKTICKS", "UNC_H_CLOCKTICKS" },
	{ "M2M_CLOCKTICKS", "UNC_M2M_CLOCKTICKS" },
	{ "QBOX_CLOCKTICKS", "UNC_Q_CLOCKTICKS" },
	{ "SBOX_CLOCKTICKS", "UNC_S_CLOCKTICKS" },
	{ "SBOX_CLOCKTICKS", "UNC_UPI_CLOCKTICKS" },
	{ "IBOX_CLOCKTICKS", "UNC_IIO_CLOCKTICKS" },
	{ "WBOX_CLOCKTICKS", "UNC_P_CLOCKTICKS" },
	/* perf's */
	{ "instructions", "INST_RETIRED.ANY" },
	{ "cycles", "CPU_CLK_UNHALTED.THREAD" },
	{ "cpu-cycles", "CPU_CLK_UNHALTED.THREAD" },
	{ "ref-cycles", "CPU_CLK_UNHALTED.REF_TSC" },
	{ "bus-cycles", "CPU_CLK_UNHALTED.REF_XCLK" },
	{ "branches", "BR_INST_RETIRED.ALL_BRANCHES" },
	{ "branch-instructions", "BR_INST_RETIRED.ALL_BRANCHES" },
	{ "branch-misses", "BR_MISP_RETIRED.ALL_BRANCHES" },
	{ "cache-references", "LONGEST_LAT_CACHE.REFERENCE" },
	{ "cache-misses", "LONGEST_LAT_CACHE.MISS" },
	{ "cas_count_read", "UNC_M_CAS_COUNT.RD" },
	{ "cas_count_write", "UNC_M_CAS_COUNT.WR" },
	{ "power/energy-pkg/", "PWR_PKG_ENERGY" },
	{ "power/energy-ram/", "PWR_DRAM_ENERGY" },
	{ "power/energy-cores/", "PWR_PP0_ENERGY" },
	{ "msr/tsc/", "TSC" },
	{ "msr/aperf/", "APERF" },
	{ "msr/mperf/", "MPERF" },
	{ "cstate_core/c3-residency/", "CORE_C3_RESIDENCY" },
	{ "cstate_core/c6-residency/", "CORE_C6_RESIDENCY" },
	{ "cstate_core/c7-residency/", "CORE_C7_RESIDENCY" },
	{ "cstate_pkg/c2-residency/", "PKG_C2_RESIDENCY" },
	{ "cstate_pkg/c3-residency/", "PKG_C3_RESIDENCY" },
	{ "cstate_pkg/c6-residency/", "PKG_C6_RESIDENCY" },
	{ "cstate_pkg/c7-residency/", "PKG_C7_RESIDENCY" },
	{ NULL, NULL },
};

static const struct pmg_pmu_name pmu_names[] = { { EVERY_MODEL, "cpu", PMG_UNIT_CORE }, { 0 } };

const struct pmg_catalog pmg_catalogs_intel[] = {
	{ .model = "intel",
	  .family = "intel",
	  .model_bit = 1,
	  .aliases = pmg_aliases_intel,
	  .pmu_names = pmu_names,
	  .tables = { &pmg_events_architectural },
	  .fields = { &pmg_fields_architectural } },
	{ NULL },
};
