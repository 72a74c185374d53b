/* Instructions, branches, arithmetic and the slots of top-down analysis. */
#include "arch/events/zen/zen.h"

/* clang-format off */
#define FLOPS(models, kind, umask, description) \
	CORE(models, "fp_ret_sse_avx_ops." kind, AMD(0x003, umask), description)

static const struct pmg_event_row rows[] = {
	CORE(FROM(1), "ex_ret_instr", AMD(0x0c0, 0), "Instructions retired"),
	CORE(FROM(1), "ls_not_halted_cyc", AMD(0x076, 0), "Core cycles with this thread running"),
	CORE(FROM(4), "ls_not_halted_p0_cyc.p0_freq_cyc", AMD(0x120, 0x01), "Cycles of the nominal clock with this thread running"),
	CORE(ZENS(1, 2), "ex_ret_cops", AMD(0x0c1, 0), "Macro-ops retired"),
	CORE(FROM(3), "ex_ret_ops", AMD(0x0c1, 0), "Macro-ops retired"),
	CORE(FROM(1), "ex_ret_brn", AMD(0x0c2, 0), "Branches retired"),
	CORE(FROM(1), "ex_ret_brn_misp", AMD(0x0c3, 0), "Mispredicted branches retired"),
	CORE(FROM(1), "ex_ret_brn_tkn", AMD(0x0c4, 0), "Taken branches retired"),
	CORE(FROM(1), "ex_div_busy", AMD(0x0d3, 0), "Cycles with the integer divider busy"),
	CORE(FROM(1), "ex_div_count", AMD(0x0d4, 0), "Integer divisions"),

	FLOPS(ZEN(1), "all", 0xff, "FLOPs of either precision"),
	FLOPS(ZENS(2, 3) | ZEN(5), "all", 0x0f, "FLOPs of any precision"),
	FLOPS(ZEN(4), "all", 0x1f, "FLOPs of any precision"),
	FLOPS(ZEN(1), "sp_add_sub_flops", 0x01, "Single-precision additions and subtractions"),
	FLOPS(ZEN(1), "sp_mult_flops", 0x02, "Single-precision multiplications"),
	FLOPS(ZEN(1), "sp_div_flops", 0x04, "Single-precision divisions and square roots"),
	FLOPS(ZEN(1), "sp_mult_add_flops", 0x08, "Single-precision FLOPs of fused multiply-adds"),
	FLOPS(ZEN(1), "dp_add_sub_flops", 0x10, "Double-precision additions and subtractions"),
	FLOPS(ZEN(1), "dp_mult_flops", 0x20, "Double-precision multiplications"),
	FLOPS(ZEN(1), "dp_div_flops", 0x40, "Double-precision divisions and square roots"),
	FLOPS(ZEN(1), "dp_mult_add_flops", 0x80, "Double-precision FLOPs of fused multiply-adds"),
	CORE(ZEN(1), "RETIRED_SSE_AVX_FLOPS.SINGLE_ALL", AMD(0x003, 0x0f), "Single-precision FLOPs"),
	CORE(ZEN(1), "RETIRED_SSE_AVX_FLOPS.DOUBLE_ALL", AMD(0x003, 0xf0), "Double-precision FLOPs"),
	FLOPS(FROM(2), "add_sub_flops", 0x01, "Floating-point additions and subtractions"),
	FLOPS(FROM(2), "mult_flops", 0x02, "Floating-point multiplications"),
	FLOPS(FROM(2), "div_flops", 0x04, "Floating-point divisions and square roots"),
	FLOPS(FROM(2), "mac_flops", 0x08, "FLOPs of fused multiply-adds"),
	FLOPS(ZEN(4), "bfloat_mac_flops", 0x10, "FLOPs of bfloat16 multiply-adds"),
	/* Bits 7:5 choose a type. Linux's list gives that alone, and so chooses no operation. */
	FLOPS(ZEN(5), "bfloat16_flops", 0x2f, "FLOPs on bfloat16"),
	FLOPS(ZEN(5), "scalar_single_flops", 0x4f, "Scalar single-precision FLOPs"),
	FLOPS(ZEN(5), "packed_single_flops", 0x6f, "Packed single-precision FLOPs"),
	FLOPS(ZEN(5), "scalar_double_flops", 0x8f, "Scalar double-precision FLOPs"),
	FLOPS(ZEN(5), "packed_double_flops", 0xaf, "Packed double-precision FLOPs"),

	CORE(FROM(4), "de_no_dispatch_per_slot.no_ops_from_frontend", AMD(0x1a0, 0x01), "Dispatch slots that the front end left empty"),
	CORE(FROM(4), "de_no_dispatch_per_slot.backend_stalls", AMD(0x1a0, 0x1e), "Dispatch slots lost to a stalled back end"),
	CORE(FROM(4), "de_no_dispatch_per_slot.smt_contention", AMD(0x1a0, 0x60), "Dispatch slots that went to the sibling thread"),
	CORE(FROM(4), "de_src_op_disp.all", AMD(0x0aa, 0x07), "Macro-ops dispatched"),
	CORE(FROM(4), "de_src_op_disp.op_cache", AMD(0x0aa, 0x02), "Macro-ops dispatched from the op cache"),
	CORE(FROM(4), "ex_ret_ucode_ops", AMD(0x1c2, 0), "Macro-ops of microcode retired"),
	CORE(FROM(4), "ex_no_retire.all", AMD(0x0d6, 0x1b), "Cycles in which nothing retired"),
	CORE(FROM(4), "ex_no_retire.empty", AMD(0x0d6, 0x01), "Cycles with nothing to retire"),
	CORE(FROM(4), "ex_no_retire.not_complete", AMD(0x0d6, 0x02), "Cycles in which retirement waited for the oldest op"),
	CORE(FROM(4), "ex_no_retire.load_not_complete", AMD(0x0d6, 0xa2), "Cycles in which retirement waited for a load"),
	CORE(ZEN(4), "resyncs_or_nc_redirects", AMD(0x096, 0), "Pipeline restarts that no mispredicted branch caused"),
	CORE(ZEN(5), "bp_redirects.resync", AMD(0x09f, 0x01), "Pipeline restarts that no mispredicted branch caused"),
};
/* clang-format on */
const struct pmg_event_table pmg_zen_pipeline = { PMG_TABLE(rows) };
