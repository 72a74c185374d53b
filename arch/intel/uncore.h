/* The uncore from Haswell-EP to Ice Lake: what its boxes have in common. */
#pragma once

#include "arch/intel/intel.h"

/* clang-format off */
#define UNCORE_BITS 0xff84ffff /* event, unit mask, edge, invert and threshold */
#define UNCORE_TID PMG_BIT(19)

#define UNCORE_BOX(id_, name_, title_) \
	.id = (id_), .name = (name_), .title = (title_), \
	.scope = PMG_SCOPE_SOCKET, .grant = PMG_GRANT_UNCORE, .reset = PMG_BIT(17), .wrap_ms = 60000
#define UNCORE_UNIT(id, name, title) UNCORE_BOX(id, name, title), .enable = PMG_BIT(22)

#define BOX_CONTROL(at) .box_freeze = { .address = (at), .frozen = PMG_BIT(8), .reset = PMG_BITS(1, 0) }

#define MSR_COUNTERS(name_, count_, bits_, control_, value_) \
	{ .name = (name_), .kind = PMG_CONTROL_SELECT, .count = (count_), .bits = (bits_), \
	  .control = { (control_), 1 }, .value = { (value_), 1 } }
#define PCI_COUNTERS(name_, control_, step, value_) \
	{ .name = (name_), .kind = PMG_CONTROL_SELECT, .count = 4, .bits = 48, \
	  .control = { (control_), (step) }, .value = { (value_), 8 } }
#define CLOCK_COUNTER(name_, control_, value_) \
	{ .name = (name_), .kind = PMG_CONTROL_ENABLE, .first = PMG_FIXED(0), .count = 1, .bits = 48, \
	  .control = { (control_) }, .value = { (value_) } }

/* A memory channel's block of registers, from Ice Lake on. */
#define MMIO_CHANNEL(name) \
	.access = PMG_ACCESS_MMIO, .client_bits = UNCORE_BITS, \
	.banks = { PCI_COUNTERS(name "@C#", 0x40, 4, 0x08), CLOCK_COUNTER(name "@FIX", 0x54, 0x38) }

/* Above bit 31: the rest of the threshold, the ports (47:36) and the flow classes (50:48). */
#define IIO_BITS (UNCORE_BITS | PMG_BITS(50, 32))
#define IIO_CONSTRAINTS \
	INTEL_CODES(0x02, 0x03, 0x3), INTEL_CODE(0x83, 0x3), \
	INTEL_CODE(0x88, 0xc), INTEL_CODE(0xc0, 0xc), INTEL_CODE(0xc5, 0xc), INTEL_CODE(0xd5, 0xc)

#define BOX_CLOCK_EVENT { UINT64_MAX, PMG_BOX_CLOCK, PMG_BIT(PMG_FIXED(0)) }, INTEL_CODE(0xff, 0)

#define INTEL_IMC \
	UNCORE_UNIT(PMG_UNIT_IMC, "imc", "memory channel"), .access = PMG_ACCESS_PCI, \
	.banks = { PCI_COUNTERS("MBOX@C#", 0xd8, 4, 0xa0), CLOCK_COUNTER("MBOX@FIX", 0xf0, 0xd0) }, \
	.constraints = PMG_TABLE(pmg_intel_imc_constraints), \
	.client_bits = UNCORE_BITS, BOX_CONTROL(0xf4)

/* A slice of the L3, with two filters that all four of its counters share. */
#define INTEL_SLICE(name_, most, filter0_bits, filter1_bits) \
	UNCORE_UNIT(PMG_UNIT_SLICE, name_, "L3 slice"), \
	.n_instances = (most), .instance_step = 0x10, .never_empty = true, \
	.banks = { MSR_COUNTERS("CBOX@C#", 4, 48, 0xe01, 0xe08) }, \
	.extras = { { 0xe05, (filter0_bits), 0 }, { 0xe06, (filter1_bits), 1 } }, \
	.client_bits = UNCORE_BITS | UNCORE_TID, BOX_CONTROL(0xe00)

/* Bits 15:14 choose the C-state of an occupancy event, and the filter holds four frequency bands. */
#define INTEL_PCU \
	UNCORE_UNIT(PMG_UNIT_PCU, "pcu", "the power unit"), \
	.banks = { MSR_COUNTERS("WBOX#", 4, 48, 0x711, 0x717) }, \
	.extras = { { 0x715, UINT32_MAX, 0 } }, .uses = PMG_TABLE(pmg_intel_pcu_bands), \
	.client_bits = 0xdf84c0ff, BOX_CONTROL(0x710)

#define PCU_NO_STATE { 0xc0ff, 0x80, 0 } /* an occupancy of no C-state at all */

#define INTEL_UBOX(bits) \
	UNCORE_UNIT(PMG_UNIT_UBOX, "ubox", "the system unit"), \
	.banks = { MSR_COUNTERS("UBOX#", 2, bits, 0x705, 0x709), CLOCK_COUNTER("UBOXFIX", 0x703, 0x704) }, \
	.constraints = PMG_TABLE(pmg_intel_ubox_constraints), \
	.client_bits = 0x1f84ffff, .probe = PMG_BOX_CLOCK
/* clang-format on */

extern const struct pmg_constraint pmg_intel_imc_constraints[2], pmg_intel_ubox_constraints[3];
extern const struct pmg_extra_use pmg_intel_pcu_bands[4];
