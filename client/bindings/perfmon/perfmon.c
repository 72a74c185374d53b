/* All that this library exports. Its functions have LIKWID's names, but are local to it. */
#include "client/bindings/perfmon/perfmon.h"

#include "client/bindings/perfmon/hosting.h"
#include "client/bindings/perfmon/sets.h"

#define ENTRY(type, name, parameters, arguments) .name = (name),

/* clang-format off */
const struct pmg_perfmon pmg_perfmon = {
	.release = PMG_VERSION,
	.perfmon_init = perfmon_init,
	PMG_PERFMON_CALLS(ENTRY, ENTRY)
	PMG_MACHINE_CALLS(ENTRY, ENTRY)
	.follow_markers = pmg_sets_follow_markers,
	.host_markers = pmg_host_markers,
	.write_markers = pmg_write_markers,
	.close_markers = pmg_close_markers,
};
/* clang-format on */
