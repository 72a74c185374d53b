#include "arch/intel/uncore.h"

const struct pmg_constraint pmg_intel_imc_constraints[2] = { BOX_CLOCK_EVENT };

const struct pmg_constraint pmg_intel_ubox_constraints[3] = {
	BOX_CLOCK_EVENT, INTEL_CODE(0x41, 0), /* FILTER_MATCH: we do not program its filter */
};

const struct pmg_extra_use pmg_intel_pcu_bands[4] = {
	{ 0xff, 0x0b, 0, PMG_BITS(7, 0) },
	{ 0xff, 0x0c, 0, PMG_BITS(15, 8) },
	{ 0xff, 0x0d, 0, PMG_BITS(23, 16) },
	{ 0xff, 0x0e, 0, PMG_BITS(31, 24) },
};
