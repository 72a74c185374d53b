/*
 * Skylake-SP, Cascade Lake and Cooper Lake, which have the same registers. Constraints are the
 * stricter of Linux's and Intel's event lists; those to counters 0-3 matter only with SMT off.
 */
#include "arch/intel/uncore.h"

#define MSR_SLICE_COUNT 0x702
#define LEVEL_DIE 5 /* in CPUID 0x1F */

static const struct pmg_constraint constraints[] = {
	INTEL_ARCHITECTURAL_EVENTS,
	NO_EVENT_0,
	{ 0xffff | PMG_INVERT, 0x01c0 | PMG_INVERT, 0 }, /* TOTAL_CYCLES_PS needs PEBS */
	INTEL_EVENT(0xc0, 0x01, 0x2),			 /* INST_RETIRED.PREC_DIST */
	INTEL_EVENT(0xa3, 0x14, 0xf),			 /* CYCLE_ACTIVITY.STALLS_MEM_ANY */
	INTEL_EVENT(0xc4, 0x04, 0xf),
	INTEL_EVENT(0xc5, 0x04, 0xf),
	INTEL_CODE(0xcd, 0), /* MEM_TRANS_RETIRED needs PEBS */
	{ 0xfc, 0xd0, 0xf }, /* MEM_INST_RETIRED, MEM_LOAD_* */
	INTEL_CODE(0xd4, 0xf),
	INTEL_CODE(0xb7, 0xf), /* offcore responses */
	INTEL_CODE(0xbb, 0xf),
	INTEL_CODE(0xc6, 0xf), /* FRONTEND_RETIRED */
};

/* clang-format off */
static const struct pmg_extra_use core_uses[] = { INTEL_OFFCORE_USES, { 0xff, 0xc6, 2, UINT64_MAX } };

static const struct pmg_unit core = {
	INTEL_CORE, .constraints = PMG_TABLE(constraints), INTEL_OFFCORE_ALTERNATES,
	.extras = { INTEL_OFFCORE_EXTRAS(0x3fffff8fff), { 0x3f7, 0x7fff17, 0 } },
	.uses = PMG_TABLE(core_uses), .alone = PMG_BIT(2),
};

#define FREEZE .socket_freeze = { .address = 0x700, .frozen = PMG_BIT(63), .thaw = PMG_BIT(61) }

static const struct pmg_instance channels[] = {
	{ 0x0a, 2, 0x2042 }, { 0x0a, 6, 0x2046 }, { 0x0b, 2, 0x204a },
	{ 0x0c, 2, 0x2042 }, { 0x0c, 6, 0x2046 }, { 0x0d, 2, 0x204a },
};

static const struct pmg_unit imc = { INTEL_IMC, FREEZE, .instances = PMG_TABLE(channels) };

static const struct pmg_constraint cha_constraints[] = {
	INTEL_CODE(0x11, 0x1), INTEL_CODE(0x36, 0x1), INTEL_CODE(0x3b, 0x1), /* occupancies */
};

#define STATES PMG_BITS(26, 17)
#define REQUESTS 0xdffffe3b
#define ALL_OPCODES PMG_BIT(3)
/* A request must pass three tests: local or remote, near memory or not, and its opcode. */
#define BY_REQUEST(code) \
	{ 0xff, (code), 1, 0x03, 0x03 }, { 0xff, (code), 1, 0x30, 0x30 }, \
	{ 0xff, (code), 1, PMG_BITS(28, 9) | ALL_OPCODES, ALL_OPCODES }

static const struct pmg_extra_use cha_filters[] = {
	{ UNCORE_TID, UNCORE_TID, 0 },
	{ 0xff, 0x34, 0, STATES, STATES },         /* LLC_LOOKUP */
	BY_REQUEST(0x35),                          /* TOR_INSERTS */
	BY_REQUEST(0x36),                          /* TOR_OCCUPANCY */
	{ 0xff, 0x38, 0 },                         /* UPI_CREDITS_ACQUIRED */
	{ 0xff, 0x3b, 0 },                         /* UPI_CREDIT_OCCUPANCY */
};

static const struct pmg_unit cha = {
	INTEL_SLICE("cha", 28, STATES | PMG_BITS(12, 0), REQUESTS), FREEZE,
	.constraints = PMG_TABLE(cha_constraints), .uses = PMG_TABLE(cha_filters),
};

static const struct pmg_constraint pcu_constraints[] = { PCU_NO_STATE };

static const struct pmg_unit pcu = { INTEL_PCU, FREEZE, .constraints = PMG_TABLE(pcu_constraints) };
static const struct pmg_unit ubox = { INTEL_UBOX(48), FREEZE };

static const struct pmg_instance m2ms[] = { { 0x08, 0, 0x2066 }, { 0x09, 0, 0x2066 } };

static const struct pmg_unit m2m = {
	UNCORE_UNIT(PMG_UNIT_HOME, "m2m", "mesh-to-memory box"),
	.access = PMG_ACCESS_PCI, .instances = PMG_TABLE(m2ms),
	.banks = { PCI_COUNTERS("M2M@C#", 0x228, 8, 0x200) },
	.client_bits = UNCORE_BITS, BOX_CONTROL(0x258), FREEZE,
};

#define LINKS(function) { 0x0e, (function), 0x2058 }, { 0x0f, (function), 0x2058 }, { 0x10, (function), 0x2058 }

/* Cooper Lake, which is Cascade Lake's model from stepping 10 on, has a second link in each slot. */
static const struct pmg_instance skx_links[] = { LINKS(0) }, clx_links[] = { LINKS(0), LINKS(4) };

/* No tool that runs on these parts writes the extended unit mask, so we do not trust it either. */
#define UPI(table) \
	UNCORE_UNIT(PMG_UNIT_LINK, "upi", "UPI link"), \
	.access = PMG_ACCESS_PCI, .instances = PMG_TABLE(table), \
	.banks = { PCI_COUNTERS("SBOX@C#", 0x350, 8, 0x318) }, \
	.client_bits = UNCORE_BITS, .probe = PMG_EVENT(0x01, 0), BOX_CONTROL(0x378), FREEZE

static const struct pmg_unit skx_upi = { UPI(skx_links) }, clx_upi = { UPI(clx_links), .n_doubtful = 3 };

static const struct pmg_constraint iio_constraints[] = {
	INTEL_CODE(0x83, 0x3),
	INTEL_CODE(0x88, 0xc), INTEL_CODE(0x95, 0xc), INTEL_CODE(0xc0, 0xc),
	INTEL_CODE(0xc5, 0xc), INTEL_CODE(0xd4, 0xc), INTEL_CODE(0xd5, 0xc),
};

/* Above bit 31: the rest of the threshold, the ports (43:36) and the flow classes (46:44). */
static const struct pmg_unit iio = {
	UNCORE_UNIT(PMG_UNIT_IIO, "iio", "I/O stack"),
	.n_instances = 6, .instance_step = 0x20,
	.banks = { MSR_COUNTERS("IBOX@C#", 4, 48, 0xa48, 0xa41) },
	.constraints = PMG_TABLE(iio_constraints),
	.client_bits = UNCORE_BITS | PMG_BITS(46, 32), .probe = PMG_EVENT(0x01, 0), BOX_CONTROL(0xa40), FREEZE,
};

#define SKYLAKE_SERVER(upi) \
	INTEL_SERVER(0x55), INTEL_LACKS_SLEEP(PMG_BIT(1)), \
	.units = { &core, &imc, &cha, &pcu, &ubox, &m2m, &(upi), &iio, INTEL_FREE_RUNNING }, \
	.buses = { .ubox_id = 0x2014, .node_id = 0xc0, .node_map = 0xd4 }
/* clang-format on */

static void adapt_clx(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	pmg_intel_adapt(pmu, reader);
	pmg_intel_fit_slices(pmu, reader, reader->msr(reader->context, MSR_SLICE_COUNT) & 0x3f);
	pmg_rdt_correct_traffic(&pmu->units[PMG_UNIT_RDT]);
	/* The Xeon 9200 has two dies even if all CPUs of the second are offline. */
	if ((pmg_cpuid(reader, 0x1f, 2, ECX) >> 8 & 0xff) == LEVEL_DIE)
		pmg_intel_split_dies(pmu);
}

/* Errata make resource monitoring unreliable on these steppings, and Linux turns it off too. */
static void adapt_skx(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	adapt_clx(pmu, reader);
	pmu->units[PMG_UNIT_RDT].counters = 0;
}

/* clang-format off */
const struct pmg_model pmg_skx = {
	SKYLAKE_SERVER(skx_upi), .name = "skx", .likwid = "skylakeX", .title = "Skylake-SP",
	.adapt = adapt_skx,
};

const struct pmg_model pmg_clx = {
	SKYLAKE_SERVER(clx_upi), .name = "clx", .likwid = "CLX", .title = "Cascade Lake",
	.min_stepping = 5, .adapt = adapt_clx,
};
/* clang-format on */
