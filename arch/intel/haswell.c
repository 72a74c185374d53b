/*
 * Haswell-EP and Broadwell-EP. Constraints are the stricter of Linux's and Intel's event lists;
 * those to counters 0-3 matter only with SMT off, when there are eight.
 */
#include "arch/intel/uncore.h"

/* clang-format off */
#define STALL_CYCLES(code) { 0xffff | PMG_INVERT, PMG_EVENT(code, 0x01) | PMG_INVERT, 0xf }

#define SHARED_CONSTRAINTS \
	INTEL_ARCHITECTURAL_EVENTS, NO_EVENT_0, \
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
	INTEL_CODE(0xb7, 0xf),        /* offcore responses */ \
	INTEL_CODE(0xbb, 0xf)

static const struct pmg_constraint hsx_constraints[] = { SHARED_CONSTRAINTS };

static const struct pmg_constraint bdx_constraints[] = {
	SHARED_CONSTRAINTS,
	INTEL_CODE(0xa0, 0xf), /* UOP_DISPATCHES_CANCELLED */
	INTEL_CODE(0xc7, 0xf), /* FP_ARITH_INST_RETIRED */
};

static const struct pmg_extra_use offcore_uses[] = { INTEL_OFFCORE_USES };

#define CORE(table) \
	INTEL_CORE, .constraints = PMG_TABLE(table), INTEL_OFFCORE_ALTERNATES, \
	.extras = { INTEL_OFFCORE_EXTRAS(0x3fffff8fff) }, .uses = PMG_TABLE(offcore_uses)

static const struct pmg_unit hsx_core = { CORE(hsx_constraints), .leaks = { 0xfc, 0xd0 } /* HSD29 */ };
/* LIKWID sets the kernel bit on counters 4-7, since its users got 0 from them without it. */
static const struct pmg_unit bdx_core = { CORE(bdx_constraints), .need_kernel = 0xf0 };

#define FREEZE .socket_freeze = { .address = 0x700, .frozen = PMG_BIT(31), .thaw = PMG_BIT(29) }

/*
 * A socket has four channels, on one controller or two, and may list more. Parts with one
 * controller may list the first channel of a second, and only that.
 */
#define CHANNELS(ids) \
	{ 0x14, 0, (ids) | 0xb0 }, { 0x14, 1, (ids) | 0xb1 }, \
	{ 0x15, 0, (ids) | 0xb4 }, { 0x15, 1, (ids) | 0xb5 }, \
	{ 0x17, 0, (ids) | 0xd0, .twin_id = (ids) | 0xd1 }, { 0x17, 1, (ids) | 0xd1 }, \
	{ 0x18, 0, (ids) | 0xd4 }, { 0x18, 1, (ids) | 0xd5 }

#define HOME_AGENTS(ids) { 0x12, 1, (ids) | 0x30 }, { 0x12, 5, (ids) | 0x38 }
#define LINKS(ids) { 0x08, 2, (ids) | 0x32 }, { 0x09, 2, (ids) | 0x33 }, { 0x0a, 2, (ids) | 0x3a }

static const struct pmg_instance hsx_channels[] = { CHANNELS(0x2f00) }, bdx_channels[] = { CHANNELS(0x6f00) };
static const struct pmg_instance hsx_agents[] = { HOME_AGENTS(0x2f00) }, bdx_agents[] = { HOME_AGENTS(0x6f00) };
static const struct pmg_instance hsx_links[] = { LINKS(0x2f00) }, bdx_links[] = { LINKS(0x6f00) };

static const struct pmg_unit hsx_imc = { INTEL_IMC, FREEZE, .n_real = 4, .instances = PMG_TABLE(hsx_channels) };
static const struct pmg_unit bdx_imc = { INTEL_IMC, FREEZE, .n_real = 4, .instances = PMG_TABLE(bdx_channels) };

#define OCCUPANCIES INTEL_CODE(0x11, 0x1), INTEL_CODE(0x36, 0x1), INTEL_CODE(0x3e, 0x1)

static const struct pmg_constraint hsx_cbo_constraints[] = {
	OCCUPANCIES,
	INTEL_CODE(0x01, 0x1), INTEL_CODE(0x09, 0x1), INTEL_CODE(0x38, 0x3), INTEL_CODE(0x3b, 0x1),
};
static const struct pmg_constraint bdx_cbo_constraints[] = { OCCUPANCIES, INTEL_CODE(0x09, 0x3) };

#define STATES PMG_BITS(23, 17)
#define NODES PMG_BITS(15, 0)
#define OPCODE PMG_BITS(28, 20)
#define BY_NODE(code) { 0x40ff, 0x4000 | (code), 1, NODES }

static const struct pmg_extra_use cbo_filters[] = {
	{ UNCORE_TID, UNCORE_TID, 0 },
	{ 0xff, 0x34, 0, STATES, STATES }, /* LLC_LOOKUP */
	{ 0x01ff, 0x0135, 1, OPCODE },     /* TOR_INSERTS */
	{ 0x01ff, 0x0136, 1, OPCODE },     /* TOR_OCCUPANCY */
	BY_NODE(0x28), BY_NODE(0x29), BY_NODE(0x2a), BY_NODE(0x32), BY_NODE(0x33),
	BY_NODE(0x34), BY_NODE(0x35), BY_NODE(0x36), BY_NODE(0x37),
};

#define CBO(most, table) \
	INTEL_SLICE("cbo", most, STATES | PMG_BITS(5, 0), NODES | OPCODE | PMG_BITS(31, 29)), FREEZE, \
	.constraints = PMG_TABLE(table), .uses = PMG_TABLE(cbo_filters)

static const struct pmg_unit hsx_cbo = { CBO(18, hsx_cbo_constraints) };
static const struct pmg_unit bdx_cbo = { CBO(24, bdx_cbo_constraints) };

static const struct pmg_constraint hsx_pcu_constraints[] = { PCU_NO_STATE };
static const struct pmg_constraint bdx_pcu_constraints[] = { PCU_NO_STATE, { 0x80, 0x80, 0xe } /* occupancy */ };

static const struct pmg_unit hsx_pcu = { INTEL_PCU, FREEZE, .constraints = PMG_TABLE(hsx_pcu_constraints) };
static const struct pmg_unit bdx_pcu = { INTEL_PCU, FREEZE, .constraints = PMG_TABLE(bdx_pcu_constraints) };

static const struct pmg_unit hsx_ubox = { INTEL_UBOX(44), FREEZE };
static const struct pmg_unit bdx_ubox = { INTEL_UBOX(48), FREEZE };

#define PCI_BOX(id, name, title, counters, table) \
	UNCORE_UNIT(id, name, title), .access = PMG_ACCESS_PCI, .instances = PMG_TABLE(table), \
	.banks = { PCI_COUNTERS(counters, 0xd8, 4, 0xa0) }, BOX_CONTROL(0xf4), FREEZE

static const struct pmg_constraint ha_constraints[] = {
	INTEL_CODE(0x20, 0), /* ADDR_OPC_MATCH: we do not program its match registers */
	INTEL_CODE(0x61, 0x7), INTEL_CODE(0x62, 0x7), INTEL_CODE(0x64, 0x7), INTEL_CODE(0x65, 0x7),
};

#define HA(table) \
	PCI_BOX(PMG_UNIT_HOME, "ha", "home agent", "BBOX@C#", table), \
	.constraints = PMG_TABLE(ha_constraints), .client_bits = UNCORE_BITS

static const struct pmg_unit hsx_ha = { HA(hsx_agents) }, bdx_ha = { HA(bdx_agents) };

#define NINTH_EVENT_BIT PMG_BIT(21)

static const struct pmg_constraint qpi_constraints[] = {
	{ 0xff | NINTH_EVENT_BIT, 0x38 | NINTH_EVENT_BIT, 0 }, /* CTO_COUNT: likewise */
};

#define QPI(table) \
	PCI_BOX(PMG_UNIT_LINK, "qpi", "QPI link", "QBOX@C#", table), .probe = PMG_EVENT(0x14, 0), \
	.constraints = PMG_TABLE(qpi_constraints), .client_bits = UNCORE_BITS | NINTH_EVENT_BIT

static const struct pmg_unit hsx_qpi = { QPI(hsx_links) }, bdx_qpi = { QPI(bdx_links) };

/* The smallest Haswell has two of these, and the smallest Broadwell none. */
#define SBOX(doubtful) \
	UNCORE_UNIT(PMG_UNIT_SBOX, "sbox", "ring bridge"), \
	.n_instances = 4, .instance_step = 0xa, .n_doubtful = (doubtful), \
	.banks = { MSR_COUNTERS("SBOX@C#", 4, 44, 0x721, 0x726) }, \
	.client_bits = UNCORE_BITS, BOX_CONTROL(0x720), FREEZE

static const struct pmg_unit hsx_sbox = { SBOX(2) }, bdx_sbox = { SBOX(4) };
/* clang-format on */

/* Haswell counts no traffic by RMID, so Broadwell's erratum cannot touch it. */
static void adapt(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	pmg_intel_adapt(pmu, reader);
	pmg_intel_fit_slices(pmu, reader, 0);
	pmg_rdt_correct_traffic(&pmu->units[PMG_UNIT_RDT]);
}

static void adapt_broadwell_de(struct pmg_pmu *pmu)
{
	pmu->units[PMG_UNIT_IMC].n_real = 2;
}

const struct pmg_model pmg_hsx = {
	.name = "hsx",
	.likwid = "haswellEP",
	.title = "Haswell-EP",
	INTEL_SERVER(0x3f),
	.lacks = { [PMG_UNIT_CORE_SLEEP] = PMG_BIT(1) },
	.units = { &hsx_core, &hsx_imc, &hsx_cbo, &hsx_pcu, &hsx_ubox, &hsx_ha, &hsx_qpi, &hsx_sbox,
		   INTEL_FREE_RUNNING },
	.buses = { .ubox_id = 0x2f1e, .node_id = 0x40, .node_map = 0x54, .ubox_is_above = true },
	.adapt = adapt,
};

const struct pmg_model pmg_bdx = {
	.name = "bdx",
	.likwid = "broadwellEP",
	.title = "Broadwell-EP",
	INTEL_SERVER(0x4f),
	.numbers[1] = { 0x56, 0x56, .without = PMG_BIT(PMG_UNIT_LINK) | PMG_BIT(PMG_UNIT_SBOX),
			.adapt = adapt_broadwell_de },
	.lacks = { [PMG_UNIT_CORE_SLEEP] = PMG_BIT(1) },
	.units = { &bdx_core, &bdx_imc, &bdx_cbo, &bdx_pcu, &bdx_ubox, &bdx_ha, &bdx_qpi, &bdx_sbox,
		   INTEL_FREE_RUNNING },
	.buses = { .ubox_id = 0x6f1e, .node_id = 0x40, .node_map = 0x54, .ubox_is_above = true },
	.adapt = adapt,
};
