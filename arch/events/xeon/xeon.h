/* The Xeons, with the tables of Haswell-EP to Cascade Lake. A row names its models. */
#pragma once

#include "arch/events/tables.h"

enum {
	HSX = 1 << 0,
	BDX = 1 << 1,
	SKX = 1 << 2,
	CLX = 1 << 3,
	RING = HSX | BDX,
	MESH = SKX | CLX,
	XEON = RING | MESH,

	ICX = 1 << 4,
	SPR = 1 << 5,
	EMR = 1 << 6,
	GNR = 1 << 7,
	SRF = 1 << 8,
	CWF = 1 << 9,
	FOREST = SRF | CWF,
	SPR_EMR = SPR | EMR,
	RAPIDS = SPR | EMR | GNR,
	BIG = ICX | RAPIDS, /* with a slots counter */
	FROM_SPR = RAPIDS | FOREST,
	FROM_ICX = ICX | FROM_SPR,
};

extern const struct pmg_event_table pmg_xeon_pipeline, pmg_xeon_memory, pmg_xeon_uncore,
	pmg_xeon_likwid, pmg_xeon_free_running;
extern const struct pmg_pmu_name pmg_xeon_pmu_names[];
extern const struct pmg_import_layout pmg_xeon_layouts[];
extern const struct pmg_libpfm_unit pmg_xeon_libpfm_units[];
