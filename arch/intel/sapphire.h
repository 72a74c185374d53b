/* What the models from Sapphire Rapids on have in common. */
#pragma once

#include "arch/intel/uncore.h"

/* clang-format off */
/*
 * The bits of a box's control have moved: 8 used to freeze and now wipes the selectors, and 0 the
 * other way round. Selectors have no enable bit, so event 0 is "off" and the clock is event 1.
 */
#define NEW_BOX(id, name, title, control) \
	UNCORE_BOX(id, name, title), .probe = PMG_EVENT(0x01, 0), \
	.box_freeze = { .address = (control), .frozen = PMG_BIT(0), .reset = PMG_BITS(9, 8) }
/* An address of 0 is taken from the discovery table. */
#define NEW_FREEZE(at) .socket_freeze = { .address = (at), .frozen = PMG_BIT(0) }
#define DISCOVERED(type, most) .discovered = true, .box_type = (type), .n_instances = (most)

#define NEW_CHANNEL(id_, name_, title_, counters, type, most) \
	UNCORE_BOX(id_, name_, title_), MMIO_CHANNEL(counters), DISCOVERED(type, most), \
	.box_freeze = { .frozen = PMG_BIT(0), .reset = PMG_BITS(9, 8) }, \
	.constraints = PMG_TABLE(pmg_spr_channel_constraints), .probe = PMG_EVENT(0x01, 0x01)
#define NEW_IMC NEW_CHANNEL(PMG_UNIT_IMC, "imc", "memory channel", "MBOX", 6, 16), .n_known = 12

/* The MSRs of slices and stacks are known, so they work even where the table cannot be read. */
#define NEW_TID PMG_BIT(16)
#define NEW_CHA(most) \
	NEW_BOX(PMG_UNIT_SLICE, "cha", "L3 slice", 0x2000), .n_instances = (most), .instance_step = 0x10, \
	.banks = { MSR_COUNTERS("CBOX@C#", 4, 48, 0x2002, 0x2008) }, .never_empty = true, \
	.constraints = PMG_TABLE(pmg_spr_cha_constraints), \
	.extras = { { 0x200e, PMG_BITS(9, 0), 0 } }, .uses = PMG_TABLE(pmg_spr_cha_filters), \
	.client_bits = UNCORE_BITS | NEW_TID | PMG_BITS(63, 32)

#define NEW_IIO(counters, base, most, table) \
	NEW_BOX(PMG_UNIT_IIO, "iio", "I/O stack", base), \
	.n_instances = (most), .n_doubtful = (most), .instance_step = 0x10, \
	.banks = { MSR_COUNTERS(counters, 4, 48, (base) + 2, (base) + 8) }, \
	.constraints = PMG_TABLE(table), .client_bits = IIO_BITS

#define NEW_UBOX(base, clock, table) \
	UNCORE_BOX(PMG_UNIT_UBOX, "ubox", "the system unit"), \
	.box_freeze = { .address = (base), .frozen = PMG_BIT(0), .reset = PMG_BITS(9, 8) }, \
	.banks = { MSR_COUNTERS("UBOX#", 2, 48, (base) + 2, (base) + 8), \
		   CLOCK_COUNTER("UBOXFIX", (base) + 0xe, clock) }, \
	.constraints = PMG_TABLE(table), .client_bits = UNCORE_BITS, .probe = PMG_BOX_CLOCK

#define NEW_PCU(counters, most, table) \
	NEW_BOX(PMG_UNIT_PCU, "pcu", "power unit", 0), DISCOVERED(4, most), .never_empty = true, \
	.banks = { MSR_COUNTERS(counters, 4, 48, 2, 8) }, \
	.constraints = PMG_TABLE(table), .client_bits = UNCORE_BITS

#define NEW_PCI_BOX(id, name, title, counters, control, first_selector) \
	NEW_BOX(id, name, title, control), .access = PMG_ACCESS_PCI, \
	.banks = { PCI_COUNTERS(counters, (control) + (first_selector), 8, (control) + 8) }, \
	.constraints = PMG_TABLE(pmg_spr_box_constraints), .client_bits = UNCORE_BITS | PMG_BITS(55, 32)

/* clang-format on */

extern const struct pmg_constraint pmg_spr_box_constraints[1], pmg_spr_channel_constraints[3],
	pmg_spr_cha_constraints[3];
extern const struct pmg_extra_use pmg_spr_cha_filters[1];
extern const struct pmg_unit pmg_spr_core;
