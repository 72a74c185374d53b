/* Commands that make the machine, run work on it, and meddle with it from outside. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/pmusim/pmusim.h"

static bool parse_option(const char *word, struct sim_options *options)
{
	const struct {
		const char *name;
		unsigned *number;
		bool *flag;
	} known[] = {
		{ "sockets", &options->sockets },
		{ "cores", &options->cores },
		{ "threads", &options->threads },
		{ "fused", &options->fused },
		{ "slices", &options->slices },
		{ "ccxs", &options->ccxs },
		{ "dies", &options->dies },
		{ "numa", &options->numa },
		{ "width", &options->width },
		{ "fewer-general", &options->fewer_general },
		{ "fewer-fixed", &options->fewer_fixed },
		{ "tables", &options->tables },
		{ "hbm", .flag = &options->hbm },
		{ "low-memory", .flag = &options->low_memory },
		{ "capability-first", .flag = &options->capability_first },
		{ "table-gaps", .flag = &options->table_gaps },
		{ "wrong-upi-entries", .flag = &options->wrong_upi_entries },
		{ "wrong-cha-entries", .flag = &options->wrong_cha_entries },
		{ "imc-in-ram", .flag = &options->imc_in_ram },
		{ "two-dies", .flag = &options->two_dies },
		{ "third-channel", .flag = &options->third_channel },
		{ "dead-gpu-table", .flag = &options->dead_gpu_table },
		{ "dead-table", &options->dead_table },
		{ "numa-off", .flag = &options->numa_off },
		{ "numa-fake", .flag = &options->numa_fake },
		{ "one-l3", .flag = &options->one_l3 },
		{ "missing-events", &options->missing_events },
		{ "no-slice-count", .flag = &options->no_slice_count },
		{ "no-pci-nodes", .flag = &options->no_pci_nodes },
		{ "tsx-erratum", .flag = &options->tsx_erratum },
		{ "narrow-writes", .flag = &options->narrow_writes },
		{ "latched-freeze", .flag = &options->latched_freeze },
		{ "identity-nodes", .flag = &options->identity_nodes },
		{ "rmids", &options->rmids },
		{ "no-rdt", .flag = &options->no_rdt },
		{ "simulated-clock", .flag = &options->simulated_clock },
		{ "access-us", &options->access_us },
		{ "rdpmc-ns", &options->rdpmc_ns },
		{ "cgroup-v1", .flag = &options->cgroup_v1 },
		{ "real-cgroups", .flag = &options->real_cgroups },
	};

	for (unsigned i = 0; i < COUNT(known); i++) {
		const char *value = value_of(word, known[i].name);

		if (known[i].number && value && parse_number(value) <= SIM_MAX_CPUS)
			*known[i].number = parse_number(value);
		else if (known[i].flag && strcmp(word, known[i].name) == 0)
			*known[i].flag = true;
		else
			continue;
		return true;
	}
	return false;
}

static void set_fault(struct sim *sim, const char *word, bool on)
{
	struct fault fault = parse_fault(word);

	check(sim_set_fault(sim, fault.fault, &fault.target, on ? fault.value : 0), word);
}

void run_create(struct sim *sim, char **words)
{
	struct sim_options options = { .sockets = 2, .cores = 2, .threads = 2 };
	const char *path = getenv(SIM_STATE_VARIABLE);

	if (!path)
		usage_error("set %s to the file to create", SIM_STATE_VARIABLE);
	snprintf(options.model, sizeof(options.model), "%s", *words++);
	/* Every word is checked before the file is made. */
	for (char **word = words; *word; word++)
		if (!parse_option(*word, &options))
			parse_fault(*word);

	int r = sim_create(path, &options);

	if (r == -EINVAL)
		usage_error("no such model, or a size past the limits");
	check(r, path);
	check(sim_attach(path, &sim), path);
	for (char **word = words; *word; word++)
		if (!parse_option(*word, &options))
			set_fault(sim, *word, true);
}

void run_fault(struct sim *sim, char **words)
{
	for (; *words; words++)
		set_fault(sim, *words, true);
}

void run_clear(struct sim *sim, char **words)
{
	for (; *words; words++) {
		if (strcmp(*words, "trace") == 0)
			sim_clear_trace(sim);
		else
			set_fault(sim, *words, false);
	}
}

static unsigned parse_rings(const char *word)
{
	if (!word || strcmp(word, "user") == 0)
		return 1 << SIM_USER;
	if (strcmp(word, "kernel") == 0)
		return 1 << SIM_KERNEL;
	if (strcmp(word, "both") != 0)
		usage_error("'%s' is not user, kernel or both", word);
	return 1 << SIM_USER | 1 << SIM_KERNEL;
}

void run_truth(struct sim *sim, char **words)
{
	struct sim_target target = parse_target(words[0]);
	double joules = sim_energy_unit(sim, target.unit);
	struct sim_event event = { words[1] ? parse_number(words[1]) : 0 };
	const char *rings = NULL;
	uint64_t count;

	if (!words[1] && joules == 0)
		usage_error("%s needs an encoding", words[0]);
	for (char **word = words + 2; words[1] && *word; word++) {
		if (value_of(*word, "extra0"))
			event.extra[0] = parse_number(value_of(*word, "extra0"));
		else if (value_of(*word, "extra1"))
			event.extra[1] = parse_number(value_of(*word, "extra1"));
		else
			rings = *word;
	}
	check(sim_filtered_truth(sim, &target, &event, parse_rings(rings), &count), words[0]);
	if (words[1])
		printf("%" PRIu64 "\n", count);
	else
		printf("%.17g\n", count * joules);
}

void run_peek(struct sim *sim, char **words)
{
	struct sim_target target = parse_target(words[0]);
	uint64_t value;

	check(sim_peek(sim, &target, parse_number(words[1]), &value), words[0]);
	printf("0x%" PRIx64 "\n", value);
}

void run_poke(struct sim *sim, char **words)
{
	struct sim_target target = parse_target(words[0]);

	check(sim_poke(sim, &target, parse_number(words[1]), parse_number(words[2])), words[0]);
}

void run_perf(struct sim *sim, char **words)
{
	struct sim_target target = parse_target(words[0]);
	unsigned counter = parse_counter(words[1]);

	if (words[2] && strcmp(words[2], "release") == 0)
		check(sim_perf_release(sim, &target, counter), words[0]);
	else
		check(sim_perf_take(sim, &target, counter,
				    words[2] ? parse_number(words[2]) : SIM_EVENT_CYCLES),
		      words[0]);
}

void run_mapped(struct sim *sim, char **words)
{
	struct sim_cpuset cpus;

	parse_cpus(sim, words[0], &cpus);
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++)
		if (cpus.has[cpu])
			sim_run_mapped(sim, cpu);
}

void run_cgroup(struct sim *sim, char **words)
{
	struct sim_cgroup_options options = { .pid = SIM_STAND_IN };
	struct sim_cpuset cpus;
	char text[512];

	if (!words[1]) {
		check(sim_cgroup_of(sim, parse_number(words[0]), text, sizeof(text)), words[0]);
		fputs(text, stdout);
		return;
	}
	parse_cpus(sim, words[2] ?: "all", &cpus);
	for (char **word = words + 3; words[2] && *word; word++) {
		if (strcmp(*word, "inherited") == 0)
			options.inherited = true;
		else if (strcmp(*word, "unreadable") == 0)
			options.unreadable = true;
		else if (value_of(*word, "pid"))
			options.pid = parse_number(value_of(*word, "pid"));
		else
			usage_error("'%s' is not an option of a cgroup", *word);
	}
	check(sim_cgroup_set(sim, parse_number(words[0]), words[1], &cpus, &options), words[1]);
}

void run_rmcgroup(struct sim *sim, char **words)
{
	check(sim_cgroup_remove(sim, words[0]), words[0]);
}
