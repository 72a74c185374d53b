#include "client/cli/measure/timeline.h"

#include <string.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/cli/run/child.h"
#include "client/session/session.h"

#define NS_PER_MS 1000000

int timeline_check(const struct measure_request *request)
{
	if (request->interval_ms && request->replay)
		return cli_usage("-t does not go with --replay, whose runs have no common time; "
				 "leave that out, and the events take turns");
	if (!request->interval_ms && request->sample_form != PMG_SAMPLE_CPUS)
		return cli_usage("--samples needs -t, which takes the samples");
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

static int write_head(struct timeline *timeline, FILE *out, const struct pmg_result *names)
{
	const struct measure_request *request = timeline->request;
	const struct pmg_report_options options = measure_report_options(request);

	if (request->write_sample)
		return request->write_sample(request, out, names);
	if (request->format == CLI_JSON)
		return pmg_timeline_json_head(out, names, &options);
	if (request->format == CLI_CSV)
		return pmg_timeline_csv_head(out, names, &options);
	return pmg_timeline_text_head(out, names, &options);
}

static int write_sample(struct timeline *timeline, FILE *out, const struct pmg_result *sample)
{
	const struct measure_request *request = timeline->request;
	const struct pmg_report_options options = measure_report_options(request);

	if (request->write_sample)
		return request->write_sample(request, out, sample);
	if (request->format == CLI_TEXT)
		return pmg_timeline_text_sample(out, sample, &options, &timeline->text);
	return measure_write(request, out, sample);
}

static void give_up(struct timeline *timeline, int code)
{
	if (!timeline->failed)
		cli_warn("cannot write a sample to %s: %s; the timeline ends here",
			 timeline->spool.output->name, strerror(-code));
	timeline->failed = true;
}

/* A sample takes one write, so a kill leaves whole lines. */
static int emit(struct timeline *timeline, struct pmg_result *sample)
{
	char *text PMG_AUTO_FREE = NULL;
	size_t length = 0;
	FILE *memory = open_memstream(&text, &length);
	if (!memory)
		return -ENOMEM;

	sample->sample.number = timeline->n_samples++;
	sample->sample.missed = timeline->n_missed;
	sample->markers.were_asked_for = timeline->request->markers;
	bool is_whole = write_sample(timeline, memory, sample) == 0 && !ferror(memory);
	if (fclose(memory) != 0 || !is_whole || !text)
		return -ENOMEM;
	return spool_write(&timeline->spool, text, length);
}

/* The sample that the session's last reading has left. */
static void emit_taken(struct timeline *timeline)
{
	struct pmg_result *sample PMG_CLEANUP(pmg_result_freep) =
		pmg_session_take_sample(timeline->session);
	int r = sample ? emit(timeline, sample) : -ENOMEM;

	if (r < 0)
		give_up(timeline, r);
}

int timeline_open(struct timeline *timeline, struct output *output, struct pmg_result *names)
{
	struct pmg_error err;

	int r = timeline->session ? pmg_session_keep_samples(timeline->session, &err) : 0;
	if (r < 0)
		return cli_error(r, &err);
	names->started = pmg_wall_clock_seconds();
	if (measure_describe(timeline->request, names) < 0)
		return cli_no_memory();

	r = output_begin(output);
	if (r == 0 && write_head(timeline, output->stream, names) < 0)
		return cli_no_memory();
	if (r == 0)
		r = output_write(output, "", 0);
	if (r == 0)
		r = spool_open(&timeline->spool, output);
	if (r < 0)
		return cli_fail(CLI_EXIT_OUTPUT, "cannot write to %s: %s; choose another -o FILE",
				output->name, strerror(-r));
	return 0;
}

void timeline_close(struct timeline *timeline)
{
	int r = spool_close(&timeline->spool);

	if (r < 0)
		give_up(timeline, r);
}

void timeline_keep(void *context)
{
	struct timeline *timeline = context;

	int r = output_keep(timeline->spool.output);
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
	timeline->n_missed = missed;
	/* Samples on stderr say it themselves, and must stay fit for parsing. */
	if (missed && !timeline->warned && timeline->spool.output->fd != STDERR_FILENO)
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

	if (spool_is_full(&timeline->spool))
		return (int64_t)(interval - elapsed % interval);

	/* Deadlines that have passed are left out, so the later ones keep their places. */
	note_missed(timeline, elapsed / interval - timeline->n_due);
	timeline->n_due = elapsed / interval + 1;
	pmg_session_sample(timeline->session);
	emit_taken(timeline);
	return 0;
}

/* Where nothing was counted, the whole run is the only sample. */
static void emit_whole(struct timeline *timeline, struct pmg_result *result)
{
	result->is_sample = true;
	result->sample.end = result->run.seconds;
	int r = emit(timeline, result);
	result->is_sample = false;
	if (r < 0)
		give_up(timeline, r);
}

void timeline_end(struct timeline *timeline, struct pmg_result *result)
{
	uint64_t interval = timeline->request->interval_ms * NS_PER_MS;
	uint64_t n_passed = (uint64_t)(result->run.seconds * 1e9) / interval;

	if (timeline->failed)
		return;
	if (!timeline->session) {
		emit_whole(timeline, result);
		return;
	}
	note_missed(timeline, n_passed > timeline->n_due ? n_passed - timeline->n_due : 0);
	emit_taken(timeline);
}
