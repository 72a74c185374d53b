/* Counters that always run and are never written: energy, clocks, sleep states and temperature. */
#include "arch/intel/intel.h"

/* clang-format off */
const struct pmg_unit pmg_intel_energy = {
	INTEL_ENERGY, .banks[2] = { INTEL_DRAM_ENERGY, .scale = INTEL_FIXED_DRAM_UNIT },
};

const struct pmg_unit pmg_intel_clocks = {
	.id = PMG_UNIT_CLOCKS, .name = "clocks", .title = "the CPU's clock counter",
	.scope = PMG_SCOPE_CPU, .grant = PMG_GRANT_CORE,
	.banks = {
		{ PMG_FREE_COUNTER("TSC", 0, 64, 0x10) },
		{ PMG_FREE_COUNTER("APERF", 1, 64, 0xe8), .zero_is_absent = true },
		{ PMG_FREE_COUNTER("MPERF", 2, 64, 0xe7), .zero_is_absent = true },
	},
	.wrap_ms = PMG_NEVER_WRAPS,
};

/* A counter's number is that of its C-state. It counts at the rate of the TSC. */
const struct pmg_unit pmg_intel_core_sleep = {
	.id = PMG_UNIT_CORE_SLEEP, .name = "core-sleep", .title = "the core's residency counter",
	.scope = PMG_SCOPE_CORE, .grant = PMG_GRANT_CORE,
	.banks = {
		{ PMG_FREE_COUNTER("CC1", 1, 64, 0x660) },
		{ PMG_FREE_COUNTER("CC3", 3, 64, 0x3fc) },
		{ PMG_FREE_COUNTER("CC6", 6, 64, 0x3fd) },
		{ PMG_FREE_COUNTER("CC7", 7, 64, 0x3fe) },
	},
	.wrap_ms = PMG_NEVER_WRAPS,
};

const struct pmg_unit pmg_intel_socket_sleep = {
	.id = PMG_UNIT_SOCKET_SLEEP, .name = "socket-sleep", .title = "the socket's residency counter",
	.scope = PMG_SCOPE_SOCKET, .grant = PMG_GRANT_UNCORE,
	.banks = {
		{ PMG_FREE_COUNTER("PC2", 2, 64, 0x60d) },
		{ PMG_FREE_COUNTER("PC3", 3, 64, 0x3f8) },
		{ PMG_FREE_COUNTER("PC6", 6, 64, 0x3f9) },
		{ PMG_FREE_COUNTER("PC7", 7, 64, 0x3fa) },
	},
	.wrap_ms = PMG_NEVER_WRAPS,
};

/* Bits 22:16 are degrees below the highest temperature that the part allows. */
const struct pmg_unit pmg_intel_core_heat = {
	.id = PMG_UNIT_CORE_HEAT, .name = "core-heat", .title = "the core's thermometer", .quantity = "C",
	.scope = PMG_SCOPE_CORE, .grant = PMG_GRANT_CORE,
	.banks = { { PMG_FREE_COUNTER("TMP0", 0, 32, 0x19c), .scale = 1,
		     .level = { PMG_BITS(22, 16), .valid = PMG_BIT(31) } } },
	.wrap_ms = PMG_NEVER_WRAPS,
};

const struct pmg_unit pmg_intel_socket_heat = {
	.id = PMG_UNIT_SOCKET_HEAT, .name = "socket-heat", .title = "the socket's thermometer", .quantity = "C",
	.scope = PMG_SCOPE_SOCKET, .grant = PMG_GRANT_UNCORE,
	.banks = { { PMG_FREE_COUNTER("TMP1", 0, 32, 0x1b1), .scale = 1, .level = { PMG_BITS(22, 16) } } },
	.wrap_ms = PMG_NEVER_WRAPS,
};
/* clang-format on */
