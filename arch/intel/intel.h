/* What Intel's models have in common. Each generation's own tables are in a file of its own. */
#pragma once

#include "arch/rdt.h"

extern const struct pmg_model pmg_hsx, pmg_bdx, pmg_skx, pmg_clx, pmg_icx, pmg_spr, pmg_emr,
	pmg_gnr, pmg_srf, pmg_cwf, pmg_intel;

/* clang-format off */
/* Constraints on an event code, on a code and unit mask, and on a whole encoding in any ring. */
#define INTEL_CODE(code, counters) { 0xff, (code), (counters) }
#define INTEL_CODES(first, last, counters) { 0xff, (first), (counters), .span = (last) - (first) }
#define INTEL_EVENT(code, umask, counters) { 0xffff, PMG_EVENT(code, umask), (counters) }
#define INTEL_EXACTLY(config, counters) \
	{ ~(PMG_USER | PMG_KERNEL | PMG_ANY_THREAD), (config), (counters) }

/*
 * Every core's constraints begin with these. The first seven are in the order of CPUID 0xA's list
 * of missing events.
 */
#define INTEL_ARCHITECTURAL_EVENTS \
	INTEL_EXACTLY(PMG_EVENT(0x3c, 0), PMG_GENERAL_COUNTERS | PMG_BIT(PMG_FIXED(1))), \
	INTEL_EXACTLY(PMG_EVENT(0xc0, 0), PMG_GENERAL_COUNTERS | PMG_BIT(PMG_FIXED(0))), \
	INTEL_EVENT(0x3c, 0x01, PMG_GENERAL_COUNTERS), \
	INTEL_EVENT(0x2e, 0x4f, PMG_GENERAL_COUNTERS), INTEL_EVENT(0x2e, 0x41, PMG_GENERAL_COUNTERS), \
	INTEL_EVENT(0xc4, 0x00, PMG_GENERAL_COUNTERS), INTEL_EVENT(0xc5, 0x00, PMG_GENERAL_COUNTERS), \
	INTEL_EXACTLY(PMG_REF_CYCLES, PMG_BIT(PMG_FIXED(2)))
/* It counts nothing on a general counter. */
#define NO_EVENT_0 INTEL_CODE(0x00, 0)

/*
 * A client may set the event, unit mask, rings, edge, AnyThread, invert and counter mask. It may
 * not set pin control (19), the interrupt (20), or anything from 32 up, which includes PEBS.
 */
#define INTEL_PMU \
	.name = "core", .title = "the core PMU", .id = PMG_UNIT_CORE, \
	.scope = PMG_SCOPE_CPU, .grant = PMG_GRANT_CORE, \
	.banks[0] = { .name = "PMC#", .kind = PMG_CONTROL_SELECT, .count = 8, .bits = 48, \
		      .control = { 0x186, 1 }, .value = { 0xc1, 1 }, .preload = { 0x4c1, 1 }, \
		      .global_bits = PMG_BIT(0), .has_rdpmc = true }, \
	.banks[1] = { .name = "FIXC#", .kind = PMG_CONTROL_NIBBLE, .first = PMG_FIXED(0), .count = 3, \
		      .bits = 48, .control = { 0x38d, 0 }, .value = { 0x309, 1 }, .preload = { 0x309, 1 }, \
		      .global_bits = PMG_BIT(32), .has_rdpmc = true, .rdpmc = 1U << 30 }, \
	.kernel_bits = PMG_KERNEL, .uncore_bits = PMG_ANY_THREAD, \
	.enable = PMG_BIT(22), .probe = PMG_EVENT(0x3c, 0) | PMG_USER | PMG_KERNEL, \
	.global_enable = 0x38f, .start = PMG_BIT(45), .wrap_ms = 60000

/* Up to Cascade Lake a thread has four general counters with SMT on. Then eight, and no AnyThread. */
#define INTEL_CORE INTEL_PMU, .counters = 0xf | 0x7 << PMG_FIXED(0), .client_bits = 0xffa7ffff
#define INTEL_WIDE_CORE_BITS 0xff87ffff
#define INTEL_WIDE_CORE INTEL_PMU, .client_bits = INTEL_WIDE_CORE_BITS

/* The slots counter, and PERF_METRICS with its @n_shares bytes. */
#define INTEL_SLOTS(n_shares) \
	.banks[2] = { .name = "FIXC3", .kind = PMG_CONTROL_NIBBLE, .first = PMG_FIXED(3), .count = 1, \
		      .bits = 48, .control = { 0x38d }, .value = { 0x30c }, .preload = { 0x30c }, \
		      .global_bits = PMG_BIT(35) | PMG_BIT(48), .has_shares = true, \
		      .has_rdpmc = true, .rdpmc = 1U << 30 | 3 }, \
	.banks[3] = { .name = "TMA#", .first = PMG_FIXED(4), .count = (n_shares), .bits = 64, \
		      .value = { 0x329 }, .preload = { 0x329 } }
#define INTEL_SLOTS_EVENTS(n_shares) \
	INTEL_EXACTLY(PMG_SLOTS, PMG_BIT(PMG_FIXED(3))), \
	{ ~(PMG_USER | PMG_KERNEL | PMG_EVENT(0, (n_shares) - 1)), PMG_SHARE(0), PMG_BIT(PMG_FIXED(3)) }

/* Event 0x3c with mask 1 counts at the TSC's rate from Sapphire Rapids on, and far slower before. */
#define INTEL_REF_CYCLES_STAND_IN { PMG_REF_CYCLES, PMG_EVENT(0x3c, 0x01), PMG_FIXED(2) }
#define INTEL_SLOTS_STAND_IN { PMG_SLOTS, PMG_EVENT(0xa4, 0x01), PMG_FIXED(3) }

/* Offcore responses, with an extra register for each of their two events. */
#define INTEL_OFFCORE_EXTRAS(bits) { 0x1a6, (bits), 0 }, { 0x1a7, (bits), 0 }
#define INTEL_OFFCORE_USE(code, extra) /* it takes both a request and a response */ \
	{ 0xff, (code), (extra), PMG_BITS(15, 0) }, { 0xff, (code), (extra), PMG_BITS(63, 16) }
#define INTEL_OFFCORE_USES INTEL_OFFCORE_USE(0xb7, 0), INTEL_OFFCORE_USE(0xbb, 1)
#define INTEL_OFFCORE_ALTERNATES .alternates = { PMG_EVENT(0xb7, 0x01), PMG_EVENT(0xbb, 0x01) }

/* A scale of 0 is replaced by the unit in MSR_RAPL_UNITS. */
#define INTEL_ENERGY_COUNTER(number, address) \
	PMG_FREE_COUNTER("PWR" #number, number, 32, address), .zero_is_absent = true
#define INTEL_ENERGY \
	.id = PMG_UNIT_ENERGY, .name = "energy", .title = "the energy counter", .quantity = "J", \
	.scope = PMG_SCOPE_SOCKET, .grant = PMG_GRANT_ENERGY, .wrap_ms = 60000, /* 65,536 J at 1 kW */ \
	.banks[0] = { INTEL_ENERGY_COUNTER(0, 0x611) }, .banks[1] = { INTEL_ENERGY_COUNTER(1, 0x639) }
#define INTEL_DRAM_ENERGY INTEL_ENERGY_COUNTER(3, 0x619)
#define INTEL_PLATFORM_ENERGY INTEL_ENERGY_COUNTER(4, 0x64d)
/* Up to Ice Lake. Intel rounds it to 15.3 uJ, and we take the 2^-16 J that Linux's perf driver uses. */
#define INTEL_FIXED_DRAM_UNIT 0x1p-16

#define INTEL_SENSORS \
	&pmg_intel_clocks, &pmg_intel_core_sleep, &pmg_intel_socket_sleep, \
	&pmg_intel_core_heat, &pmg_intel_socket_heat, &pmg_rdt
#define INTEL_FREE_RUNNING &pmg_intel_energy, INTEL_SENSORS

/* From Skylake on, servers have no C3 or C7. Before Ice Lake they have no counter for C1. */
#define INTEL_LACKS_SLEEP(core_states) \
	.lacks = { [PMG_UNIT_CORE_SLEEP] = (core_states) | PMG_BIT(3) | PMG_BIT(7), \
		   [PMG_UNIT_SOCKET_SLEEP] = PMG_BIT(3) | PMG_BIT(7) }
#define INTEL_SERVER(number) .vendor = "GenuineIntel", .family = 6, .numbers[0] = { (number), (number) }
/* A Xeon D is the same design for one socket, so it has no links. */
#define INTEL_XEON_D(number) .numbers[1] = { (number), (number), .without = PMG_BIT(PMG_UNIT_LINK) }
/* clang-format on */

extern const struct pmg_unit pmg_intel_energy, pmg_intel_clocks, pmg_intel_core_sleep,
	pmg_intel_socket_sleep, pmg_intel_core_heat, pmg_intel_socket_heat;

void pmg_intel_adapt(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader);

/* For a package of several dies, each of which has an uncore and energy counters of its own. */
void pmg_intel_split_dies(struct pmg_pmu *pmu);

/* There can be more slices than cores. If the chip has not @told, those that tick are counted. */
void pmg_intel_fit_slices(struct pmg_pmu *pmu, const struct pmg_machine_reader *reader,
			  size_t told);
