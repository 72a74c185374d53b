/* Each question has a connection of its own, which no restart of the daemon can leave stale. */
#include "client/bindings/perfmon/machine.h"

#include <sched.h>

#include "client/bindings/likwid/likwid.h"
#include "client/session/session.h"

int pmg_describe_machine(struct pmg_machine **out)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	cpu_set_t affinity[WIRE_MAX_CPUS / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(affinity), affinity) < 0)
		return -ENODEV;
	int r = pmg_session_open_source(PMG_SOURCE_AUTO, &session, NULL);
	if (r < 0)
		return r;

	const struct pmg_machine *described = pmg_session_machine(session);
	size_t size = sizeof(*described) + described->n_cpus * sizeof(*described->cpus);
	struct pmg_machine *machine = malloc(size);
	if (!machine)
		return -ENOMEM;
	memcpy(machine, described, size);
	for (struct pmg_cpu *cpu = machine->cpus; cpu < machine->cpus + machine->n_cpus; cpu++)
		if (!CPU_ISSET_S(cpu->domain[PMG_SCOPE_CPU], sizeof(affinity), affinity))
			cpu->allowed = false;
	*out = machine;
	return 0;
}

uint32_t pmg_cpus_per_domain(const struct pmg_machine *machine, enum pmg_scope scope)
{
	uint32_t n = 0;

	for (size_t i = 0; i < machine->n_cpus; i++)
		if (machine->cpus[i].domain[scope] == machine->cpus[0].domain[scope])
			n++;
	return n;
}

int HPMinit(void)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;

	return pmg_session_open(NULL, &session, NULL);
}

int HPMaddThread(uint32_t cpu)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;

	int r = pmg_session_open(NULL, &session, NULL);
	if (r == 0 && !pmg_machine_cpu(pmg_session_machine(session), cpu))
		return -ERANGE;
	return r;
}

int cpustr_to_cpulist(const char *list, int *cpus, int room)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	int n = 0;

	if (!list || !cpus)
		return -EINVAL;
	int r = pmg_session_open_source(PMG_SOURCE_AUTO, &session, NULL);
	r = r ?: pmg_session_set_cpus(session, list, NULL);
	if (r < 0)
		return r;
	for (; n < room && pmg_session_cpu(session, n) >= 0; n++)
		cpus[n] = pmg_session_cpu(session, n);
	return n;
}
