/* Events that AMD lists for Zen 3, and that libpfm4 does not know by LIKWID's names. */
#include "arch/events/zen/zen.h"

/* clang-format off */
#define ZEN3(name, code, umask, description) CORE(ZEN(3), name, AMD(code, umask), description)

static const struct pmg_event_row rows[] = {
	ZEN3("sse_avx_stalls", 0x00e, 0x0e, "Dispatch faults for spills and fills of vector registers"),
	ZEN3("ls_locks.non_spec_lock", 0x025, 0x02, "Locked instructions retired without speculation"),
	ZEN3("ls_locks.spec_lock_lo_spec", 0x025, 0x04, "Locked instructions retired with low speculation"),
	ZEN3("ls_locks.spec_lock_hi_spec", 0x025, 0x08, "Locked instructions retired with high speculation"),
	ZEN3("ls_smi_rx", 0x02b, 0, "System management interrupts"),
	ZEN3("ls_int_taken", 0x02c, 0, "Interrupts taken"),
	ZEN3("ls_rdtsc", 0x02d, 0, "Readings of the time-stamp counter"),
	ZEN3("ls_st_commit_cancel2.st_commit_cancel_wcb_full", 0x037, 0x01, "Uncached stores that found the write-combining buffer full"),

	ZEN3("l1_data_cache_fills_from_within_same_ccx", 0x044, 0x03, "L1 data fills from the caches of the CCX"),
	ZEN3("l1_data_cache_fills_from_external_ccx_cache", 0x044, 0x14, "L1 data fills from the caches of another CCX"),
	ZEN3("l1_data_cache_fills_from_memory", 0x044, 0x48, "L1 data fills from memory or I/O"),
	ZEN3("l1_data_cache_fills_from_remote_node", 0x044, 0x50, "L1 data fills from beyond the node"),
	ZEN3("ls_misal_loads.ma64", 0x047, 0x01, "Loads that cross a cache line"),
	ZEN3("ls_misal_loads.ma4k", 0x047, 0x02, "Loads that cross a page of 4 KiB"),
	ZEN3("ls_pref_instr_disp.prefetch", 0x04b, 0x01, "PREFETCHT0, T1 and T2 instructions dispatched"),

	ZEN3("l2_request_g1.group2", 0x060, 0x01, "Requests to the L2 of the rarer kinds"),
	ZEN3("l2_cache_accesses_from_dc_misses", 0x060, 0xe8, "Requests to the L2 from the data cache"),
	ZEN3("l2_request_g2.bus_locks_responses", 0x061, 0x01, "Responses of the L2 to bus locks"),
	ZEN3("l2_request_g2.bus_locks_originator", 0x061, 0x02, "Bus locks that this core began"),
	ZEN3("l2_request_g2.smc_inval", 0x061, 0x04, "Invalidations for code that modifies itself"),
	ZEN3("l2_request_g2.ic_rd_sized_nc", 0x061, 0x08, "Uncached sized reads for instructions"),
	ZEN3("l2_request_g2.ic_rd_sized", 0x061, 0x10, "Sized reads for instructions"),
	ZEN3("l2_request_g2.ls_rd_sized_nc", 0x061, 0x20, "Uncached sized reads for data"),
	ZEN3("l2_request_g2.ls_rd_sized", 0x061, 0x40, "Sized reads for data"),
	ZEN3("l2_request_g2.group1", 0x061, 0x80, "Requests to the L2 of the common kinds"),
	ZEN3("l2_cache_hits_from_ic_misses", 0x064, 0x06, "L1 instruction misses that hit the L2"),
	ZEN3("l2_cache_hits_from_dc_misses", 0x064, 0xf0, "L1 data misses that hit the L2"),

	ZEN3("bp_l2_btb_correct", 0x08b, 0, "Predictions that the second branch target buffer overrode"),
	ZEN3("ic_cache_inval.fill_invalidated", 0x08c, 0x01, "Instruction lines that a fill replaced"),
	ZEN3("ic_cache_inval.l2_invalidating_probe", 0x08c, 0x02, "Instruction lines that a probe of the L2 invalidated"),
	ZEN3("bp_de_redirect", 0x091, 0, "Predictions that the decoder overrode"),
	ZEN3("bp_tlb_rel", 0x099, 0, "Reloads of the instruction TLB"),
	ZEN3("ic_oc_mode_switch.ic_oc_mode_switch", 0x28a, 0x01, "Changes from the instruction cache to the op cache"),
	ZEN3("ic_oc_mode_switch.oc_ic_mode_switch", 0x28a, 0x02, "Changes from the op cache to the instruction cache"),
	ZEN3("de_dis_uop_queue_empty_di0", 0x0a9, 0, "Cycles with the op queue empty"),
	ZEN3("ex_ret_brn_tkn_misp", 0x0c5, 0, "Mispredicted taken branches retired"),
	ZEN3("ex_ret_msprd_brnch_instr_dir_msmtch", 0x1c7, 0, "Conditional branches retired whose direction was mispredicted"),
	ZEN3("ex_ret_fused_instr", 0x1d0, 0, "Fused branches retired"),
};
/* clang-format on */
const struct pmg_event_table pmg_zen_zen3 = { PMG_TABLE(rows) };
