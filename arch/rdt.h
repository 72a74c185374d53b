/*
 * Resource monitoring, which Intel and AMD have alike. A CPU carries an RMID, and its L3
 * keeps for each RMID the bytes that it holds and has moved. One register asks, another answers.
 */
#pragma once

#include "arch/model.h"

#define PMG_RDT_QUERY 0xc8d
#define PMG_RDT_ASSOCIATION 0xc8f
#define PMG_RDT_RMID_BITS PMG_BITS(31, 0) /* the rest is the class of service */
#define PMG_RDT_NO_ANSWER PMG_BITS(63, 62)
#define PMG_RDT_ASSIGNMENT_MODE 0xc00003ff /* AMD's L3_QOS_EXT_CFG */
#define PMG_RDT_ASSIGNMENT_ON PMG_BIT(0)
#define PMG_RDT_MAX_RMIDS 4096

/* The unit's counters. */
enum {
	PMG_RDT_OCCUPANCY,
	PMG_RDT_TOTAL,
	PMG_RDT_LOCAL,
	PMG_RDT_PEAK,
	PMG_RDT_JOINT_PEAK,
};

/* An RMID that holds no more than this counts as drained, and may be handed out. */
#define PMG_RDT_DRAINED (256 << 10)

extern const struct pmg_unit pmg_rdt;

/* @bits is the width of a traffic count where CPUID gives none. */
void pmg_rdt_adapt(struct pmg_unit *unit, const struct pmg_machine_reader *reader, unsigned bits);
/* Erratum BDF102 or SKX99. */
void pmg_rdt_correct_traffic(struct pmg_unit *unit);
/* Under sub-NUMA clustering, gives each node its part of the RMIDs. */
void pmg_rdt_split(struct pmg_unit *unit, unsigned nodes_per_l3);

/* What to write to PMG_RDT_QUERY on a CPU of that NUMA node. */
uint64_t pmg_rdt_query(const struct pmg_unit *unit, unsigned counter, uint32_t rmid,
		       unsigned numa_node);

/* The counts of any other unit come back unchanged. */
uint64_t pmg_rdt_bytes(const struct pmg_unit *unit, unsigned counter, uint32_t rmid,
		       uint64_t counts);
