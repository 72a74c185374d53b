/* The fields that a spelling may set, and what makes up each model. */
#include "arch/events/zen/zen.h"

#define ALL_SLICES PMG_BIT(46)
#define ALL_CORES PMG_BIT(47)

/* clang-format off */
/* Models, units, perf's term, LIKWID's option, and where the value goes. */
static const struct pmg_event_field field_rows[] = {
	{ FROM(4), ON(FABRIC), "event", "CONFIG", { AMD(0x3fff, 0) } },
	{ FROM(4), ON(FABRIC), "umask", "UMASK", { AMD(0, 0xfff) } },
	{ FROM(1), ON(CORE) | ON(FABRIC), "event", "CONFIG", { AMD(0xfff, 0) } },
	{ FROM(1), ON(L3) | ON(IMC), "event", "CONFIG", { AMD(0xff, 0) } },
	{ FROM(1), ON(CORE) | ON(FABRIC) | ON(L3), "umask", "UMASK", { AMD(0, 0xff) } },

	{ FROM(1), ON(CORE), "edge", "EDGEDETECT", { PMG_EDGE } },
	{ FROM(1), ON(CORE), "inv", "INVERT", { PMG_INVERT } },
	{ FROM(1), ON(CORE), "cmask", "THRESHOLD", { PMG_BITS(31, 24) } },

	{ ZENS(1, 2), ON(L3), "threadmask", "TID", { PMG_BITS(63, 56) } },
	{ ZENS(1, 2), ON(L3), "slicemask", "SLICE", { PMG_BITS(51, 48) } },
	{ ZENS(1, 2), ON(L3), NULL, "MATCH0", { PMG_BITS(51, 48) } },
	{ FROM(3), ON(L3), "threadmask", "TID", { PMG_BITS(57, 56) } },
	{ FROM(3), ON(L3), "coreid", "CID", { PMG_BITS(44, 42) }, .clears = ALL_CORES },
	{ FROM(3), ON(L3), "sliceid", "SLICE", { PMG_BITS(50, 48) }, .clears = ALL_SLICES },
	{ FROM(3), ON(L3), "enallcores", NULL, { ALL_CORES } },
	{ FROM(3), ON(L3), "enallslices", NULL, { ALL_SLICES } },

	{ FROM(4), ON(IMC), "rdwrmask", "MASK0", { PMG_BITS(9, 8) } },
};
static const struct pmg_field_table fields = { PMG_TABLE(field_rows) };

static const struct pmg_pmu_name pmu_names[] = {
	{ FROM(1), "cpu", PMG_UNIT_CORE },
	{ FROM(1), "amd_l3", PMG_UNIT_L3, .is_only_name = true },
	{ FROM(1), "amd_df", PMG_UNIT_FABRIC, .is_only_name = true },
	{ FROM(4), "amd_umc", PMG_UNIT_IMC, .is_only_name = true },
	{ FROM(1), "power", PMG_UNIT_ENERGY },
	{ FROM(1), "power_core", PMG_UNIT_CORE_ENERGY },
	{ FROM(1), "msr", PMG_UNIT_CLOCKS },
	{ 0 },
};

#define CATALOG(n) { \
	.model = "zen" #n, .family = "amd", .model_bit = ZEN(n), \
	.aliases = pmg_aliases_zen, .pmu_names = pmu_names, \
	.caches = &pmg_caches_amd, .layouts = pmg_zen_layouts, .libpfm_units = pmg_zen_libpfm_units, .synonyms = pmg_zen_synonyms, \
	.tables = { &pmg_zen_pipeline, &pmg_zen_memory, &pmg_zen_shared, &pmg_zen_zen3, (n) >= 2 ? &pmg_events_rdt : NULL }, \
	.fields = { &fields } }

const struct pmg_catalog pmg_catalogs_zen[] = {
	CATALOG(1), CATALOG(2), CATALOG(3), CATALOG(4), CATALOG(5), { NULL },
};
/* clang-format on */
