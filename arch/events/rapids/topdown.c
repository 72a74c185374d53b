/* Events that count issue slots. Those of PERF_METRICS are shares of that counter, in slots. */
#include "arch/events/rapids/rapids.h"

/* clang-format off */
static const struct pmg_event_row rows[] = {
	CORE(BIG, "PERF_METRICS.RETIRING", PMG_SHARE(0), "Slots whose micro-ops retired"),
	CORE(BIG, "PERF_METRICS.BAD_SPECULATION", PMG_SHARE(1), "Slots lost to wrong speculation"),
	CORE(BIG, "PERF_METRICS.FRONTEND_BOUND", PMG_SHARE(2), "Slots that the front end left empty"),
	CORE(BIG, "PERF_METRICS.BACKEND_BOUND", PMG_SHARE(3), "Slots that the back end could not take"),
	CORE(RAPIDS, "PERF_METRICS.HEAVY_OPERATIONS", PMG_SHARE(4), "Slots that retired instructions of several micro-ops"),
	CORE(RAPIDS, "PERF_METRICS.BRANCH_MISPREDICTS", PMG_SHARE(5), "Slots lost to mispredicted branches"),
	CORE(RAPIDS, "PERF_METRICS.FETCH_LATENCY", PMG_SHARE(6), "Slots lost to the front end's latency"),
	CORE(RAPIDS, "PERF_METRICS.MEMORY_BOUND", PMG_SHARE(7), "Slots that the back end could not take for loads or stores"),
	CORE(BIG, "TOPDOWN.BACKEND_BOUND_SLOTS", EV(0xa4, 0x02), "Slots that the back end could not take"),
	CORE(RAPIDS, "TOPDOWN.BAD_SPEC_SLOTS", EV(0xa4, 0x04), "Slots lost to wrong speculation"),
	CORE(RAPIDS, "TOPDOWN.BR_MISPREDICT_SLOTS", EV(0xa4, 0x08), "Slots lost to mispredicted branches"),
	CORE(RAPIDS, "TOPDOWN.MEMORY_BOUND_SLOTS", EV(0xa4, 0x10), "Slots that the back end could not take for loads or stores"),
	CORE(BIG, "TOPDOWN.SLOTS", PMG_SLOTS, "Issue slots of this thread"),
	CORE(BIG, "TOPDOWN.SLOTS_P", EV(0xa4, 0x01), "Issue slots of this thread, on a general counter"),
	CORE(SRF, "TOPDOWN_BAD_SPECULATION.ALL_P", EV(0x73, 0x00), "Slots lost to wrong speculation"),
	CORE(SRF, "TOPDOWN_BAD_SPECULATION.FASTNUKE", EV(0x73, 0x02), "Slots lost to machine clears that need no microcode"),
	CORE(SRF, "TOPDOWN_BAD_SPECULATION.MACHINE_CLEARS", EV(0x73, 0x03), "Slots lost to machine clears"),
	CORE(SRF, "TOPDOWN_BAD_SPECULATION.MISPREDICT", EV(0x73, 0x04), "Slots lost to mispredicted branches"),
	CORE(SRF, "TOPDOWN_BAD_SPECULATION.NUKE", EV(0x73, 0x01), "Slots lost to machine clears that need microcode"),
	CORE(SRF, "TOPDOWN_BE_BOUND.ALLOC_RESTRICTIONS", EV(0x74, 0x01), "Slots lost to rules on what may issue together"),
	CORE(SRF, "TOPDOWN_BE_BOUND.ALL_P", EV(0x74, 0x00), "Slots that the back end could not take"),
	CORE(SRF, "TOPDOWN_BE_BOUND.MEM_SCHEDULER", EV(0x74, 0x02), "Slots lost to a full scheduler for loads and stores"),
	CORE(SRF, "TOPDOWN_BE_BOUND.NON_MEM_SCHEDULER", EV(0x74, 0x08),
		"Slots lost to a full integer or floating-point scheduler"),
	CORE(SRF, "TOPDOWN_BE_BOUND.REGISTER", EV(0x74, 0x20), "Slots lost for want of a physical register"),
	CORE(SRF, "TOPDOWN_BE_BOUND.REORDER_BUFFER", EV(0x74, 0x40), "Slots lost to a full reorder buffer"),
	CORE(SRF, "TOPDOWN_BE_BOUND.SERIALIZATION", EV(0x74, 0x10), "Slots lost to serializing operations"),
	CORE(SRF, "TOPDOWN_FE_BOUND.ALL_P", EV(0x71, 0x00), "Slots that the front end left empty"),
	CORE(SRF, "TOPDOWN_FE_BOUND.BRANCH_DETECT", EV(0x71, 0x02), "Slots lost to branches that only the decoders noticed"),
	CORE(SRF, "TOPDOWN_FE_BOUND.BRANCH_RESTEER", EV(0x71, 0x40), "Slots lost while the predictor redirected fetch"),
	CORE(SRF, "TOPDOWN_FE_BOUND.CISC", EV(0x71, 0x01), "Slots lost to the microcode sequencer"),
	CORE(SRF, "TOPDOWN_FE_BOUND.DECODE", EV(0x71, 0x08), "Slots lost to stalls of the decoders"),
	CORE(SRF, "TOPDOWN_FE_BOUND.FRONTEND_BANDWIDTH", EV(0x71, 0x8d), "Slots lost to the front end's bandwidth"),
	CORE(SRF, "TOPDOWN_FE_BOUND.FRONTEND_LATENCY", EV(0x71, 0x72), "Slots lost to the front end's latency"),
	CORE(SRF, "TOPDOWN_FE_BOUND.ICACHE", EV(0x71, 0x20), "Slots lost to misses in the instruction cache"),
	CORE(SRF, "TOPDOWN_FE_BOUND.ITLB_MISS", EV(0x71, 0x10), "Slots lost to misses in the instruction TLB"),
	CORE(SRF, "TOPDOWN_FE_BOUND.OTHER", EV(0x71, 0x80), "Slots that the front end left empty for other reasons"),
	CORE(SRF, "TOPDOWN_FE_BOUND.PREDECODE", EV(0x71, 0x04), "Slots lost to wrongly guessed instruction lengths"),
	CORE(SRF, "TOPDOWN_RETIRING.ALL_P", EV(0x72, 0x00), "Slots whose micro-ops retired"),
};
/* clang-format on */

const struct pmg_event_table pmg_rapids_topdown = { PMG_TABLE(rows) };
