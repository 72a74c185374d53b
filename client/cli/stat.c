#include <string.h>
#include <time.h>
#include <unistd.h>

#include "client/cli/cli.h"
#include "client/cli/run/child.h"
#include "client/cli/run/launcher.h"
#include "client/cli/run/output.h"
#include "client/cli/run/pinning.h"
#include "client/lib/session.h"
#include "client/regions/regions.h"
#include "client/report/report.h"

/* Every supported CPU has it, and it leaves the general counters to others. */
#define DEFAULT_GROUP "CLOCK"

static const char help[] =
	"Usage: pmugate stat [-c CPUS | -C CPUS] [-g GROUP | -e EVENTS]... [OPTION]... -- COMMAND...\n"
	"\n"
	"Runs COMMAND, and reports what the CPUs and their sockets did meanwhile. The report goes to\n"
	"stderr, so stdout is the command's alone.\n"
	"\n"
	"Options:\n"
	"  -c, --cpus CPUS      measure these CPUs (default: all that you may run on)\n"
	"  -C, --pin CPUS       measure these CPUs, and pin the command's threads to them in order\n"
	"  -s, --skip MASK      with -C, the new threads not to pin, in hex: 0x1 is the first\n"
	"  -g, --group GROUP    a group's name or file, or a LIKWID event string (default: " DEFAULT_GROUP
	")\n"
	"  -e, --events EVENTS  events in vendor, LIKWID or perf spelling, joined by commas\n"
	"  -m, --markers        also report the regions that the program has marked\n"
	"      --format FORMAT  text (default), json or csv\n"
	"  -o, --output FILE    write the report to FILE; - is stdout\n"
	"      --per-cpu        in text, also show each CPU, socket, memory channel and thread\n"
	"      --wait TIME      queue for busy counters for up to TIME, such as 500ms, 30s, 10m or 1h\n"
	"      --background     yield the counters whenever others need them; values are then scaled\n"
	"      --keep-going     run the command even if nothing can be measured; this is the\n"
	"                       default in a rank that an MPI launcher or srun has started\n"
	"      --no-keep-going  switch that off\n"
	"  -h, --help           show this\n"
	"\n"
	"CPUS is a list such as 0-3,8 (the kernel's numbers), S1:0-3 (the first four of socket 1)\n"
	"or E:N:4:1:2 (four CPUs, every second one). Join lists with @.\n"
	"\n"
	"The exit status is the command's. If that was not started: 64 usage, 65 bad event or group,\n"
	"69 no daemon or nothing measurable, 75 counters busy, 77 not permitted.\n"
	"\n"
	"Examples:\n"
	"  pmugate stat -C 0 -g MEM -- ./program\n"
	"  pmugate stat -C S0:0-7 -g FLOPS_DP -g ENERGY --per-cpu -- ./program input.dat\n"
	"  pmugate stat -C 2 -e INST_RETIRED.ANY,BR_MISP_RETIRED.ALL_BRANCHES -- ./program\n"
	"  pmugate stat -g L3 --format json -o run.json -- ./program\n";

struct request {
	const char *cpus;
	bool pin;
	const char *skip;
	struct pmg_asked *asked;
	size_t n_asked;
	enum cli_format format;
	const char *output;
	bool markers;
	bool per_cpu;
	bool keep_going;
	bool background;
	const char *wait; /* as it was typed */
	uint64_t wait_ms;
	char **command;
};

struct measurement {
	struct pmg_session *session;
	struct pmg_regions *regions; /* with -m, while counting */
	bool planned;		     /* the session has all the CPUs and events */
	bool counting;		     /* and the counters; if not, @error says why */
	struct pmg_error error;
};

enum {
	OPTION_FORMAT = 256,
	OPTION_PER_CPU,
	OPTION_WAIT,
	OPTION_BACKGROUND,
	OPTION_KEEP_GOING,
	OPTION_NO_KEEP_GOING,
};

static const struct option options[] = {
	{ "cpus", required_argument, NULL, 'c' },
	{ "pin", required_argument, NULL, 'C' },
	{ "skip", required_argument, NULL, 's' },
	{ "group", required_argument, NULL, 'g' },
	{ "events", required_argument, NULL, 'e' },
	{ "markers", no_argument, NULL, 'm' },
	{ "format", required_argument, NULL, OPTION_FORMAT },
	{ "output", required_argument, NULL, 'o' },
	{ "per-cpu", no_argument, NULL, OPTION_PER_CPU },
	{ "wait", required_argument, NULL, OPTION_WAIT },
	{ "background", no_argument, NULL, OPTION_BACKGROUND },
	{ "keep-going", no_argument, NULL, OPTION_KEEP_GOING },
	{ "no-keep-going", no_argument, NULL, OPTION_NO_KEEP_GOING },
	{ 0 },
};

static int parse_request(struct request *request, int argc, char **argv)
{
	int option;

	while ((option = cli_option(argc, argv, "+c:C:g:e:mo:s:", options)) != -1) {
		switch (option) {
		case 'c':
		case 'C':
			if (request->cpus)
				return cli_usage("give only one of -c and -C; join lists with @");
			request->cpus = optarg;
			request->pin = option == 'C';
			break;
		case 's':
			if (!pinning_is_mask(optarg))
				return cli_usage("--skip takes up to 64 bits in hex, such as 0x3");
			request->skip = optarg;
			break;
		case 'g':
		case 'e':
			request->asked[request->n_asked++] =
				(struct pmg_asked){ .text = optarg, .is_group = option == 'g' };
			break;
		case 'm':
			request->markers = true;
			break;
		case 'o':
			request->output = optarg;
			break;
		case OPTION_FORMAT:
			request->format = cli_format(optarg, CLI_TEXT | CLI_JSON | CLI_CSV);
			break;
		case OPTION_PER_CPU:
			request->per_cpu = true;
			break;
		case OPTION_WAIT:
			request->wait = optarg;
			request->wait_ms = cli_time("--wait", optarg);
			if (request->wait_ms > PMG_MAX_WAIT_MS)
				return cli_usage("--wait may be a week (168h) at most");
			break;
		case OPTION_BACKGROUND:
			request->background = true;
			break;
		default:
			request->keep_going = option == OPTION_KEEP_GOING;
		}
	}
	if (request->skip && !request->pin)
		return cli_usage("--skip needs -C, since nothing else pins threads");
	request->command = argv + optind;
	if (!request->command[0])
		return cli_usage("no command to measure; put one after --");
	if (!request->n_asked)
		request->asked[request->n_asked++] = (struct pmg_asked){ DEFAULT_GROUP, true };
	return 0;
}

static int plan(struct measurement *m, const struct request *request)
{
	int r = pmg_session_open(NULL, &m->session, &m->error);
	if (r == 0)
		r = pmg_session_set_cpus(m->session, request->cpus, &m->error);
	if (r == 0)
		r = pmg_session_set_background(m->session, request->background, &m->error);

	for (size_t i = 0; r == 0 && i < request->n_asked; i++) {
		const struct pmg_asked *asked = &request->asked[i];
		r = asked->is_group ? pmg_session_add_group(m->session, asked->text, &m->error)
				    : pmg_session_add_events(m->session, asked->text, &m->error);
	}
	m->planned = r == 0;
	return r;
}

/* No signal is held yet, so Ctrl-C ends us, and with us the wait and the unstarted command. */
static int acquire(struct measurement *m, const struct request *request)
{
	/* Someone who watches is told what the wait is for, which takes a refusal to find out. */
	if (request->wait_ms && isatty(STDERR_FILENO)) {
		int r = pmg_session_acquire(m->session, &m->error);
		if (r != -EBUSY)
			return r;
		/* The advice after the semicolon is to use --wait. */
		cli_warn("waiting up to %s, since %.*s; Ctrl-C gives up", request->wait,
			 (int)strcspn(m->error.message, ";"), m->error.message);
	}

	int r = pmg_session_set_wait(m->session, request->wait_ms, &m->error);
	if (r == 0)
		r = pmg_session_acquire(m->session, &m->error);
	if (r == -EBUSY && request->wait_ms)
		pmg_error_set(&m->error, "still busy after --wait %s: %s", request->wait,
			      m->error.message);
	return r;
}

static int acquire_with_markers(struct measurement *m, const struct request *request,
				const struct child *child)
{
	struct pmg_regions *regions PMG_CLEANUP(pmg_regions_freep) = NULL;

	int r = pmg_regions_open(m->session, &regions, &m->error);
	if (r == 0)
		r = acquire(m, request);
	if (r == 0)
		r = pmg_regions_share(regions, m->session, &m->error);
	if (r == 0 && child_setenv(child, PMG_AREA_VARIABLE, regions->variable) == -ENOMEM)
		r = pmg_no_memory(&m->error);

	if (r == 0)
		m->regions = PMG_TAKE(regions);
	else /* A command that goes on without counters must not keep the switch raised. */
		pmg_session_ask_rdpmc(m->session, false);
	return r;
}

/* Everything that can refuse a run. */
static int prepare(struct measurement *m, const struct request *request, const struct child *child)
{
	int r = plan(m, request);
	if (r < 0)
		return r;

	/* Pinning comes first, since it still holds for a command that goes on without counters. */
	r = request->pin ? pinning_apply(m->session, child, request->cpus, request->skip, &m->error)
			 : 0;
	if (r == 0)
		r = request->markers ? acquire_with_markers(m, request, child)
				     : acquire(m, request);
	m->counting = r == 0;
	return r;
}

/* What is wrong with one node may be forgiven; what is wrong with the request may not. */
static bool may_go_on(const struct request *request, int code)
{
	int status = pmg_exit_status(code);

	return request->keep_going && (status == CLI_EXIT_UNAVAILABLE || status == CLI_EXIT_BUSY ||
				       status == CLI_EXIT_DENIED);
}

static int collect(struct measurement *m, const struct request *request, double seconds,
		   struct pmg_result **result, struct pmg_error *err)
{
	if (m->regions)
		return pmg_regions_finish(m->regions, m->session, result, err);
	if (m->counting)
		return pmg_session_stop(m->session, result, err);

	const char *reason = m->error.message;
	int r = m->planned ? pmg_session_unmeasured(m->session, reason, result, err)
			   : pmg_result_unmeasured(request->asked, request->n_asked, reason, result,
						   err);
	if (r == 0)
		(*result)->seconds = seconds;
	return r;
}

/* The report is whole before its file is touched, and goes to stderr if the file fails. */
static bool deliver(const struct pmg_report *report, enum cli_format format,
		    const struct output *output)
{
	char *text = NULL;
	size_t length = 0;
	FILE *memory = open_memstream(&text, &length);
	int r = !memory		     ? -ENOMEM
		: format == CLI_JSON ? pmg_report_json(memory, report)
		: format == CLI_CSV  ? pmg_report_csv(memory, report)
				     : pmg_report_text(memory, report);

	if (!memory || fclose(memory) != 0 || r < 0) {
		cli_warn("out of memory for the report");
		free(text);
		return false;
	}

	r = output_write(output, text, length);
	if (r < 0) {
		cli_warn("cannot write the report to %s: %s; here it is", output->name,
			 strerror(-r));
		output_write(&(struct output){ .fd = STDERR_FILENO }, text, length);
	}
	free(text);
	return r == 0;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int run_and_report(struct measurement *m, const struct request *request, struct child *child,
			  const struct output *output)
{
	struct pmg_error err;
	int start_error;

	child_hold_signals();
	int r = m->counting ? pmg_session_start(m->session, &err) : 0;
	if (r < 0) {
		child_cancel(child);
		return cli_error(r, &err);
	}

	double start = now();
	int status = child_run(child, &start_error);
	if (start_error)
		return cli_fail(status, "cannot run '%s': %s", request->command[0],
				start_error == ENOENT ? "command not found"
						      : strerror(start_error));

	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;
	r = collect(m, request, now() - start, &result, &err);
	if (r < 0) {
		int failure = cli_error(r, &err);
		return status ? status : failure;
	}

	struct pmg_report report = {
		.result = result,
		.regions = m->regions,
		.command = request->command,
		.exit_status = status,
		.with_markers = request->markers,
		.per_cpu = request->per_cpu,
	};
	return deliver(&report, request->format, output) || status ? status : CLI_EXIT_OUTPUT;
}

static int measure(const struct request *request, const struct output *output)
{
	struct child child;
	int r = child_prepare(&child, request->command);
	if (r < 0)
		return cli_fail(CLI_EXIT_SYSTEM, "cannot start a process: %s", strerror(-r));

	struct measurement m = { 0 };
	r = prepare(&m, request, &child);
	if (r < 0 && !may_go_on(request, r)) {
		child_cancel(&child);
		pmg_session_free(m.session);
		return cli_error(r, &m.error);
	}
	if (r < 0 && request->pin && !m.planned)
		pmg_error_set(&m.error, "%s; the command was not pinned either", m.error.message);
	/* A report on stderr has the reason in it, and must stay fit for parsing. */
	if (r < 0 && output->fd != STDERR_FILENO)
		cli_warn("going on without counters: %s", m.error.message);

	int status = run_and_report(&m, request, &child, output);
	pmg_regions_free(m.regions);
	pmg_session_free(m.session);
	return status;
}

static int run_stat(int argc, char **argv)
{
	struct pmg_asked *asked PMG_AUTO_FREE = calloc((size_t)argc, sizeof(*asked));
	if (!asked)
		return cli_fail(CLI_EXIT_SYSTEM, "out of memory");

	struct request request = {
		.asked = asked,
		.command = argv + argc,
		.format = CLI_TEXT,
		.keep_going = launcher_started_us(),
	};
	int status = parse_request(&request, argc, argv);
	if (status)
		return status;

	struct output output;
	int r = output_prepare(&output, request.output);
	if (r < 0)
		return cli_fail(CLI_EXIT_USAGE, "cannot write to '%s': %s; choose another -o FILE",
				request.output, strerror(-r));

	status = measure(&request, &output);
	output_close(&output);
	return status;
}

const struct cli_command cli_stat = {
	.name = "stat",
	.summary = "run a command and report what the counters saw",
	.help = help,
	.run = run_stat,
};
