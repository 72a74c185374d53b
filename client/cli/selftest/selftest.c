#include "client/cli/selftest/selftest.h"

#include <sched.h>
#include <string.h>

#include "client/base/clock.h"
#include "client/base/error.h"
#include "client/cli/cli.h"

#define EXIT_MISS 1

static const char help[] =
	"Usage: pmugate selftest [-C CPU] [--source SOURCE] [--format text|json]\n"
	"\n"
	"Runs small kernels whose counts are known, and compares what the counters say: instructions,\n"
	"branches, floating-point operations, memory traffic and power, for a whole run and through\n"
	"markers. It takes under 30 seconds, one CPU and up to 2 GiB. A quiet node is best.\n"
	"\n"
	"Options:\n"
	"  -C, --pin CPU        run on this CPU, by the kernel's number (default: the current one)\n"
	"      --source SOURCE  auto (default), accessd or perf, as for stat; perf has only core checks\n"
	"      --format FORMAT  text (default), or json for a report to attach to a bug\n"
	"  -h, --help           show this\n"
	"\n"
	"A check that this CPU or your grants do not allow is skipped, with the reason. The exit status\n"
	"is 1 if a check missed, and 69 if none could be made.\n"
	"\n"
	"Examples:\n"
	"  pmugate selftest\n"
	"  pmugate selftest -C 4 --format json >selftest.json\n";

static const struct option options[] = {
	{ "pin", required_argument, NULL, 'C' },
	{ "source", required_argument, NULL, 's' },
	{ "format", required_argument, NULL, 'f' },
	{ 0 },
};

static unsigned parse_cpu(const char *text)
{
	size_t digits = strspn(text, "0123456789");

	if (!digits || digits > 5 || text[digits])
		exit(cli_usage("-C takes the number of one CPU, not '%s'", text));
	return (unsigned)strtoul(text, NULL, 10);
}

static enum cli_format parse_options(struct selftest *test, int argc, char **argv)
{
	enum cli_format format = CLI_TEXT;
	int current = sched_getcpu();

	test->cpu = current < 0 ? 0 : (unsigned)current;
	for (int option; (option = cli_option(argc, argv, "C:", options)) != -1;) {
		if (option == 'C')
			test->cpu = parse_cpu(optarg);
		else if (option == 's')
			test->source = optarg; /* stat checks it */
		else
			format = cli_format(optarg, CLI_TEXT | CLI_JSON);
	}
	if (optind < argc)
		exit(cli_usage("unexpected argument '%s'", argv[optind]));
	return format;
}

/* What would stop every check is said once. Returns 0, or the exit status after a message. */
static int meet_machine(struct selftest *test)
{
	static const struct trial nothing = { "rest", 1, "-e", "instructions" };
	struct run run PMG_CLEANUP(run_clear) = selftest_stat(test, &nothing, false);

	const char *source = test->first ? pmg_text_at(test->first, "source") : test->source;
	if (!source || strcmp(source, "perf") != 0)
		test->info = selftest_info(test).report;

	/* With a daemon, the checks tell dead or busy counters from the rest, each for itself. */
	bool refused = run.status == CLI_EXIT_USAGE || run.status == CLI_EXIT_DENIED;
	if (!run.report && (refused || !test->info))
		return cli_fail(run.status ?: CLI_EXIT_SYSTEM, "%s", run.message);
	return 0;
}

static int run_selftest(int argc, char **argv)
{
	static struct selftest test;
	enum cli_format format = parse_options(&test, argc, argv);

	test.started = pmg_clock_seconds();
	int status = selftest_locate(&test) ?: meet_machine(&test);
	if (status)
		return status;

	selftest_check_all(&test);
	if (format == CLI_JSON)
		selftest_json(&test);
	else if (selftest_text(&test) == -ENOMEM)
		return cli_no_memory();
	if (test.n_lines_with[MISSED])
		return EXIT_MISS;
	return test.n_lines_with[PASSED] ? 0 : CLI_EXIT_UNAVAILABLE;
}

const struct cli_command cli_selftest = {
	.name = "selftest",
	.summary = "check this node's counters against kernels with known counts",
	.help = help,
	.run = run_selftest,
};
