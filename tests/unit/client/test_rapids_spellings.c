#include "tests/unit/client/spellings.h"

#define CORE PMG_UNIT_CORE
#define IMC PMG_UNIT_IMC
#define CHA PMG_UNIT_SLICE

/* clang-format off */
static struct spelling spellings[] = {
	/* One name, and a code for each generation. */
	{ "icx", "CAS_COUNT_RD:MBOX7C0", IMC, 0x0f04 },
	{ "emr", "uncore_imc_3/cas_count_write/", IMC, 0xf005 },
	{ "spr", "CAS_COUNT_RD:HBM15C0", PMG_UNIT_HBM, 0xcf05 },
	{ "spr", "CAS_COUNT_RD", .refusal = "several units" },
	{ "gnr", "UNC_M_CAS_COUNT.RD", .refusal = "no event" },
	{ "srf", "uncore_imc/cas_count_read_sch1/", IMC, 0xcf06 },
	{ "icx", "UNC_CHA_CLOCKTICKS", CHA, 0x00 },
	{ "spr", "UNC_CHA_CLOCKTICKS", CHA, 0x01 },
	{ "icx", "UNC_P_POWER_STATE_OCCUPANCY.CORES_C6", PMG_UNIT_PCU, 0xc080 },
	{ "gnr", "UNC_P_POWER_STATE_OCCUPANCY.CORES_C6", PMG_UNIT_PCU, 0x37 },
	{ "icx", "DDR_WRITE_BYTES:MDEV3C1", PMG_UNIT_IMC_FREE, 1 },

	{ "icx", "TOPDOWN.SLOTS:perf_metrics", CORE, 0x10400 },
	{ "icx", "cycles:perf_metrics", .refusal = "nor a modifier" },
	{ "spr", "TOPDOWN.SLOTS:percore", .refusal = "a core's threads" },
	{ "spr", "topdown-mem-bound", CORE, 0x18700 },
	{ "gnr", "cpu/event=0,umask=0x82/", CORE, 0x18200 },
	{ "icx", "BACKEND_BOUND:TMA3", CORE, 0x18300 },
	{ "icx", "topdown-mem-bound", .refusal = "no event" },
	{ "srf", "slots", .refusal = "no event" },
	{ "srf", "topdown-be-bound", CORE, 0x10074 },
	{ "spr", "cpu/event=0x3c,any=1/", .refusal = "no counter" },

	{ "icx", "uncore_cha/event=0x35,umask=0xc817fe01/", CHA, 0xc817fe00000135 },
	{ "icx", "cha/event=0x35,umask=0x400000001/", .refusal = "at most" },
	{ "spr", "cha/event=0x35,umask=0x20c8168201/", CHA, 0x20c8168200000135 },
	{ "gnr", "TOR_INSERTS_IA:CBOX0C1:MATCH0=0xcc57ff", CHA, 0xcc57ff00000135 },
	{ "icx", "UNC_CHA_REQUESTS.READS:TID=3", CHA, 0x80350 },
	{ "spr", "UNC_CHA_REQUESTS.READS:TID=3", CHA, 0x10350 },
	{ "icx", "uncore_m2m/event=0x37,umask=0x704/", PMG_UNIT_HOME, 0x700000437 },
	{ "gnr", "uncore_b2cmi_2/event=0x24,umask=0x104/", PMG_UNIT_HOME, 0x100000424 },
	{ "icx", "uncore_upi/event=5,umask=0x108/", .refusal = "at most" },
	{ "spr", "uncore_iio/event=0x83,umask=4,ch_mask=0x801,fc_mask=7/", PMG_UNIT_IIO, 0x7801000000483 },

	{ "spr", "power/energy-psys/", PMG_UNIT_ENERGY, 4 },
	{ "icx", "cstate_core/c1-residency/", PMG_UNIT_CORE_SLEEP, 1 },
	{ "bdx", "llc_occupancy", PMG_UNIT_RDT, 0 },
	{ "zen4", "mbm_local_bytes", PMG_UNIT_RDT, 2 },
	{ "zen1", "L3_OCCUPANCY", .refusal = "no event" },
};
/* clang-format on */

int main(void)
{
	return check_spellings(PMG_TABLE(spellings));
}
