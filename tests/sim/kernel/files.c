/* The text files of /sys and /proc that describe the machine. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/model/model.h"

#define CPUS "/sys/devices/system/cpu"
#define NODES "/sys/devices/system/node"
#define TICK_NS 10000000 /* USER_HZ is 100 */

enum content {
	/* Sets of CPUs */
	ONLINE,
	OF_CORE,
	OF_SOCKET,
	OF_L3,
	OF_DIE_CPUS,
	OF_NODE,
	/* The rest */
	POSSIBLE,
	NODE_LIST,
	SOCKET_ID,
	CORE_ID,
	L3_ID,
	DIE_ID,
	IS_ONLINE,
	WATCHDOG,
	LOCKDOWN,
	ALLOW_WRITES,
	RDPMC_SWITCH,
	IOMEM,
	COMMAND_LINE,
	CPU_TIMES,
};

/* A path holds a %u unless there is one such file in the machine. */
static const struct file {
	const char *path;
	enum content content;
	enum {
		ONCE,
		PER_CPU,
		PER_ONLINE_CPU,
		PER_NODE
	} per;
	mode_t mode;
} files[] = {
	{ CPUS "/online", ONLINE, ONCE, 0444 },
	{ CPUS "/possible", POSSIBLE, ONCE, 0444 },
	{ CPUS "/present", POSSIBLE, ONCE, 0444 },
	{ CPUS "/cpu%u/online", IS_ONLINE, PER_CPU, 0444 },
	{ CPUS "/cpu%u/topology/physical_package_id", SOCKET_ID, PER_ONLINE_CPU, 0444 },
	{ CPUS "/cpu%u/topology/core_id", CORE_ID, PER_ONLINE_CPU, 0444 },
	{ CPUS "/cpu%u/topology/die_id", DIE_ID, PER_ONLINE_CPU, 0444 },
	{ CPUS "/cpu%u/topology/thread_siblings_list", OF_CORE, PER_ONLINE_CPU, 0444 },
	{ CPUS "/cpu%u/topology/core_cpus_list", OF_CORE, PER_ONLINE_CPU, 0444 },
	{ CPUS "/cpu%u/topology/core_siblings_list", OF_SOCKET, PER_ONLINE_CPU, 0444 },
	{ CPUS "/cpu%u/topology/die_cpus_list", OF_DIE_CPUS, PER_ONLINE_CPU, 0444 },
	{ CPUS "/cpu%u/topology/package_cpus_list", OF_SOCKET, PER_ONLINE_CPU, 0444 },
	{ CPUS "/cpu%u/cache/index3/shared_cpu_list", OF_L3, PER_ONLINE_CPU, 0444 },
	{ CPUS "/cpu%u/cache/index3/id", L3_ID, PER_ONLINE_CPU, 0444 },
	{ NODES "/online", NODE_LIST, ONCE, 0444 },
	{ NODES "/possible", NODE_LIST, ONCE, 0444 },
	{ NODES "/node%u/cpulist", OF_NODE, PER_NODE, 0444 },
	{ SIM_NMI_WATCHDOG, WATCHDOG, ONCE, 0644 },
	{ "/sys/kernel/security/lockdown", LOCKDOWN, ONCE, 0444 },
	{ "/sys/module/msr/parameters/allow_writes", ALLOW_WRITES, ONCE, 0600 },
	{ "/proc/cmdline", COMMAND_LINE, ONCE, 0444 },
	{ "/proc/iomem", IOMEM, ONCE, 0444 },
	{ "/proc/stat", CPU_TIMES, ONCE, 0444 },
	{ SIM_RDPMC_SWITCH, RDPMC_SWITCH, ONCE, 0600 },
};

void text_add(struct text *text, const char *format, ...)
{
	size_t used = text->length < text->size ? text->length : text->size;
	va_list arguments;

	va_start(arguments, format);
	text->length += vsnprintf(text->start + used, text->size - used, format, arguments);
	va_end(arguments);
}

ssize_t text_end(const struct text *text)
{
	if (text->length >= text->size)
		return -EFBIG;
	text->start[text->length] = '\0';
	return text->length;
}

static void add_range(struct text *text, unsigned first, unsigned last)
{
	text_add(text, first == last ? "%u" : "%u-%u", first, last);
}

void text_add_cpus(struct text *text, const struct sim *sim, const struct sim_cpuset *cpus)
{
	const char *separator = "";

	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++) {
		unsigned first = cpu;

		while (sim_cpu_online(sim, cpu) && (!cpus || cpus->has[cpu]))
			cpu++;
		if (cpu == first)
			continue;
		text_add(text, "%s", separator);
		add_range(text, first, cpu - 1);
		separator = ",";
	}
}

bool path_is_within(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/');
}

static unsigned dies_in_package(const struct sim *sim)
{
	return sim->options.two_dies ? 2 : sim->options.dies;
}

/* Faking makes two nodes of each. Their CPUs are the same, and only their memory is divided. */
static unsigned count_nodes(const struct sim *sim)
{
	unsigned real = sim->options.sockets * sim->options.numa;

	if (sim->options.numa_off)
		return 1;
	return sim->options.numa_fake ? 2 * real : real;
}

static unsigned domain_of(const struct sim *sim, enum content content, unsigned cpu)
{
	struct sim_place place = sim_cpu_place(sim, cpu);
	const unsigned domains[] = {
		[OF_SOCKET] = place.die / dies_in_package(sim),
		[OF_L3] = place.l3,
		[OF_DIE_CPUS] = place.die,
		[OF_NODE] = sim->options.numa_off ? 0 : place.node,
	};

	return domains[content];
}

static void add_neighbours(struct text *text, const struct sim *sim, enum content content,
			   unsigned number)
{
	unsigned domain = content == OF_NODE ? number : domain_of(sim, content, number);
	struct sim_cpuset cpus = { 0 };

	if (content == OF_NODE && sim->options.numa_fake)
		domain /= 2;
	if (content == OF_CORE)
		cpus.has[number] = cpus.has[state_sibling(sim, number)] = true;
	else
		for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++)
			cpus.has[cpu] = domain_of(sim, content, cpu) == domain;
	text_add_cpus(text, sim, &cpus);
}

static unsigned long long busy_ticks(const struct sim *sim, unsigned cpu, enum sim_ring ring)
{
	return sim->cpus[cpu].done[ring].amount[SIM_BUSY_NS] / TICK_NS;
}

/* The columns that are not busy time grow too, so that a reader who adds them is caught. */
static void add_times(struct text *text, unsigned long long user, unsigned long long system)
{
	unsigned long long nice = user / 4, other = 7 + user + system;

	text_add(text, " %llu %llu %llu", user - nice, nice, system);
	text_add(text, " %llu %llu %llu %llu %llu 0 0\n", other, other, other, other, other);
}

static void add_cpu_times(struct text *text, const struct sim *sim)
{
	unsigned long long user = 0, system = 0;

	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++) {
		user += busy_ticks(sim, cpu, SIM_USER);
		system += busy_ticks(sim, cpu, SIM_KERNEL);
	}
	text_add(text, "cpu ");
	add_times(text, user, system);
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++) {
		if (!sim_cpu_online(sim, cpu))
			continue;
		text_add(text, "cpu%u", cpu);
		add_times(text, busy_ticks(sim, cpu, SIM_USER), busy_ticks(sim, cpu, SIM_KERNEL));
	}
	text_add(text,
		 "intr 0 0 0\nctxt 0\nbtime 1\nprocesses 1\nprocs_running 1\nprocs_blocked 0");
}

static void add_content(struct text *text, const struct sim *sim, enum content content,
			unsigned number)
{
	switch (content) {
	case ONLINE ... OF_NODE:
		add_neighbours(text, sim, content, number);
		break;
	case POSSIBLE:
		add_range(text, 0, sim_cpu_count(sim) - 1);
		break;
	case NODE_LIST:
		add_range(text, 0, count_nodes(sim) - 1);
		break;
	case SOCKET_ID:
		text_add(text, "%u", domain_of(sim, OF_SOCKET, number));
		break;
	case CORE_ID:
		text_add(text, "%u", sim_cpu_place(sim, number).core);
		break;
	case L3_ID:
		text_add(text, "%u", sim_cpu_place(sim, number).l3);
		break;
	case DIE_ID:
		text_add(text, "%u", sim_cpu_place(sim, number).die % dies_in_package(sim));
		break;
	case IS_ONLINE:
		text_add(text, "%d", sim_cpu_online(sim, number));
		break;
	case WATCHDOG:
		text_add(text, "%d", (int)sim->settings[SIM_WATCHDOG]);
		break;
	case LOCKDOWN:
		text_add(text, "%s confidentiality",
			 sim->settings[SIM_LOCKDOWN] ? "none [integrity]" : "[none] integrity");
		break;
	case ALLOW_WRITES:
		text_add(text, "%s", sim->settings[SIM_WRITES_OFF] ? "off" : "default");
		break;
	case IOMEM:
		text_add(text, "00000000-%08x : Reserved\n%08x-%08x : System RAM\n", RAM_START - 1,
			 RAM_START, RAM_END - 1);
		text_add(text, "  01000000-01ffffff : Kernel code\n%llx-%llx : Reserved",
			 (unsigned long long)memory_base(sim, 0),
			 (unsigned long long)memory_base(sim, sim->options.sockets) - 1);
		break;
	case CPU_TIMES:
		add_cpu_times(text, sim);
		break;
	case COMMAND_LINE:
		text_add(text, "ro%s%s quiet", sim->options.numa_off ? " numa=off" : "",
			 sim->options.numa_fake ? " numa=fake=2U" : "");
		break;
	case RDPMC_SWITCH:
		text_add(text, "%d", (int)sim->settings[SIM_RDPMC]);
		break;
	}
	text_add(text, "\n");
}

static unsigned copies(const struct sim *sim, const struct file *file)
{
	if (file->per == ONCE)
		return 1;
	return file->per == PER_NODE ? count_nodes(sim) : sim_cpu_count(sim);
}

static bool exists(const struct sim *sim, const struct file *file, unsigned number)
{
	if (file->content == RDPMC_SWITCH)
		return model_of(sim)->pmu_version;
	if (file->content == ALLOW_WRITES)
		return sim->settings[SIM_OPEN_ERROR] != ENOENT;
	return file->per == PER_ONLINE_CPU ? sim_cpu_online(sim, number)
					   : number < copies(sim, file);
}

void sim_file_list(struct sim *sim, void (*visit)(const char *path, mode_t mode, void *context),
		   void *context)
{
	char path[128];

	for (const struct file *file = files; file < files + COUNT(files); file++) {
		for (unsigned number = 0; number < copies(sim, file); number++) {
			snprintf(path, sizeof(path), file->path, number);
			if (exists(sim, file, number))
				visit(path, file->mode, context);
		}
	}
}

static const struct file *find(const struct sim *sim, const char *path, unsigned *number)
{
	unsigned long found = strtoul(path + strcspn(path, "0123456789"), NULL, 10);
	char name[128];

	for (const struct file *file = files; file < files + COUNT(files); file++) {
		*number = file->per == ONCE ? 0 : found;
		snprintf(name, sizeof(name), file->path, *number);
		if (strcmp(name, path) == 0)
			return exists(sim, file, *number) ? file : NULL;
	}
	return NULL;
}

bool sim_file_covered(const struct sim *sim, const char *path)
{
	if (path_is_within(path, "/sys/fs/cgroup") || cgroup_covers(sim, path))
		return cgroup_covers(sim, path);
	return path_is_within(path, "/sys") || strcmp(path, SIM_NMI_WATCHDOG) == 0 ||
	       strcmp(path, "/proc/cmdline") == 0 || strcmp(path, "/proc/iomem") == 0 ||
	       strcmp(path, "/proc/stat") == 0;
}

/* The handle of the function whose numa_node this is, or -ENOENT. */
static int function_of(struct sim *sim, const char *path)
{
	static const char prefix[] = "/sys/bus/pci/devices/0000";
	unsigned long parts[3];
	char *at = (char *)path;

	if (strncmp(path, prefix, strlen(prefix)) != 0)
		return -ENOENT;
	at += strlen(prefix);
	for (unsigned i = 0; i < COUNT(parts); i++)
		parts[i] = *at ? strtoul(at + 1, &at, 16) : 0;
	return strcmp(at, "/numa_node") == 0 ? pci_find(sim, parts[0], parts[1], parts[2])
					     : -ENOENT;
}

ssize_t sim_file_read(struct sim *sim, const char *path, char *start, size_t size)
{
	LOCK(sim);
	struct text text = { start, size };
	unsigned number;

	if (cgroup_covers(sim, path)) {
		int r = cgroup_read(sim, path, &text);

		return r < 0 ? r : text_end(&text);
	}

	const struct file *file = find(sim, path, &number);

	if (file)
		add_content(&text, sim, file->content, number);
	else if (function_of(sim, path) >= 0)
		text_add(&text, "%d\n", pci_describe(sim, function_of(sim, path)).node);
	else
		return -ENOENT;
	return text_end(&text);
}

int sim_file_write(struct sim *sim, const char *path, const char *text, size_t length)
{
	LOCK(sim);
	unsigned number;
	const struct file *file = find(sim, path, &number);

	if (!file)
		return -ENOENT;
	if (file->content != RDPMC_SWITCH && file->content != WATCHDOG)
		return -EACCES;

	bool watchdog = file->content == WATCHDOG;

	if (!length || text[0] < '0' || text[0] > (watchdog ? '1' : '2') ||
	    (length > 1 && text[1] && text[1] != '\n'))
		return -EINVAL;

	struct access access = { FILE_WRITE, .where = watchdog ? SIM_WATCHDOG : SIM_RDPMC,
				 .value = text[0] - '0' };

	if (watchdog)
		outside_set_watchdog(sim, access.value);
	else
		dirty_set_switch(sim, access.value);
	return device_record(sim, access);
}
