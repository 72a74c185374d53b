#include "client/session/visit.h"

static void move_to(int cpu)
{
	struct pmg_affinity one = { 0 };

	CPU_SET_S((size_t)cpu, sizeof(one.sets), one.sets);
	sched_setaffinity(0, sizeof(one.sets), one.sets);
}

bool pmg_visit_begin(const struct pmg_session *session, struct pmg_affinity *before)
{
	if (sched_getaffinity(0, sizeof(before->sets), before->sets) < 0)
		return false;
	move_to(pmg_session_cpu(session, 0));
	return true;
}

void pmg_visit_all(const struct pmg_session *session)
{
	int cpu;

	for (size_t i = 0; (cpu = pmg_session_cpu(session, i)) >= 0; i++)
		move_to(cpu);
}

void pmg_visit_others(const struct pmg_session *session, struct pmg_affinity *before)
{
	const size_t size = sizeof(before->sets);
	struct pmg_affinity allowed;
	int cpu;

	if (sched_getaffinity(0, size, allowed.sets) < 0)
		return;

	struct pmg_affinity others = allowed;
	for (size_t i = 0; (cpu = pmg_session_cpu(session, i)) >= 0; i++)
		CPU_CLR_S((size_t)cpu, size, others.sets);
	if (!CPU_COUNT_S(size, others.sets) || CPU_EQUAL_S(size, others.sets, allowed.sets))
		return;
	if (sched_setaffinity(0, size, others.sets) == 0)
		*before = allowed;
}

void pmg_visit_end(const struct pmg_affinity *before)
{
	if (CPU_COUNT_S(sizeof(before->sets), before->sets))
		sched_setaffinity(0, sizeof(before->sets), before->sets);
}
