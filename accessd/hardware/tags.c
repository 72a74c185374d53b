#include "accessd/hardware/tags.h"

#include "accessd/hardware/kernel.h"
#include "arch/rdt.h"

/* What has to read every tag or every CPU is not repeated sooner than this. */
#define REST (100 * MILLISECOND)

/* The tags of one L3, or of one NUMA node's part of it. Tag 0 is everyone's. */
struct tag_pool {
	struct tag_pool *next;
	uint32_t l3, part, last_given;
	uint64_t exhausted_ns, capped_ns, surveyed_ns;
	uid_t capped;
	struct tag {
		uint64_t carried_ns; /* the last survey that found it on a CPU */
		uid_t uid;
		bool in_use, draining;
	} tags[];
};

enum fault tags_refused(const struct box *box)
{
	return box->unit->tags.count ? kernel_owns_tags() : FAULT_NONE;
}

static struct tag_pool *pool_of(struct box *box)
{
	uint32_t l3 = box->cpu->at.index[PMG_SCOPE_L3],
		 part = box->cpu->numa_node % box->unit->tags.parts;
	struct tag_pool *pool = box->node->tag_pools;

	while (pool && (pool->l3 != l3 || pool->part != part))
		pool = pool->next;
	if (!pool &&
	    (pool = calloc(1, sizeof(*pool) + box->unit->tags.count * sizeof(struct tag)))) {
		*pool = (struct tag_pool){ box->node->tag_pools, l3, part };
		box->node->tag_pools = pool;
	}
	return pool;
}

/* The cache is asked, so that the tags of other tools and of an earlier daemon are seen too. */
static enum fault look_at(struct box *box, struct tag_pool *pool, uint32_t tag)
{
	struct box asker = *box;
	uint64_t lines = 0;

	asker.tag = tag;
	enum fault fault = count_read(&asker, PMG_RDT_OCCUPANCY, 0, &lines);
	if (!fault && pmg_rdt_bytes(box->unit, PMG_RDT_OCCUPANCY, tag, lines) > PMG_RDT_DRAINED)
		return FAULT_NO_TAG;
	pool->tags[tag].draining &= fault != FAULT_NONE;
	return fault;
}

/* Another tool may have given out a tag that holds nothing yet. */
static void survey(struct box *box, struct tag_pool *pool, uint64_t now)
{
	pool->surveyed_ns = now;
	for_each_box (other, box->node) {
		if (other->unit != box->unit || other->tag || pool_of(other) != pool)
			continue;
		struct field field = field_of(other, PMG_FIELD_TAG, 0, 0);
		uint64_t content = 0;
		if (!register_read(&field, &content) &&
		    (content & field.at.mask) < box->unit->tags.count)
			pool->tags[content & field.at.mask].carried_ns = now;
	}
}

static bool over_cap(struct box *box, struct tag_pool *pool, uid_t uid, bool look_again)
{
	uint32_t n_draining = 0;

	for (uint32_t tag = 1; tag < box->unit->tags.count; tag++)
		if (pool->tags[tag].draining && pool->tags[tag].uid == uid)
			n_draining += !look_again || look_at(box, pool, tag);
	return n_draining >= box->unit->tags.count / 2;
}

static enum fault choose(struct box *box, struct tag_pool *pool, uid_t uid)
{
	uint32_t highest = box->unit->tags.count - 1;
	uint64_t now = now_ns();

	if (over_cap(box, pool, uid, false)) {
		if (uid == pool->capped && now < pool->capped_ns + REST)
			return FAULT_TAG_CAP;
		if (over_cap(box, pool, uid, true)) {
			pool->capped = uid;
			pool->capped_ns = now;
			return FAULT_TAG_CAP;
		}
	}
	if (now < pool->exhausted_ns + REST)
		return FAULT_NO_TAG;
	if (now > pool->surveyed_ns + REST)
		survey(box, pool, now);
	for (uint32_t i = 0; i < highest; i++) {
		uint32_t tag = pool->last_given = pool->last_given % highest + 1;
		bool taken =
			pool->tags[tag].in_use || pool->tags[tag].carried_ns == pool->surveyed_ns;
		enum fault fault = taken ? FAULT_NO_TAG : look_at(box, pool, tag);
		if (fault != FAULT_NO_TAG)
			return fault;
	}
	pool->exhausted_ns = now;
	return FAULT_NO_TAG;
}

enum fault tag_assign(struct box *box, uid_t uid)
{
	struct tag_pool *pool = pool_of(box);
	enum fault fault = pool ? choose(box, pool, uid) : FAULT_NO_TAG;

	if (fault)
		return fault;
	fault = field_set(field_of(box, PMG_FIELD_TAG, 0, pool->last_given));
	box->tag = fault ? 0 : pool->last_given;
	pool->tags[box->tag] = (struct tag){ .uid = uid, .in_use = true };
	return fault;
}

void tag_release(struct box *box)
{
	if (!box->tag)
		return;
	struct tag *tag = &pool_of(box)->tags[box->tag];
	*tag = (struct tag){ .uid = tag->uid, .draining = true };
	box->tag = 0;
}
