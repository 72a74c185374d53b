#include "client/cli/import/layouts.h"

#include <string.h>

#include "client/events/vendor/catalog.h"

#define TID_ENABLE PMG_BIT(19)

/* clang-format off */
/* What holds where a layout does not say. No key that changes what is counted may be missing. */
static const struct import_field defaults[] = {
	{ "EventCode", PMG_BITS(7, 0) },
	{ "UMask", PMG_BITS(15, 8) },
	{ "EdgeDetect", PMG_EDGE }, { "edge", PMG_EDGE },
	{ "Invert", PMG_INVERT }, { "inv", PMG_INVERT },
	{ "CounterMask", PMG_BITS(31, 24) }, { "thresh", PMG_BITS(31, 24) },
	{ "AnyThread" }, { "Equal" }, { "MSRValue" }, { "ExtSel" }, { "UMaskExt" }, { "PortMask" },
	{ "FCMask" }, { "FILTER_VALUE" }, { "ConfigCode" }, { "RdWrMask" }, { "EnAllCores" },
	{ "EnAllSlices" }, { "SliceId" }, { "ThreadMask" },
	{ NULL },
};

static const struct import_field intel_core[] = {
	{ "AnyThread", PMG_ANY_THREAD },
	{ "MSRValue", UINT64_MAX, IMPORT_EXTRA0 },
	{ NULL },
};

static const struct import_placeholder intel_fixed[] = {
	{ PMG_EVENT(0, 0x01), PMG_EVENT(0xc0, 0) },
	{ PMG_EVENT(0, 0x02), PMG_EVENT(0x3c, 0) },
	{ 0 },
};

static const struct import_field cbo[] = {
	{ "filter_tid", PMG_BITS(5, 0), IMPORT_EXTRA0, TID_ENABLE },
	{ "filter_state", PMG_BITS(23, 17), IMPORT_EXTRA0 },
	{ "filter_nid", PMG_BITS(15, 0), IMPORT_EXTRA1 },
	{ "filter_opc", PMG_BITS(28, 20), IMPORT_EXTRA1 },
	{ "filter_nc", PMG_BIT(30), IMPORT_EXTRA1 },
	{ "filter_isoc", PMG_BIT(31), IMPORT_EXTRA1 },
	{ NULL },
};

/* Linux's lists give the second filter as config1, although perf would take that for the first. */
static const struct import_field skx_cha[] = {
	{ "FILTER_VALUE", PMG_BITS(31, 0), IMPORT_EXTRA1 },
	{ "config1", PMG_BITS(31, 0), IMPORT_EXTRA1 },
	{ NULL },
};

/* Intel spells the C-state of an occupancy as a UMask of 0x40 to 0xc0, and Linux as occ_sel. */
static const struct import_field pcu[] = {
	{ "occ_sel", PMG_BITS(15, 14) },
	{ "filter_band0", PMG_BITS(7, 0), IMPORT_EXTRA0 },
	{ "filter_band1", PMG_BITS(15, 8), IMPORT_EXTRA0 },
	{ "filter_band2", PMG_BITS(23, 16), IMPORT_EXTRA0 },
	{ "filter_band3", PMG_BITS(31, 24), IMPORT_EXTRA0 },
	{ NULL },
};

/* The ninth bit of the code is ExtSel, or else part of EventCode. */
static const struct import_field qpi[] = {
	{ "EventCode", PMG_BITS(7, 0) | PMG_BIT(21) },
	{ "ExtSel", PMG_BIT(21) },
	{ NULL },
};

/* Linux's lists drop that bit, which turns these into other events. */
static const struct import_omission qpi_ninth_bit = {
	"ExtSel", { "CTO_COUNT", "_G1.", "_G2.", "_CREDIT_", "_CREDITS_CONSUMED", "VN0", "VN1" },
};

/* Intel has the extended unit mask apart, and Linux as part of UMask. */
static const struct import_field wide_umask[] = {
	{ "UMask", PMG_BITS(15, 8) | PMG_BITS(63, 32), .unless = "PortMask,FCMask" },
	{ "UMaskExt", PMG_BITS(63, 32), .unless = "PortMask,FCMask" },
	{ NULL },
};

static const struct import_field skx_iio[] = {
	{ "PortMask", PMG_BITS(43, 36) }, { "ch_mask", PMG_BITS(43, 36) },
	{ "FCMask", PMG_BITS(46, 44) }, { "fc_mask", PMG_BITS(46, 44) },
	{ NULL },
};

static const struct import_field icx_iio[] = {
	{ "PortMask", PMG_BITS(47, 36) }, { "ch_mask", PMG_BITS(47, 36) },
	{ "FCMask", PMG_BITS(50, 48) }, { "fc_mask", PMG_BITS(50, 48) },
	{ NULL },
};

static const struct import_field amd_code[] = {
	{ "EventCode", PMG_BITS(7, 0) | PMG_BITS(35, 32) },
	{ NULL },
};

static const struct import_field zen3_l3[] = {
	{ "EnAllSlices", PMG_BIT(46) }, { "EnAllCores", PMG_BIT(47) },
	{ "SliceId", PMG_BITS(50, 48) }, { "ThreadMask", PMG_BITS(57, 56) },
	{ NULL },
};

static const struct import_field zen4_fabric[] = {
	{ "EventCode", PMG_BITS(7, 0) | PMG_BITS(37, 32) },
	{ "UMask", PMG_BITS(15, 8) | PMG_BITS(27, 24) },
	{ NULL },
};

static const struct import_field umc[] = {
	{ "RdWrMask", PMG_BITS(9, 8) },
	{ "UMask" },
	{ NULL },
};

#define ZEN_1_2 "zen1,zen2"
#define ZEN_4_5 "zen4,zen5"
#define RING "hsx,bdx"
#define MESH "skx,clx"
#define FROM_SPR "spr,emr,gnr,srf"
#define FROM_ICX "icx," FROM_SPR

static const struct import_layout layouts[] = {
	{ RING "," MESH, ",cpu",       PMG_UNIT_CORE, { intel_core }, intel_fixed },
	{ RING "," MESH, "iMC",        PMG_UNIT_IMC },
	{ RING "," MESH, "PCU",        PMG_UNIT_PCU, { pcu } },
	{ RING "," MESH, "UBOX,NCU",   PMG_UNIT_UBOX },
	{ RING,          "CBO,CBOX",   PMG_UNIT_SLICE, { cbo } },
	{ RING,          "HA",         PMG_UNIT_HOME },
	{ RING,          "QPI LL,QPI", PMG_UNIT_LINK, { qpi }, .omission = &qpi_ninth_bit },
	{ RING,          "SBO,SBOX",   PMG_UNIT_SBOX },
	{ MESH,          "CHA",        PMG_UNIT_SLICE, { skx_cha } },
	{ MESH,          "M2M",        PMG_UNIT_HOME },
	{ MESH,          "UPI LL,UPI", PMG_UNIT_LINK, { wide_umask } },
	{ MESH,          "IIO",        PMG_UNIT_IIO, { skx_iio } },

	{ FROM_ICX,      ",cpu",       PMG_UNIT_CORE, { intel_core }, intel_fixed },
	{ FROM_ICX,      "iMC",        PMG_UNIT_IMC },
	{ FROM_SPR,      "MCHBM",      PMG_UNIT_HBM },
	{ "icx",         "PCU",        PMG_UNIT_PCU, { pcu } },
	{ FROM_SPR,      "PCU",        PMG_UNIT_PCU },
	{ FROM_ICX,      "UBOX",       PMG_UNIT_UBOX },
	{ FROM_ICX,      "CHA",        PMG_UNIT_SLICE, { wide_umask } },
	{ FROM_ICX,      "M2M,B2CMI",  PMG_UNIT_HOME, { wide_umask } },
	{ FROM_ICX,      "UPI LL,UPI", PMG_UNIT_LINK, { wide_umask } },
	{ FROM_ICX,      "IIO",        PMG_UNIT_IIO, { icx_iio, wide_umask } },

	{ ZEN_1_2 ",zen3," ZEN_4_5, ",cpu", PMG_UNIT_CORE, { amd_code } },
	{ ZEN_1_2,         "L3PMC",  PMG_UNIT_L3 },
	{ "zen3," ZEN_4_5, "L3PMC",  PMG_UNIT_L3, { zen3_l3 } },
	{ ZEN_1_2 ",zen3", "DFPMC",  PMG_UNIT_FABRIC, { amd_code } },
	{ ZEN_4_5,         "DFPMC",  PMG_UNIT_FABRIC, { zen4_fabric } },
	{ ZEN_4_5,         "UMCPMC", PMG_UNIT_IMC, { umc } },
};
/* clang-format on */

const struct import_layout *import_layout_of(const struct pmg_model *model, const char *unit)
{
	for (const struct import_layout *row = layouts; row < layouts + PMG_COUNT(layouts); row++)
		if (pmg_is_among(model->name, row->models) && pmg_is_among(unit, row->names))
			return row;
	return NULL;
}

static const struct import_field *find_field(const struct import_field *table, const char *key)
{
	for (; table && table->key; table++)
		if (strcmp(table->key, key) == 0)
			return table;
	return NULL;
}

const struct import_field *import_field_of(const struct import_layout *layout, const char *key)
{
	for (size_t i = 0; i < IMPORT_FIELD_TABLES; i++) {
		const struct import_field *field = find_field(layout->fields[i], key);

		if (field)
			return field;
	}
	return find_field(defaults, key);
}
