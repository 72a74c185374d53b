/*
 * Granite Rapids, Sierra Forest and Clearwater Forest: one uncore, with Sapphire Rapids' core or an
 * efficient one.
 */
#include "arch/intel/sapphire.h"

#define MSR_SLICE_COUNT 0x3fed
#define SECOND_UMASK PMG_BITS(47, 40)

/* clang-format off */
static const struct pmg_constraint forest_constraints[] = {
	INTEL_ARCHITECTURAL_EVENTS, NO_EVENT_0,
	INTEL_EVENT(0xd0, 0x05, 0), INTEL_EVENT(0xd0, 0x06, 0), /* latencies need PEBS */
};

static const struct pmg_extra_use forest_uses[] = { { 0xffff, 0x01b7, 0, UINT64_MAX }, { 0xffff, 0x02b7, 1, UINT64_MAX } };

/* Bit 63 is in the first offcore register alone, and either may serve an event, so it is not offered. */
#define FOREST_CORE \
	INTEL_PMU, .constraints = PMG_TABLE(forest_constraints), \
	.extras = { INTEL_OFFCORE_EXTRAS(0x000ff3ffffffffff) }, .uses = PMG_TABLE(forest_uses), \
	.alternates = { PMG_EVENT(0xb7, 0x01), PMG_EVENT(0xb7, 0x02) }, \
	.stand_ins = { INTEL_REF_CYCLES_STAND_IN }

static const struct pmg_unit srf_core = { FOREST_CORE, .client_bits = INTEL_WIDE_CORE_BITS };
static const struct pmg_unit cwf_core = { FOREST_CORE, .client_bits = INTEL_WIDE_CORE_BITS | SECOND_UMASK };

/* DRAM energy is stuck near 0 on some parts. */
static const struct pmg_unit energy = {
	INTEL_ENERGY, .banks[2] = { INTEL_DRAM_ENERGY, .must_move = true }, .banks[3] = { INTEL_PLATFORM_ENERGY },
};

static const struct pmg_constraint iio_constraints[] = {
	NO_EVENT_0, IIO_CONSTRAINTS, INTEL_CODE(0x84, 0x3), INTEL_CODE(0xc1, 0xc),
};

#define FREEZE NEW_FREEZE(0)

static const struct pmg_unit imc = { NEW_IMC, FREEZE }, cha = { NEW_CHA(128), .n_known = 126, FREEZE };
static const struct pmg_unit pcu = { NEW_PCU("PCU@C#", 8, pmg_spr_box_constraints), FREEZE };
static const struct pmg_unit iio = { NEW_IIO("IBOX@C#", 0x2900, 16, iio_constraints), FREEZE };
static const struct pmg_unit ubox = { NEW_UBOX(0x3ff0, 0x3ffd, pmg_spr_channel_constraints), FREEZE };
static const struct pmg_unit b2cmi = {
	NEW_PCI_BOX(PMG_UNIT_HOME, "b2cmi", "mesh-to-memory box", "M2M@C#", 0, 0x30), DISCOVERED(16, 16), FREEZE,
};
static const struct pmg_unit upi = {
	NEW_PCI_BOX(PMG_UNIT_LINK, "upi", "UPI link", "UPI@C#", 0, 0x38), DISCOVERED(8, 6), FREEZE,
	.lists_absent = true,
};

static void adapt(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	pmg_intel_adapt(pmu, reader);
	pmg_intel_fit_slices(pmu, reader, reader->msr(reader->context, MSR_SLICE_COUNT) & 0x1ff);
	pmg_rdt_split(&pmu->units[PMG_UNIT_RDT], reader->nodes_per_l3);
	pmu->units[PMG_UNIT_ENERGY].counters &= ~PMG_BIT(4); /* no source tells the platform's unit */
}

/* One real machine had its DRAM energy stuck, and another took 200 W for it while idle. */
static void adapt_gnr(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	adapt(pmu, reader);
	pmg_unit_withhold(&pmu->units[PMG_UNIT_ENERGY], PMG_BIT(3), PMG_DOUBT_DRAM_ENERGY);
}

/* A hypervisor may hide the second unit mask, and then refuses a control that has it. */
static void adapt_cwf(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	adapt(pmu, reader);
	if (!(pmg_cpuid(reader, 0x23, 0, EBX) & PMG_BIT(0)))
		pmu->units[PMG_UNIT_CORE].client_bits &= ~SECOND_UMASK;
}

#define GRANITE(number, core) \
	INTEL_SERVER(number), INTEL_LACKS_SLEEP(0), \
	.units = { &(core), &imc, &cha, &pcu, &ubox, &b2cmi, &upi, &iio, &energy, INTEL_SENSORS }

const struct pmg_model pmg_gnr = {
	GRANITE(0xad, pmg_spr_core), INTEL_XEON_D(0xae),
	.name = "gnr", .likwid = "GNR", .title = "Granite Rapids", .adapt = adapt_gnr,
};
const struct pmg_model pmg_srf = {
	GRANITE(0xaf, srf_core), .name = "srf", .likwid = "SRF", .title = "Sierra Forest", .adapt = adapt,
};
const struct pmg_model pmg_cwf = {
	GRANITE(0xdd, cwf_core), .name = "cwf", .title = "Clearwater Forest", .adapt = adapt_cwf,
};
/* clang-format on */
