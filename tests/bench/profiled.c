/*
 * Linked into the daemon that callgrind counts. Its first probes wait for clocks, so their cost
 * depends on chance, and the simulated clocks are most of it. They are not counted.
 */
#include <valgrind/callgrind.h>

#include "accessd/hardware/probe.h"

__typeof__(probe_boxes) __real_probe_boxes, __wrap_probe_boxes;

void __wrap_probe_boxes(struct node *node, struct box *const *boxes, size_t n)
{
	if (!boxes) {
		CALLGRIND_DUMP_STATS;
		CALLGRIND_STOP_INSTRUMENTATION;
	}
	__real_probe_boxes(node, boxes, n);
	if (!boxes)
		CALLGRIND_START_INSTRUMENTATION;
}
