/* Built twice: with LIKWID's header and library, and with ours. */
#define LIKWID_PERFMON
#include <likwid-marker.h>

#include "tests/bench/markers/subject.h"

void subject_open(void)
{
	LIKWID_MARKER_INIT;
}

void subject_close(void)
{
	LIKWID_MARKER_CLOSE;
}

void *subject_prepare(char *name)
{
	LIKWID_MARKER_REGISTER(name);
	LIKWID_MARKER_START(name);
	LIKWID_MARKER_STOP(name);
	return name;
}

void subject_step(void *region)
{
	step_start();
	LIKWID_MARKER_START(region);
	LIKWID_MARKER_STOP(region);
	step_stop();
}
