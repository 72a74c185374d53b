#include "client/cli/measure/turns.h"

#include "client/base/clock.h"
#include "client/source/daemon/lease.h"

#define NS_PER_MS 1000000

void turns_begin(struct turns *turns, struct pmg_session *session, uint64_t length_ms)
{
	const struct pmg_plan *plan = &pmg_session_lease(session)->plan;

	if (plan->mode != PMG_PLAN_BY_TIMER || plan->n_passes < 2)
		return;
	turns->session = session;
	turns->length_ns = length_ms * NS_PER_MS;
	turns->end_ns = pmg_clock_ns() + turns->length_ns;
}

int64_t turns_tick(struct turns *turns)
{
	uint64_t now = pmg_clock_ns();

	if (now < turns->end_ns)
		return (int64_t)(turns->end_ns - now);
	turns->pass = (turns->pass + 1) % pmg_session_lease(turns->session)->plan.n_passes;
	pmg_session_switch(turns->session, turns->pass);
	turns->end_ns = pmg_clock_ns() + turns->length_ns;
	return (int64_t)turns->length_ns;
}
