/*
 * Skylake-SP and Cascade Lake, which have the same registers. Constraints are the stricter of
 * Linux's and Intel's event lists; those to counters 0-3 matter only with SMT off.
 */
#include "arch/intel/intel.h"

static const struct pmg_constraint constraints[] = {
	INTEL_FIXED_EVENTS,
	{ 0xffff | PMG_INVERT, 0x01c0 | PMG_INVERT, 0 }, /* TOTAL_CYCLES_PS needs PEBS */
	INTEL_EVENT(0xc0, 0x01, 0x2),			 /* INST_RETIRED.PREC_DIST */
	INTEL_EVENT(0xa3, 0x14, 0xf),			 /* CYCLE_ACTIVITY.STALLS_MEM_ANY */
	INTEL_EVENT(0xc4, 0x04, 0xf),
	INTEL_EVENT(0xc5, 0x04, 0xf),
	INTEL_CODE(0xcd, 0), /* MEM_TRANS_RETIRED needs PEBS */
	{ 0xfc, 0xd0, 0xf }, /* MEM_INST_RETIRED, MEM_LOAD_* */
	INTEL_CODE(0xd4, 0xf),
	/* Offcore responses and FRONTEND_RETIRED need an extra register. */
	INTEL_CODE(0xb7, 0),
	INTEL_CODE(0xbb, 0),
	INTEL_CODE(0xc6, 0),
};

static const struct pmg_unit core = { INTEL_CORE, .constraints = PMG_TABLE(constraints) };

static const struct pmg_instance channels[] = {
	{ 0x0a, 2, 0x2042 }, { 0x0a, 6, 0x2046 }, { 0x0b, 2, 0x204a },
	{ 0x0c, 2, 0x2042 }, { 0x0c, 6, 0x2046 }, { 0x0d, 2, 0x204a },
};

static const struct pmg_unit imc = {
	INTEL_PCI_IMC,
	.instances = PMG_TABLE(channels),
	.socket_freeze = { .address = 0x700, .frozen = PMG_BIT(63), .thaw = PMG_BIT(61) },
};

#define SKYLAKE_SERVER                                                     \
	.vendor = "GenuineIntel", .family = 6, .number = 0x55,             \
	.units = { &core, &imc, &pmg_intel_energy },                       \
	.buses = { .ubox_id = 0x2014, .node_id = 0xc0, .node_map = 0xd4 }, \
	.adapt = pmg_intel_adapt

const struct pmg_model pmg_skx = {
	SKYLAKE_SERVER,
	.name = "skx",
	.likwid = "skylakeX",
	.title = "Skylake-SP",
};

const struct pmg_model pmg_clx = {
	SKYLAKE_SERVER, .name = "clx", .likwid = "CLX", .title = "Cascade Lake", .min_stepping = 5,
};
