/*
 * Haswell-EP and Broadwell-EP. Constraints are the stricter of Linux's and Intel's event lists;
 * those to counters 0-3 matter only with SMT off, when there are eight.
 */
#include "arch/intel/intel.h"

/* clang-format off */
#define STALL_CYCLES(code) { 0xffff | PMG_INVERT, PMG_EVENT(code, 0x01) | PMG_INVERT, 0xf }

#define SHARED_CONSTRAINTS \
	INTEL_FIXED_EVENTS, \
	INTEL_EVENT(0x48, 0x01, 0x4), /* L1D_PEND_MISS.PENDING */ \
	{ 0x08ff, 0x08a3, 0x4 },      /* CYCLE_ACTIVITY with an L1D miss pending */ \
	{ 0x02ff, 0x02a3, 0xf },      /* the rest of CYCLE_ACTIVITY, but for unit mask 1 */ \
	{ 0x04ff, 0x04a3, 0xf }, \
	INTEL_EVENT(0xc0, 0x01, 0x2), /* INST_RETIRED.PREC_DIST */ \
	INTEL_CODE(0xcd, 0),          /* MEM_TRANS_RETIRED needs PEBS */ \
	{ 0xfc, 0xd0, 0xf },          /* MEM_UOPS_RETIRED, MEM_LOAD_UOPS_* */ \
	STALL_CYCLES(0x0e),           /* UOPS_ISSUED */ \
	STALL_CYCLES(0xc2),           /* UOPS_RETIRED */ \
	INTEL_EVENT(0x3c, 0x02, 0xf), /* CPU_CLK_THREAD_UNHALTED.ONE_THREAD_ACTIVE */ \
	INTEL_EVENT(0x79, 0x02, 0xf), /* IDQ.EMPTY */ \
	INTEL_CODE(0x9c, 0xf),        /* IDQ_UOPS_NOT_DELIVERED */ \
	INTEL_EVENT(0xb1, 0x01, 0xf), /* UOPS_EXECUTED, of one thread */ \
	INTEL_CODE(0xbc, 0xf),        /* PAGE_WALKER_LOADS */ \
	INTEL_EVENT(0xc4, 0x04, 0xf), /* BR_INST_RETIRED.ALL_BRANCHES_PEBS */ \
	INTEL_EVENT(0xc5, 0x04, 0xf), /* BR_MISP_RETIRED.ALL_BRANCHES_PEBS */ \
	INTEL_CODE(0xc9, 0xf),        /* RTM_RETIRED */ \
	INTEL_EVENT(0xca, 0x1e, 0xf), /* FP_ASSIST.ANY */ \
	INTEL_CODE(0xb7, 0),          /* offcore responses need an extra register */ \
	INTEL_CODE(0xbb, 0)

static const struct pmg_constraint hsx_constraints[] = { SHARED_CONSTRAINTS };

static const struct pmg_constraint bdx_constraints[] = {
	SHARED_CONSTRAINTS,
	INTEL_CODE(0xa0, 0xf), /* UOP_DISPATCHES_CANCELLED */
	INTEL_CODE(0xc7, 0xf), /* FP_ARITH_INST_RETIRED */
};

static const struct pmg_unit hsx_core = {
	INTEL_CORE,
	.constraints = PMG_TABLE(hsx_constraints),
	.leaks = { 0xfc, 0xd0 }, /* erratum HSD29 */
};

static const struct pmg_unit bdx_core = { INTEL_CORE, .constraints = PMG_TABLE(bdx_constraints) };

/* Parts with one memory controller may list the first channel of a second, and only that. */
#define CHANNELS(ids) \
	{ 0x14, 0, (ids) | 0xb0 }, { 0x14, 1, (ids) | 0xb1 }, \
	{ 0x15, 0, (ids) | 0xb4 }, { 0x15, 1, (ids) | 0xb5 }, \
	{ 0x17, 0, (ids) | 0xd0, .twin_id = (ids) | 0xd1 }, { 0x17, 1, (ids) | 0xd1 }, \
	{ 0x18, 0, (ids) | 0xd4 }, { 0x18, 1, (ids) | 0xd5 }

#define UNCORE_FREEZE { .address = 0x700, .frozen = PMG_BIT(31), .thaw = PMG_BIT(29) }

static const struct pmg_instance hsx_channels[] = { CHANNELS(0x2f00) };
static const struct pmg_instance bdx_channels[] = { CHANNELS(0x6f00) };

static const struct pmg_unit hsx_imc = {
	INTEL_PCI_IMC,
	.instances = PMG_TABLE(hsx_channels),
	.socket_freeze = UNCORE_FREEZE,
};

static const struct pmg_unit bdx_imc = {
	INTEL_PCI_IMC,
	.instances = PMG_TABLE(bdx_channels),
	.socket_freeze = UNCORE_FREEZE,
};
/* clang-format on */

const struct pmg_model pmg_hsx = {
	.name = "hsx",
	.likwid = "haswellEP",
	.title = "Haswell-EP",
	.vendor = "GenuineIntel",
	.family = 6,
	.number = 0x3f,
	.units = { &hsx_core, &hsx_imc, &pmg_intel_energy },
	.buses = { .ubox_id = 0x2f1e, .node_id = 0x40, .node_map = 0x54, .ubox_is_above = true },
	.adapt = pmg_intel_adapt,
};

const struct pmg_model pmg_bdx = {
	.name = "bdx",
	.likwid = "broadwellEP",
	.title = "Broadwell-EP",
	.vendor = "GenuineIntel",
	.family = 6,
	.number = 0x4f,
	.units = { &bdx_core, &bdx_imc, &pmg_intel_energy },
	.buses = { .ubox_id = 0x6f1e, .node_id = 0x40, .node_map = 0x54, .ubox_is_above = true },
	.adapt = pmg_intel_adapt,
};
