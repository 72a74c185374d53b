/* Placement: an exact matching of events to the counters of one box. */
#pragma once

#include "arch/unit.h"

struct pmg_want {
	uint32_t counters;  /* those it may use */
	uint32_t preferred; /* tried first; then the others from the top down */
	bool optional;	    /* placed only if that costs no other event its place */
	int counter;	    /* the result, or -1 */
};

/*
 * Gives each want a counter of its own; the caller merges identical settings first. If any
 * assignment places all that are not optional, this finds one, and returns true.
 */
bool pmg_place(struct pmg_want *wants, size_t n);
