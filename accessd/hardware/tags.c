#include "accessd/hardware/tags.h"

#include "accessd/machine/kernel.h"
#include "arch/counting/tags.h"

struct asker {
	struct box box; /* a copy, which can ask about any tag */
	enum fault fault;
};

enum fault tags_refused(const struct box *box)
{
	return box->unit->tags.count ? kernel_owns_tags() : FAULT_NONE;
}

static struct pmg_tag_pool *pool_of(const struct box *box)
{
	size_t parts = box->unit->tags.parts, l3 = box->cpu->at.index[PMG_SCOPE_L3];

	return &box->node->tag_pools[l3 * parts + box->cpu->numa_node % parts];
}

static bool read_occupancy(void *context, uint32_t tag, uint64_t *bytes)
{
	struct asker *asker = context;
	uint64_t lines = 0;

	asker->box.tag = tag;
	asker->fault = count_read(&asker->box, PMG_RDT_OCCUPANCY, 0, &lines);
	*bytes = pmg_rdt_bytes(asker->box.unit, PMG_RDT_OCCUPANCY, tag, lines);
	return !asker->fault;
}

static void survey(void *context, struct pmg_tag_pool *pool)
{
	const struct box *box = &((struct asker *)context)->box;
	uint64_t content;

	for_each_box (other, box->node)
		if (other->unit == box->unit && !other->tag && pool_of(other) == pool &&
		    !register_read(field_of(other, PMG_FIELD_TAG, 0, 0), &content))
			pmg_tag_seen(pool, content & PMG_RDT_TAG_BITS);
}

enum fault tag_assign(struct box *box, uid_t uid)
{
	struct asker asker = { *box };
	struct pmg_tag_reader reader = { box->unit->tags.count, read_occupancy, survey, &asker };
	struct pmg_tag_pool *pool = pool_of(box);
	enum pmg_tag_choice choice = pmg_tag_choose(pool, &reader, uid, now_ns());

	if (choice == PMG_TAG_UNREADABLE)
		return asker.fault;
	if (choice != PMG_TAG_CHOSEN)
		return choice == PMG_TAG_CAPPED ? FAULT_TAG_CAP : FAULT_NO_TAG;
	enum fault fault = field_set(field_of(box, PMG_FIELD_TAG, 0, pool->last_given));
	box->tag = fault ? 0 : pmg_tag_take(pool, uid);
	return fault;
}

void tag_release(struct box *box)
{
	if (box->tag)
		pmg_tag_give_back(pool_of(box), box->tag);
	box->tag = 0;
}
