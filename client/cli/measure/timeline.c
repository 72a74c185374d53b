#include "client/cli/measure/timeline.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "client/analysis/topdown.h"
#include "client/base/clock.h"
#include "client/cli/run/child.h"
#include "client/cli/run/launcher.h"
#include "client/session/session.h"

#define NS_PER_MS 1000000

static uint64_t wall_clock_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return (uint64_t)time.tv_sec * 1000 * NS_PER_MS + (uint64_t)time.tv_nsec;
}

int timeline_check(const struct measure_request *request)
{
	if (request->interval_ms && request->replay)
		return cli_usage("-t does not go with --replay, whose runs have no common time; "
				 "leave that out, and the events take turns");
	if (!request->duration_ms)
		return 0;
	if (request->command[0])
		return cli_usage(
			"--duration measures without a command; to limit one, put timeout(1) before it");
	if (request->pin || request->markers || request->replay)
		return cli_usage("-C, -m and --replay need a command; with --duration, use -c");
	return 0;
}

/* Writing */

static int write_head(struct timeline *timeline, FILE *out, const struct pmg_report *report)
{
	const struct measure_request *request = timeline->request;
	double interval = (double)request->interval_ms / 1e3;

	if (request->write_sample)
		return request->write_sample(request, out, report);
	if (request->format == CLI_JSON)
		return pmg_timeline_json_head(out, report, interval, (double)wall_clock_ns() / 1e9);
	return request->format == CLI_CSV ? pmg_report_csv_header(out, report)
					  : pmg_timeline_text_head(out, report, interval);
}

static int write_sample(struct timeline *timeline, FILE *out, const struct pmg_report *report)
{
	const struct measure_request *request = timeline->request;

	if (request->write_sample)
		return request->write_sample(request, out, report);
	if (request->format == CLI_JSON)
		return pmg_timeline_json_sample(out, report);
	return request->format == CLI_CSV ? pmg_report_csv(out, report)
					  : pmg_timeline_text_sample(out, report, &timeline->text);
}

/* Writes a sample, or with none the head. It takes one write, so a kill leaves whole lines. */
static int emit(struct timeline *timeline, const struct pmg_result *result,
		const struct pmg_sample *sample)
{
	const struct measure_request *request = timeline->request;
	struct pmg_launch launch = { launcher_job() ?: "", launcher_step() ?: "", launcher_rank(),
				     launcher_size() };
	const struct pmg_report report = {
		.lease = timeline->session ? pmg_session_lease(timeline->session) : NULL,
		.launch = launcher_started_us() ? &launch : NULL,
		.result = result,
		.command = request->command,
		.with_markers = request->markers,
		.per_cpu = request->per_cpu,
		.topdown = request->topdown,
		.in_timeline = true,
		.sample = sample,
	};
	char *text PMG_AUTO_FREE = NULL;
	size_t length = 0;
	FILE *memory = open_memstream(&text, &length);
	if (!memory)
		return -ENOMEM;

	int r = (sample ? write_sample : write_head)(timeline, memory, &report);
	if (fclose(memory) != 0 || r < 0)
		return -ENOMEM;
	return output_write(timeline->output, text, length);
}

static void give_up(struct timeline *timeline, int code)
{
	cli_warn("cannot write a sample to %s: %s; the timeline ends here", timeline->output->name,
		 strerror(-code));
	timeline->failed = true;
}

static void emit_sample(struct timeline *timeline, const struct pmg_result *result, double end)
{
	timeline->next.end = end;
	int r = emit(timeline, result, &timeline->next);
	if (r < 0)
		give_up(timeline, r);
	timeline->next = (struct pmg_sample){ .number = timeline->next.number + 1, .start = end };
}

/* The sample that the session's last reading has left. */
static void emit_taken(struct timeline *timeline)
{
	struct pmg_topdown *topdown = timeline->request->topdown;
	double end;
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) =
		pmg_session_take_sample(timeline->session, &end);

	if (!result || (topdown && pmg_topdown_mark(topdown, result) < 0))
		give_up(timeline, -ENOMEM);
	else
		emit_sample(timeline, result, end);
}

int timeline_open(struct timeline *timeline, struct output *output, const struct pmg_result *names)
{
	struct pmg_error err;

	int r = timeline->session ? pmg_session_keep_samples(timeline->session, &err) : 0;
	if (r < 0)
		return cli_error(r, &err);

	timeline->output = output;
	r = output_begin(output) ?: emit(timeline, names, NULL);
	if (r < 0)
		return cli_fail(CLI_EXIT_OUTPUT, "cannot write to %s: %s; choose another -o FILE",
				output->name, strerror(-r));
	return 0;
}

void timeline_keep(void *context)
{
	struct timeline *timeline = context;

	int r = output_keep(timeline->output);
	if (r < 0)
		give_up(timeline, r);
}

/* Keeping time */

void timeline_begin(struct timeline *timeline)
{
	timeline->began_ns = pmg_clock_ns();
	timeline->n_due = 1;
}

static void note_missed(struct timeline *timeline, uint64_t missed)
{
	timeline->next.missed = missed;
	/* Samples on stderr say it themselves, and must stay fit for parsing. */
	if (missed && !timeline->warned && timeline->output->fd != STDERR_FILENO)
		cli_warn("cannot keep up with -t, so some samples cover several intervals; use a "
			 "longer one, or fewer CPUs and events");
	timeline->warned |= missed != 0;
}

int64_t timeline_tick(void *context)
{
	struct timeline *timeline = context;
	const struct measure_request *request = timeline->request;
	uint64_t interval = request->interval_ms * NS_PER_MS;
	uint64_t duration = request->duration_ms * NS_PER_MS;
	uint64_t elapsed = pmg_clock_ns() - timeline->began_ns;
	uint64_t due = UINT64_MAX;

	if (duration && elapsed >= duration)
		return CHILD_TIME_IS_UP;
	if (interval && timeline->session && !timeline->failed)
		due = timeline->n_due * interval;
	if (!interval || elapsed < due) {
		due = duration && duration < due ? duration : due;
		return due == UINT64_MAX ? CHILD_NO_TIMER : (int64_t)(due - elapsed);
	}

	/* Deadlines that have passed are left out, so the later ones keep their places. */
	note_missed(timeline, elapsed / interval - timeline->n_due);
	timeline->n_due = elapsed / interval + 1;
	pmg_session_sample(timeline->session);
	emit_taken(timeline);
	return 0;
}

void timeline_end(struct timeline *timeline, const struct pmg_result *result)
{
	uint64_t interval = timeline->request->interval_ms * NS_PER_MS;
	uint64_t n_passed = (uint64_t)(result->seconds * 1e9) / interval;

	if (timeline->failed)
		return;
	if (!timeline->session) {
		emit_sample(timeline, result, result->seconds);
		return;
	}
	note_missed(timeline, n_passed > timeline->n_due ? n_passed - timeline->n_due : 0);
	emit_taken(timeline);
}
