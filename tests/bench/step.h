/* Counts what a thread executes, by single-stepping it with the trap flag. */
#pragma once

#include <stdbool.h>

enum step_kind {
	STEP_INSTRUCTIONS,
	STEP_INSIDE, /* the most of those from one rdpmc of a counter to its next, with one of the
			two */
	STEP_RDPMC,
	STEP_SYSTEM_CALLS,
	STEP_LOCKED,	  /* instructions that lock the bus: a mutex takes two */
	STEP_ALLOCATIONS, /* calls of malloc() and its kin */
	STEP_ROUND_TRIPS, /* messages sent on a socket */
	STEP_N_KINDS
};

extern const char *const step_names[STEP_N_KINDS];

struct step_counts {
	long of[STEP_N_KINDS];
};

/* False if code with known counts gives others, or if this is not x86-64. */
bool step_init(void);

/* The counts are those of the caller's code between the two. */
void step_start(void);
void step_stop(void);
struct step_counts step_counts(void);
