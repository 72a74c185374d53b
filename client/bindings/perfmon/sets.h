/* The sets that LIKWID's calls know by number. */
#pragma once

#include "client/bindings/perfmon/perfmon.h"
#include "client/bindings/perfmon/set.h"

/* A negative @number means the active set. NULL if there is no such set. */
struct pmg_set *pmg_sets_find(int number);

/* As in struct pmg_perfmon. A program with no sets of its own gets those of its markers. */
void pmg_sets_follow_markers(int n_switches, pmg_marker_event_call *marker_event);

/* The markers have ended. Their sets stay, with LIKWID's rows, for reading the marker file. */
void pmg_sets_leave_markers(void);

struct pmg_set_list {
	struct pmg_threads threads;
	struct pmg_set **items;
	size_t n;
};

/* Opens the set of each part of $LIKWID_EVENTS. Clear @sets in any case. */
int pmg_set_list_of_markers(struct pmg_set_list *sets, enum pmg_set_rows rows);
void pmg_set_list_clear(struct pmg_set_list *sets);
