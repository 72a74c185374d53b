/* The core's loads and stores, its L1 and L2 caches and its TLBs. */
#include "arch/events/zen/zen.h"

/* clang-format off */
/* Three events count fills of the L1 data cache by their source. Each generation renames those. */
#define FILL(models, stem, code, what, source, umask, from) \
	CORE(models, stem "." source, AMD(code, umask), what " from " from)
#define ZEN2_FILLS(...) \
	FILL(ZEN(2), __VA_ARGS__, "ls_mabresp_lcl_l2", 0x01, "the core's L2"), \
	FILL(ZEN(2), __VA_ARGS__, "ls_mabresp_lcl_cache", 0x02, "a local cache beyond the core"), \
	FILL(ZEN(2), __VA_ARGS__, "ls_mabresp_lcl_dram", 0x08, "local memory or I/O"), \
	FILL(ZEN(2), __VA_ARGS__, "ls_mabresp_rmt_cache", 0x10, "a remote cache"), \
	FILL(ZEN(2), __VA_ARGS__, "ls_mabresp_rmt_dram", 0x40, "remote memory or I/O")
#define ZEN3_FILLS(...) \
	FILL(ZEN(3), __VA_ARGS__, "lcl_l2", 0x01, "the core's L2"), \
	FILL(ZEN(3), __VA_ARGS__, "int_cache", 0x02, "the L3 or another L2 of the CCX"), \
	FILL(ZEN(3), __VA_ARGS__, "ext_cache_local", 0x04, "another CCX of the node"), \
	FILL(ZEN(3), __VA_ARGS__, "mem_io_local", 0x08, "local memory or I/O"), \
	FILL(ZEN(3), __VA_ARGS__, "ext_cache_remote", 0x10, "a remote cache"), \
	FILL(ZEN(3), __VA_ARGS__, "mem_io_remote", 0x40, "remote memory or I/O")
#define ZEN4_FILLS(...) \
	FILL(FROM(4), __VA_ARGS__, "local_l2", 0x01, "the core's L2"), \
	FILL(FROM(4), __VA_ARGS__, "local_ccx", 0x02, "the L3 or another L2 of the CCX"), \
	FILL(FROM(4), __VA_ARGS__, "near_cache", 0x04, "another CCX of the node"), \
	FILL(FROM(4), __VA_ARGS__, "dram_io_near", 0x08, "local memory or I/O"), \
	FILL(FROM(4), __VA_ARGS__, "far_cache", 0x10, "a remote cache"), \
	FILL(FROM(4), __VA_ARGS__, "dram_io_far", 0x40, "remote memory or I/O"), \
	FILL(FROM(4), __VA_ARGS__, "alternate_memories", 0x80, "extension memory")
/* LIKWID's names stay, while the sums behind them change. */
#define LIKWID_FILLS(models, local, remote, all, ...) \
	FILL(models, __VA_ARGS__, "LOCAL_ALL", local, "the node's caches and memory, the core's L2 included"), \
	FILL(models, __VA_ARGS__, "REMOTE_ALL", remote, "beyond the node"), \
	FILL(models, __VA_ARGS__, "ALL", all, "anywhere"), \
	FILL(models, __VA_ARGS__, "LOCAL_L2", 0x01, "the core's L2"), \
	FILL(models, __VA_ARGS__, "LOCAL_DRAM", 0x08, "local memory or I/O"), \
	FILL(models, __VA_ARGS__, "REMOTE_DRAM", 0x40, "remote memory or I/O")

#define DEMAND 0x043, "L1 data fills on demand"
#define EVERY 0x044, "L1 data fills"
#define PREFETCH 0x05a, "L1 data fills by the hardware's prefetch"

static const struct pmg_event_row rows[] = {
	CORE(FROM(1), "ls_dispatch.ld_dispatch", AMD(0x029, 0x01), "Loads dispatched"),
	CORE(FROM(1), "ls_dispatch.store_dispatch", AMD(0x029, 0x02), "Stores dispatched"),
	CORE(FROM(1), "ls_dispatch.ld_st_dispatch", AMD(0x029, 0x04), "Ops dispatched that load and store one address"),
	CORE(FROM(1), "ls_dispatch.all", AMD(0x029, 0x07), "Ops dispatched that load or store"),
	CORE(FROM(1), "ls_dc_accesses", AMD(0x040, 0), "Accesses to the L1 data cache"),
	CORE(FROM(3), "ls_alloc_mab_count", AMD(0x05f, 0), "L1 data misses in flight, added up each cycle"),

	ZEN2_FILLS("ls_refills_from_sys", DEMAND),
	ZEN2_FILLS("ls_hw_pf_dc_fill", PREFETCH),
	ZEN3_FILLS("ls_dmnd_fills_from_sys", DEMAND),
	ZEN3_FILLS("ls_any_fills_from_sys", EVERY),
	ZEN3_FILLS("ls_hw_pf_dc_fills", PREFETCH),
	ZEN4_FILLS("ls_dmnd_fills_from_sys", DEMAND),
	ZEN4_FILLS("ls_any_fills_from_sys", EVERY),
	ZEN4_FILLS("ls_hw_pf_dc_fills", PREFETCH),
	CORE(FROM(4), "ls_dmnd_fills_from_sys.all", AMD(0x043, 0xff), "L1 data fills on demand"),
	CORE(FROM(4), "ls_any_fills_from_sys.all", AMD(0x044, 0xff), "L1 data fills"),
	CORE(FROM(4), "ls_hw_pf_dc_fills.all", AMD(0x05a, 0xdf), "L1 data fills by the hardware's prefetch"),
	LIKWID_FILLS(ZENS(1, 2), 0x0b, 0x50, 0x5b, "DATA_CACHE_REFILLS", DEMAND),
	LIKWID_FILLS(ZEN(3), 0x0f, 0x50, 0xff, "DATA_CACHE_REFILLS", DEMAND),
	LIKWID_FILLS(FROM(4), 0x0f, 0xd0, 0xdf, "DEMAND_DATA_CACHE_FILLS", DEMAND),
	LIKWID_FILLS(FROM(4), 0x0f, 0xd0, 0xdf, "ANY_DATA_CACHE_FILLS", EVERY),
	LIKWID_FILLS(ZENS(1, 2), 0x0b, 0x50, 0x5b, "HWPREF_DATA_CACHE_FILLS", PREFETCH),
	LIKWID_FILLS(ZEN(3), 0x0f, 0x50, 0x5f, "HWPREF_DATA_CACHE_FILLS", PREFETCH),
	LIKWID_FILLS(FROM(4), 0x0f, 0xd0, 0xdf, "HWPREF_DATA_CACHE_FILLS", PREFETCH),

	CORE(ZENS(1, 3), "ic_fw32", AMD(0x080, 0), "Instruction fetches of 32 bytes"),
	CORE(ZENS(1, 3), "ic_fw32_miss", AMD(0x081, 0), "Instruction fetches that missed the L1"),
	CORE(FROM(1), "ic_cache_fill_l2", AMD(0x082, 0), "Instruction lines filled from the L2"),
	CORE(FROM(1), "ic_cache_fill_sys", AMD(0x083, 0), "Instruction lines filled from beyond the L2"),
	CORE(FROM(3), "ic_tag_hit_miss.instruction_cache_hit", AMD(0x18e, 0x07), "Hits in the instruction cache"),
	CORE(FROM(3), "ic_tag_hit_miss.instruction_cache_miss", AMD(0x18e, 0x18), "Misses in the instruction cache"),
	CORE(FROM(3), "ic_tag_hit_miss.all_instruction_cache_accesses", AMD(0x18e, 0x1f), "Accesses to the instruction cache"),

	CORE(FROM(1), "cache-references", AMD(0x060, 0xff), "Requests to the L2, which is what perf counts by this name"),
	CORE(ZENS(1, 4), "l2_request_g1.all_no_prefetch", AMD(0x060, 0xf9), "Requests to the L2 other than its prefetches"),
	CORE(ZEN(5), "l2_request_g1.all_no_prefetch", AMD(0x060, 0xf1), "Requests to the L2 other than its prefetches"),
	CORE(ZEN(4), "l2_request_g1.all_dc", AMD(0x060, 0xe8), "Requests to the L2 from the data cache"),
	CORE(ZEN(5), "l2_request_g1.all_dc", AMD(0x060, 0xe0), "Requests to the L2 from the data cache"),
	CORE(FROM(1), "l2_request_g1.rd_blk_l", AMD(0x060, 0x80), "Reads of the L2 for loads"),
	CORE(FROM(1), "l2_request_g1.rd_blk_x", AMD(0x060, 0x40), "Reads of the L2 for stores"),
	CORE(FROM(1), "l2_request_g1.cacheable_ic_read", AMD(0x060, 0x10), "Reads of the L2 for instructions"),
	CORE(FROM(1), "l2_cache_req_stat.ic_dc_hit_in_l2", AMD(0x064, 0xf6), "L1 misses that hit the L2"),
	CORE(FROM(1), "l2_cache_req_stat.ic_dc_miss_in_l2", AMD(0x064, 0x09), "L1 misses that missed the L2"),
	CORE(FROM(1), "l2_cache_req_stat.ls_rd_blk_c", AMD(0x064, 0x08), "L1 data misses that missed the L2"),
	CORE(FROM(1), "l2_cache_req_stat.ic_fill_miss", AMD(0x064, 0x01), "L1 instruction misses that missed the L2"),
	CORE(FROM(4), "l2_cache_req_stat.all", AMD(0x064, 0xff), "L1 misses that reached the L2"),
#define PREFETCHES(stem, code, description) \
	CORE(ZENS(1, 3), stem, AMD(code, 0xff), description), \
	CORE(ZEN(4), stem ".all", AMD(code, 0xff), description), \
	CORE(ZEN(5), stem ".l1_dc_l2_hwpf", AMD(code, 0xff), description)
	PREFETCHES("l2_pf_hit_l2", 0x070, "Prefetches that hit the L2"),
	PREFETCHES("l2_pf_miss_l2_hit_l3", 0x071, "Prefetches that missed the L2 and hit the L3"),
	PREFETCHES("l2_pf_miss_l2_l3", 0x072, "Prefetches that missed the L2 and the L3"),
	/* On Zen 2 these names of LIKWID's have a narrower mask than later. */
	CORE(ZEN(2), "L2_PF_HIT_IN_L2", AMD(0x070, 0x1f), "The L2's own prefetches that hit it"),
	CORE(ZEN(2), "L2_PF_HIT_IN_L3", AMD(0x071, 0x1f), "The L2's own prefetches that hit the L3"),
	CORE(ZEN(2), "L2_PF_MISS_IN_L3", AMD(0x072, 0x1f), "The L2's own prefetches that missed the L3"),

	CORE(FROM(1), "ls_l1_d_tlb_miss.all", AMD(0x045, 0xff), "Misses in the first data TLB"),
	CORE(FROM(1), "ls_l1_d_tlb_miss.all_l2_miss", AMD(0x045, 0xf0), "Misses in both data TLBs"),
	CORE(FROM(1), "L1_DTLB_MISS.ANY_L2_HIT", AMD(0x045, 0x0f), "Misses in the first data TLB that hit the second"),
	CORE(ZENS(1, 2), "bp_l1_tlb_miss_l2_hit", AMD(0x084, 0), "Misses in the first instruction TLB that hit the second"),
	CORE(FROM(3), "bp_l1_tlb_miss_l2_tlb_hit", AMD(0x084, 0), "Misses in the first instruction TLB that hit the second"),
	CORE(ZEN(1), "bp_l1_tlb_miss_l2_miss", AMD(0x085, 0), "Misses in both instruction TLBs"),
	CORE(ZENS(2, 3), "bp_l1_tlb_miss_l2_tlb_miss", AMD(0x085, 0xff), "Misses in both instruction TLBs"),
	CORE(FROM(3), "bp_l1_tlb_miss_l2_tlb_miss.all", AMD(0x085, 0x0f), "Misses in both instruction TLBs"),
};
/* clang-format on */
const struct pmg_event_table pmg_zen_memory = { PMG_TABLE(rows) };
