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

const struct pmg_synonym pmg_zen_synonyms[] = {
	{ "CACHEABLE_REQUEST_ACCESS_STATUS", "CACHE_REQUESTS" },
	{ "NUMBER_OF_MOVE_ELIMINATION_AND_SCALAR_OP_OPTIMIZATION", "MOVE_ELIMINATION" },
	{ "INSTRUCTION_CACHE", "ICACHE" }, { "MISPREDICTED", "MISP" }, { "CONDITIONAL", "COND" },
	{ "UNCONDITIONAL", "UNCOND" }, { "BRANCHES", "BRANCH" }, { "SOFTWARE", "SW" },
	{ "HARDWARE", "HW" }, { "PREFETCH", "PF" }, { "PREF", "PF" }, { "SWPREF", "SW_PF" },
	{ "HWPREF", "HW_PF" }, { "PF_HIT_IN", "PF_HIT" }, { "PF_MISS_IN", "PF_MISS" },
	{ "GROUP1", "GRP1" }, { "GROUP2", "GRP2" }, { "BLOCK", "BLK" }, { "READ", "RD" },
	{ "LD_RD", "LS_RD" }, { "LOCAL", "LCL" }, { "REMOTE", "RMT" },
	{ "MEM_IO_LCL", "LCL_DRAM" }, { "MEM_IO_RMT", "RMT_DRAM" },
	{ "ALTERNATE_MEMORIES", "ALT_MEM" }, { "MULT_ADD", "MAC" }, { "FMA", "MAC" },
	{ "MULT", "MUL" }, { "DIV_SQR_R", "DIV" }, { "SINGLE", "SP" }, { "DOUBLE", "DP" },
	{ "CONTROL", "CTRL" }, { "BOTTOM", "BOT" }, { "ALLOCATION", "ALLOC" },
	{ "ALLOC_ALLOC", "ALLOC" }, { "DYNAMIC", "DYN" }, { "DISPATCH", "DISP" },
	{ "STALLS", "STALL" }, { "STORE", "ST" }, { "LOAD", "LD" }, { "FORWARD", "FWD" },
	{ "CORRECTION", "CORRECT" }, { "SCHEDULER", "SCHED" }, { "REGFILE", "REG_FILE" },
	{ "LOCKS", "LOCK" }, { "RESPONSES", "RESP" }, { "ORIGINATOR", "ORIG" },
	{ "MICROCODE", "UCODE" }, { "MICROCODED", "UCODE" }, { "PENDING", "PEND" },
	{ "CLEAR", "CLR" }, { "COALESCED_PAGE", "32K" },
	{ "DYN_TOKENS_DISP_STALL_CYCLES1", "DISP_RESOURCE_STALL_CYCLES_1" },
	{ "DYN_TOKENS_DISP_STALL_CYCLES_0", "DYN_TOKENS_DISP_STALL_CYCLES" },
	{ "L1_DC_REFILLS", "ANY_DATA_CACHE_FILLS" },
	{ "PIPE_ASSIGNMENT_UOPS_PIPE", "PIPE_ASSIGNMENT_TOTAL" },
	{ "MULTI_PIPE_UOPS_PIPE", "DUAL" }, { "TOKENS", "TOKEN_STALL" }, { "IC_STALL", "" },
	{ "MODE_SWITCH_IC_OC_MODE_SWITCH", "MODE_SWITCH_IC_OC" },
	{ "MODE_SWITCH_OC_IC_MODE_SWITCH", "MODE_SWITCH_OC_IC" }, { "QUEUE_RSRC_STALL", "QUEUE" },
	{ "BUFFER_RSRC_STALL", "" }, { "BUFFER_STALL", "" }, { "QUEUE_STALL", "QUEUE" },
	{ "FILE_RSRC_STALL", "FILE" }, { "FILE_STALL", "FILE" }, { "SCHED_RSRC_STALL", "SCHED" },
	{ "FROM_SYSTEM", "" }, { "TLB_RELOAD", "" }, { "LS_MABRESP", "" }, { "MABRESP", "" },
	{ "FLOATING_POINT", "" }, { "RETIRED", "" }, { "RET", "" }, { "INSTRUCTIONS", "" },
	{ "INSTRUCTION", "" }, { "INSTR", "" }, { "OPERATIONS", "" }, { "OPS", "" },
	{ "UOPS", "" }, { "FLOPS", "" }, { "FAULT", "" }, { "PHY", "" }, { "RSRC", "" },
	{ "WITH", "" }, { "LCL_RMT", "RMT" },
	{ NULL },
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
