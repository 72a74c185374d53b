/* --replay: one run of the command for each pass, all under one lease. */
#include <string.h>

#include "client/cli/measure/measure.h"
#include "client/cli/run/input.h"
#include "client/cli/run/pinning.h"
#include "client/session/visit.h"

struct replay {
	const struct measure_request *request;
	struct pmg_session *session;
	struct input input;
	int status;
	/* Of the last run. */
	uint64_t ended_ns;
	double cpu_seconds;
	bool ran; /* the command was started this time */
};

static bool fail_input(struct replay *replay, int code)
{
	cli_warn("cannot keep the standard input for the next run: %s; give it as a file, or set "
		 "TMPDIR to a folder with room",
		 strerror(-code));
	replay->status = replay->status ?: CLI_EXIT_SYSTEM;
	return false;
}

/* Returns an exit status, after a message, if the command cannot be let go. */
static int get_ready(const struct replay *replay, struct child *child, struct pmg_affinity *before)
{
	const struct measure_request *request = replay->request;
	struct pmg_error err;

	int r = child_prepare(child, request->command);
	if (r < 0)
		return cli_fail(CLI_EXIT_SYSTEM, "cannot start a process: %s", strerror(-r));
	pmg_session_follow(replay->session, child->pid);
	if (request->pin)
		r = pinning_apply(replay->session, child, request->cpus, request->skip, &err);
	pmg_visit_others(replay->session, before);
	if (r == 0)
		r = pmg_session_start(replay->session, &err);

	int status = r < 0 ? cli_error(r, &err) : child_stop_pending();
	if (status)
		child_cancel(child);
	return status;
}

/* Returns whether the run was a whole one, which can stand beside the others. */
static bool run_once(struct replay *replay)
{
	struct pmg_affinity before PMG_CLEANUP(pmg_visit_end) = { 0 };
	struct child child;
	int start_error;

	replay->ran = false;
	int r = input_rewind(&replay->input);
	if (r < 0)
		return fail_input(replay, r);
	replay->status = get_ready(replay, &child, &before);
	if (replay->status)
		return false;

	replay->status = child_run(&child, &start_error);
	if (start_error)
		child_complain(replay->request->command[0], start_error);
	replay->ran = !start_error;
	replay->ended_ns = child.ended_ns;
	replay->cpu_seconds = child.cpu_seconds;

	r = input_finish(&replay->input);
	if (r < 0)
		return fail_input(replay, r);
	return !replay->status && !child.told_to_stop && !child_stop_pending();
}

int measure_replay(const struct measure_request *request, struct pmg_session *session,
		   bool *counted)
{
	struct replay replay = { request, session };

	int r = input_open(&replay.input);
	bool more = r == 0 || fail_input(&replay, r);

	/* A first run that fails is reported like any such command: it has none to be unlike. */
	for (*counted = false; more;) {
		more = run_once(&replay);
		if (more || (replay.ran && !*counted)) {
			pmg_session_command_ended(session, replay.ended_ns, replay.cpu_seconds);
			more &= pmg_session_keep_run(session);
			*counted = true;
		}
	}
	input_close(&replay.input);
	return replay.status;
}
