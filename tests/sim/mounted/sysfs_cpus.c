#include <sys/sysinfo.h>

#include "tests/sim/mounted/paths.h"
#include "tests/sim/mounted/sysfs.h"

#define CPUS "/sys/devices/system/cpu"
#define NODES "/sys/devices/system/node"

enum {
	CACHE_LEAF = 4,
	MAX_CACHES = 8,
};

#define AMD_CACHE_LEAF 0x8000001d

enum level {
	CORE,
	L3,
	DIE,
	NODE,
	SOCKET,
};

static unsigned domain_of(const struct sim *sim, unsigned cpu, enum level level)
{
	struct sim_place place = sim_cpu_place(sim, cpu);
	const unsigned domains[] = { place.socket * sim_options(sim)->cores + place.core, place.l3,
				     place.die, place.node, place.socket };

	return domains[level];
}

static bool is_in(const struct sim *sim, unsigned cpu, enum level level, unsigned id)
{
	return sim_cpu_online(sim, cpu) && domain_of(sim, cpu, level) == id;
}

static void write_mask(const char *path, const struct sim *sim, enum level level, unsigned id)
{
	FILE *mask = tree_create(path);

	for (unsigned word = (sim_cpu_count(sim) + 31) / 32; word-- > 0;) {
		uint32_t bits = 0;

		for (unsigned bit = 0; bit < 32; bit++)
			bits |= (uint32_t)is_in(sim, 32 * word + bit, level, id) << bit;
		fprintf(mask, "%08x%c", bits, word ? ',' : '\n');
	}
	tree_close(mask);
}

static void write_list(const char *path, const struct sim *sim, enum level level, unsigned id)
{
	FILE *list = tree_create(path);
	const char *separator = "";

	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++) {
		if (!is_in(sim, cpu, level, id))
			continue;
		fprintf(list, "%s%u", separator, cpu);
		if (is_in(sim, cpu + 1, level, id)) {
			while (is_in(sim, cpu + 1, level, id))
				cpu++;
			fprintf(list, "-%u", cpu);
		}
		separator = ",";
	}
	fputc('\n', list);
	tree_close(list);
}

void sysfs_write_local_cpus(const char *directory, const struct sim *sim, unsigned socket)
{
	write_mask(PATH("%s/local_cpus", directory), sim, SOCKET, socket);
	write_list(PATH("%s/local_cpulist", directory), sim, SOCKET, socket);
}

static void write_topology(const struct sim *sim, unsigned cpu)
{
	static const struct {
		const char *name;
		enum level level;
	} sets[] = {
		{ "thread_siblings", CORE }, { "core_cpus", CORE }, { "core_siblings", SOCKET },
		{ "package_cpus", SOCKET },  { "die_cpus", DIE },
	};
	const char *directory = PATH(CPUS "/cpu%u/topology", cpu);
	struct sim_place place = sim_cpu_place(sim, cpu);

	for (size_t i = 0; i < sizeof(sets) / sizeof(*sets); i++)
		write_mask(PATH("%s/%s", directory, sets[i].name), sim, sets[i].level,
			   domain_of(sim, cpu, sets[i].level));
	tree_link(PATH(CPUS "/cpu%u/node%u", cpu, place.node),
		  PATH("../../node/node%u", place.node));
	tree_link(PATH(NODES "/node%u/cpu%u", place.node, cpu), PATH("../../cpu/cpu%u", cpu));
}

/* From CPUID, as the kernel does it. */
static void write_caches(struct sim *sim, unsigned cpu)
{
	static const char *const types[] = { NULL, "Data", "Instruction", "Unified" };
	uint32_t regs[4] = { 0 };

	sim_cpuid(sim, cpu, 0x80000000, 0, regs);
	uint32_t leaf = regs[0] >= AMD_CACHE_LEAF ? AMD_CACHE_LEAF : CACHE_LEAF;

	for (unsigned index = 0; index < MAX_CACHES; index++) {
		if (sim_cpuid(sim, cpu, leaf, index, regs) < 0 || !(regs[0] & 3))
			return;

		const char *directory = PATH(CPUS "/cpu%u/cache/index%u", cpu, index);
		unsigned level = regs[0] >> 5 & 7, line = (regs[1] & 0xfff) + 1;
		unsigned ways = (regs[1] >> 22) + 1, sets = regs[2] + 1;
		enum level sharing = level == 3 ? L3 : CORE;
		unsigned id = domain_of(sim, cpu, sharing);

		tree_write(PATH("%s/level", directory), "%u\n", level);
		tree_write(PATH("%s/type", directory), "%s\n", types[regs[0] & 3]);
		tree_write(PATH("%s/size", directory), "%uK\n", line * ways * sets / 1024);
		tree_write(PATH("%s/coherency_line_size", directory), "%u\n", line);
		tree_write(PATH("%s/ways_of_associativity", directory), "%u\n", ways);
		tree_write(PATH("%s/number_of_sets", directory), "%u\n", sets);
		tree_write(PATH("%s/physical_line_partition", directory), "1\n");
		write_mask(PATH("%s/shared_cpu_map", directory), sim, sharing, id);
		write_list(PATH("%s/shared_cpu_list", directory), sim, sharing, id);
	}
}

/* Each NUMA node has an equal share of the host's memory. */
static void write_node(const struct sim *sim, unsigned node)
{
	unsigned nodes = sim_options(sim)->sockets * sim_options(sim)->numa;
	const char *directory = PATH(NODES "/node%u", node);
	unsigned numa = sim_options(sim)->numa;
	struct sysinfo host;

	sysinfo(&host);
	write_mask(PATH("%s/cpumap", directory), sim, NODE, node);
	tree_write(PATH("%s/meminfo", directory),
		   "Node %u MemTotal:       %lu kB\nNode %u MemFree:        %lu kB\n", node,
		   host.totalram / 1024 * host.mem_unit / nodes, node,
		   host.freeram / 1024 * host.mem_unit / nodes);

	FILE *distance = tree_create(PATH("%s/distance", directory));
	for (unsigned other = 0; other < nodes; other++)
		fprintf(distance, "%d%c",
			other == node		      ? 10
			: other / numa == node / numa ? 12
						      : 21,
			other + 1 < nodes ? ' ' : '\n');
	tree_close(distance);
}

/* The flags that counter tools look for. */
static void write_flags(FILE *file, struct sim *sim, unsigned cpu)
{
	static const struct {
		const char *name;
		uint32_t leaf;
		unsigned reg, bit;
	} flags[] = {
		{ "fpu", 1, 3, 0 },
		{ "tsc", 1, 3, 4 },
		{ "msr", 1, 3, 5 },
		{ "mmx", 1, 3, 23 },
		{ "sse", 1, 3, 25 },
		{ "sse2", 1, 3, 26 },
		{ "ht", 1, 3, 28 },
		{ "pni", 1, 2, 0 },
		{ "tm2", 1, 2, 8 },
		{ "ssse3", 1, 2, 9 },
		{ "fma", 1, 2, 12 },
		{ "pdcm", 1, 2, 15 },
		{ "sse4_1", 1, 2, 19 },
		{ "sse4_2", 1, 2, 20 },
		{ "avx", 1, 2, 28 },
		{ "aperfmperf", 6, 2, 0 },
		{ "avx2", 7, 1, 5 },
		{ "rtm", 7, 1, 11 },
		{ "avx512f", 7, 1, 16 },
		{ "rdtscp", 0x80000001, 3, 27 },
		{ "lm", 0x80000001, 3, 29 },
		{ "topoext", 0x80000001, 2, 22 },
		{ "perfctr_core", 0x80000001, 2, 23 },
		{ "perfctr_nb", 0x80000001, 2, 24 },
		{ "perfctr_llc", 0x80000001, 2, 28 },
		{ "constant_tsc", 0x80000007, 3, 8 },
	};
	uint32_t regs[4];

	fputs("flags\t\t:", file);
	for (size_t i = 0; i < sizeof(flags) / sizeof(*flags); i++)
		if (sim_cpuid(sim, cpu, flags[i].leaf, 0, regs) == 0 &&
		    regs[flags[i].reg] >> flags[i].bit & 1)
			fprintf(file, " %s", flags[i].name);
	fputc('\n', file);
}

static void write_cpuinfo(FILE *file, struct sim *sim, unsigned cpu)
{
	const struct sim_options *options = sim_options(sim);
	struct sim_place place = sim_cpu_place(sim, cpu);
	uint32_t vendor[4] = { 0 }, version[4] = { 0 }, brand[3 * 4 + 1] = { 0 };

	sim_cpuid(sim, cpu, 0, 0, vendor);
	sim_cpuid(sim, cpu, 1, 0, version);
	for (size_t part = 0; part < 3; part++)
		sim_cpuid(sim, cpu, 0x80000002 + part, 0, &brand[4 * part]);

	fprintf(file, "processor\t: %u\n", cpu);
	fprintf(file, "vendor_id\t: %.4s%.4s%.4s\n", (char *)&vendor[1], (char *)&vendor[3],
		(char *)&vendor[2]);
	fprintf(file, "cpu family\t: %u\n", (version[0] >> 8 & 0xf) + (version[0] >> 20 & 0xff));
	fprintf(file, "model\t\t: %u\n", (version[0] >> 4 & 0xf) | (version[0] >> 12 & 0xf0));
	fprintf(file, "model name\t: %s\n", (char *)brand);
	fprintf(file, "stepping\t: %u\n", version[0] & 0xf);
	fprintf(file, "physical id\t: %u\n", place.socket);
	fprintf(file, "siblings\t: %u\n", options->cores * options->threads);
	fprintf(file, "core id\t\t: %u\n", place.core);
	fprintf(file, "cpu cores\t: %u\n", options->cores);
	fprintf(file, "apicid\t\t: %u\n", version[1] >> 24);
	fprintf(file, "cpuid level\t: %u\n", vendor[0]);
	write_flags(file, sim, cpu);
	fputc('\n', file);
}

void sysfs_write_cpus(struct sim *sim)
{
	unsigned cpus = sim_cpu_count(sim),
		 nodes = sim_options(sim)->sockets * sim_options(sim)->numa;
	FILE *cpuinfo = tree_create(MOUNTED_DIR "/cpuinfo");

	for (unsigned cpu = 0; cpu < cpus; cpu++) {
		if (!sim_cpu_online(sim, cpu))
			continue;
		write_topology(sim, cpu);
		write_caches(sim, cpu);
		write_cpuinfo(cpuinfo, sim, cpu);
	}
	tree_close(cpuinfo);
	tree_bind("/proc/cpuinfo", MOUNTED_DIR "/cpuinfo");

	for (unsigned node = 0; node < nodes; node++)
		write_node(sim, node);
}
