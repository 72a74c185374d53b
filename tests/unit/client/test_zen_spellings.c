#include "tests/unit/client/spellings.h"

#define CORE PMG_UNIT_CORE
#define L3 PMG_UNIT_L3
#define DF PMG_UNIT_FABRIC
#define UMC PMG_UNIT_IMC

/* clang-format off */
static struct spelling spellings[] = {
	{ "zen1", "instructions", CORE, 0x100c0 },
	{ "zen4", "ref-cycles", CORE, 0x100010120 },
	{ "zen3", "cpu/event=0x1c0,umask=2,cmask=0x80/k", CORE, 0x1800202c0 },
	{ "zen4", "r1004301a0", CORE, 0x1000101a0 },
	{ "zen5", "GENERIC_EVENT:PMC5:CONFIG=0x1a0:UMASK=1:THRESHOLD=8", CORE, 0x1080101a0 },
	{ "zen1", "DATA_CACHE_REFILLS_LOCAL_ALL:PMC0", CORE, 0x10b43 },
	{ "zen3", "DATA_CACHE_REFILLS_LOCAL_ALL:PMC0", CORE, 0x10f43 },
	{ "zen4", "RETIRED_SSE_AVX_FLOPS_ALL:PMC2,MERGE:PMC3", CORE, 0x11f03 },
	{ "zen2", "merge:pmc1,RETIRED_SSE_AVX_FLOPS_ALL:PMC0", CORE, 0x10f03 },
	{ "zen2", "ACTUAL_CPU_CLOCK:FIXC1", PMG_UNIT_CLOCKS, 1 },
	{ "zen2", "msr/irperf/", PMG_UNIT_CLOCKS, 3 },
	{ "zen2", "RAPL_CORE_ENERGY:PWR0", PMG_UNIT_CORE_ENERGY, 0 },
	{ "zen2", "amd_l3/event=4,umask=0xff/", L3, 0xff0f00000000ff04 },
	{ "zen2", "amd_l3/event=4,umask=0xff,threadmask=3/", L3, 0x030f00000000ff04 },
	{ "zen2", "L3_ACCESS:CPMC0:MATCH0=1", L3, 0xff01000000008001 },
	{ "zen3", "amd_l3/event=4,umask=0xff/", L3, 0x0300c0000000ff04 },
	{ "zen3", "amd_l3/config=0xff04/", L3, 0x0300c0000000ff04 },
	{ "zen3", "amd_l3/config=0x010004000000ff04/", L3, 0x010004000000ff04 },
	{ "zen3", "amd_l3/event=4,umask=1,coreid=0/", L3, 0x0300400000000104 },
	{ "zen3", "L3_ACCESS_MISS:CPMC1:CID=2:TID=1", L3, 0x0100480000000104 },
	{ "zen3", "L3_ACCESS_MISS:CPMC1:SLICE=5", L3, 0x0305800000000104 },
	{ "zen4", "l3_xi_sampled_latency.all", L3, 0x0303c00000003fac },
	{ "zen4", "amd_l3/event=0xac,umask=0x3f,enallslices=1,sliceid=3/", L3, 0x0303c00000003fac },
	{ "zen4", "amd_l3/event=0xac,umask=0x3f,sliceid=3,enallslices=1/", L3, 0x0303c00000003fac },
	{ "zen2", "amd_df/event=0x107,umask=0x38/", DF, 0x100003807 },
	{ "zen4", "amd_df/event=0x2df,umask=0x7fe/", DF, 0x20700fedf },
	{ "zen4", "DRAM_READS_LOCAL_CHANNEL_11:DFC15", DF, 0x20700fedf },
	{ "zen5", "amd_umc_11/event=0xa,rdwrmask=2/", UMC, 0x20a },
	{ "zen5", "amd_umc/config=0x8000010a/", UMC, 0x10a },
	{ "zen4", "CAS_CMD_ANY:UMC3C1:MASK0=1", UMC, 0x10a },

	{ "zen5", "l3/event=4,umask=0xff/", .refusal = "its name is amd_l3" },
	{ "zen5", "umc_2/event=0/", .refusal = "its name is amd_umc_2" },
	{ "zen3", "amd_umc/event=0/", .refusal = "no PMU" },
	{ "zen3", "amd_df/event=0x1f,umask=0x7fe/", .refusal = "at most 0xff" },
	{ "zen4", "DRAM_CHANNEL_0:DFC0", .refusal = "no event" },
	{ "zen4", "cpu/event=0x1000/", .refusal = "at most 0xfff" },
	{ "zen4", "cycles:ANYTHREAD", .refusal = "neither" },
	{ "zen4", "MERGE:PMC1", .refusal = "counts nothing itself" },
	{ "zen3", "amd_l3/event=4,threadmask=0/", .refusal = "selects no thread" },
	{ "zen2", "L3_MISS:SLICE=0", .refusal = "selects no thread" },
	{ "zen2", "amd_l3/event=4,coreid=1/", .refusal = "the term 'coreid'" },
	{ "zen2", "RETIRED_SSE_AVX_FLOPS_DOUBLE_ALL", .refusal = "no event" },
	{ "zen1", "IRPERF", .refusal = "no event" },
};
/* clang-format on */

int main(void)
{
	return check_spellings(PMG_TABLE(spellings));
}
