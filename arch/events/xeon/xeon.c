/* The free-running counters, the fields that a spelling may set, and what makes up each model. */
#include "arch/events/xeon/xeon.h"

/* clang-format off */
/* The encoding of one of these is the number of its counter. */
static const struct pmg_event_row free_running_rows[] = {
	ROW(ENERGY, EVERY_MODEL, "PWR_PKG_ENERGY", 0, "Energy that the package used, in joules"),
	ROW(ENERGY, EVERY_MODEL, "PWR_PP0_ENERGY", 1, "Energy that the cores used, in joules; few servers report it"),
	ROW(ENERGY, EVERY_MODEL, "PWR_DRAM_ENERGY", 3, "Energy that the socket's memory used, in joules"),
	ROW(ENERGY, FROM_ICX, "PWR_PLATFORM_ENERGY", 4, "Energy that the whole board used, in joules; few servers report it"),
	ROW(CLOCKS, EVERY_MODEL, "TSC", 0, "Cycles of the nominal clock, running or not"),
	ROW(CLOCKS, EVERY_MODEL, "APERF", 1, "Core cycles with this thread running, in any mode"),
	ROW(CLOCKS, EVERY_MODEL, "MPERF", 2, "Cycles of the nominal clock with this thread running, in any mode"),
	ROW(CORE_SLEEP, FROM_ICX, "CORE_C1_RESIDENCY", 1, "Cycles of the nominal clock with the core in C1"),
	ROW(CORE_SLEEP, RING, "CORE_C3_RESIDENCY", 3, "Cycles of the nominal clock with the core in C3"),
	ROW(CORE_SLEEP, EVERY_MODEL, "CORE_C6_RESIDENCY", 6, "Cycles of the nominal clock with the core in C6"),
	ROW(CORE_SLEEP, RING, "CORE_C7_RESIDENCY", 7, "Cycles of the nominal clock with the core in C7"),
	ROW(SOCKET_SLEEP, EVERY_MODEL, "PKG_C2_RESIDENCY", 2, "Cycles of the nominal clock with the package in C2"),
	ROW(SOCKET_SLEEP, RING, "PKG_C3_RESIDENCY", 3, "Cycles of the nominal clock with the package in C3"),
	ROW(SOCKET_SLEEP, EVERY_MODEL, "PKG_C6_RESIDENCY", 6, "Cycles of the nominal clock with the package in C6"),
	ROW(SOCKET_SLEEP, RING, "PKG_C7_RESIDENCY", 7, "Cycles of the nominal clock with the package in C7"),
	ROW(CORE_HEAT, EVERY_MODEL, "TEMP_CORE", 0, "The core's temperature at the last reading, in degrees Celsius"),
	ROW(SOCKET_HEAT, EVERY_MODEL, "TEMP_PKG", 0, "The package's temperature at the last reading, in degrees Celsius"),
};
const struct pmg_event_table pmg_xeon_free_running = { PMG_TABLE(free_running_rows) };

#define BOXES (ON(IMC) | ON(SLICE) | ON(HOME) | ON(LINK) | ON(SBOX) | ON(IIO) | ON(PCU) | ON(UBOX))
#define TID_ON PMG_BIT(19)

/* Models, units, perf's term, the option of LIKWID or Intel, and where the value goes. */
static const struct pmg_event_field field_rows[] = {
	{ XEON, ON(CORE), "offcore_rsp", "ocr_msr_val", { .extra = { UINT64_MAX } } },
	{ XEON, ON(CORE), NULL, "MATCH0", { .extra = { PMG_BITS(15, 0) } } },
	{ XEON, ON(CORE), NULL, "MATCH1", { .extra = { PMG_BITS(63, 16) } } },
	{ MESH, ON(CORE), "frontend", "FRONTEND", { .extra = { PMG_BITS(23, 0) } } },
	{ XEON, ON(CORE) | ON(PCU), "config1", NULL, { .extra = { UINT64_MAX } } },

	{ XEON, ON(SLICE), "config1", NULL, { .extra = { UINT32_MAX, UINT32_MAX } } },
	{ XEON, ON(SLICE), NULL, "filter0", { .extra = { UINT32_MAX } } },
	{ XEON, ON(SLICE), NULL, "filter1", { .extra = { 0, UINT32_MAX } } },
	{ XEON, ON(SLICE), "tid_en", NULL, { TID_ON } },
	{ XEON, ON(SLICE), "filter_nc", NULL, { .extra = { 0, PMG_BIT(30) } } },
	{ XEON, ON(SLICE), "filter_isoc", NULL, { .extra = { 0, PMG_BIT(31) } } },
	{ RING, ON(SLICE), "filter_tid", "TID", { .extra = { PMG_BITS(5, 0) } }, .sets = { TID_ON } },
	{ RING, ON(SLICE), "filter_state", "STATE", { .extra = { PMG_BITS(23, 17) } } },
	{ RING, ON(SLICE), "filter_nid", "NID", { .extra = { 0, PMG_BITS(15, 0) } } },
	{ RING, ON(SLICE), "filter_opc", "opc", { .extra = { 0, PMG_BITS(28, 20) } } },
	/* Every opcode starts with these two bits, and LIKWID's users may leave them out. */
	{ RING, ON(SLICE), NULL, "OPCODE", { .extra = { 0, PMG_BITS(28, 20) } },
	  .sets = { .extra = { 0, PMG_BITS(28, 27) } } },
	{ RING, ON(SLICE), "filter_c6", NULL, { .extra = { 0, PMG_BIT(29) } } },
	{ XEON, ON(SLICE), NULL, "MATCH0", { .extra = { 0, PMG_BITS(31, 30) } } },
	{ MESH, ON(SLICE), "filter_tid", "TID", { .extra = { PMG_BITS(8, 0) } }, .sets = { TID_ON } },
	{ MESH, ON(SLICE), "filter_state", "STATE", { .extra = { PMG_BITS(26, 17) } } },
	{ MESH, ON(SLICE), NULL, "MATCH1", { .extra = { 0, PMG_BITS(5, 0) } } },
	{ MESH, ON(SLICE), "filter_rem", NULL, { .extra = { 0, PMG_BIT(0) } } },
	{ MESH, ON(SLICE), "filter_loc", NULL, { .extra = { 0, PMG_BIT(1) } } },
	{ MESH, ON(SLICE), "filter_all_op", NULL, { .extra = { 0, PMG_BIT(3) } } },
	{ MESH, ON(SLICE), "filter_nm", NULL, { .extra = { 0, PMG_BIT(4) } } },
	{ MESH, ON(SLICE), "filter_not_nm", NULL, { .extra = { 0, PMG_BIT(5) } } },
	{ MESH, ON(SLICE), "filter_opc0", "opc", { .extra = { 0, PMG_BITS(18, 9) } } },
	{ MESH, ON(SLICE), "filter_opc1", NULL, { .extra = { 0, PMG_BITS(28, 19) } } },
	{ MESH, ON(SLICE), NULL, "OPCODE", { .extra = { 0, PMG_BITS(28, 9) } }, .ignored_by = 0x34 },

	{ XEON, ON(PCU), "occ_sel", "OCCUPANCY", { PMG_BITS(15, 14) } },
	{ XEON, ON(PCU), "occ_invert", "OCC_INVERT", { PMG_BIT(30) } },
	{ XEON, ON(PCU), "occ_edge", "OCC_EDGEDETECT", { PMG_BIT(31) } },
	{ XEON, ON(PCU), NULL, "OCC_FILTER", { .extra = { UINT32_MAX } } },
	{ XEON, ON(PCU), "filter_band0", NULL, { .extra = { PMG_BITS(7, 0) } } },
	{ XEON, ON(PCU), "filter_band1", NULL, { .extra = { PMG_BITS(15, 8) } } },
	{ XEON, ON(PCU), "filter_band2", NULL, { .extra = { PMG_BITS(23, 16) } } },
	{ XEON, ON(PCU), "filter_band3", NULL, { .extra = { PMG_BITS(31, 24) } } },
	{ XEON, ON(PCU) | ON(UBOX), "thresh", "THRESHOLD", { PMG_BITS(28, 24) } },

	{ RING, ON(LINK), "event", "CONFIG", { PMG_BITS(7, 0) | PMG_BIT(21) } },
	{ RING, ON(LINK), NULL, "EXTSEL", { PMG_BIT(21) } },

	{ MESH, ON(IIO), "thresh", "THRESHOLD", { PMG_BITS(35, 24) } },
	{ MESH, ON(IIO), "ch_mask", "MASK0", { PMG_BITS(43, 36) } },
	{ MESH, ON(IIO), "fc_mask", "MASK1", { PMG_BITS(46, 44) } },

	{ XEON, BOXES, "event", "CONFIG", { PMG_BITS(7, 0) } },
	{ XEON, BOXES, "umask", "UMASK", { PMG_BITS(15, 8) } },
	{ XEON, BOXES, "edge", "EDGEDETECT", { PMG_EDGE } },
	{ XEON, BOXES, "inv", "INVERT", { PMG_INVERT } },
	{ XEON, BOXES, "thresh", "THRESHOLD", { PMG_BITS(31, 24) } },
};
static const struct pmg_field_table fields = { PMG_TABLE(field_rows) };

const struct pmg_pmu_name pmg_xeon_pmu_names[] = {
	{ EVERY_MODEL, "cpu", PMG_UNIT_CORE },
	{ RING, "cbox", PMG_UNIT_SLICE },
	{ EVERY_MODEL, "power", PMG_UNIT_ENERGY },
	{ EVERY_MODEL, "msr", PMG_UNIT_CLOCKS },
	{ EVERY_MODEL, "cstate_core", PMG_UNIT_CORE_SLEEP },
	{ EVERY_MODEL, "cstate_pkg", PMG_UNIT_SOCKET_SLEEP },
	{ 0 },
};

#define CATALOG(name, bit) { \
	.model = (name), .family = "intel", .model_bit = (bit), \
	.aliases = pmg_aliases_intel, .pmu_names = pmg_xeon_pmu_names, \
	.caches = &pmg_caches_intel, .layouts = pmg_xeon_layouts, .libpfm_units = pmg_xeon_libpfm_units, \
	.tables = { &pmg_events_architectural, &pmg_xeon_pipeline, &pmg_xeon_memory, \
		    &pmg_xeon_uncore, &pmg_xeon_likwid, &pmg_xeon_free_running, &pmg_events_rdt }, \
	.fields = { &pmg_fields_architectural, &fields } }

const struct pmg_catalog pmg_catalogs_xeon[] = {
	CATALOG("hsx", HSX), CATALOG("bdx", BDX), CATALOG("skx", SKX), CATALOG("clx", CLX), { NULL },
};
/* clang-format on */
