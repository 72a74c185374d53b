/* Which CPUs are online, and which of them share a core, an L3, a die and a socket. */
#include <stdlib.h>
#include <string.h>

#include "accessd/hardware/kernel.h"
#include "accessd/hardware/node.h"

#define CPU_DIR "/sys/devices/system/cpu"
#define NUMA_DIR "/sys/devices/system/node"

/* Each key names one domain over the whole node. */
static void read_keys(unsigned id, uint64_t keys[PMG_N_SCOPES])
{
	uint64_t socket = kernel_read_number(0, CPU_DIR "/cpu%u/topology/physical_package_id", id);
	uint64_t die = kernel_read_number(0, CPU_DIR "/cpu%u/topology/die_id", id);
	uint64_t core = kernel_read_number(id, CPU_DIR "/cpu%u/topology/core_id", id);
	uint64_t l3 = kernel_read_number(0, CPU_DIR "/cpu%u/cache/index3/shared_cpu_list", id);

	keys[PMG_SCOPE_CPU] = id;
	keys[PMG_SCOPE_SOCKET] = socket;
	keys[PMG_SCOPE_DIE] = socket << 20 | die;
	keys[PMG_SCOPE_L3] = socket << 20 | l3;
	keys[PMG_SCOPE_CORE] = socket << 40 | die << 20 | core;
}

struct keyed_cpu {
	uint64_t keys[PMG_N_SCOPES];
	struct cpu *cpu;
};

static int compare_keys(const void *a, const void *b, void *scope)
{
	uint64_t x = ((const struct keyed_cpu *)a)->keys[*(int *)scope];
	uint64_t y = ((const struct keyed_cpu *)b)->keys[*(int *)scope];

	return (x > y) - (x < y);
}

static void number_domains(struct node *node, struct keyed_cpu *list, int scope)
{
	bool kernels_numbers = scope == PMG_SCOPE_CPU || scope == PMG_SCOPE_SOCKET;
	uint32_t index = 0;

	qsort_r(list, node->n_cpus, sizeof(*list), compare_keys, &scope);
	for (size_t i = 0; i < node->n_cpus; i++) {
		index += i && list[i].keys[scope] != list[i - 1].keys[scope];
		list[i].cpu->index[scope] = index;
		list[i].cpu->domain[scope] = kernels_numbers ? list[i].keys[scope] : index;
	}
	node->n_domains[scope] = index + 1;
}

/* A kernel without NUMA support lists no nodes; then each socket is one. */
static void read_numa_nodes(struct node *node)
{
	struct wire_cpuset nodes, cpus;

	for_each_cpu (cpu, node)
		cpu->numa_node = cpu->domain[PMG_SCOPE_SOCKET];
	kernel_read_cpus(&nodes, NUMA_DIR "/online");
	for (unsigned id = 0; id < WIRE_MAX_CPUS; id++) {
		if (!wire_cpuset_has(&nodes, id) ||
		    kernel_read_cpus(&cpus, NUMA_DIR "/node%u/cpulist", id) < 0)
			continue;
		for_each_cpu (cpu, node)
			if (wire_cpuset_has(&cpus, cpu->domain[PMG_SCOPE_CPU]))
				cpu->numa_node = id;
	}
}

bool topology_read(struct node *node)
{
	int error = kernel_read_cpus(&node->served, CPU_DIR "/online");

	node->n_cpus = wire_cpuset_count(&node->served);
	if (error < 0 || !node->n_cpus)
		return log_failure("cannot read " CPU_DIR "/online; is sysfs mounted?");

	struct keyed_cpu *list = calloc(node->n_cpus, sizeof(*list));
	node->cpus = calloc(node->n_cpus, sizeof(*node->cpus));
	if (!list || !node->cpus) {
		free(list);
		return log_failure("out of memory");
	}
	for (unsigned id = 0, i = 0; i < node->n_cpus; id++) {
		if (!wire_cpuset_has(&node->served, id))
			continue;
		list[i].cpu = &node->cpus[i];
		read_keys(id, list[i++].keys);
	}
	for (int scope = 0; scope < PMG_N_SCOPES; scope++)
		number_domains(node, list, scope);
	free(list);
	read_numa_nodes(node);
	return true;
}
