#include <ctype.h>
#include <string.h>

#include "client/cli/measure/attach.h"
#include "client/cli/measure/timeline.h"
#include "client/cli/run/launcher.h"
#include "client/cli/run/pinning.h"
#include "client/session/session.h"

#define FORMATS (CLI_TEXT | CLI_JSON | CLI_CSV)
#define MIN_INTERVAL_MS 10
#define MAX_REPEATS 1000
#define MAX_TIME_MS (366 * 24 * 3600 * UINT64_C(1000))

int measure_request_init(struct measure_request *request, int argc)
{
	*request = (struct measure_request){
		.asked = calloc((size_t)argc, sizeof(*request->asked)),
		.format = CLI_TEXT,
		.has_wait_option = true,
		.keep_going = launcher_started_us(),
	};
	return request->asked ? 0 : cli_fail(CLI_EXIT_SYSTEM, "out of memory");
}

void measure_request_free(struct measure_request *request)
{
	free(request->asked);
}

static int take_source(struct measure_request *request, const char *name)
{
	static const char *const names[] = {
		[PMG_SOURCE_AUTO] = "auto",
		[PMG_SOURCE_DAEMON] = "accessd",
		[PMG_SOURCE_PERF] = "perf",
	};

	for (request->source = 0; request->source < PMG_COUNT(names); request->source++)
		if (strcmp(name, names[request->source]) == 0)
			return 0;
	return cli_usage("--source takes auto, accessd or perf, not '%s'", name);
}

/* 0 unless @text is a number from 1 to @most. */
static unsigned long parse_count(const char *text, unsigned long most)
{
	char *end;
	unsigned long n = strtoul(text, &end, 10);

	return isdigit((unsigned char)*text) && !*end && n <= most ? n : 0;
}

/* The options that say what is run or measured, and for how long. */
static int take_subject(struct measure_request *request, int option, const char *text)
{
	switch (option) {
	case 'r':
		request->n_repeats = (unsigned)parse_count(text, MAX_REPEATS);
		if (!request->n_repeats)
			return cli_usage("-r takes a number of runs from 1 to %d, not '%s'",
					 MAX_REPEATS, text);
		return 0;
	case 'p':
		request->pid = (pid_t)parse_count(text, INT_MAX);
		return request->pid ? 0
				    : cli_usage("-p takes the id of one process, not '%s'", text);
	case OPTION_JOB:
		request->job = text;
		return *text ? 0 : cli_usage("--job takes the id of a job");
	default:
		request->duration_ms = cli_time("--duration", text);
		if (!request->duration_ms || request->duration_ms > MAX_TIME_MS)
			return cli_usage("--duration takes a time from 1ms to a year, not '%s'",
					 text);
		return 0;
	}
}

static int take_sampling(struct measure_request *request, int option, const char *text)
{
	if (option == OPTION_SAMPLES) {
		request->sample_form = pmg_sample_form_named(text);
		if (request->sample_form == PMG_N_SAMPLE_FORMS)
			return cli_usage(
				"--samples takes totals, sockets, cpus or columns, not '%s'", text);
		return 0;
	}
	request->interval_ms = cli_time("-t", text);
	if (request->interval_ms < MIN_INTERVAL_MS || request->interval_ms > MAX_TIME_MS)
		return cli_usage("-t takes a time from 10ms to a year, not '%s'", text);
	return 0;
}

int measure_option(struct measure_request *request, int option)
{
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
	case 'm':
		request->markers = true;
		break;
	case 'o':
		request->output = optarg;
		break;
	case 'r':
	case 'p':
	case OPTION_JOB:
	case OPTION_DURATION:
		return take_subject(request, option, optarg);
	case 't':
	case OPTION_SAMPLES:
		return take_sampling(request, option, optarg);
	case OPTION_FORMAT:
		request->format = cli_format(optarg, FORMATS);
		request->format_given = true;
		break;
	case OPTION_PER_CPU:
		request->per_cpu = true;
		break;
	case 'v':
		request->verbose = true;
		break;
	case OPTION_SOURCE:
		return take_source(request, optarg);
	case OPTION_WAIT:
		request->wait = optarg;
		request->wait_ms = cli_time("--wait", optarg);
		if (request->wait_ms > PMG_MAX_WAIT_MS)
			return cli_usage("--wait may be a week (168h) at most");
		break;
	case OPTION_BACKGROUND:
		request->background = true;
		break;
	case OPTION_REPLAY:
		request->replay = true;
		break;
	default:
		request->keep_going = option == OPTION_KEEP_GOING;
	}
	return 0;
}

/* Names may be joined by commas. An event string or a path is taken whole. */
static int take_groups(struct measure_request *request, char *text, int argc)
{
	bool has_names = !strpbrk(text, ":=/.");

	while (text) {
		/* The remaining arguments keep their room. */
		struct pmg_asked *asked =
			reallocarray(request->asked, request->n_asked + argc, sizeof(*asked));
		if (!asked)
			return cli_no_memory();
		request->asked = asked;
		asked[request->n_asked++] =
			(struct pmg_asked){ strsep(&text, has_names ? "," : ""), true };
	}
	return 0;
}

int measure_events_option(struct measure_request *request, int option, int argc)
{
	if (option == 'g')
		return take_groups(request, optarg, argc);
	if (option != 'e' && option != 'M')
		return measure_option(request, option);
	request->asked[request->n_asked++] =
		(struct pmg_asked){ .text = optarg, .is_metrics = option == 'M' };
	return 0;
}

static int choose_format(struct measure_request *request)
{
	enum cli_format format = request->format_given ? request->format : 0;

	/* A front end that writes its own report has its own rule. */
	int status = request->write ? 0 : filename_format(request->output, FORMATS, &format);
	request->format = format ?: CLI_TEXT;
	return status;
}

int measure_operands(struct measure_request *request, char **argv)
{
	if (request->skip && !request->pin)
		return cli_usage("--skip needs -C, since nothing else pins threads");
	if (request->n_repeats && request->interval_ms)
		return cli_usage("-t does not go with -r: a timeline is of one run");
	request->command = argv + optind;
	if (request->n_repeats && !request->command[0])
		return cli_usage("-r needs a command to repeat; put one after --");
	if (!request->command[0] && !request->duration_ms && !measure_is_attached(request))
		return cli_usage("no command to measure; put one after --, or give --duration");
	return attach_check(request) ?: timeline_check(request) ?: choose_format(request);
}
