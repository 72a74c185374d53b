/* The calls that measure. They share no structure with their caller, so they suit any LIKWID's. */
#include "client/bindings/likwid/loader.h"

PMG_PERFMON_CALLS(PMG_FORWARD, PMG_FORWARD_VOID)

void perfmon_setVerbosity(int level)
{
	(void)level;
}
