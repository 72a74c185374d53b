/* get_cpuInfo() and get_cpuTopology(). What the daemon does not tell is from CPUID and Linux. */
#include <stdio.h>

#include "client/bindings/likwid/likwid.h"
#include "client/bindings/perfmon/machine.h"
#include "client/machine/sysfs.h"
#include "client/sheet/names.h"
#include "client/source/perf/perf.h"

#define MAX_CACHES 8
#define INTEL_CACHE_LEAF 4
#define AMD_CACHE_LEAF 0x8000001d
#define COUNTERS_LEAF 0xa
#define POWER_LEAF 6
#define SSE3 0

/* Linux's flag, and LIKWID's name for it. The position is the bit in featureFlags. */
/* clang-format off */
static const struct {
	const char *flag, *name;
} features[] = {
	{ "pni", "SSE3" },      { "mmx", "MMX" },       { "sse", "SSE" },       { "sse2", "SSE2" },
	{ "monitor", "MONITOR" }, { "acpi", "ACPI" },   { "rdtscp", "RDTSCP" }, { "vmx", "VMX" },
	{ "est", "EIST" },      { "tm", "TM" },         { "tm2", "TM2" },       { "aes", "AES" },
	{ "rdrand", "RDRAND" }, { "ssse3", "SSSE" },    { "sse4_1", "SSE4.1" }, { "sse4_2", "SSE4.2" },
	{ "sse4a", "SSE4a" },   { "avx", "AVX" },       { "fma", "FMA" },       { "avx2", "AVX2" },
	{ "rtm", "RTM" },       { "hle", "HLE" },       { "ht", "HTT" },        { "rdseed", "RDSEED" },
	{ "avx512f", "AVX512" },
	[32] = { "fpu", "FP" },
};
/* clang-format on */

static struct {
	bool is_known;
	CpuInfo info;
	CpuTopology topology;
	struct pmg_arena arena;
} state;

static char *keep(const char *text)
{
	return (char *)pmg_arena_text(&state.arena, text);
}

static uint32_t cpuid(uint32_t leaf, uint32_t subleaf, enum pmg_cpuid_register reg)
{
	return pmg_cpuid(&pmg_this_cpu, leaf, subleaf, reg);
}

/* The model */

static void add_feature(CpuInfo *info, size_t index)
{
	info->featureFlags |= PMG_BIT(index);
	info->features = (char *)pmg_arena_format(&state.arena, "%s%s ", info->features,
						  features[index].name);
}

/* LIKWID keeps Linux's order, but for SSE3, which comes last. */
static void take_flags(CpuInfo *info, char *flags)
{
	bool has_sse3 = false;

	for (const char *flag; (flag = strsep(&flags, " \n"));) {
		has_sse3 |= strcmp(features[SSE3].flag, flag) == 0;
		for (size_t i = SSE3 + 1; i < PMG_COUNT(features); i++)
			if (features[i].flag && strcmp(features[i].flag, flag) == 0)
				add_feature(info, i);
	}
	if (has_sse3)
		add_feature(info, SSE3);
}

/* The first CPU's lines end at an empty one. */
static void read_cpuinfo(CpuInfo *info)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char *line PMG_AUTO_FREE = NULL;
	size_t room = 0;

	if (!file)
		return;
	while (getline(&line, &room, file) > 0 && strchr(line, ':')) {
		char *value = strchr(line, ':') + 1;
		uint32_t number = (uint32_t)strtoul(value, NULL, 10);

		line[strcspn(line, "\t:")] = '\0';
		if (strcmp(line, "vendor_id") == 0)
			info->isIntel = strstr(value, "GenuineIntel") != NULL;
		else if (strcmp(line, "cpu family") == 0)
			info->family = number;
		else if (strcmp(line, "model") == 0)
			info->model = number;
		else if (strcmp(line, "stepping") == 0)
			info->stepping = number;
		else if (strcmp(line, "flags") == 0)
			take_flags(info, value);
	}
	fclose(file);
}

static void describe_model(CpuInfo *info, const struct pmg_machine *machine)
{
	const struct pmg_pmu *pmu = &machine->pmu;
	uint32_t counters = cpuid(COUNTERS_LEAF, 0, EAX);

	*info = (CpuInfo){
		.clock = pmu->base_hz,
		.turbo = (int)(cpuid(POWER_LEAF, 0, EAX) >> 1 & 1),
		.osname = keep(pmu->brand),
		.name = keep(machine->arch[0] ? sheet_cpu_type(pmu->model) : pmu->brand),
		.short_name = keep(machine->arch[0] ? sheet_cpu_short_name(pmu->model) : "unknown"),
		.features = keep(""),
#ifdef __x86_64__
		.architecture = "x86_64",
#endif
		.supportUncore = pmg_pmu_unit(pmu, PMG_UNIT_IMC) != NULL,
		.perf_version = counters & 0xff,
		.perf_num_ctr = counters >> 8 & 0xff,
		.perf_width_ctr = counters >> 16 & 0xff,
		.perf_num_fixed_ctr = cpuid(COUNTERS_LEAF, 0, EDX) & 0x1f,
	};
	read_cpuinfo(info);
}

/* The CPUs */

/* How many domains of the scope @inner come before that of @cpu, within its domain of @outer. */
static uint32_t rank_in(const struct pmg_machine *machine, const struct pmg_cpu *cpu,
			enum pmg_scope inner, enum pmg_scope outer)
{
	struct wire_cpuset seen = { 0 };
	uint32_t rank = 0;

	for (const struct pmg_cpu *other = machine->cpus; other < machine->cpus + machine->n_cpus;
	     other++) {
		if (other->domain[outer] != cpu->domain[outer] ||
		    other->domain[inner] >= cpu->domain[inner] ||
		    wire_cpuset_has(&seen, other->domain[inner]))
			continue;
		wire_cpuset_add(&seen, other->domain[inner]);
		rank++;
	}
	return rank;
}

static void describe_cpus(CpuTopology *topology, const struct pmg_machine *machine)
{
	uint32_t n = machine->cpus[machine->n_cpus - 1].domain[PMG_SCOPE_CPU] + 1;
	uint32_t per_core = pmg_cpus_per_domain(machine, PMG_SCOPE_CORE);

	*topology = (CpuTopology){
		.numHWThreads = n,
		.numSockets = (uint32_t)machine->n_domains[PMG_SCOPE_SOCKET],
		.numDies = (uint32_t)machine->n_domains[PMG_SCOPE_DIE],
		.numCoresPerSocket = (uint32_t)(machine->n_domains[PMG_SCOPE_CORE] /
						machine->n_domains[PMG_SCOPE_SOCKET]),
		.numThreadsPerCore = per_core,
	};
	if (!PMG_ARENA_ARRAY(&state.arena, topology->threadPool, n))
		return;
	for (uint32_t number = 0; number < n; number++) {
		const struct pmg_cpu *cpu = pmg_machine_cpu(machine, number);
		HWThread *thread = &topology->threadPool[number];

		*thread = (HWThread){ UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX };
		if (!cpu)
			continue;
		*thread = (HWThread){
			.threadId = rank_in(machine, cpu, PMG_SCOPE_CPU, PMG_SCOPE_CORE),
			.coreId = cpu->domain[PMG_SCOPE_CORE],
			.packageId = cpu->domain[PMG_SCOPE_SOCKET],
			.apicId = number,
			.dieId = rank_in(machine, cpu, PMG_SCOPE_DIE, PMG_SCOPE_SOCKET),
			.inCpuSet = cpu->allowed,
		};
		if (cpu->allowed)
			topology->activeHWThreads++;
	}
}

/* The caches */

/* Linux writes the CPUs that share a cache as a mask in hex. */
static uint32_t count_sharers(unsigned cpu, unsigned index)
{
	char path[128];
	uint32_t n = 0;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/cache/index%u/shared_cpu_map",
		 cpu, index);
	FILE *file = fopen(path, "re");
	if (!file)
		return 0;
	for (int c; (c = getc(file)) != EOF;)
		n += __builtin_popcountl(strtoul((char[]){ (char)c, '\0' }, NULL, 16));
	fclose(file);
	return n;
}

/* Linux numbers the caches as CPUID does, whose types are LIKWID's. */
static void describe_caches(CpuTopology *topology, unsigned cpu, bool is_intel)
{
	uint32_t leaf = is_intel ? INTEL_CACHE_LEAF : AMD_CACHE_LEAF;

	if (!PMG_ARENA_ARRAY(&state.arena, topology->cacheLevels, MAX_CACHES))
		return;
	for (unsigned index = 0; index < MAX_CACHES; index++) {
		CacheLevel cache = {
			.level = (uint32_t)pmg_cache_figure(cpu, index, "level"),
			.type = cpuid(leaf, index, EAX) & 3,
			.associativity =
				(uint32_t)pmg_cache_figure(cpu, index, "ways_of_associativity"),
			.sets = (uint32_t)pmg_cache_figure(cpu, index, "number_of_sets"),
			.lineSize = (uint32_t)pmg_cache_figure(cpu, index, "coherency_line_size"),
			.size = (uint32_t)pmg_cache_figure(cpu, index, "size") * 1024,
			.threads = count_sharers(cpu, index),
			.inclusive = cpuid(leaf, index, EDX) >> 1 & 1,
		};

		/* A level's cache for instructions follows the one for data. */
		if (cache.level > topology->numCacheLevels)
			topology->cacheLevels[topology->numCacheLevels++] = cache;
	}
}

/* The calls */

void topology_finalize(void)
{
	pmg_arena_clear(&state.arena);
	state.arena = (struct pmg_arena){ 0 };
	state.is_known = false;
}

int topology_init(void)
{
	struct pmg_machine *machine PMG_AUTO_FREE = NULL;

	if (state.is_known)
		return 0;
	int r = pmg_describe_machine(&machine);
	if (r < 0)
		return r;

	describe_model(&state.info, machine);
	describe_cpus(&state.topology, machine);
	describe_caches(&state.topology, machine->cpus[0].domain[PMG_SCOPE_CPU],
			state.info.isIntel);
	if (state.arena.out_of_memory) {
		topology_finalize();
		return -ENOMEM;
	}
	state.is_known = true;
	return 0;
}

CpuInfo_t get_cpuInfo(void)
{
	return topology_init() == 0 ? &state.info : NULL;
}

CpuTopology_t get_cpuTopology(void)
{
	return topology_init() == 0 ? &state.topology : NULL;
}
