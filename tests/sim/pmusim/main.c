/* pmusim: makes, drives and inspects a simulated machine. */
#include <limits.h>
#include <string.h>

#include "tests/sim/pmusim/pmusim.h"

#define MANY INT_MAX

static const struct command {
	const char *name, *arguments, *summary;
	int least, most;
	void (*run)(struct sim *sim, char **words);
	int (*print)(struct sim *sim, FILE *out);
} commands[] = {
	{ "create", "MODEL [OPTION|FAULT]...", "make the machine", 1, MANY, run_create },
	{ "fault", "FAULT...", "set faults", 1, MANY, run_fault },
	{ "clear", "FAULT...|trace", "end faults, or forget the accesses", 1, MANY, run_clear },
	{ "tick", "[HOW]... N", "run N ticks", 1, 7, run_tick },
	{ "work", "[HOW]... QUANTITY=AMOUNT...", "run a profile", 1, MANY, run_work },
	{ "advance", "SECONDS", "let simulated time pass", 1, 1, run_advance },
	{ "stall", "SECONDS", "the same, while no process gets to run", 1, 1, run_stall },
	{ "now", "", "the machine's time, in nanoseconds", 0, 0, run_now },
	{ "followers", "", "the processes that follow its clock", .print = sim_print_followers },
	{ "truth", "TARGET [ENCODING [user|kernel|both] [extraI=N]...]",
	  "the true count, or joules", 1, 5, run_truth },
	{ "peek", "TARGET ADDRESS", "read a register from outside", 2, 2, run_peek },
	{ "poke", "TARGET ADDRESS VALUE", "write a register from outside", 3, 3, run_poke },
	{ "perf", "TARGET pmcN|fixedN [ENCODING|release]", "kernel perf uses a counter", 2, 3,
	  run_perf },
	{ "run-mapped", "CPUS", "a process with a mapped perf event runs there", 1, 1, run_mapped },
	{ "cgroup", "UID [PATH CPUS [inherited] [unreadable] [pid=N]]",
	  "show or set a user's cgroup", 1, 6, run_cgroup },
	{ "rmcgroup", "PATH", "remove a cgroup", 1, 1, run_rmcgroup },
	{ "dump", "", "every control register", .print = sim_print_dump },
	{ "trace", "", "the latest device accesses", .print = sim_print_trace },
	{ "accesses", "", "their number, by kind", .print = sim_print_accesses },
	{ "interrupts", "", "the number of MSR accesses, by CPU", .print = sim_print_interrupts },
	{ "busiest", "", "the daemon's longest work between waits, in ns",
	  .print = sim_print_busiest },
	{ "violations", "", "writes that no counter tool may make", .print = sim_print_violations },
	{ "spoiled", "", "perf's counters with a wrong count", .print = sim_print_spoiled },
	{ "cpuid", "CPU LEAF [SUBLEAF]", "execute cpuid", 2, 3, run_cpuid },
	{ "rdpmc", "CPU INDEX", "execute rdpmc", 2, 2, run_rdpmc },
	{ "msr", "CPU ADDRESS [VALUE]", "use the msr device", 2, 3, run_msr },
	{ "lspci", "", "list the PCI functions", 0, 0, run_lspci },
	{ "pci", "BUS:SLOT.FUNCTION OFFSET [VALUE]", "use a dword of config space", 2, 3, run_pci },
	{ "files", "", "list the kernel's text files", 0, 0, run_files },
	{ "file", "PATH [TEXT]", "read or write one", 1, 2, run_file },
};

static void print_help(void)
{
	printf("Usage: pmusim COMMAND [ARGUMENT]... [+ COMMAND [ARGUMENT]...]...\n"
	       "The machine is the file $" SIM_STATE_VARIABLE ".\n\n");
	for (const struct command *c = commands; c < commands + COUNT(commands); c++)
		printf("  %-10s %-50s %s\n", c->name, c->arguments, c->summary);
	printf("\nMODEL:\n  hsx bdx skx clx icx spr emr gnr srf cwf zen1 zen2 zen3 zen4 zen5 unknown nopmu\n"
	       "  bdx-de cpx icx-d gnr-d zen2-desktop zen3-desktop zen3-mobile\n"
	       "OPTION:\n  sockets=2 cores=2 threads=2 width=48 (up to %d sockets and %d CPUs)\n"
	       "  fused=0 slices=CORES tsx-erratum narrow-writes latched-freeze identity-nodes cgroup-v1 real-cgroups\n"
	       "  numa=1 (in a socket) ccxs=2 (zen) dies=2 (zen1)\n"
	       "  tables=1 table-gaps wrong-upi-entries wrong-cha-entries imc-in-ram no-slice-count\n"
	       "  no-pci-nodes capability-first (from spr on) low-memory (from icx on) hbm (spr, emr)\n"
	       "  rmids=N no-rdt simulated-clock access-us=0 rdpmc-ns=0 (with that clock)\n"
	       "  fewer-general=0 (Intel, and from zen4 on) fewer-fixed=0 missing-events=MASK\n"
	       "  two-dies (clx) third-channel (icx) dead-gpu-table dead-table=N (from spr on)\n"
	       "  numa-off numa-fake one-l3 (zen)\n"
	       "HOW:\n  --cpu LIST --kernel --over SECONDS --detach --spin SECONDS\n"
	       "TARGET:\n  cpu[:CPU] BOX[:SOCKET[:INSTANCE]]; * is all\n"
	       "BOX:\n  imc package dram pcu ubox; cbo ha qpi sbox (hsx, bdx); cha m2m upi iio (from skx on)\n"
	       "  imc-free (icx) hbm platform (spr, emr) b2cmi for m2m (gnr, srf, cwf)\n"
	       "  l3 df umc core-energy package (zen)",
	       SIM_MAX_SOCKETS, SIM_MAX_CPUS);
	print_vocabulary();
	printf("\nExit status: 64 for bad usage, else the errno of what failed.\n");
}

static void run(char **words, int count)
{
	static struct sim *sim;
	const struct command *command = commands;

	if (count == 0)
		usage_error("a command is missing");
	while (strcmp(command->name, words[0]) != 0)
		if (++command == commands + COUNT(commands))
			usage_error("no command '%s'", words[0]);
	if (count - 1 < command->least || count - 1 > command->most)
		usage_error("usage: %s %s", command->name, command->arguments);
	if (!sim && command->run != run_create)
		check(sim_attach(NULL, &sim), "$" SIM_STATE_VARIABLE);

	if (command->print)
		check(command->print(sim, stdout), command->name);
	else
		command->run(sim, words + 1);
}

/*
 * The tests start this thousands of times, and looking for leaks would be most of their time. The
 * other options are those of the preloaded library, whose function this one hides.
 */
const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "detect_leaks=0:handle_segv=0:verify_asan_link_order=0";
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "--help") == 0) {
		print_help();
		return 0;
	}
	for (int start = 1, end = 1; end <= argc; end++) {
		if (end < argc && strcmp(argv[end], "+") != 0)
			continue;
		argv[end] = NULL;
		run(argv + start, end - start);
		start = end + 1;
	}
	return 0;
}
