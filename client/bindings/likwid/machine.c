/* The calls that describe the machine. */
#include "client/bindings/likwid/loader.h"

PMG_MACHINE_CALLS(PMG_FORWARD, PMG_FORWARD_VOID)

/* Each of ours makes up for a missing init call. */
void pmg_init_machine_and_timer(void)
{
}

void HPMmode(int mode)
{
	(void)mode;
}

void HPMfinalize(void)
{
}

int affinity_threadGetProcessorId(void)
{
	return likwid_getProcessorId();
}

int affinity_processGetProcessorId(void)
{
	return likwid_getProcessorId();
}

void affinity_pinThread(int cpu)
{
	likwid_pinThread(cpu);
}

void affinity_pinProcess(int cpu)
{
	likwid_pinProcess(cpu);
}
