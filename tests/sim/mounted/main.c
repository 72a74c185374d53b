/* pmusim-mount: runs a command on the simulated machine, as if that were the real one. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/sim/mounted/files.h"
#include "tests/sim/mounted/memory.h"
#include "tests/sim/mounted/namespace.h"
#include "tests/sim/mounted/paths.h"
#include "tests/sim/mounted/sysfs.h"

/* The first @count numbers, as the kernel lists them. */
#define RANGE(count) ((count) > 1 ? PATH("0-%u", (count)-1) : "0")

static const char usage[] =
	"Usage: pmusim-mount [OPTION]... -- COMMAND...\n"
	"Runs COMMAND in a mount namespace whose /dev, /sys and /proc show the simulated machine\n"
	"in $" SIM_STATE_VARIABLE ".\n"
	"\n"
	"  --no-msr       leave out /dev/cpu/N/msr\n"
	"  --no-cpuid     leave out /dev/cpu/N/cpuid\n"
	"  --no-preload   do not emulate the CPUID and RDPMC instructions\n"
	"  --cpuset LIST  what the cpuset files say (default: every simulated CPU)\n"
	"\n"
	"Exits with the status of COMMAND. Without running it: 77 if this host cannot mount the\n"
	"simulator, and 125 on any other failure.\n";

struct options {
	struct files_options files;
	bool no_preload;
	const char *cpuset;
	char **command;
};

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "no-msr", no_argument, NULL, 'm' },
		{ "no-cpuid", no_argument, NULL, 'i' },
		{ "no-preload", no_argument, NULL, 'p' },
		{ "cpuset", required_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = { 0 };

	for (int option; (option = getopt_long(argc, argv, "+h", known, NULL)) != -1;) {
		switch (option) {
		case 'm':
			options.files.no_msr = true;
			break;
		case 'i':
			options.files.no_cpuid = true;
			break;
		case 'p':
			options.no_preload = true;
			break;
		case 'c':
			options.cpuset = optarg;
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			errx(EXIT_SETUP, "try --help");
		}
	}
	if (optind == argc)
		errx(EXIT_SETUP, "no command to run; try --help");
	options.command = argv + optind;
	return options;
}

static void install_preload(void)
{
	char self[PATH_MAX];

	if (!realpath("/proc/self/exe", self))
		err(EXIT_SETUP, "cannot find this program's directory");
	namespace_preload(PATH("%s/libpmusim-mounted.so", dirname(self)));
}

/* A thread on a CPU that the machine lacks would have no counters. */
static void keep_to_simulated_cpus(const struct sim *sim)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	for (unsigned cpu = 0; cpu < sim_cpu_count(sim); cpu++)
		CPU_SET(cpu, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) < 0)
		err(EXIT_UNSUPPORTED, "cannot run on any of CPUs 0 to %u", sim_cpu_count(sim) - 1);
}

/* Returns the pid of the file server. */
static pid_t mount_machine(const struct options *options)
{
	const char *state = getenv(SIM_STATE_VARIABLE);
	struct sim *sim;

	if (!state)
		errx(EXIT_SETUP, "set " SIM_STATE_VARIABLE " to a machine made by pmusim");
	int error = sim_attach(state, &sim);
	if (error < 0)
		errx(EXIT_SETUP, "cannot use the machine %s: %s", state, strerror(-error));
	keep_to_simulated_cpus(sim);

	namespace_enter();
	tree_bind(MOUNTED_STATE, state);
	setenv(SIM_STATE_VARIABLE, MOUNTED_STATE, true);
	sysfs_write_cpus(sim);
	sysfs_write_pci(sim);
	memory_mount(sim);
	namespace_cgroups(options->cpuset ?: RANGE(sim_cpu_count(sim)),
			  RANGE(sim_options(sim)->sockets * sim_options(sim)->numa));
	if (!options->no_preload)
		install_preload();

	pid_t server = files_mount(sim, namespace_fuse(), &options->files);
	tree_seal("/sys");
	tree_seal("/proc/bus");
	return server;
}

/* Passes signals on until the command ends, and returns its status as a shell would. */
static int supervise(pid_t command, const sigset_t *signals)
{
	int status;

	while (waitpid(command, &status, WNOHANG) != command) {
		siginfo_t info;

		/* What the terminal sends has reached the command too. */
		if (sigwaitinfo(signals, &info) > 0 && info.si_signo != SIGCHLD &&
		    info.si_code != SI_KERNEL)
			kill(command, info.si_signo);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int run(char **command)
{
	static const int awaited[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	sigset_t signals, before;

	sigemptyset(&signals);
	for (size_t i = 0; i < sizeof(awaited) / sizeof(*awaited); i++)
		sigaddset(&signals, awaited[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &before);

	pid_t child = fork();
	if (child < 0)
		err(EXIT_SETUP, "cannot start %s", command[0]);
	if (child)
		return supervise(child, &signals);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, &before, NULL);
	execvp(command[0], command);
	int status = errno == ENOENT ? 127 : 126;
	warn("cannot run %s", command[0]);
	_exit(status);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);

	mode_t mask = umask(022);
	pid_t server = mount_machine(&options);
	umask(mask);

	int status = run(options.command);

	/* The mounts go with the last process in the namespace. */
	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
	return status;
}
