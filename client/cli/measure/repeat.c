/* Several runs, each under a lease of its own: the repeats of -r, and a replay with markers. */
#include "client/base/paths.h"
#include "client/cli/measure/measure.h"
#include "client/cli/run/child.h"
#include "client/cli/run/input.h"
#include "client/cli/run/launcher.h"
#include "client/result/replay.h"
#include "client/source/daemon/connection.h"
#include "client/source/daemon/lease.h"

struct series {
	const struct measure_request *request;
	struct output *output;
	/* Makes the next run, and returns its exit status. */
	int (*make)(struct series *series, struct measure_outcome *outcome);
	unsigned n_wanted, n_made;
	size_t instructions; /* the column by which the runs of a replay are compared */
	bool was_stopped;
	struct input input;
	struct pmg_repeats repeats;
	int status;
	const char *ending; /* what became of the run that ended the series early; or NULL */
};

static int refuse_input(int code)
{
	return cli_fail(CLI_EXIT_SYSTEM,
			"cannot keep the standard input for the next run: %s; give it as a file, "
			"or set TMPDIR to a folder with room",
			strerror(-code));
}

/* NULL for a whole run, which can stand beside the others. */
static const char *judge(const struct series *series, const struct measure_outcome *outcome)
{
	if (outcome->was_stopped)
		return "was interrupted";
	if (!outcome->result)
		return "could not be made";
	if (series->status)
		return "failed";
	if (pmg_repeats_objection(&series->repeats, outcome->result))
		return "measured something else";
	if (!outcome->has_counted && series->repeats.n)
		return "had no counters";
	return NULL;
}

static void run_next(struct series *series)
{
	struct measure_outcome outcome = { 0 };

	int r = input_rewind(&series->input);
	if (r == 0) {
		series->status = series->make(series, &outcome);
		series->was_stopped = outcome.was_stopped;
		pmg_session_free(outcome.session);
		r = input_finish(&series->input);
	}
	if (r < 0)
		series->status = refuse_input(r);
	series->ending = judge(series, &outcome);

	/* A first run that fails is reported like any such command: it has none to be unlike. */
	if (!outcome.result || (series->ending && series->repeats.n)) {
		pmg_result_free(outcome.result);
	} else if (pmg_repeats_add(&series->repeats, outcome.result) < 0) {
		series->status = cli_no_memory();
		series->ending = "could not be kept";
	}
}

/* While @connection is open, a drain waits for the remaining runs. They go on without it too. */
static void announce(const struct measure_request *request, struct pmg_connection *connection)
{
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };
	struct wire_header header;
	struct pmg_error err;

	if (request->source == PMG_SOURCE_PERF || request->background ||
	    pmg_connection_open(connection, pmg_socket_path(), &err) < 0)
		return;
	if (pmg_connection_call(connection, WIRE_SERIES, &header, sizeof(header), &reply, &err) < 0)
		pmg_connection_close(connection);
}

static void run_all(struct series *series)
{
	struct pmg_connection connection PMG_CLEANUP(pmg_connection_close) = { .fd = -1 };
	int r = input_open(&series->input);

	announce(series->request, &connection);
	if (r < 0)
		series->status = refuse_input(r);
	while (!series->status && !series->ending && series->n_made < series->n_wanted) {
		series->n_made++;
		series->status = child_stop_pending();
		if (series->status)
			series->ending = "was interrupted";
		else
			run_next(series);
	}
	input_close(&series->input);
}

/* A replay with markers */

/* The first run tells how many the events need. */
static int make_pass(struct series *series, struct measure_outcome *outcome)
{
	int status = measure_lease(series->request, series->n_made, series->output, outcome);

	if (series->n_made == 1 && outcome->has_counted) {
		series->n_wanted = pmg_session_lease(outcome->session)->plan.n_passes;
		series->instructions = pmg_session_instructions_column(outcome->session);
	}
	return status;
}

int measure_once(const struct measure_request *request, struct output *output,
		 struct measure_outcome *outcome)
{
	struct series series = { request, output, make_pass, .n_wanted = 1 };
	struct pmg_repeats *runs = &series.repeats;

	if (!request->replay || !request->markers)
		return measure_lease(request, 0, output, outcome);

	run_all(&series);
	outcome->was_stopped = series.was_stopped;
	if (runs->n && series.n_wanted > 1 &&
	    pmg_join_replay(runs, series.n_wanted, series.instructions) < 0) {
		series.status = cli_no_memory();
	} else if (runs->n) {
		outcome->result = PMG_TAKE(runs->runs[0]);
		outcome->result->exit_status = series.status;
		outcome->has_counted = outcome->result->markers.were_active;
	}
	pmg_repeats_clear(runs);
	return series.status;
}

/* Repeats */

static int make_repeat(struct series *series, struct measure_outcome *outcome)
{
	return measure_once(series->request, series->output, outcome);
}

static void tell_ending(const struct series *series, struct pmg_result *result)
{
	size_t n_kept = result->repeats->n;
	const char *text = pmg_arena_format(
		&result->arena, "run %u of %u %s (exit status %d); the report is of %s",
		series->n_made, series->n_wanted, series->ending, series->status,
		n_kept == series->n_made ? "that run alone" : "the runs before it");

	pmg_result_warn(result, (struct pmg_warning){ PMG_LEFT_OUT_WARNING,
						      series->n_wanted - n_kept, text });
}

static int report(struct series *series)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) =
		pmg_repeats_finish(&series->repeats);

	if (result && series->ending)
		tell_ending(series, result);
	if (!result || result->arena.out_of_memory)
		return cli_no_memory();
	result->exit_status = series->status;
	if (!measure_deliver(series->request, result, series->output) && !series->status)
		return CLI_EXIT_OUTPUT;
	return series->status;
}

int measure_repeat(const struct measure_request *request, struct output *output)
{
	struct series series = { request, output, make_repeat, request->n_repeats };

	if (launcher_rank() == 0 && launcher_size() > 1)
		cli_warn("the ranks' results of -r cannot be merged; to repeat a job, leave out -r "
			 "and run the launcher again");
	run_all(&series);
	int status = series.repeats.n ? report(&series) : series.status;
	pmg_repeats_clear(&series.repeats);
	return status;
}
