#include "client/analysis/evidence.h"
#include "client/analysis/peaks.h"
#include "client/cli/measure/measure.h"
#include "client/cli/run/markers.h"
#include "client/source/perf/perf.h"

/* clang-format off */
static const char help[] =
	"Usage: pmugate summary [-c CPUS | -C CPUS] [OPTION]... -- COMMAND...\n"
	"\n"
	"Runs COMMAND, and tells on one screen what held it up and what to try next. It chooses the\n"
	"events itself, and shows the regions of a program that is linked with the markers; for a\n"
	"script that has some, add -m. The report goes to stderr, so stdout is the command's alone.\n"
	"\n"
	"Options:\n"
	"  -g, --group GROUP    also count this group, and show the whole report under the summary\n"
	"  -e, --events EVENTS  likewise, these events\n"
	"  -M, --metrics NAMES  likewise, these metrics\n"
	MEASURE_HELP
	"Examples:\n"
	"  pmugate summary -- ./program\n"
	"  pmugate summary -C S0:0-7 -- ./program input.dat\n"
	"  pmugate summary -o run.json -- ./program\n";
/* clang-format on */

static const struct option options[] = {
	MEASURE_EVENTS_OPTIONS,
	MEASURE_OPTIONS,
	{ 0 },
};

static int add_evidence(const struct measure_request *request, struct pmg_session *session,
			struct pmg_error *err)
{
	const struct pmg_machine *machine = pmg_session_machine(session);
	bool is_perf = pmg_session_is_perf(session);
	const struct pmg_summary_terms terms = {
		.selection = pmg_session_selection(session),
		.is_perf = is_perf,
		.has_counters = !is_perf || pmg_perf_has_counters(),
		.has_regions = request->markers,
		.must_fit = request->markers && !request->replay,
	};
	struct pmg_group *group;

	if (!is_perf && !machine->arch[0])
		return pmg_fail(err, -ENODEV,
				"the daemon knows no counters of this CPU (%s); try --source perf",
				machine->pmu.brand);
	int r = pmg_peaks_check(machine, err);
	if (r < 0)
		return r;
	r = pmg_summary_group(&terms, &group, err);
	if (r == 0)
		r = pmg_session_adopt_group(session, group, err);
	if (r < 0)
		return r;
	/* The first that was asked for is the summary itself. */
	return measure_add_asked(request->asked + 1, request->n_asked - 1, session, err);
}

static int run_summary(int argc, char **argv)
{
	struct measure_request request PMG_CLEANUP(measure_request_free);
	int option, status = measure_request_init(&request, argc);

	if (status)
		return status;
	request.asked[request.n_asked++] = (struct pmg_asked){ PMG_SUMMARY_GROUP, true };
	while (!status && (option = cli_option(argc, argv, MEASURE_EVENTS_LETTERS, options)) != -1)
		status = measure_events_option(&request, option, argc);
	if (!status)
		status = measure_operands(&request, argv);
	if (status)
		return status;

	if (markers_are_linked(request.command))
		request.markers = true;
	request.add = add_evidence;
	return measure_run(&request);
}

const struct cli_command cli_summary = {
	.name = "summary",
	.summary = "run a command and tell what held it up, on one screen",
	.help = help,
	.run = run_summary,
};
