#include "client/machine/selection.h"

static void add_cpu(struct pmg_selection *selection, const struct pmg_cpu *cpu)
{
	for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++) {
		uint16_t *place = &selection->places[scope][cpu->domain[scope]];
		if (!*place) {
			selection->domains[scope][selection->n_domains[scope]].cpu = cpu;
			*place = ++selection->n_domains[scope];
		}
		selection->domains[scope][*place - 1].n_cpus++;
	}
}

static void add_bystander(struct pmg_selection *selection, const struct pmg_cpu *cpu)
{
	for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++) {
		int index = pmg_selection_find(selection, scope, cpu->domain[scope]);
		if (index >= 0)
			selection->domains[scope][index].has_others = true;
	}
}

struct pmg_selection *pmg_selection_new(const struct pmg_machine *machine,
					const struct pmg_cpulist *list)
{
	struct pmg_selection *selection =
		calloc(1, sizeof(*selection) + PMG_N_SCOPES * list->n * sizeof(struct pmg_domain));
	if (!selection)
		return NULL;

	selection->machine = machine;
	for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++)
		selection->domains[scope] = selection->storage + scope * list->n;
	for (size_t i = 0; i < list->n; i++)
		add_cpu(selection, pmg_machine_cpu(machine, list->cpus[i]));

	struct wire_cpuset nodes = { 0 };
	for (const struct pmg_cpu *cpu = machine->cpus; cpu < machine->cpus + machine->n_cpus;
	     cpu++) {
		if (pmg_selection_find(selection, PMG_SCOPE_CPU, cpu->domain[PMG_SCOPE_CPU]) < 0)
			add_bystander(selection, cpu);
		selection->n_numa_nodes += !wire_cpuset_has(&nodes, cpu->node);
		wire_cpuset_add(&nodes, cpu->node);
	}
	return selection;
}
