/* Haswell-EP to Cascade Lake. Each row of their tables names the models that it holds for. */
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
};

extern const struct pmg_event_table pmg_xeon_pipeline, pmg_xeon_memory, pmg_xeon_uncore,
	pmg_xeon_likwid;
