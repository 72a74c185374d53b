/* Without a daemon to describe the machine, it is read from CPUID and sysfs. */
#include "client/source/perf/perf.h"

#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "client/machine/sysfs.h"

#define PMUS "/sys/bus/event_source/devices"

static void read_cpuid(void *context, uint32_t leaf, uint32_t subleaf, uint32_t regs[4])
{
	(void)context, (void)leaf, (void)subleaf;
	memset(regs, 0, 4 * sizeof(*regs));
#ifdef __x86_64__
	__cpuid_count(leaf, subleaf, regs[EAX], regs[EBX], regs[ECX], regs[EDX]);
#endif
}

static uint64_t read_no_msr(void *context, uint32_t address)
{
	(void)context, (void)address;
	return 0;
}

const struct pmg_machine_reader pmg_this_cpu = { read_cpuid, read_no_msr };

/* The daemon has it from an MSR. Where CPUID has no leaf for it, the brand may end in it. */
static uint64_t nominal_hz(const struct pmg_machine_reader *reader, const char *brand)
{
	uint64_t mhz = pmg_cpuid(reader, 0x16, 0, EAX) & 0xffff;
	const char *at = strstr(brand, "@ ");

	if (!mhz && at && strlen(at) == strlen("@ 2.10GHz") && at[3] == '.')
		mhz = 1000 * strtoul(at + 2, NULL, 10) + 10 * strtoul(at + 4, NULL, 10);
	return mhz * 1000000;
}

static void identify(struct pmg_machine *machine)
{
	struct pmg_pmu found;

	/* On any other CPU, the architectural model lends its names to perf's generic events. */
	bool has_model = pmg_pmu_detect(&found, &pmg_this_cpu);
	pmg_pmu_nominal(&machine->pmu, has_model ? found.model : pmg_model_find("intel"));
	snprintf(machine->arch, sizeof(machine->arch), "%s", has_model ? found.model->name : "");
	memcpy(machine->pmu.brand, found.brand, sizeof(found.brand));
	machine->pmu.base_hz = nominal_hz(&pmg_this_cpu, found.brand);

	/* CPUID tells which counters a guest has. Only an MSR tells of PERF_METRICS. */
	struct pmg_unit *core = &machine->pmu.units[PMG_UNIT_CORE];
	uint32_t counters = found.units[PMG_UNIT_CORE].counters;
	if ((pmg_cpuid(&pmg_this_cpu, 0xa, 0, EDX) & 0x1f) > 3)
		counters |= core->counters & (UINT32_MAX << PMG_FIXED(3));
	if (counters & PMG_GENERAL_COUNTERS)
		core->counters = counters;
}

static uint32_t place_of(unsigned cpu, const char *file, uint32_t otherwise)
{
	char path[128];

	snprintf(path, sizeof(path), PMG_SYSFS_CPUS "/cpu%u/%s", cpu, file);
	long id = pmg_number_in_file(path, -1);
	return id >= 0 && id < WIRE_MAX_CPUS ? (uint32_t)id : otherwise;
}

static uint32_t node_of(unsigned cpu)
{
	char pattern[128];
	glob_t found;

	snprintf(pattern, sizeof(pattern), PMG_SYSFS_CPUS "/cpu%u/node[0-9]*", cpu);
	if (glob(pattern, 0, NULL, &found) != 0)
		return 0;
	unsigned long node = strtoul(strrchr(found.gl_pathv[0], 'e') + 1, NULL, 10);
	globfree(&found);
	return node % WIRE_MAX_CPUS;
}

/* Those that are online. Without sysfs, each that we may run on is a core of socket 0. */
static size_t locate_cpus(const cpu_set_t *affinity, size_t size, struct pmg_location *locations)
{
	long n_possible = sysconf(_SC_NPROCESSORS_CONF);
	size_t n = 0;

	for (unsigned cpu = 0; cpu < WIRE_MAX_CPUS; cpu++) {
		bool is_ours = CPU_ISSET_S(cpu, size, affinity);
		if (!is_ours && (cpu >= n_possible ||
				 place_of(cpu, "topology/core_id", UINT32_MAX) == UINT32_MAX))
			continue;
		locations[n++] = (struct pmg_location){
			.cpu = cpu,
			.socket = place_of(cpu, "topology/physical_package_id", 0),
			.die = place_of(cpu, "topology/die_id", 0),
			.l3 = place_of(cpu, "cache/index3/id", 0),
			.core = place_of(cpu, "topology/thread_siblings_list", cpu),
		};
	}
	return n;
}

/* Containers have host names of their own, but share the kernel's name for this boot. */
static uint64_t identify_node(void)
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	uint64_t hash = 0;

	if (!file)
		return 0;
	for (int c; (c = getc(file)) != EOF;)
		hash = hash * 131 + (unsigned)c;
	fclose(file);
	return hash;
}

int pmg_perf_describe_host(struct pmg_machine **out, struct pmg_error *err)
{
	cpu_set_t affinity[WIRE_MAX_CPUS / CPU_SETSIZE];
	struct pmg_location *locations PMG_AUTO_FREE = calloc(WIRE_MAX_CPUS, sizeof(*locations));

	if (!locations)
		return pmg_no_memory(err);
	if (sched_getaffinity(0, sizeof(affinity), affinity) < 0)
		return pmg_fail(err, -ENODEV, "cannot tell which CPUs you run on: %s",
				strerror(errno));
	size_t n = locate_cpus(affinity, sizeof(affinity), locations);
	struct pmg_machine *machine = calloc(1, sizeof(*machine) + n * sizeof(machine->cpus[0]));
	if (!machine)
		return pmg_no_memory(err);

	*machine = (struct pmg_machine){
		.source = PMG_PERF_SOURCE,
		.release = PMG_VERSION,
		.node = identify_node(),
		.grants = PMG_GRANT_CORE,
		.watchdog = pmg_number_in_file("/proc/sys/kernel/nmi_watchdog", 0) > 0,
		.n_cpus = n,
	};
	identify(machine);
	pmg_number_domains(locations, n, machine->n_domains);
	for (size_t i = 0; i < n; i++) {
		struct pmg_cpu *cpu = &machine->cpus[i];
		memcpy(cpu->domain, locations[i].domain, sizeof(cpu->domain));
		cpu->node = node_of(locations[i].cpu);
		cpu->allowed = CPU_ISSET_S(locations[i].cpu, sizeof(affinity), affinity);
	}
	*out = machine;
	return 0;
}

void pmg_perf_find_pmus(struct pmg_perf *perf)
{
	static const char *const types[PMG_PERF_MAX_PMUS] = { PMUS "/cpu_core/type",
							      PMUS "/cpu_atom/type",
							      PMUS "/cpu_lowpower/type" };

	for (size_t i = 0; i < PMG_COUNT(types); i++) {
		long type = pmg_number_in_file(types[i], 0);
		if (type > 0)
			perf->pmus[perf->n_pmus++] = (uint32_t)type;
	}
	perf->n_pmus = perf->n_pmus ?: 1;
}
