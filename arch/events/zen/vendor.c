/* How Linux's lists and libpfm4 spell the units of Zen. */
#include "arch/events/zen/zen.h"

/* clang-format off */
static const struct pmg_import_field amd_code[] = {
	{ "EventCode", PMG_BITS(7, 0) | PMG_BITS(35, 32) },
	{ NULL },
};

static const struct pmg_import_field zen3_l3[] = {
	{ "EnAllSlices", PMG_BIT(46) }, { "EnAllCores", PMG_BIT(47) },
	{ "SliceId", PMG_BITS(50, 48) }, { "ThreadMask", PMG_BITS(57, 56) },
	{ NULL },
};

static const struct pmg_import_field zen4_fabric[] = {
	{ "EventCode", PMG_BITS(7, 0) | PMG_BITS(37, 32) },
	{ "UMask", PMG_BITS(15, 8) | PMG_BITS(27, 24) },
	{ NULL },
};

static const struct pmg_import_field umc[] = {
	{ "RdWrMask", PMG_BITS(9, 8) },
	{ "UMask" },
	{ NULL },
};

const struct pmg_import_layout pmg_zen_layouts[] = {
	{ FROM(1),    ",cpu",   PMG_UNIT_CORE, { amd_code } },
	{ ZENS(1, 2), "L3PMC",  PMG_UNIT_L3 },
	{ FROM(3),    "L3PMC",  PMG_UNIT_L3, { zen3_l3 } },
	{ ZENS(1, 3), "DFPMC",  PMG_UNIT_FABRIC, { amd_code } },
	{ FROM(4),    "DFPMC",  PMG_UNIT_FABRIC, { zen4_fabric } },
	{ FROM(4),    "UMCPMC", PMG_UNIT_IMC, { umc } },
	{ 0 },
};

const struct pmg_libpfm_unit pmg_zen_libpfm_units[] = {
	{ ZEN(1), "core", "amd64_fam17h_zen1" },
	{ ZEN(2), "core", "amd64_fam17h_zen2" },
	{ ZEN(3), "core", "amd64_fam19h_zen3" }, { ZEN(3), "l3", "amd64_fam19h_zen3_l3" },
	{ ZEN(4), "core", "amd64_fam19h_zen4" },
	{ ZEN(5), "core", "amd64_fam1ah_zen5" }, { ZEN(5), "l3", "amd64_fam1ah_zen5_l3" },
	{ 0 },
};
/* clang-format on */
