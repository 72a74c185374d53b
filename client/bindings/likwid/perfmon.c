/* The calls that measure. They share no structure with their caller, so they suit any LIKWID's. */
#include "client/bindings/likwid/loader.h"

PMG_PERFMON_CALLS(PMG_FORWARD, PMG_FORWARD_VOID)

int perfmon_init(int n_cpus, const int *cpus)
{
	pmg_init_machine_and_timer();

	const struct pmg_perfmon *calls = pmg_perfmon_enter();
	int r = calls ? calls->perfmon_init(n_cpus, cpus) : -ELIBACC;
	pmg_perfmon_leave();
	return r;
}

void perfmon_setVerbosity(int level)
{
	(void)level;
}
