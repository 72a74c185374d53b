/* The fields that a spelling may set, and what makes up each model. */
#include "arch/events/rapids/rapids.h"

/* clang-format off */
#define BOXES (ON(IMC) | ON(HBM) | ON(SLICE) | ON(HOME) | ON(LINK) | ON(IIO) | ON(PCU) | ON(UBOX))

/* perf's umask goes on into the extended unit mask, which is LIKWID's MATCH0. */
#define WIDE_UMASK(models, units, top) \
	{ (models), (units), "umask", NULL, { PMG_BITS(15, 8) | PMG_BITS(top, 32) } }, \
	{ (models), (units), NULL, "MATCH0", { PMG_BITS(top, 32) } }
#define THREAD_FILTER(models, on, top) \
	{ (models), ON(SLICE), "tid_en", NULL, { PMG_BIT(on) } }, \
	{ (models), ON(SLICE), "filter_tid", "TID", { .extra = { PMG_BITS(top, 0) } }, .sets = { PMG_BIT(on) } }

/* Models, units, perf's term, the option of LIKWID or Intel, and where the value goes. */
static const struct pmg_event_field field_rows[] = {
	{ FROM_ICX, ON(CORE), "offcore_rsp", "ocr_msr_val", { .extra = { UINT64_MAX } } },
	{ FROM_ICX, ON(CORE), NULL, "MATCH0", { .extra = { PMG_BITS(15, 0) } } },
	{ FROM_ICX, ON(CORE), NULL, "MATCH1", { .extra = { PMG_BITS(63, 16) } } },
	{ BIG, ON(CORE), "frontend", "FRONTEND", { .extra = { PMG_BITS(23, 0) } } },
	{ FROM_ICX, ON(CORE) | ON(SLICE), "config1", NULL, { .extra = { UINT64_MAX } } },

	WIDE_UMASK(ICX, ON(SLICE), 57),
	WIDE_UMASK(FROM_SPR, ON(SLICE), 63),
	WIDE_UMASK(ICX, ON(HOME), 39),
	WIDE_UMASK(FROM_SPR, ON(HOME) | ON(LINK), 55),
	THREAD_FILTER(ICX, 19, 8),
	THREAD_FILTER(FROM_SPR, 16, 9),

	{ ICX, ON(PCU), "occ_sel", "OCCUPANCY", { PMG_BITS(15, 14) } },
	{ ICX, ON(PCU), "occ_invert", "OCC_INVERT", { PMG_BIT(30) } },
	{ ICX, ON(PCU), "occ_edge", "OCC_EDGEDETECT", { PMG_BIT(31) } },
	{ ICX, ON(PCU), "config1", "OCC_FILTER", { .extra = { UINT32_MAX } } },
	{ ICX, ON(PCU) | ON(UBOX), "thresh", "THRESHOLD", { PMG_BITS(28, 24) } },

	{ FROM_SPR, ON(IIO), NULL, "MATCH0", { PMG_BITS(50, 32) } },
	{ FROM_ICX, ON(IIO), "thresh", "THRESHOLD", { PMG_BITS(35, 24) } },
	{ FROM_ICX, ON(IIO), "ch_mask", "MASK0", { PMG_BITS(47, 36) } },
	{ FROM_ICX, ON(IIO), "fc_mask", "MASK1", { PMG_BITS(50, 48) } },

	{ FROM_ICX, BOXES, "event", "CONFIG", { PMG_BITS(7, 0) } },
	{ FROM_ICX, BOXES, "umask", "UMASK", { PMG_BITS(15, 8) } },
	{ FROM_ICX, BOXES, "edge", "EDGEDETECT", { PMG_EDGE } },
	{ FROM_ICX, BOXES, "inv", "INVERT", { PMG_INVERT } },
	{ FROM_ICX, BOXES, "thresh", "THRESHOLD", { PMG_BITS(31, 24) } },
};
static const struct pmg_field_table fields = { PMG_TABLE(field_rows) };

/* It goes before the architectural field of that name. */
static const struct pmg_event_field wide_umask_rows[] = {
	{ CWF, ON(CORE), "umask", "UMASK", { PMG_BITS(15, 8) | PMG_BITS(47, 40) } },
};
static const struct pmg_field_table wide_umask = { PMG_TABLE(wide_umask_rows) };

#define CATALOG(name, bit) { \
	.model = (name), .family = "intel", .model_bit = (bit), \
	.aliases = pmg_aliases_intel, .pmu_names = pmg_xeon_pmu_names, \
	.caches = &pmg_caches_intel, .layouts = pmg_xeon_layouts, .libpfm_units = pmg_xeon_libpfm_units, \
	.tables = { &pmg_events_architectural, &pmg_rapids_topdown, &pmg_rapids_pipeline, &pmg_rapids_memory, \
		    &pmg_rapids_uncore, &pmg_rapids_likwid, &pmg_xeon_free_running, &pmg_events_rdt }, \
	.fields = { &wide_umask, &pmg_fields_architectural, &fields } }

const struct pmg_catalog pmg_catalogs_rapids[] = {
	CATALOG("icx", ICX), CATALOG("spr", SPR), CATALOG("emr", EMR), CATALOG("gnr", GNR),
	CATALOG("srf", SRF), CATALOG("cwf", CWF), { NULL },
};
/* clang-format on */
