/* How Intel's and Linux's lists, and libpfm4, spell the units of all Xeons. */
#include "arch/events/xeon/xeon.h"

#define TID_ENABLE PMG_BIT(19)

/* clang-format off */
static const struct pmg_import_field intel_core[] = {
	{ "AnyThread", PMG_ANY_THREAD },
	{ "MSRValue", UINT64_MAX, PMG_IMPORT_EXTRA0 },
	{ NULL },
};

static const struct pmg_import_placeholder intel_fixed[] = {
	{ PMG_EVENT(0, 0x01), PMG_EVENT(0xc0, 0) },
	{ PMG_EVENT(0, 0x02), PMG_EVENT(0x3c, 0) },
	{ 0 },
};

/* Intel has the second unit mask apart, and Linux as part of UMask. */
static const struct pmg_import_field cwf_core[] = {
	{ "UMask", PMG_BITS(15, 8) | PMG_BITS(47, 40) },
	{ "UMaskExt", PMG_BITS(47, 40) },
	{ NULL },
};

/* Three more fixed counters have top-down classes, which we count on general ones. */
static const struct pmg_import_placeholder cwf_fixed[] = {
	{ PMG_EVENT(0, 0x01), PMG_EVENT(0xc0, 0) },
	{ PMG_EVENT(0, 0x02), PMG_EVENT(0x3c, 0) },
	{ PMG_EVENT(0, 0x05), PMG_EVENT(0x73, 0) },
	{ PMG_EVENT(0, 0x06), PMG_EVENT(0x9c, 0x01) },
	{ PMG_EVENT(0, 0x07), PMG_EVENT(0xc2, 0x02) },
	{ 0 },
};

static const struct pmg_import_field cbo[] = {
	{ "filter_tid", PMG_BITS(5, 0), PMG_IMPORT_EXTRA0, TID_ENABLE },
	{ "filter_state", PMG_BITS(23, 17), PMG_IMPORT_EXTRA0 },
	{ "filter_nid", PMG_BITS(15, 0), PMG_IMPORT_EXTRA1 },
	{ "filter_opc", PMG_BITS(28, 20), PMG_IMPORT_EXTRA1 },
	{ "filter_nc", PMG_BIT(30), PMG_IMPORT_EXTRA1 },
	{ "filter_isoc", PMG_BIT(31), PMG_IMPORT_EXTRA1 },
	{ NULL },
};

/* Linux's lists give the second filter as config1, although perf would take that for the first. */
static const struct pmg_import_field skx_cha[] = {
	{ "FILTER_VALUE", PMG_BITS(31, 0), PMG_IMPORT_EXTRA1 },
	{ "config1", PMG_BITS(31, 0), PMG_IMPORT_EXTRA1 },
	{ NULL },
};

/* Intel spells the C-state of an occupancy as a UMask of 0x40 to 0xc0, and Linux as occ_sel. */
static const struct pmg_import_field pcu[] = {
	{ "occ_sel", PMG_BITS(15, 14) },
	{ "filter_band0", PMG_BITS(7, 0), PMG_IMPORT_EXTRA0 },
	{ "filter_band1", PMG_BITS(15, 8), PMG_IMPORT_EXTRA0 },
	{ "filter_band2", PMG_BITS(23, 16), PMG_IMPORT_EXTRA0 },
	{ "filter_band3", PMG_BITS(31, 24), PMG_IMPORT_EXTRA0 },
	{ NULL },
};

/* The ninth bit of the code is ExtSel, or else part of EventCode. */
static const struct pmg_import_field qpi[] = {
	{ "EventCode", PMG_BITS(7, 0) | PMG_BIT(21) },
	{ "ExtSel", PMG_BIT(21) },
	{ NULL },
};

/* Linux's lists drop that bit, which turns these into other events. */
static const struct pmg_import_omission qpi_ninth_bit = {
	"ExtSel", { "CTO_COUNT", "_G1.", "_G2.", "_CREDIT_", "_CREDITS_CONSUMED", "VN0", "VN1" },
};

/* Intel has the extended unit mask apart, and Linux as part of UMask. */
static const struct pmg_import_field wide_umask[] = {
	{ "UMask", PMG_BITS(15, 8) | PMG_BITS(63, 32), .unless = "PortMask,FCMask" },
	{ "UMaskExt", PMG_BITS(63, 32), .unless = "PortMask,FCMask" },
	{ NULL },
};

static const struct pmg_import_field skx_iio[] = {
	{ "PortMask", PMG_BITS(43, 36) }, { "ch_mask", PMG_BITS(43, 36) },
	{ "FCMask", PMG_BITS(46, 44) }, { "fc_mask", PMG_BITS(46, 44) },
	{ NULL },
};

static const struct pmg_import_field icx_iio[] = {
	{ "PortMask", PMG_BITS(47, 36) }, { "ch_mask", PMG_BITS(47, 36) },
	{ "FCMask", PMG_BITS(50, 48) }, { "fc_mask", PMG_BITS(50, 48) },
	{ NULL },
};

const struct pmg_import_layout pmg_xeon_layouts[] = {
	{ CWF,             ",cpu",       PMG_UNIT_CORE, { cwf_core, intel_core }, cwf_fixed },
	{ XEON | FROM_ICX, ",cpu",       PMG_UNIT_CORE, { intel_core }, intel_fixed },
	{ XEON | FROM_ICX, "iMC",        PMG_UNIT_IMC },
	{ FROM_SPR,        "MCHBM",      PMG_UNIT_HBM },
	{ XEON | ICX,      "PCU",        PMG_UNIT_PCU, { pcu } },
	{ FROM_SPR,        "PCU",        PMG_UNIT_PCU },
	{ XEON,            "UBOX,NCU",   PMG_UNIT_UBOX },
	{ FROM_ICX,        "UBOX",       PMG_UNIT_UBOX },
	{ RING,            "CBO,CBOX",   PMG_UNIT_SLICE, { cbo } },
	{ MESH,            "CHA",        PMG_UNIT_SLICE, { skx_cha } },
	{ FROM_ICX,        "CHA",        PMG_UNIT_SLICE, { wide_umask } },
	{ RING,            "HA",         PMG_UNIT_HOME },
	{ MESH,            "M2M",        PMG_UNIT_HOME },
	{ FROM_ICX,        "M2M,B2CMI",  PMG_UNIT_HOME, { wide_umask } },
	{ RING,            "QPI LL,QPI", PMG_UNIT_LINK, { qpi }, .omission = &qpi_ninth_bit },
	{ MESH | FROM_ICX, "UPI LL,UPI", PMG_UNIT_LINK, { wide_umask } },
	{ RING,            "SBO,SBOX",   PMG_UNIT_SBOX },
	{ MESH,            "IIO",        PMG_UNIT_IIO, { skx_iio } },
	{ FROM_ICX,        "IIO",        PMG_UNIT_IIO, { icx_iio, wide_umask } },
	{ 0 },
};

#define RING_BOX(unit, box) { HSX, (unit), "hswep_unc_" box }, { BDX, (unit), "bdx_unc_" box }

const struct pmg_libpfm_unit pmg_xeon_libpfm_units[] = {
	{ HSX, "core", "hsw_ep" }, { BDX, "core", "bdw_ep" },
	RING_BOX("imc", "imc0"), RING_BOX("cbo", "cbo0"), RING_BOX("pcu", "pcu"), RING_BOX("ubox", "ubo"),
	RING_BOX("ha", "ha0"), RING_BOX("qpi", "qpi0"), RING_BOX("sbox", "sbo0"), RING_BOX("IRP", "irp"),
	RING_BOX("R2PCIe", "r2pcie"), RING_BOX("R3QPI", "r3qpi0"),

	{ SKX, "core", "skx" }, { CLX, "core", "clx" },
	{ MESH, "imc", "skx_unc_imc0" }, { MESH, "cha", "skx_unc_cha0" }, { MESH, "pcu", "skx_unc_pcu" },
	{ MESH, "ubox", "skx_unc_ubo" }, { MESH, "m2m", "skx_unc_m2m0" }, { MESH, "upi", "skx_unc_upi0" },
	{ MESH, "iio", "skx_unc_iio0" }, { MESH, "IRP", "skx_unc_irp" }, { MESH, "M3UPI", "skx_unc_m3upi0" },

	{ ICX, "core", "icx", "MEM_LOAD_MISC_RETIRED.UC" },
	{ ICX, "imc", "icx_unc_imc0", "UNC_M_HCLOCKTICKS" },
	{ ICX, "cha", "icx_unc_cha0" }, { ICX, "upi", "icx_unc_upi0" }, { ICX, "m2m", "icx_unc_m2m0" },
	{ ICX, "pcu", "icx_unc_pcu" }, { ICX, "ubox", "icx_unc_ubox" },

	/* A release that does not know Emerald Rapids serves it with Sapphire Rapids' core. */
	{ EMR, "core", "emr", "ARITH.INT_DIVIDER_ACTIVE" },
	{ SPR_EMR, "core", "spr", "ARITH.INT_DIVIDER_ACTIVE" },
	{ SPR_EMR, "imc", "spr_unc_imc0", "UNC_M_DRAM_PRE_ALL" },
	{ SPR_EMR, "cha", "spr_unc_cha0", "UNC_CHA_LLC_LOOKUP.I,UNC_CHA_LLC_LOOKUP.E" },
	{ SPR_EMR, "upi", "spr_unc_upi0" },
	{ GNR, "core", "gnr", "FRONTEND_RETIRED.MISP_ANT" },
	{ 0 },
};
/* clang-format on */
