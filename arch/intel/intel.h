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

/* Offcore responses, with an extra register for each of their two events. */
#define INTEL_OFFCORE_EXTRAS(bits) { 0x1a6, (bits), 0 }, { 0x1a7, (bits), 0 }
#define INTEL_OFFCORE_USE(code, extra) /* it takes both a request and a response */ \
	{ 0xff, (code), (extra), PMG_BITS(15, 0) }, { 0xff, (code), (extra), PMG_BITS(63, 16) }
#define INTEL_OFFCORE_USES INTEL_OFFCORE_USE(0xb7, 0), INTEL_OFFCORE_USE(0xbb, 1)
#define INTEL_OFFCORE_ALTERNATES .alternates = { PMG_EVENT(0xb7, 0x01), PMG_EVENT(0xbb, 0x01) }

#define INTEL_FREE_RUNNING \
	&pmg_intel_energy, &pmg_intel_clocks, &pmg_intel_core_sleep, &pmg_intel_socket_sleep, \
	&pmg_intel_core_heat, &pmg_intel_socket_heat
/* clang-format on */

extern const struct pmg_unit pmg_intel_energy, pmg_intel_clocks, pmg_intel_core_sleep,
	pmg_intel_socket_sleep, pmg_intel_core_heat, pmg_intel_socket_heat;

void pmg_intel_adapt(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader);
