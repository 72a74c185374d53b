/*
 * In libpmugate-preload.so, this file takes the place of machine.c and timer.c. Those calls stay
 * with the program's own LIKWID. A process may have none, and so the references are weak.
 */
#include "client/bindings/likwid/loader.h"

#pragma weak topology_init
#pragma weak numa_init
#pragma weak affinity_init
#pragma weak timer_init

void pmg_init_machine_and_timer(void)
{
	if (!topology_init || !numa_init || !affinity_init || !timer_init)
		return;
	topology_init();
	numa_init();
	affinity_init();
	timer_init();
}
