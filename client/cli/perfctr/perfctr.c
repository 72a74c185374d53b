/* The options and the environment of likwid-perfctr. */
#include "client/cli/perfctr/perfctr.h"

#include <search.h>
#include <strings.h>
#include <unistd.h>

#include "arch/events/events.h"
#include "client/base/paths.h"
#include "client/cli/perfctr/page.h"
#include "client/session/session.h"

#define CPUS_SIZE (WIRE_MAX_CPUS * sizeof("65535"))
#define YEAR_MS (366 * 24 * 3600 * UINT64_C(1000))
#define BLANKS " \t\n"

static const char help[] =
	"Usage: pmugate perfctr [-c CPUS | -C CPUS] -g GROUP... [OPTION]... COMMAND...\n"
	"       pmugate perfctr -a | -e | -E PATTERN | -i | -H -g GROUP\n"
	"\n"
	"Measures like `pmugate stat`, with the options and the output of likwid-perfctr. The tables\n"
	"go to stdout. A value that was not measured is '-', and stderr says why.\n"
	"\n"
	"Options:\n"
	"  -c CPUS               measure these CPUs (default: all that you may run on)\n"
	"  -C CPUS               measure these CPUs, and pin the command's threads to them\n"
	"  -s, --skip MASK       with -C, the new threads not to pin, in hex\n"
	"  -g, --group GROUP     a group, or EVENT:COUNTER,...; it may be repeated\n"
	"  -m, --marker          report the regions that the program has marked\n"
	"  -t TIME               write a timeline to stderr; TIME is such as 1s, 100ms or 5000us.\n"
	"                        With no command, it goes on until a signal\n"
	"  -S TIME               measure for TIME, with no command\n"
	"  -T TIME               groups that do not fit the counters together take turns of TIME,\n"
	"                        and are scaled to the whole run (default: 10ms to 100ms)\n"
	"  -O                    write CSV\n"
	"      --stats           write Sum, Min, Max and Avg even for one CPU\n"
	"  -Z                    write 0 in place of '-'\n"
	"  -o, --output FILE     write to FILE: tables if it ends in .txt, or else CSV. In FILE,\n"
	"                        %h is the host, %p the pid, %j the job and %r the rank\n"
	"      --outprefix TEXT  begin each line of a timeline with TEXT\n"
	"  -a                    list the groups\n"
	"  -H                    explain the groups of -g\n"
	"  -e                    list the counters and events\n"
	"  -E PATTERN            search the events\n"
	"  -i, --info            describe the CPU\n"
	"  -v, --version         show the release\n"
	"  -h, --help            show this\n"
	"\n"
	"These are accepted and have no effect: -f, --force, -M MODE, -V LEVEL, --verbose LEVEL\n"
	"and -execpid.\n"
	"\n"
	"Examples:\n"
	"  pmugate perfctr -C 0 -g MEM ./program\n"
	"  pmugate perfctr -C S0:0-3 -g FLOPS_DP -m -O ./program\n"
	"  pmugate perfctr -c S0:0 -g MEM -S 2s\n";

enum {
	OPTION_STATS = OPTION_FIRST_OWN,
	OPTION_PREFIX,
	OPTION_EXECPID,
};

static const struct option options[] = {
	{ "group", required_argument, NULL, 'g' },
	{ "marker", no_argument, NULL, 'm' },
	{ "output", required_argument, NULL, 'o' },
	{ "skip", required_argument, NULL, 's' },
	{ "stats", no_argument, NULL, OPTION_STATS },
	{ "outprefix", required_argument, NULL, OPTION_PREFIX },
	{ "info", no_argument, NULL, 'i' },
	{ "execpid", no_argument, NULL, OPTION_EXECPID },
	{ "force", no_argument, NULL, 'f' },
	{ "verbose", required_argument, NULL, 'V' },
	{ "version", no_argument, NULL, 'v' },
	{ 0 },
};

/* An option that asks a question in place of a measurement. */
struct query {
	int letter; /* or 0 */
	const char *pattern;
};

/* The shared options know no microseconds. The result lasts until the next call. */
static char *without_microseconds(char *time)
{
	static char text[64];
	size_t digits = strspn(time, "0123456789.");

	if (!digits || digits > 20 || strcmp(time + digits, "us") != 0)
		return time;
	snprintf(text, sizeof(text), "%.3fms", strtod(time, NULL) / 1000);
	return text;
}

static int take_time(const char *option, uint64_t *ms)
{
	*ms = cli_time(option, without_microseconds(optarg));
	if (!*ms || *ms > YEAR_MS)
		return cli_usage("%s takes a time from 1ms to a year, not '%s'", option, optarg);
	return 0;
}

static int take_option(struct measure_request *request, struct query *query, int option)
{
	struct perfctr *own = request->context;

	switch (option) {
	case 'g':
		request->asked[request->n_asked++] = (struct pmg_asked){ optarg, true };
		return 0;
	case 'O':
		own->csv = true;
		return 0;
	case 'Z':
		own->zeros = true;
		return 0;
	case OPTION_STATS:
		own->stats = true;
		return 0;
	case OPTION_PREFIX:
		own->prefix = optarg;
		return 0;
	case 'T':
		return take_time("-T", &request->turn_ms);
	case 'S':
		optarg = without_microseconds(optarg);
		cli_time("-S", optarg);
		return measure_option(request, OPTION_DURATION);
	case 't':
		return take_time("-t", &request->interval_ms);
	case OPTION_EXECPID:
	case 'f':
	case 'M':
	case 'V':
		return 0;
	default:
		if (!strchr("aeEHiv", option))
			return measure_option(request, option);
		*query = (struct query){ option, optarg };
		return 0;
	}
}

static int answer(const struct measure_request *request, struct query query)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	struct pmg_error err;

	if (query.letter == 'v') {
		printf("pmugate perfctr -- Version %s\n", PMG_VERSION);
		return 0;
	}
	if (query.letter == 'H' && !request->n_asked)
		return cli_usage("-H needs a group, as in -H -g MEM");
	int r = pmg_session_open(NULL, &session, &err);
	if (r < 0)
		return cli_error(r, &err);

	const struct pmg_machine *machine = pmg_session_machine(session);
	if (query.letter == 'i')
		return perfctr_print_info(machine);
	if (query.letter == 'a')
		return perfctr_list_groups(machine->pmu.model);
	if (query.letter != 'H')
		return perfctr_list_events(machine, query.letter == 'E' ? query.pattern : NULL);

	int status = 0;
	for (size_t i = 0; !status && i < request->n_asked; i++)
		status = perfctr_explain_group(machine->pmu.model, request->asked[i].text);
	return status;
}

static int choose_output(struct measure_request *request)
{
	struct perfctr *own = request->context;

	if (!request->output) {
		own->has_rows_on_stderr = request->interval_ms > 0;
		request->output = request->interval_ms ? NULL : "-";
		return 0;
	}
	const char *ending = strrchr(request->output, '.') ?: "";
	if (strcasecmp(ending, ".json") == 0 || strcasecmp(ending, ".xml") == 0)
		return cli_usage(
			"-o writes tables (.txt) or CSV, not %s; `pmugate stat -o FILE.json` writes JSON",
			ending);
	own->csv |= strcasecmp(ending, ".txt") != 0 && strcmp(request->output, "-") != 0;
	return 0;
}

/* As in LIKWID, one word with blanks is a command and its arguments, unless it names a file. */
static int split_command(struct measure_request *request)
{
	struct perfctr *own = request->context;
	char **command = request->command, *rest;
	size_t n = 0;

	if (!command[0] || command[1] || !strpbrk(command[0], BLANKS) ||
	    !command[0][strspn(command[0], BLANKS)] || access(command[0], F_OK) == 0)
		return 0;
	own->words = calloc(strlen(command[0]) + 1, sizeof(*own->words));
	if (!own->words)
		return cli_no_memory();
	for (char *word = strtok_r(command[0], BLANKS, &rest); word;
	     word = strtok_r(NULL, BLANKS, &rest))
		own->words[n++] = word;
	request->command = own->words;
	return 0;
}

static int take_operands(struct measure_request *request, char **argv)
{
	if (!request->n_asked)
		return cli_usage("nothing to measure; give -g and one of the groups that -a lists");
	if (request->markers && (request->interval_ms || request->duration_ms))
		return cli_usage("-m does not go with -t or -S");
	if (request->interval_ms && !request->duration_ms && !argv[optind])
		request->duration_ms = YEAR_MS;
	if (!argv[optind] == !request->duration_ms)
		return cli_usage("give either a command to measure, or -S and a time");
	/* As in LIKWID, -T is between groups. One group that needs turns gets the daemon's. */
	if (request->n_asked == 1)
		request->turn_ms = 0;
	request->pin &= !request->duration_ms;
	if (!request->pin)
		request->skip = NULL;
	return choose_output(request) ?: measure_operands(request, argv) ?: split_command(request);
}

/* CPUs and the environment */

static bool is_confined(const struct pmg_machine *machine)
{
	for (size_t i = 0; i < machine->n_cpus; i++)
		if (!machine->cpus[i].allowed)
			return true;
	return false;
}

/* The command is forked from us, and so inherits these. */
static void set_environment(const struct measure_request *request, const char *cpus, size_t n_cpus)
{
	char number[32];

	snprintf(number, sizeof(number), "%zu", n_cpus);
	setenv("LIKWID_HWTHREADS", cpus, 1);
	if (request->pin) {
		setenv("CILK_NWORKERS", number, 0);
		setenv("TBB_MAX_NUM_THREADS", number, 0);
	}
	if (!request->markers)
		return;

	char *events PMG_AUTO_FREE = NULL;
	size_t size;
	FILE *memory = open_memstream(&events, &size);
	for (size_t i = 0; memory && i < request->n_asked; i++)
		fprintf(memory, i ? "|%s" : "%s", request->asked[i].text);
	if (memory && fclose(memory) == 0)
		setenv("LIKWID_EVENTS", events, 1);
	setenv("LIKWID_THREADS", cpus, 1);
	setenv("LIKWID_MODE", "1", 1);
	/* With this one too, LIKWID's own library would program the counters that we hold. */
	unsetenv("LIKWID_FILEPATH");
}

/*
 * Reads the CPU list as LIKWID does, and leaves the kernel's numbers in @cpus. Whatever fails here
 * fails again in measure_run(), which knows whether to go on.
 */
static void resolve_cpus(struct measure_request *request, char cpus[CPUS_SIZE])
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;
	const char *list = request->cpus;

	if (pmg_session_open(NULL, &session, NULL) < 0)
		return;
	if (list && strlen(list) < CPUS_SIZE - 2 && !list[strspn(list, "0123456789,-")] &&
	    is_confined(pmg_session_machine(session))) {
		page_tell(request->context,
			  "in a cpuset, '%s' counts from its first CPU, as in LIKWID", list);
		snprintf(cpus, CPUS_SIZE, "N:%s", list);
		request->cpus = cpus;
	}
	if (pmg_session_set_cpus(session, request->cpus, NULL) < 0)
		return;

	long threads = request->pin ? strtol(getenv("OMP_NUM_THREADS") ?: "", NULL, 10) : 0;
	size_t n = 0, used = 0;
	for (int cpu; (cpu = pmg_session_cpu(session, n)) >= 0; n++) {
		if (threads > 0 && n == (size_t)threads) {
			page_tell(request->context,
				  "OMP_NUM_THREADS is %ld, so only CPUs %s are used", threads,
				  cpus);
			break;
		}
		used += (size_t)snprintf(cpus + used, CPUS_SIZE - used, n ? ",%d" : "%d", cpu);
	}
	if (request->cpus)
		request->cpus = cpus;
	set_environment(request, cpus, n);
}

static bool is_pmugates_own(const struct pmg_model *model, const struct pmg_group *group)
{
	char folder[PATH_MAX + 64];

	snprintf(folder, sizeof(folder), "%s/groups/%s/", pmg_data_dir(), pmg_event_family(model));
	return group->path && strncmp(group->path, folder, strlen(folder)) == 0;
}

static int add_group(struct perfctr *own, struct pmg_session *session, const char *argument,
		     struct pmg_error *err)
{
	int r = sheet_add_group(session, argument, err);
	if (r < 0)
		return r;

	const struct pmg_lease *lease = pmg_session_lease(session);
	const struct pmg_group *group = lease->groups[lease->n_groups - 1];
	if (is_pmugates_own(pmg_session_machine(session)->pmu.model, group))
		page_tell(own,
			  "%s is pmugate's own group, with other rows and formulas than LIKWID's; "
			  "`pmugate events import` gets those",
			  group->name);
	return 0;
}

static int add_groups(const struct measure_request *request, struct pmg_session *session,
		      struct pmg_error *err)
{
	struct perfctr *own = request->context;
	int r = 0;

	for (size_t i = 0; r == 0 && i < request->n_asked; i++)
		r = add_group(own, session, request->asked[i].text, err);
	if (r == 0)
		own->session = session;
	if (r == 0 && (!request->output || strcmp(request->output, "-") == 0)) {
		perfctr_print_banner(stdout, pmg_session_machine(session));
		fputs(PERFCTR_RULE, stdout);
		fflush(stdout);
	}
	return r;
}

/* getopt would take LIKWID's -execpid for seven letters. */
static int next_option(int argc, char **argv)
{
	static char execpid[] = "--execpid";
	int next = optind ?: 1;

	if (next < argc && strcmp(argv[next], execpid + 1) == 0)
		argv[next] = execpid;
	return cli_option(argc, argv, MEASURE_LETTERS "g:OZS:T:aeE:HifM:V:v", options);
}

static int run_perfctr(int argc, char **argv)
{
	static char cpus[CPUS_SIZE];
	struct measure_request request PMG_CLEANUP(measure_request_free);
	struct perfctr own = { .prefix = "" };
	struct query query = { 0 };
	int option, status = measure_request_init(&request, argc);

	/* The perf source follows threads, and its counts would be wrong under a CPU's number. */
	request.source = PMG_SOURCE_DAEMON;
	request.has_wait_option = false;
	request.expects_likwid = true;
	request.add = add_groups;
	request.write = perfctr_write;
	request.write_sample = perfctr_write_sample;
	request.context = &own;
	while (!status && (option = next_option(argc, argv)) != -1)
		status = take_option(&request, &query, option);
	if (!status && query.letter)
		return answer(&request, query);
	status = status ?: take_operands(&request, argv);
	if (status)
		return status;

	resolve_cpus(&request, cpus);
	status = measure_run(&request);
	tdestroy(own.told, free);
	free(own.words);
	return status;
}

const struct cli_command cli_perfctr = {
	.name = "perfctr",
	.summary = "measure with the options and the output of likwid-perfctr",
	.help = help,
	.run = run_perfctr,
};
