/* Prints what LIKWID's functions return. The arguments are two CPUs. */
#include <likwid.h>
#include <stdio.h>
#include <stdlib.h>

#define SHOW(call) printf("%d\n", call)

int main(int argc, char **argv)
{
	if (argc != 3)
		return 1;
	SHOW(likwid_pinProcess((int)strtol(argv[1], NULL, 10)));
	SHOW(likwid_getProcessorId());
	SHOW(likwid_pinThread((int)strtol(argv[2], NULL, 10)));
	SHOW(likwid_getProcessorId());
	SHOW(likwid_pinThread(-1));
	SHOW(likwid_pinThread(1 << 20));

	SHOW(likwid_markerStopRegion("tag"));
	SHOW(likwid_markerStartRegion("tag"));
	SHOW(likwid_markerStartRegion("tag"));
	SHOW(likwid_markerResetRegion("tag"));
	SHOW(likwid_markerStopRegion("tag"));
	SHOW(likwid_markerWriteFile("results"));
	return 0;
}
