#include "accessd/hardware/rmids.h"

#include "accessd/hardware/rmid_pool.h"

struct asker {
	struct box box; /* a copy, which can ask about any RMID */
	enum fault fault;
};

void rmids_open(struct node *node)
{
	size_t n_pools = node->n_domains[PMG_SCOPE_L3] * node->pmu.units[PMG_UNIT_RDT].rmids.parts;

	node->rmid_pools = calloc_or_exit(n_pools, sizeof(*node->rmid_pools));
}

static struct rmid_pool *pool_of(const struct box *box)
{
	size_t parts = box->unit->rmids.parts, l3 = box->cpu->at.index[PMG_SCOPE_L3];

	return &box->node->rmid_pools[l3 * parts + box->cpu->numa_node % parts];
}

static bool read_occupancy(void *context, uint32_t rmid, uint64_t *bytes)
{
	struct asker *asker = context;
	uint64_t lines = 0;

	asker->box.rmid = rmid;
	asker->fault = count_read(&asker->box, PMG_RDT_OCCUPANCY, 0, &lines);
	*bytes = pmg_rdt_bytes(asker->box.unit, PMG_RDT_OCCUPANCY, rmid, lines);
	return !asker->fault;
}

static void survey(void *context, struct rmid_pool *pool)
{
	const struct box *box = &((struct asker *)context)->box;
	uint64_t content;

	for_each_box (other, box->node)
		if (other->unit == box->unit && !other->rmid && pool_of(other) == pool &&
		    !register_read(field_of(other, PMG_FIELD_RMID, 0, 0), &content))
			rmid_seen(pool, content & PMG_RDT_RMID_BITS);
}

enum fault rmid_assign(struct box *box, uid_t uid)
{
	struct asker asker = { *box };
	struct rmid_reader reader = { box->unit->rmids.count, read_occupancy, survey, &asker };
	struct rmid_pool *pool = pool_of(box);
	enum rmid_choice choice = rmid_choose(pool, &reader, uid, now_ns());

	if (choice == RMID_UNREADABLE)
		return asker.fault;
	if (choice != RMID_CHOSEN)
		return choice == RMID_CAPPED ? FAULT_RMID_CAP : FAULT_NO_RMID;
	enum fault fault = field_set(field_of(box, PMG_FIELD_RMID, 0, pool->last_given));
	if (!fault)
		box->rmid = rmid_take(pool, uid);
	return fault;
}

void rmid_release(struct box *box)
{
	if (box->rmid)
		rmid_give_back(pool_of(box), box->rmid);
	box->rmid = 0;
}
