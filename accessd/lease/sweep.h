/*
 * A sweep takes the claims of a lease through some stages, each of which visits them in turn. It
 * can pause between any two claims, so that a large lease keeps no other client waiting. Anything
 * may happen to the lease during a pause, except that it is freed. Its passes take no turns
 * meanwhile.
 */
#pragma once

#include "accessd/lease/claim.h"

struct sweep;

/* A list of these ends with one that is all zeros. */
struct stage {
	void (*visit)(struct claim *claim, struct sweep *sweep);
	enum {
		ALL_CLAIMS,
		CLAIMS_ON_CPUS,
		CLAIMS_ON_SHARED_BOXES,
	} claims;
	void (*finish)(struct sweep *sweep); /* may be NULL */
};

struct sweep {
	struct lease *lease;
	const struct stage *stage;
	struct refusal *why;
	enum wire_result result;   /* a stage ends the sweep by setting this and @why */
	size_t n_passed;	   /* claims, in this stage */
	const struct box *checked; /* see box_check_clock() */
};

/* Goes on until the node's n_accesses reaches @pause_at. Returns whether the sweep has ended. */
bool sweep_go_on(struct sweep *sweep, uint64_t pause_at);
