/* Which CPUs are online, and which of them share a core, an L3, a die and a socket. */
#include "accessd/machine/kernel.h"
#include "accessd/machine/node.h"

#define ONLINE_CPUS "/sys/devices/system/cpu/online"
#define PRESENT_CPUS "/sys/devices/system/cpu/present"
#define CPU_DIR "/sys/devices/system/cpu/cpu%u/"
#define NUMA_DIR "/sys/devices/system/node"

static struct pmg_location locate(unsigned id)
{
	struct cpu cpu = { .msr = -1 };
	struct pmg_machine_reader reader = cpu_reader(&cpu);

	cpu.at = (struct pmg_location){
		.cpu = id,
		.socket = parse_count(kernel_text(CPU_DIR "topology/physical_package_id", id), 0),
		.die = parse_count(kernel_text(CPU_DIR "topology/die_id", id), 0),
		.l3 = parse_count(kernel_text(CPU_DIR "cache/index3/shared_cpu_list", id), 0),
		.core = parse_count(kernel_text(CPU_DIR "topology/core_id", id), id),
	};
	const struct pmg_model *model = pmg_model_identify(&reader);
	if (model && model->locate)
		model->locate(&cpu.at, &reader);
	return cpu.at;
}

static bool numa_is_overridden(void)
{
	static const char *const options[] = { "numa=off", "numa=fake", "numa=noacpi", "acpi=off" };
	char *rest = kernel_text("/proc/cmdline");

	for (char *word; (word = strsep(&rest, " \n"));)
		for (size_t i = 0; i < PMG_COUNT(options); i++)
			if (strncmp(word, options[i], strlen(options[i])) == 0)
				return true;
	return false;
}

/* A kernel without NUMA support lists no nodes; then each socket is one. */
static void read_numa_nodes(struct node *node)
{
	struct wire_cpuset nodes, cpus;

	parse_cpus(&nodes, kernel_text(NUMA_DIR "/online"));
	for (unsigned id = 0; id < WIRE_MAX_CPUS; id++) {
		if (!wire_cpuset_has(&nodes, id) ||
		    parse_cpus(&cpus, kernel_text(NUMA_DIR "/node%u/cpulist", id)) < 0)
			continue;
		node->n_numa_nodes += wire_cpuset_count(&cpus) > 0;
		for_each_cpu (cpu, node)
			if (wire_cpuset_has(&cpus, cpu->at.cpu))
				cpu->numa_node = id;
	}
	node->numa_is_real = node->n_numa_nodes && !numa_is_overridden();
}

void topology_read(struct node *node)
{
	static struct pmg_location list[WIRE_MAX_CPUS];

	if (parse_cpus(&node->served, kernel_text(ONLINE_CPUS)) ||
	    !wire_cpuset_count(&node->served))
		fatal("cannot read " ONLINE_CPUS "; is sysfs mounted?");
	for (unsigned id = 0; id < WIRE_MAX_CPUS; id++)
		if (wire_cpuset_has(&node->served, id))
			list[node->n_cpus++] = locate(id);
	pmg_number_domains(list, node->n_cpus, node->n_domains);

	node->cpus = calloc_or_exit(node->n_cpus, sizeof(*node->cpus));
	for (size_t i = 0; i < node->n_cpus; i++) {
		node->cpus[i] = (struct cpu){ list[i], .numa_node = list[i].socket };
		node->numbered[list[i].cpu] = &node->cpus[i];
	}
	read_numa_nodes(node);

	struct wire_cpuset present;
	parse_cpus(&present, kernel_text(PRESENT_CPUS));
	node->has_offline_cpus = wire_cpuset_count(&present) > node->n_cpus;
}
