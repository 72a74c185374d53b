/*
 * Chooses among the tags (RMIDs) of one L3, or of one NUMA node's part of it. Cache lines keep the
 * tag that they were filled under, so a tag is given out again only when it has drained.
 */
#pragma once

#include "arch/rdt.h"

/* It starts as all zeros. Tag 0 is everyone's, and is never chosen. */
struct pmg_tag_pool {
	uint32_t last_given;
	uint32_t capped; /* the last owner who was refused for having too many that drain */
	uint64_t capped_ns, exhausted_ns, surveyed_ns;
	struct pmg_tag {
		uint64_t carried_ns; /* the last survey that found it on a CPU */
		uint32_t owner;
		bool in_use, draining;
	} tags[PMG_RDT_MAX_TAGS];
};

/* The machine is asked, so that the tags of other tools and of an earlier daemon are seen too. */
struct pmg_tag_reader {
	uint32_t n_tags;
	bool (*occupancy)(void *context, uint32_t tag, uint64_t *bytes);
	/* Calls pmg_tag_seen() for the tag of each CPU of the pool that is not ours. */
	void (*survey)(void *context, struct pmg_tag_pool *pool);
	void *context;
};

enum pmg_tag_choice {
	PMG_TAG_CHOSEN, /* it is pool->last_given */
	PMG_TAG_NONE_LEFT,
	PMG_TAG_CAPPED, /* half of them still drain for this owner */
	PMG_TAG_UNREADABLE,
};

enum pmg_tag_choice pmg_tag_choose(struct pmg_tag_pool *pool, const struct pmg_tag_reader *reader,
				   uint32_t owner, uint64_t now_ns);
void pmg_tag_seen(struct pmg_tag_pool *pool, uint64_t tag);

/* Takes the tag that was just chosen, and returns it. */
uint32_t pmg_tag_take(struct pmg_tag_pool *pool, uint32_t owner);
void pmg_tag_give_back(struct pmg_tag_pool *pool, uint32_t tag);
