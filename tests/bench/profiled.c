/*
 * Linked into the daemon that callgrind counts. Its first probes wait for clocks, so their cost
 * depends on chance, and the simulated clocks are most of it. They are not counted.
 */
#include <valgrind/callgrind.h>

#include "accessd/hardware/probe.h"
#include "accessd/server/daemon.h"

__typeof__(probe_node) __real_probe_node, __wrap_probe_node;

void __wrap_probe_node(struct node *node)
{
	CALLGRIND_DUMP_STATS;
	CALLGRIND_STOP_INSTRUMENTATION;
	__real_probe_node(node);
	CALLGRIND_START_INSTRUMENTATION;
}

/* A poll comes by the clock, so a busy host would have more of them. This daemon has none. */
__typeof__(daemon_recheck) __wrap_daemon_recheck;
__typeof__(leases_poll_some) __wrap_leases_poll_some;

void __wrap_daemon_recheck(struct daemon *daemon)
{
	(void)daemon;
}

bool __wrap_leases_poll_some(struct leases *all)
{
	(void)all;
	return true;
}
