pmugate-marker(3)

# NAME

libpmugate-marker - hardware performance counters for regions of a program

# SYNOPSIS

```
#include <pmugate-marker.h>

PMG_BEGIN("triad");
PMG_END("triad");

cc program.c $(pkg-config --cflags --libs pmugate-marker)
```

# DESCRIPTION

Under *pmugate stat -m*, markers count named regions for each thread. Otherwise
they do nothing. There is nothing to initialise or close. Regions may nest and
overlap, and a pair begins and ends in one thread. Counters belong to CPUs, so
pin the threads with *-C*. No call may be made from a signal handler.

*pmg_marker_begin*(_name_), *pmg_marker_end*(_name_)
	Begin and end a region. A name may be any text.

*pmg_region_get*(_name_)
	Gives a handle that any thread can use at any time, or NULL past a limit.

*pmg_region_begin*(_region_), *pmg_region_end*(_region_)
	Begin and end a region without looking up its name.

*pmg_region_prepare*(_region_)
	Does the set-up now that this thread's first begin would have to do.

*pmg_region_read*(_region_, _&totals_, _values_, _n_)
	Gives this thread's totals and up to _n_ values, and returns the number of
	events. A doubtful value is NaN.

*pmg_marker_event*(_index_)
	The name of the event behind a value, or NULL.

*pmg_region_reset*(_region_)
	Zeroes this thread's totals, and those that it shares with its socket.

*pmg_marker_next_group*()
	Makes the next *-g* the current group. Call it while no region is open.

The macros *PMG_BEGIN*, *PMG_END*, *PMG_REGION_GET*, *PMG_REGION_BEGIN* and
*PMG_REGION_END* make the first five calls, and compile to nothing with
*-DPMG_MARKERS=0*.

# ERRORS

*-ENODEV*
	The program does not run under *pmugate stat -m*.

*-EALREADY*
	The region was open already, and its pair starts again.

*-ENOENT*
	The region was not open.

*-EBUSY*
	An open region cannot be reset.

*-EINVAL*
	A NULL name or handle.

*-ENOSPC*
	A limit was reached, and the report says which.

# SEE ALSO

*pmugate*(1), *pmugate*(3). The manual's _markers.md_ has C++, Fortran and LIKWID's macros.
