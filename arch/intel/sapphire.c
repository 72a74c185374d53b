/* Sapphire and Emerald Rapids. Constraints are the stricter of Linux's and Intel's event lists. */
#include "arch/intel/sapphire.h"

#define MSR_SLICE_COUNT 0x2ffe /* the discovery table's is wrong on some parts */

/* clang-format off */
static const struct pmg_constraint core_constraints[] = {
	INTEL_ARCHITECTURAL_EVENTS, INTEL_SLOTS_EVENTS(8), NO_EVENT_0,
	INTEL_CODE(0x2e, 0xff), INTEL_CODE(0x3c, 0xff),
	INTEL_CODES(0x01, 0x8f, 0xf), INTEL_CODES(0xd0, 0xdf, 0xf),
	INTEL_EVENT(0xa3, 0x04, 0xff), INTEL_EVENT(0xa3, 0x10, 0xff), INTEL_CODE(0xa3, 0xf),
	INTEL_EVENT(0xa4, 0x04, 0x1), INTEL_EVENT(0xa4, 0x08, 0x1), /* TOPDOWN's bad speculation */
	INTEL_CODE(0xcd, 0), /* MEM_TRANS_RETIRED needs PEBS */
	INTEL_CODE(0xce, 0x1), /* AMX_OPS_RETIRED */
};

static const struct pmg_extra_use core_uses[] = {
	{ 0xff, 0x2a, 0, UINT64_MAX }, { 0xff, 0x2b, 1, UINT64_MAX },
	{ 0xff, 0xc6, 2, UINT64_MAX },     /* FRONTEND_RETIRED */
	{ 0xffff, 0x40ad, 2, UINT64_MAX }, /* INT_MISC.UNKNOWN_BRANCH_CYCLES */
	{ 0xffff, 0x04c2, 2, UINT64_MAX }, /* UOPS_RETIRED.MS */
};

const struct pmg_unit pmg_spr_core = {
	INTEL_WIDE_CORE, INTEL_SLOTS(8), .constraints = PMG_TABLE(core_constraints),
	.extras = { INTEL_OFFCORE_EXTRAS(0x3fffffffff), { 0x3f7, 0x7fff1f, 0 } },
	.uses = PMG_TABLE(core_uses), .alone = PMG_BIT(2),
	.alternates = { PMG_EVENT(0x2a, 0x01), PMG_EVENT(0x2b, 0x01) },
	.stand_ins = { INTEL_REF_CYCLES_STAND_IN, INTEL_SLOTS_STAND_IN },
};

static const struct pmg_unit energy = {
	INTEL_ENERGY, .banks[2] = { INTEL_DRAM_ENERGY }, .banks[3] = { INTEL_PLATFORM_ENERGY, .scale = 1 },
};

const struct pmg_constraint pmg_spr_box_constraints[1] = { NO_EVENT_0 };
const struct pmg_constraint pmg_spr_channel_constraints[3] = { BOX_CLOCK_EVENT, NO_EVENT_0 };
const struct pmg_constraint pmg_spr_cha_constraints[3] = {
	NO_EVENT_0, INTEL_CODE(0x11, 0x1), INTEL_CODE(0x36, 0x1), /* occupancies */
};
const struct pmg_extra_use pmg_spr_cha_filters[1] = { { NEW_TID, NEW_TID, 0 } };

static const struct pmg_constraint iio_constraints[] = { NO_EVENT_0, IIO_CONSTRAINTS, INTEL_CODES(0x40, 0x41, 0x1) };
static const struct pmg_constraint ubox_constraints[] = { NO_EVENT_0, BOX_CLOCK_EVENT, INTEL_CODES(0x4c, 0x4f, 0x1) };
static const struct pmg_constraint pcu_constraints[] = { NO_EVENT_0, INTEL_CODE(0x06, 0x1) };

#define FREEZE NEW_FREEZE(0x2ff0)

static const struct pmg_unit imc = { NEW_IMC, FREEZE }, cha = { NEW_CHA(64), FREEZE };
static const struct pmg_unit hbm = { NEW_CHANNEL(PMG_UNIT_HBM, "hbm", "HBM channel", "HBM", 14, 32), FREEZE, .optional = true };
static const struct pmg_unit pcu = { NEW_PCU("WBOX@C#", 1, pcu_constraints), FREEZE };
static const struct pmg_unit iio = { NEW_IIO("IIO@C#", 0x3000, 12, iio_constraints), FREEZE };
static const struct pmg_unit ubox = { NEW_UBOX(0x2fd0, 0x2fdf, ubox_constraints), FREEZE };
static const struct pmg_unit m2m = {
	NEW_PCI_BOX(PMG_UNIT_HOME, "m2m", "mesh-to-memory box", "BBOX@C#", 0, 0x30),
	DISCOVERED(7, 32), FREEZE,
};

/* The discovery table's entries for these are wrong on some parts. */
static const struct pmg_instance links[] = {
	{ 0x01, 1, 0x3241 }, { 0x02, 1, 0x3241 }, { 0x03, 1, 0x3241 }, { 0x04, 1, 0x3241 },
};
static const struct pmg_unit upi = {
	NEW_PCI_BOX(PMG_UNIT_LINK, "upi", "UPI link", "UPI@C#", 0x318, 0x38),
	.instances = PMG_TABLE(links), FREEZE,
};

static void adapt(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader)
{
	pmg_intel_adapt(pmu, reader);
	pmg_intel_fit_slices(pmu, reader, reader->msr(reader->context, MSR_SLICE_COUNT) & 0xff);
	pmg_rdt_split(&pmu->units[PMG_UNIT_RDT], reader->nodes_per_l3);
}

#define SAPPHIRE(number) \
	INTEL_SERVER(number), INTEL_LACKS_SLEEP(0), .adapt = adapt, .slice_map_id = 0x325b, \
	.units = { &pmg_spr_core, &imc, &hbm, &cha, &pcu, &ubox, &m2m, &upi, &iio, &energy, INTEL_SENSORS }, \
	.buses = { .ubox_id = 0x3250, .node_id = 0xc0, .node_map = 0xd4, .ubox_is_above = true }

const struct pmg_model pmg_spr = { SAPPHIRE(0x8f), .name = "spr", .likwid = "SPR", .title = "Sapphire Rapids" };
const struct pmg_model pmg_emr = { SAPPHIRE(0xcf), .name = "emr", .likwid = "EMR", .title = "Emerald Rapids" };
/* clang-format on */
