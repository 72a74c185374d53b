/* What Intel's models have in common. Each generation's own tables are in a file of its own. */
#pragma once

#include "arch/model.h"

extern const struct pmg_model pmg_hsx, pmg_bdx, pmg_skx, pmg_clx, pmg_intel;

/* clang-format off */
/* Constraints on an event code, on a code and unit mask, and on a whole encoding in any ring. */
#define INTEL_CODE(code, counters) { 0xff, (code), (counters) }
#define INTEL_EVENT(code, umask, counters) { 0xffff, PMG_EVENT(code, umask), (counters) }
#define INTEL_EXACTLY(config, counters) \
	{ ~(PMG_USER | PMG_KERNEL | PMG_ANY_THREAD), (config), (counters) }

/* Event code 0 counts nothing on a general counter. */
#define INTEL_FIXED_EVENTS \
	INTEL_EXACTLY(PMG_EVENT(0x3c, 0), PMG_GENERAL_COUNTERS | PMG_BIT(PMG_FIXED(1))), \
	INTEL_EXACTLY(PMG_EVENT(0xc0, 0), PMG_GENERAL_COUNTERS | PMG_BIT(PMG_FIXED(0))), \
	INTEL_EXACTLY(PMG_REF_CYCLES, PMG_BIT(PMG_FIXED(2))), \
	INTEL_CODE(0x00, 0)

/*
 * A client may set the event, unit mask, rings, edge, AnyThread, invert and counter mask. It may
 * not set pin control (19), the interrupt (20), or anything from 32 up, which includes PEBS.
 */
#define INTEL_CORE \
	.name = "core", .title = "the core PMU", .id = PMG_UNIT_CORE, \
	.scope = PMG_SCOPE_CPU, .grant = PMG_GRANT_CORE, \
	.banks = { \
		{ .name = "PMC#", .kind = PMG_CONTROL_SELECT, .count = 8, .bits = 48, \
		  .control = { 0x186, 1 }, .value = { 0xc1, 1 }, .preload = { 0x4c1, 1 }, \
		  .has_rdpmc = true }, \
		{ .name = "FIXC#", .kind = PMG_CONTROL_NIBBLE, .first = PMG_FIXED(0), .count = 3, \
		  .bits = 48, .control = { 0x38d, 0 }, .value = { 0x309, 1 }, \
		  .preload = { 0x309, 1 }, .global_bit = 32, .has_rdpmc = true, \
		  .rdpmc = 1U << 30 }, \
	}, \
	.counters = 0xf | 0x7 << PMG_FIXED(0), \
	.client_bits = 0xffa7ffff, .kernel_bits = PMG_KERNEL, .uncore_bits = PMG_ANY_THREAD, \
	.enable = PMG_BIT(22), .probe = PMG_EVENT(0x3c, 0) | PMG_USER | PMG_KERNEL, \
	.global_enable = 0x38f, .start = PMG_BIT(45), .wrap_ms = 60000

/* A memory channel in PCI configuration space, from Haswell-EP to Cascade Lake. */
#define INTEL_PCI_IMC \
	.name = "imc", .title = "memory channel", .id = PMG_UNIT_IMC, .access = PMG_ACCESS_PCI, \
	.scope = PMG_SCOPE_SOCKET, .grant = PMG_GRANT_UNCORE, \
	.banks = { \
		{ .name = "MBOX@C#", .kind = PMG_CONTROL_SELECT, .count = 4, .bits = 48, \
		  .control = { 0xd8, 4 }, .value = { 0xa0, 8 } }, \
		{ .name = "MBOX@FIX", .kind = PMG_CONTROL_ENABLE, .first = PMG_FIXED(0), .count = 1, \
		  .bits = 48, .control = { 0xf0, 0 }, .value = { 0xd0, 0 } }, \
	}, \
	.constraints = PMG_TABLE(pmg_intel_box_clock), \
	.client_bits = 0xff84ffff, .enable = PMG_BIT(22), .reset = PMG_BIT(17), \
	.probe = PMG_EVENT(0x00, 0), \
	.box_freeze = { .address = 0xf4, .frozen = PMG_BIT(8), .reset = PMG_BITS(1, 0) }, \
	.wrap_ms = 60000

/* clang-format on */

extern const struct pmg_constraint pmg_intel_box_clock[2];
extern const struct pmg_unit pmg_intel_energy;

void pmg_intel_adapt(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader);
