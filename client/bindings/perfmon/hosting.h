/*
 * Markers with no wrapper. A program that sets LIKWID's variables itself gets the wrapper's side of
 * the regions in its own process, and a marker file in place of a report.
 */
#pragma once

#include <stdbool.h>

/*
 * Takes the counters for $LIKWID_EVENTS on $LIKWID_THREADS, and calls @attach, which tells whether
 * the markers are now on. If anything fails they stay off, and $LIKWID_FILEPATH stays empty.
 */
void pmg_host_markers(bool (*attach)(void));

/* Writes the regions so far. Returns 0, -ENOTSUP if they are not hosted here, or another -errno. */
int pmg_write_markers(const char *path);

/* Writes the regions to $LIKWID_FILEPATH, and gives the counters back. False if none are hosted. */
bool pmg_close_markers(void);
