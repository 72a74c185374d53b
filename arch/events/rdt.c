/* The counters of resource monitoring, which Intel and AMD have alike. An encoding is a counter. */
#include "arch/rdt.h"
#include "arch/events/tables.h"

/* clang-format off */
static const struct pmg_event_row rows[] = {
	ROW(RDT, EVERY_MODEL, "L3_OCCUPANCY", PMG_RDT_OCCUPANCY, "Bytes of L3 that a CPU holds, at the last reading"),
	ROW(RDT, EVERY_MODEL, "L3_OCCUPANCY_PEAK", PMG_RDT_PEAK, "The most bytes of L3 that a CPU held at any reading"),
	ROW(RDT, EVERY_MODEL, "L3_OCCUPANCY_JOINT_PEAK", PMG_RDT_JOINT_PEAK,
		"Bytes of L3 that a CPU held when the measured CPUs together held the most"),
	ROW(RDT, EVERY_MODEL, "MBM_TOTAL_BYTES", PMG_RDT_TOTAL, "Bytes that a CPU moved between L3 and any memory"),
	ROW(RDT, EVERY_MODEL, "MBM_LOCAL_BYTES", PMG_RDT_LOCAL, "Bytes that a CPU moved between L3 and local memory"),
};
/* clang-format on */

const struct pmg_event_table pmg_events_rdt = { PMG_TABLE(rows) };
