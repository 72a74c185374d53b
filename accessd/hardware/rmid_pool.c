#include "accessd/hardware/rmid_pool.h"

/* What has to read every RMID or every CPU is not repeated sooner than this. */
#define REST_NS UINT64_C(100000000)

static enum rmid_choice check_drained(struct rmid_pool *pool, const struct rmid_reader *reader,
				      uint32_t rmid)
{
	uint64_t bytes;

	if (!reader->occupancy(reader->context, rmid, &bytes))
		return RMID_UNREADABLE;
	if (bytes > PMG_RDT_DRAINED)
		return RMID_NONE_LEFT;
	pool->rmids[rmid].draining = false;
	return RMID_CHOSEN;
}

static bool over_cap(struct rmid_pool *pool, const struct rmid_reader *reader, uint32_t owner,
		     bool look_again)
{
	uint32_t n_draining = 0;

	for (uint32_t rmid = 1; rmid < reader->n_rmids; rmid++) {
		if (!pool->rmids[rmid].draining || pool->rmids[rmid].owner != owner)
			continue;
		if (!look_again || check_drained(pool, reader, rmid) != RMID_CHOSEN)
			n_draining++;
	}
	return n_draining >= reader->n_rmids / 2;
}

static bool is_capped(struct rmid_pool *pool, const struct rmid_reader *reader, uint32_t owner,
		      uint64_t now_ns)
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

enum rmid_choice rmid_choose(struct rmid_pool *pool, const struct rmid_reader *reader,
			     uint32_t owner, uint64_t now_ns)
{
	uint32_t highest = reader->n_rmids - 1;

	if (is_capped(pool, reader, owner, now_ns))
		return RMID_CAPPED;
	if (now_ns < pool->exhausted_ns + REST_NS)
		return RMID_NONE_LEFT;
	/* Another tool may have given out an RMID that holds nothing yet. */
	if (now_ns >= pool->surveyed_ns + REST_NS) {
		pool->surveyed_ns = now_ns;
		reader->survey(reader->context, pool);
	}
	for (uint32_t i = 0; i < highest; i++) {
		uint32_t rmid = pool->last_given % highest + 1;
		pool->last_given = rmid;
		if (pool->rmids[rmid].in_use || pool->rmids[rmid].carried_ns == pool->surveyed_ns)
			continue;
		enum rmid_choice choice = check_drained(pool, reader, rmid);
		if (choice != RMID_NONE_LEFT)
			return choice;
	}
	pool->exhausted_ns = now_ns;
	return RMID_NONE_LEFT;
}

void rmid_seen(struct rmid_pool *pool, uint64_t rmid)
{
	if (rmid < PMG_RDT_MAX_RMIDS)
		pool->rmids[rmid].carried_ns = pool->surveyed_ns;
}

uint32_t rmid_take(struct rmid_pool *pool, uint32_t owner)
{
	pool->rmids[pool->last_given] = (struct rmid_state){ .owner = owner, .in_use = true };
	return pool->last_given;
}

void rmid_give_back(struct rmid_pool *pool, uint32_t rmid)
{
	pool->rmids[rmid].in_use = false;
	pool->rmids[rmid].draining = true;
}
