/*
 * Chooses among the RMIDs of one L3, or of one NUMA node's part of it. Cache lines keep the
 * RMID that they were filled under, so an RMID is given out again only when it has drained.
 */
#pragma once

#include "arch/rdt.h"

/* It starts as all zeros. RMID 0 is everyone's, and is never chosen. */
struct rmid_pool {
	uint32_t last_given;
	uint32_t capped; /* the last owner who was refused for having too many that drain */
	uint64_t capped_ns, exhausted_ns, surveyed_ns;
	struct rmid_state {
		uint64_t carried_ns; /* the last survey that found it on a CPU */
		uint32_t owner;
		bool in_use, draining;
	} rmids[PMG_RDT_MAX_RMIDS];
};

/* The machine is asked, so that the RMIDs of other tools and of an earlier daemon are seen too. */
struct rmid_reader {
	uint32_t n_rmids;
	bool (*occupancy)(void *context, uint32_t rmid, uint64_t *bytes);
	/* Calls rmid_seen() for the RMID of each CPU of the pool that is not ours. */
	void (*survey)(void *context, struct rmid_pool *pool);
	void *context;
};

enum rmid_choice {
	RMID_CHOSEN, /* it is pool->last_given */
	RMID_NONE_LEFT,
	RMID_CAPPED, /* half of them still drain for this owner */
	RMID_UNREADABLE,
};

enum rmid_choice rmid_choose(struct rmid_pool *pool, const struct rmid_reader *reader,
			     uint32_t owner, uint64_t now_ns);
void rmid_seen(struct rmid_pool *pool, uint64_t rmid);

/* Takes the RMID that was just chosen, and returns it. */
uint32_t rmid_take(struct rmid_pool *pool, uint32_t owner);
void rmid_give_back(struct rmid_pool *pool, uint32_t rmid);
