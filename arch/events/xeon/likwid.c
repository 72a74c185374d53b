/* Events that LIKWID's groups count and Intel's lists lack, encoded as LIKWID 5.5 has them. */
#include "arch/events/xeon/xeon.h"

/* clang-format off */
static const struct pmg_event_row rows[] = {
	CORE(MESH, "ARITH.DIVIDER_COUNT", EV(0x14, 0x01) | CMASK(1) | EDGE, "Times that the divider became busy"),
	CORE(HSX, "ARITH.DIVIDER_CYCLES", EV(0x14, 0x01), "Cycles with the divider busy"),
	CORE(HSX, "AVX_INSTS.CALC", EV(0xc6, 0x04), "AVX instructions that compute; approximate"),
	CORE(HSX | MESH, "CPU_CLOCK_UNHALTED.TOTAL_CYCLES", EV(0x3c, 0x00) | CMASK(2) | INV,
		"Core cycles, counted through a threshold"),
	CORE(RING, "ICACHE.ACCESSES", EV(0x80, 0x03), "Instruction fetches, hits and misses"),
	CORE(RING, "INT_MISC.RECOVERY_COUNT", EV(0x0d, 0x03) | CMASK(1) | EDGE, "Recoveries from wrong speculation"),
	CORE(XEON, "L1D.M_EVICT", EV(0x51, 0x04), "Modified lines that L1 evicted"),
	CORE(MESH, "L2_TRANS.ALL_REQUESTS", EV(0xf0, 0x80), "Accesses of any kind to L2's pipeline"),
	CORE(MESH, "L2_TRANS.L1D_WB", EV(0xf0, 0x10), "Lines that L1 wrote back to L2"),
	CORE(HSX, "MEM_LOAD_UOPS_RETIRED.ALL_ALL", EV(0xd1, 0x3f), "Loads retired that hit or missed any cache"),
	CORE(RING, "MEM_LOAD_UOPS_RETIRED.L3_ALL", EV(0xd1, 0x24), "Loads retired that reached L3"),
	CORE(HSX, "OFFCORE_RESPONSE_0.LOCAL_DRAM", EV(0xb7, 0x01), "Requests that local memory served", 0x600408fff),
	CORE(HSX, "OFFCORE_RESPONSE_0.REMOTE_DRAM", EV(0xb7, 0x01), "Requests that remote memory served", 0x67f808fff),
	CORE(HSX, "OFFCORE_RESPONSE_1.LOCAL_DRAM", EV(0xbb, 0x01), "Requests that local memory served", 0x600408fff),
	CORE(XEON, "OFFCORE_RESPONSE_1.OPTIONS", EV(0xbb, 0x01), "Requests that left the core; give MATCH0= and MATCH1="),
	CORE(HSX, "OFFCORE_RESPONSE_1.REMOTE_DRAM", EV(0xbb, 0x01), "Requests that remote memory served", 0x67f808fff),
	CORE(HSX, "UOPS_EXECUTED.THREAD", EV(0xb1, 0x01), "Micro-ops that this thread executed"),
	CORE(XEON, "UOPS_EXECUTED.USED_CYCLES", EV(0xb1, 0x01) | CMASK(1), "Cycles in which this thread executed any micro-op"),
	CORE(XEON, "UOPS_ISSUED.USED_CYCLES", EV(0x0e, 0x01) | CMASK(1), "Cycles in which any micro-op was issued"),
	CORE(MESH, "UOPS_RETIRED.ALL", EV(0xc2, 0x01), "Micro-ops retired"),
	CORE(XEON, "UOPS_RETIRED.USED_CYCLES", EV(0xc2, 0x01) | CMASK(1), "Cycles in which any micro-op retired"),

	LINK(RING, "UNC_Q_RxL_FLITS_G0.DATA", EV(0x01, 0x02), "Data flits received on a link, of 8 bytes each"),
	LINK(RING, "UNC_Q_RxL_FLITS_G0.NON_DATA", EV(0x01, 0x04), "Protocol flits received on a link"),

	SBOX(HSX, "UNC_S_RING_BL_USED.ANY", EV(0x1d, 0x0f), "Ticks with the data ring in use at a bridge"),
};
/* clang-format on */

const struct pmg_event_table pmg_xeon_likwid = { PMG_TABLE(rows) };
