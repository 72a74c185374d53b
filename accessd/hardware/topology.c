/* Which CPUs are online, and which of them share a core, an L3, a die and a socket. */
#include <stdlib.h>

#include "accessd/hardware/kernel.h"
#include "accessd/hardware/node.h"

#define CPU_DIR "/sys/devices/system/cpu"
#define NUMA_DIR "/sys/devices/system/node"

static struct pmg_location locate(unsigned id)
{
	struct cpu cpu = { .msr = -1 };
	struct pmg_machine_reader reader = cpu_reader(&cpu);

	cpu.at = (struct pmg_location){
		.cpu = id,
		.socket = kernel_read_number(0, CPU_DIR "/cpu%u/topology/physical_package_id", id),
		.die = kernel_read_number(0, CPU_DIR "/cpu%u/topology/die_id", id),
		.l3 = kernel_read_number(0, CPU_DIR "/cpu%u/cache/index3/shared_cpu_list", id),
		.core = kernel_read_number(id, CPU_DIR "/cpu%u/topology/core_id", id),
	};
	const struct pmg_model *model = pmg_model_identify(&reader);
	if (model && model->locate)
		model->locate(&cpu.at, &reader);
	return cpu.at;
}

/* A kernel without NUMA support lists no nodes; then each socket is one. */
static void read_numa_nodes(struct node *node)
{
	struct wire_cpuset nodes, cpus;

	kernel_read_cpus(&nodes, NUMA_DIR "/online");
	for (unsigned id = 0; id < WIRE_MAX_CPUS; id++) {
		if (!wire_cpuset_has(&nodes, id) ||
		    kernel_read_cpus(&cpus, NUMA_DIR "/node%u/cpulist", id) < 0)
			continue;
		node->n_numa_nodes += wire_cpuset_count(&cpus) > 0;
		for_each_cpu (cpu, node)
			if (wire_cpuset_has(&cpus, cpu->at.cpu))
				cpu->numa_node = id;
	}
}

bool topology_read(struct node *node)
{
	int error = kernel_read_cpus(&node->served, CPU_DIR "/online");

	node->n_cpus = wire_cpuset_count(&node->served);
	if (error < 0 || !node->n_cpus)
		return log_failure("cannot read " CPU_DIR "/online; is sysfs mounted?");

	struct pmg_location *list = calloc(node->n_cpus, sizeof(*list));
	node->cpus = calloc(node->n_cpus, sizeof(*node->cpus));
	if (!list || !node->cpus) {
		free(list);
		return log_failure("out of memory");
	}
	for (unsigned id = 0, i = 0; i < node->n_cpus; id++)
		if (wire_cpuset_has(&node->served, id))
			list[i++] = locate(id);
	pmg_number_domains(list, node->n_cpus, node->n_domains);
	for (size_t i = 0; i < node->n_cpus; i++)
		node->cpus[i] = (struct cpu){ list[i], .numa_node = list[i].socket };
	free(list);
	read_numa_nodes(node);
	return true;
}
