/*
 * Events that LIKWID's groups count and Intel's lists lack, encoded as LIKWID 5.5 has them.
 * Emerald Rapids gets those of Sapphire Rapids, whose core it has.
 */
#include "arch/events/rapids/rapids.h"

/* clang-format off */
static const struct pmg_event_row rows[] = {
	/* These two are the edges of Intel's event for the cycles. LIKWID has 14/01 and D0/09 for both. */
	CORE(ICX, "ARITH.DIVIDER_COUNT", EV(0x14, 0x09) | CMASK(1) | EDGE, "Times that the divider became busy"),
	CORE(RAPIDS, "ARITH.DIV_COUNT", EV(0xb0, 0x09) | CMASK(1) | EDGE, "Times that a divider became busy"),

	CORE(FOREST, "ARITH.DIV_COUNT", EV(0xcd, 0x03) | CMASK(1) | EDGE, "Times that a divider became busy"),
	CORE(SPR_EMR, "ARITH.FPDIV_COUNT", EV(0xb0, 0x01) | CMASK(1) | EDGE, "Times that the floating-point divider became busy"),
	CORE(SPR_EMR, "ARITH.IDIV_COUNT", EV(0xb0, 0x08) | CMASK(1) | EDGE, "Times that the integer divider became busy"),
	CORE(SPR_EMR, "ICACHE_TAG.MISS", EV(0x83, 0x02), "Fetches that missed the instruction cache"),
	CORE(ICX, "L2_RQSTS.MISS", EV(0x24, 0x2f), "Requests that missed L2"),
	CORE(ICX, "L2_TRANS.ALL_REQUESTS", EV(0xf0, 0x80), "Accesses of any kind to L2's pipeline"),
	CORE(GNR, "L2_TRANS.ALL_REQUESTS", EV(0x23, 0x80), "Accesses of any kind to L2's pipeline"),
	CORE(ICX, "L2_TRANS.L1D_WB", EV(0xf0, 0x10), "Lines that L1 wrote back to L2"),
	CORE(RAPIDS, "L2_TRANS.L1D_WB", EV(0x23, 0x10), "Lines that L1 wrote back to L2"),

	UBOX(FROM_SPR, "UNC_U_CLOCKTICKS", PMG_BOX_CLOCK, "Ticks of the uncore's clock"),
	UBOX(GNR | FOREST, "UNC_U_UNCORE_CLOCKTICKS", EV(0x01, 0x00), "Ticks of the uncore's clock, on a general counter"),

	ROW(IMC_FREE, ICX, "DDR_READ_BYTES", 0, "64-byte reads of a memory controller; lines, not bytes"),
	ROW(IMC_FREE, ICX, "DDR_WRITE_BYTES", 1, "64-byte writes of a memory controller; lines, not bytes"),
};
/* clang-format on */

const struct pmg_event_table pmg_rapids_likwid = { PMG_TABLE(rows) };
