#include "arch/counting/tags.h"

/* What has to read every tag or every CPU is not repeated sooner than this. */
#define REST_NS UINT64_C(100000000)

static enum pmg_tag_choice look_at(struct pmg_tag_pool *pool, const struct pmg_tag_reader *reader,
				   uint32_t tag)
{
	uint64_t bytes;

	if (!reader->occupancy(reader->context, tag, &bytes))
		return PMG_TAG_UNREADABLE;
	if (bytes > PMG_RDT_DRAINED)
		return PMG_TAG_NONE_LEFT;
	pool->tags[tag].draining = false;
	return PMG_TAG_CHOSEN;
}

static bool over_cap(struct pmg_tag_pool *pool, const struct pmg_tag_reader *reader, uint32_t owner,
		     bool look_again)
{
	uint32_t n_draining = 0;

	for (uint32_t tag = 1; tag < reader->n_tags; tag++)
		if (pool->tags[tag].draining && pool->tags[tag].owner == owner)
			n_draining += !look_again || look_at(pool, reader, tag) != PMG_TAG_CHOSEN;
	return n_draining >= reader->n_tags / 2;
}

static bool is_capped(struct pmg_tag_pool *pool, const struct pmg_tag_reader *reader,
		      uint32_t owner, uint64_t now_ns)
{
	if (!over_cap(pool, reader, owner, false))
		return false;
	if (owner == pool->capped && now_ns < pool->capped_ns + REST_NS)
		return true;
	if (!over_cap(pool, reader, owner, true))
		return false;
	pool->capped = owner;
	pool->capped_ns = now_ns;
	return true;
}

enum pmg_tag_choice pmg_tag_choose(struct pmg_tag_pool *pool, const struct pmg_tag_reader *reader,
				   uint32_t owner, uint64_t now_ns)
{
	uint32_t highest = reader->n_tags - 1;

	if (is_capped(pool, reader, owner, now_ns))
		return PMG_TAG_CAPPED;
	if (now_ns < pool->exhausted_ns + REST_NS)
		return PMG_TAG_NONE_LEFT;
	/* Another tool may have given out a tag that holds nothing yet. */
	if (now_ns >= pool->surveyed_ns + REST_NS) {
		pool->surveyed_ns = now_ns;
		reader->survey(reader->context, pool);
	}
	for (uint32_t i = 0; i < highest; i++) {
		uint32_t tag = pool->last_given = pool->last_given % highest + 1;
		if (pool->tags[tag].in_use || pool->tags[tag].carried_ns == pool->surveyed_ns)
			continue;
		enum pmg_tag_choice choice = look_at(pool, reader, tag);
		if (choice != PMG_TAG_NONE_LEFT)
			return choice;
	}
	pool->exhausted_ns = now_ns;
	return PMG_TAG_NONE_LEFT;
}

void pmg_tag_seen(struct pmg_tag_pool *pool, uint64_t tag)
{
	if (tag < PMG_RDT_MAX_TAGS)
		pool->tags[tag].carried_ns = pool->surveyed_ns;
}

uint32_t pmg_tag_take(struct pmg_tag_pool *pool, uint32_t owner)
{
	pool->tags[pool->last_given] = (struct pmg_tag){ .owner = owner, .in_use = true };
	return pool->last_given;
}

void pmg_tag_give_back(struct pmg_tag_pool *pool, uint32_t tag)
{
	pool->tags[tag].in_use = false;
	pool->tags[tag].draining = true;
}
