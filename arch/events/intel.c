/* The names that every Intel CPU has, and the other spellings of Intel's events. */
#include "arch/events/tables.h"

/* Instructions and cycles have the encodings of a general counter, so either kind will do. */
static const struct pmg_event_row architectural_rows[] = {
	{ "INST_RETIRED.ANY", PMG_UNIT_CORE, { PMG_EVENT(0xc0, 0x00) }, "Instructions retired" },
	{ "CPU_CLK_UNHALTED.THREAD",
	  PMG_UNIT_CORE,
	  { PMG_EVENT(0x3c, 0x00) },
	  "Core cycles with this thread running" },
	{ "CPU_CLK_UNHALTED.REF_TSC",
	  PMG_UNIT_CORE,
	  { PMG_REF_CYCLES },
	  "Cycles of the nominal clock with this thread running" },
	{ "CPU_CLK_UNHALTED.REF_XCLK",
	  PMG_UNIT_CORE,
	  { PMG_EVENT(0x3c, 0x01) },
	  "Bus-clock ticks with this thread running" },
	{ "BR_INST_RETIRED.ALL_BRANCHES",
	  PMG_UNIT_CORE,
	  { PMG_EVENT(0xc4, 0x00) },
	  "Branches retired" },
	{ "BR_MISP_RETIRED.ALL_BRANCHES",
	  PMG_UNIT_CORE,
	  { PMG_EVENT(0xc5, 0x00) },
	  "Mispredicted branches retired" },
	{ "LONGEST_LAT_CACHE.REFERENCE",
	  PMG_UNIT_CORE,
	  { PMG_EVENT(0x2e, 0x4f) },
	  "Requests to the last-level cache" },
	{ "LONGEST_LAT_CACHE.MISS",
	  PMG_UNIT_CORE,
	  { PMG_EVENT(0x2e, 0x41) },
	  "Requests that missed the last-level cache" },
};
const struct pmg_event_table pmg_events_architectural = { PMG_TABLE(architectural_rows) };

const struct pmg_event_alias pmg_aliases_intel[] = {
	/* Intel's */
	{ "INST_RETIRED.ANY_P", "INST_RETIRED.ANY" },
	{ "CPU_CLK_UNHALTED.THREAD_P", "CPU_CLK_UNHALTED.THREAD" },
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
	{ NULL, NULL },
};
