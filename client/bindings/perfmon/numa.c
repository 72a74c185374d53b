/* get_numaTopology(). The daemon tells each CPU's node, and Linux the rest. */
#include <stdio.h>
#include <unistd.h>

#include "client/base/arena.h"
#include "client/bindings/likwid/likwid.h"
#include "client/bindings/perfmon/machine.h"

#define NODE_FILE "/sys/devices/system/node/node%u/%s"
#define PATH_SIZE 96
#define MAX_NODES 1024 /* as in Linux */

static NumaTopology topology; /* without nodes until it is known */
static struct pmg_arena arena;

/* Leaves @text empty if there is no such file. */
static void read_node_file(unsigned id, const char *name, char *text, size_t size)
{
	char path[PATH_SIZE];

	*text = '\0';
	snprintf(path, sizeof(path), NODE_FILE, id, name);
	FILE *file = fopen(path, "re");
	if (!file)
		return;
	text[fread(text, 1, size - 1, file)] = '\0';
	fclose(file);
}

static uint64_t figure_after(const char *text, const char *key)
{
	const char *found = strstr(text, key);

	return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

static void read_memory_and_distances(NumaNode *node)
{
	char text[MAX_NODES * sizeof("255")], *end;

	read_node_file(node->id, "meminfo", text, sizeof(text));
	node->totalMemory = figure_after(text, "MemTotal:");
	node->freeMemory = figure_after(text, "MemFree:");

	if (!PMG_ARENA_ARRAY(&arena, node->distances, topology.numberOfNodes))
		return;
	read_node_file(node->id, "distance", text, sizeof(text));
	for (const char *at = text; node->numberOfDistances < topology.numberOfNodes; at = end) {
		uint32_t distance = (uint32_t)strtoul(at, &end, 10);

		if (end == at)
			break;
		node->distances[node->numberOfDistances++] = distance;
	}
}

/* All of them, whoever may use them. */
static void list_cpus(NumaNode *node, const struct pmg_machine *machine)
{
	if (!PMG_ARENA_ARRAY(&arena, node->processors, machine->n_cpus))
		return;
	for (size_t i = 0; i < machine->n_cpus; i++)
		if (machine->cpus[i].node == node->id)
			node->processors[node->numberOfProcessors++] =
				machine->cpus[i].domain[PMG_SCOPE_CPU];
}

/* A node may have memory alone, and then only Linux knows it. */
static bool exists(const struct pmg_machine *machine, unsigned id)
{
	char path[PATH_SIZE];

	for (size_t i = 0; i < machine->n_cpus; i++)
		if (machine->cpus[i].node == id)
			return true;
	snprintf(path, sizeof(path), NODE_FILE, id, "meminfo");
	return access(path, F_OK) == 0;
}

static void describe(const struct pmg_machine *machine)
{
	if (!PMG_ARENA_ARRAY(&arena, topology.nodes, MAX_NODES))
		return;
	for (unsigned id = 0; id < MAX_NODES; id++)
		if (exists(machine, id))
			topology.nodes[topology.numberOfNodes++].id = id;
	for (uint32_t i = 0; i < topology.numberOfNodes; i++) {
		read_memory_and_distances(&topology.nodes[i]);
		list_cpus(&topology.nodes[i], machine);
	}
}

void numa_finalize(void)
{
	pmg_arena_clear(&arena);
	arena = (struct pmg_arena){ 0 };
	topology = (NumaTopology){ 0 };
}

int numa_init(void)
{
	struct pmg_machine *machine PMG_AUTO_FREE = NULL;

	if (topology.nodes)
		return 0;
	int r = pmg_describe_machine(&machine);
	if (r < 0)
		return r;

	describe(machine);
	if (!arena.out_of_memory)
		return 0;
	numa_finalize();
	return -ENOMEM;
}

NumaTopology_t get_numaTopology(void)
{
	return numa_init() == 0 ? &topology : NULL;
}

int likwid_getNumberOfNodes(void)
{
	return numa_init() ?: (int)topology.numberOfNodes;
}
