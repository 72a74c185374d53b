#include "client/cli/measure/measure.h"

/* Every supported CPU has it, and it leaves the general counters to others. */
#define DEFAULT_GROUP "CLOCK"

/* clang-format off */
static const char help[] =
	"Usage: pmugate stat [-c CPUS | -C CPUS] [-g GROUP | -e EVENTS | -M METRICS]...\n"
	"                    [OPTION]... -- COMMAND...\n"
	"\n"
	"Runs COMMAND, and reports what the CPUs and their sockets did meanwhile. The report goes to\n"
	"stderr, so stdout is the command's alone.\n"
	"\n"
	"Options:\n"
	"  -g, --group GROUP    names with commas between, a file, or LIKWID's events (default: " DEFAULT_GROUP ")\n"
	"  -e, --events EVENTS  events in vendor, LIKWID or perf spelling, joined by commas\n"
	"  -M, --metrics NAMES  metrics or groups of them, joined by commas; see `pmugate metrics`\n"
	MEASURE_HELP
	"Examples:\n"
	"  pmugate stat -C 0 -g MEM -- ./program\n"
	"  pmugate stat -C S0:0-7 -g FLOPS_DP -g ENERGY --per-cpu -- ./program input.dat\n"
	"  pmugate stat -C 2 -e INST_RETIRED.ANY,BR_MISP_RETIRED.ALL_BRANCHES -- ./program\n"
	"  pmugate stat -c S0 -g MEM -t 100ms --duration 10s\n"
	"  pmugate stat -g L3 --format json -o run.json -- ./program\n";
/* clang-format on */

static const struct option options[] = {
	MEASURE_EVENTS_OPTIONS,
	MEASURE_OPTIONS,
	{ 0 },
};

static const char *instead_of_perfs(int option)
{
	switch (option) {
	case 'a':
		return "-c N, for all CPUs of the node that you may measure";
	case 'd':
		return "-e L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses";
	case 'I':
		return "-t with a unit, as in -t 1000ms";
	default:
		return "--format csv, whose first line names its columns";
	}
}

static int take_option(struct measure_request *request, int option, int argc)
{
	switch (option) {
	case 'a':
	case 'd':
	case 'I':
	case 'x':
		return cli_usage("in place of perf's -%c, use %s", option,
				 instead_of_perfs(option));
	default:
		return measure_events_option(request, option, argc);
	}
}

static int run_stat(int argc, char **argv)
{
	struct measure_request request PMG_CLEANUP(measure_request_free);
	int option, status = measure_request_init(&request, argc);

	while (!status &&
	       (option = cli_option(argc, argv, MEASURE_EVENTS_LETTERS "adI::x::", options)) != -1)
		status = take_option(&request, option, argc);
	if (!status)
		status = measure_operands(&request, argv);
	if (status)
		return status;

	request.is_default = !request.n_asked;
	if (request.is_default)
		request.asked[request.n_asked++] = (struct pmg_asked){ DEFAULT_GROUP, true };
	return measure_run(&request);
}

const struct cli_command cli_stat = {
	.name = "stat",
	.summary = "run a command and report what the counters saw",
	.help = help,
	.run = run_stat,
};
