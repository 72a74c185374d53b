/*
 * Each CPU is read some time before the command starts and some time after it ends, the more so the
 * more CPUs there are. If the work is the command's, that time is left out of its rates.
 */
#include <math.h>
#include <sys/param.h>

#include "client/base/clock.h"
#include "client/session/state.h"

/* Perf counts the command's own threads, from their start to their end. */
static bool needs_trimming(const struct pmg_session *session)
{
	return session->work.is_commands && !pmg_session_perf(session);
}

/* The TSC counts on an idle CPU too. */
static bool counts_work(const struct pmg_result *result, const struct pmg_reading *reading)
{
	const struct pmg_column *column = &result->schema->columns[reading->column];
	bool is_tsc = column->event.unit == PMG_UNIT_CLOCKS && reading->counter == PMG_CLOCKS_TSC;

	return column->scope == PMG_SCOPE_CPU && !is_tsc;
}

static void shorten(struct pmg_reading *reading, uint64_t wall_ns)
{
	if (reading->wall_ns <= wall_ns)
		return;

	double coverage = (double)reading->running_ns / (double)reading->enabled_ns;
	reading->running_ns = (uint64_t)ceil(coverage * (double)wall_ns);
	reading->enabled_ns = wall_ns;
	reading->wall_ns = wall_ns;
}

uint64_t pmg_command_ns(const struct pmg_session *session)
{
	uint64_t ended_ns = session->work.command_ended_ns;

	if (ended_ns <= session->started_ns || ended_ns == PMG_UNKNOWN_TIME)
		return UINT64_MAX;
	return ended_ns - session->started_ns;
}

static void trim_replay(const struct pmg_session *session, struct pmg_result *result)
{
	const uint64_t *run_ns = session->work.run_ns;
	double mean_seconds = 0;

	for (size_t i = 0; i < result->run.n_readings; i++) {
		struct pmg_reading *reading = &result->run.readings[i];

		if (counts_work(result, reading) && reading->pass < session->n_runs)
			shorten(reading, run_ns[reading->pass]);
	}
	for (unsigned run = 0; run < session->n_runs; run++)
		mean_seconds += (double)run_ns[run] / 1e9 / session->n_runs;
	result->run.seconds = fmin(result->run.seconds, mean_seconds);
}

static void trim_run(const struct pmg_session *session, struct pmg_result *result)
{
	uint64_t run_ns = pmg_command_ns(session);

	for (size_t i = 0; i < result->run.n_readings; i++)
		if (counts_work(result, &result->run.readings[i]))
			shorten(&result->run.readings[i], run_ns);

	/* A run ends with its last sample, which may have been under way when the command ended. */
	double seconds = fmax((double)run_ns / 1e9, pmg_sampler_end(session->sampler));
	result->run.seconds = fmin(result->run.seconds, seconds);
}

void pmg_session_trim(const struct pmg_session *session, struct pmg_result *result)
{
	if (!needs_trimming(session))
		return;
	if (result->hosts->n_runs)
		trim_replay(session, result);
	else
		trim_run(session, result);
	result->hosts->seconds = result->run.seconds;
}

/* By the daemon's clock, the command started when the last baseline had been read. */
static uint64_t start_of_command(const struct pmg_section *whole)
{
	uint64_t start_ns = 0;

	for (size_t i = 0; i < whole->n_readings; i++) {
		const struct pmg_reading *reading = &whole->readings[i];

		if (reading->status == PMG_OK && reading->end_ns > start_ns + reading->wall_ns)
			start_ns = reading->end_ns - reading->wall_ns;
	}
	return start_ns;
}

void pmg_trim_sample(const struct pmg_session *session, const struct pmg_section *whole,
		     struct pmg_result *sample)
{
	uint64_t start_ns = start_of_command(whole);
	uint64_t run_ns = pmg_command_ns(session);
	uint64_t longest_ns = 0;

	if (!start_ns || !needs_trimming(session))
		return;
	for (size_t i = 0; i < sample->run.n_readings; i++) {
		struct pmg_reading *reading = &sample->run.readings[i];

		if (reading->end_ns <= start_ns)
			continue;

		/* These two are since the start of the command. */
		uint64_t to_ns = reading->end_ns - start_ns;
		uint64_t from_ns = to_ns > reading->wall_ns ? to_ns - reading->wall_ns : 0;
		to_ns = MIN(to_ns, run_ns);
		longest_ns = MAX(longest_ns, to_ns);
		if (counts_work(sample, reading) && from_ns < to_ns)
			shorten(reading, to_ns - from_ns);
	}
	if (run_ns != UINT64_MAX)
		longest_ns = run_ns;
	sample->run.seconds = fmin(sample->run.seconds, (double)longest_ns / 1e9);
}
