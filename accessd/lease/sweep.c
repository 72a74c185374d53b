#include "accessd/lease/sweep.h"

static bool stage_visits(const struct stage *stage, const struct claim *claim)
{
	if (stage->claims == ALL_CLAIMS)
		return true;
	if (claim->box->unit->scope == PMG_SCOPE_CPU)
		return stage->claims == CLAIMS_ON_CPUS;
	return stage->claims == CLAIMS_ON_SHARED_BOXES;
}

bool sweep_go_on(struct sweep *sweep, uint64_t pause_at)
{
	struct lease *lease = sweep->lease;

	lease->next_turn_ns = NEVER; /* until pace_hurry() */
	sweep->checked = NULL;
	while (sweep->stage->visit && sweep->result == WIRE_OK) {
		const struct stage *stage = sweep->stage;
		if (sweep->n_passed == lease->n_claims) {
			if (stage->finish)
				stage->finish(sweep);
			sweep->stage++;
			sweep->n_passed = 0;
			continue;
		}
		if (lease->all->node->n_accesses >= pause_at)
			return false;
		struct claim *claim = &lease->claims[sweep->n_passed++];
		if (stage_visits(stage, claim))
			stage->visit(claim, sweep);
	}
	return true;
}
