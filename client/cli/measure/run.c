#include <string.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/cli/measure/attach.h"
#include "client/cli/measure/timeline.h"
#include "client/cli/measure/turns.h"
#include "client/cli/run/child.h"
#include "client/cli/run/launcher.h"
#include "client/cli/run/pinning.h"
#include "client/cli/run/preload.h"
#include "client/regions/regions.h"
#include "client/session/session.h"
#include "client/session/visit.h"
#include "client/source/daemon/lease.h"
#include "client/source/perf/perf.h"

struct measurement {
	struct pmg_session *session;
	struct pmg_regions *regions; /* with -m, while counting */
	bool planned;		     /* the session has all the CPUs and events */
	bool counting;		     /* and the counters; if not, @error says why */
	struct pmg_error error;
	struct timeline timeline;
	struct turns turns;
	struct attachment attachment;
	unsigned replay_run;
	struct pmg_affinity affinity; /* ours, while we keep off the measured CPUs */
};

int measure_add_asked(const struct pmg_asked *asked, size_t n, struct pmg_session *session,
		      struct pmg_error *err)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < n; i++) {
		if (asked[i].is_group)
			r = pmg_session_add_group(session, asked[i].text, err);
		else if (asked[i].is_metrics)
			r = pmg_session_add_metrics(session, asked[i].text, err);
		else
			r = pmg_session_add_events(session, asked[i].text, err);
	}
	return r;
}

static int add_asked(const struct measure_request *request, struct pmg_session *session,
		     struct pmg_error *err)
{
	int r = 0;

	/* So that a bare `pmugate stat` has something to show on any host. */
	if (request->is_default && pmg_session_is_perf(session)) {
		struct pmg_group *group;
		r = pmg_perf_software_group(pmg_session_machine(session)->pmu.model, &group, err)
			    ?: pmg_session_adopt_group(session, group, err);
		if (!pmg_perf_has_counters())
			return r;
	}
	return r ?: measure_add_asked(request->asked, request->n_asked, session, err);
}

static int plan(struct measurement *m, const struct measure_request *request)
{
	int r = pmg_session_open_source(request->source, &m->session, &m->error);
	if (r == 0 && measure_is_attached(request))
		r = attach_open(&m->attachment, request, m->session, &m->error);
	else if (r == 0)
		r = pmg_session_set_cpus(m->session, request->cpus, &m->error);
	if (r == 0)
		r = pmg_session_set_background(m->session, request->background, &m->error);
	if (r == 0 && (request->replay || request->markers))
		pmg_session_set_mode(m->session,
				     request->markers ? PMG_PLAN_BY_GROUP : PMG_PLAN_REPLAY);
	else if (r == 0 && request->turn_ms)
		pmg_session_set_mode(m->session, PMG_PLAN_BY_TIMER);
	if (r == 0)
		pmg_session_set_replay_run(m->session, m->replay_run);
	if (r == 0)
		r = (request->add ?: add_asked)(request, m->session, &m->error);
	m->planned = r == 0;
	return r;
}

/* No signal is held yet, so Ctrl-C ends us, and with us the wait and the unstarted command. */
static int acquire(struct measurement *m, const struct measure_request *request)
{
	/* Someone who watches is told what the wait is for, which takes a refusal to find out. */
	if (request->wait_ms && isatty(STDERR_FILENO)) {
		int r = pmg_session_acquire(m->session, &m->error);
		if (r != -EBUSY)
			return r;
		/* The advice after the semicolon is to wait. */
		cli_warn("waiting up to %s, since %.*s; Ctrl-C gives up", request->wait,
			 (int)strcspn(m->error.message, ";"), m->error.message);
	}

	int r = pmg_session_set_wait(m->session, request->wait_ms, &m->error);
	if (r == 0)
		r = pmg_session_acquire(m->session, &m->error);
	if (r == -EBUSY && request->wait_ms)
		pmg_error_set(&m->error, "still busy after --wait %s: %s", request->wait,
			      m->error.message);
	else if (r == -EBUSY && request->has_wait_option && pmg_session_waiting_helps(m->session))
		pmg_error_set(&m->error, "%s; --wait TIME does the waiting", m->error.message);
	return r;
}

static int acquire_with_markers(struct measurement *m, const struct measure_request *request,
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
static int prepare(struct measurement *m, const struct measure_request *request,
		   const struct child *child)
{
	int r = plan(m, request);
	if (r < 0)
		return r;

	if (!request->command[0] && pmg_session_needs_command(m->session))
		return pmg_fail(&m->error, -ENODEV,
				"%s needs the daemon and its events, since perf counts only a "
				"command's own threads; give a command, or try 'pmugate doctor'",
				measure_is_attached(request) ? "attaching" : "--duration");
	pmg_session_follow(m->session, child->pid);
	if (request->command[0] && (request->pin || !request->cpus))
		pmg_session_expect_command(m->session);

	/* Pinning comes first, since it still holds for a command that goes on without counters. */
	r = request->pin ? pinning_apply(m->session, child, request->cpus, request->skip, &m->error)
			 : 0;
	if (r == 0)
		r = request->markers ? acquire_with_markers(m, request, child)
				     : acquire(m, request);
	m->counting = r == 0;
	if (r < 0 && request->source == PMG_SOURCE_AUTO && pmg_session_is_perf(m->session))
		pmg_error_set(&m->error, "no daemon runs, and %s", m->error.message);
	return r;
}

/* What is wrong with one node may be forgiven; what is wrong with the request may not. */
static bool may_go_on(const struct measure_request *request, int code)
{
	int status = pmg_exit_status(code);

	if (measure_is_attached(request)) /* there is no command that must run */
		return false;
	/* A group that this CPU cannot count may well suit the job's other nodes. */
	return request->keep_going && (status == CLI_EXIT_UNAVAILABLE || status == CLI_EXIT_BUSY ||
				       status == CLI_EXIT_DENIED || code == -EOPNOTSUPP);
}

static int collect(struct measurement *m, const struct measure_request *request, double seconds,
		   struct pmg_result **result, struct pmg_error *err)
{
	if (m->regions)
		return pmg_regions_finish(m->regions, m->session, result, err);
	if (m->counting)
		return pmg_session_finish(m->session, result, err);

	const char *reason = m->error.message;
	int r = m->planned ? pmg_session_unmeasured(m->session, reason, result, err)
			   : pmg_result_unmeasured(request->asked, request->n_asked, reason, result,
						   err);
	if (r < 0)
		return r;
	if (request->source == PMG_SOURCE_PERF)
		(*result)->source = PMG_PERF_SOURCE;
	(*result)->run.seconds = seconds;
	(*result)->hosts->seconds = seconds;
	return 0;
}

/* Returns 0, or the exit status after a message. */
static int open_timeline(struct measurement *m, const struct measure_request *request,
			 struct output *output)
{
	struct pmg_result *names PMG_CLEANUP(pmg_result_freep) = NULL;
	struct pmg_error err;

	m->timeline.request = request;
	m->timeline.session = m->counting ? m->session : NULL;
	if (!request->interval_ms)
		return 0;

	int r = m->counting ? pmg_session_unmeasured(m->session, "", &names, &err)
			    : collect(m, request, 0, &names, &err);
	return r < 0 ? cli_error(r, &err) : timeline_open(&m->timeline, output, names);
}

static int64_t sooner(int64_t timer, int64_t ns)
{
	return timer == CHILD_NO_TIMER || ns < timer ? ns : timer;
}

static int64_t tick(void *context)
{
	struct measurement *m = context;
	int64_t ns = timeline_tick(&m->timeline);

	if (ns == CHILD_TIME_IS_UP)
		return ns;
	if (m->attachment.request)
		ns = sooner(ns, attach_tick(&m->attachment));
	if (m->turns.session)
		ns = sooner(ns, turns_tick(&m->turns));
	return ns;
}

static void keep_timeline(void *context)
{
	struct measurement *m = context;

	timeline_keep(&m->timeline);
}

/* Returns the exit status. @ran is false, after a message, if there is nothing to report. */
static int run(struct measurement *m, const struct measure_request *request, struct child *child,
	       bool *ran)
{
	struct pmg_error err;
	int start_error = 0;

	if (m->counting && request->replay && !m->replay_run &&
	    pmg_session_lease(m->session)->plan.n_passes > 1) {
		child_cancel(child); /* each run has a stdin of its own */
		return measure_replay(request, m->session, ran);
	}
	if (m->counting)
		pmg_visit_others(m->session, &m->affinity);
	int r = m->counting ? pmg_session_start(m->session, &err) : 0;
	if (r < 0) {
		child_cancel(child);
		return cli_error(r, &err);
	}

	timeline_begin(&m->timeline);
	if (m->counting)
		turns_begin(&m->turns, m->session, request->turn_ms);
	if (m->attachment.request)
		attach_begin(&m->attachment);
	child->timer = tick;
	child->started = request->interval_ms ? keep_timeline : NULL;
	child->context = m;
	child->timer_may_block = request->interval_ms > 0;
	int status = request->command[0] ? child_run(child, &start_error) : child_idle(child);
	if (start_error)
		child_complain(request->command[0], start_error);
	if (m->counting && request->command[0])
		pmg_session_command_ended(m->session, child->ended_ns, child->cpu_seconds);
	*ran = !start_error;
	return status;
}

static int run_and_collect(struct measurement *m, const struct measure_request *request,
			   struct child *child, struct output *output,
			   struct measure_outcome *outcome)
{
	struct pmg_error err;
	bool ran = false;

	child_hold_signals();
	int status = open_timeline(m, request, output);
	if (status) {
		child_cancel(child);
		return status;
	}

	double started = pmg_wall_clock_seconds(), start = pmg_clock_seconds();
	status = run(m, request, child, &ran);
	outcome->was_stopped = child->told_to_stop;
	if (!ran)
		return status;

	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;
	int r = collect(m, request, pmg_clock_seconds() - start, &result, &err);
	if (r == 0 && measure_describe(request, result) < 0)
		r = pmg_no_memory(&err);
	if (r < 0) {
		int failure = cli_error(r, &err);
		return status ? status : failure;
	}

	if (m->attachment.request)
		attach_describe(&m->attachment, result);
	result->started = started;
	result->exit_status = status;
	if (request->interval_ms)
		timeline_end(&m->timeline, result);
	outcome->result = PMG_TAKE(result);
	outcome->has_counted = m->counting;
	return status;
}

/* Of a job's many ranks, one is enough to say it. */
static void warn_of_grants(struct pmg_session *session)
{
	const struct pmg_machine *machine = pmg_session_machine(session);
	const struct pmg_lease *lease = pmg_session_lease(session);
	char text[PMG_GRANTS_TEXT_SIZE];
	unsigned lacking = 0;

	for (size_t g = 0; g < lease->n_groups; g++) {
		const struct pmg_event_list *events = &lease->groups[g]->events;

		lacking |= lease->groups[g]->lacks_grants;
		for (const struct pmg_event *event = events->items;
		     event < events->items + events->count; event++)
			lacking |= pmg_grants_for(pmg_lease_unit(lease, event),
						  event->setting.config) &
				   ~machine->grants;
	}
	if (lacking && launcher_rank() <= 0)
		cli_warn("some values will be missing, since you are not granted '%s'",
			 pmg_grants_text(lacking, text));
}

/* What a user would want to know before a long run, and not after it. */
static void warn_before_start(const struct measure_request *request, struct pmg_session *session)
{
	if (pmg_session_perf(session) && request->cpus && !request->pin)
		cli_warn("-c has no effect: the perf source counts the command wherever it runs");
	if (!pmg_session_perf(session))
		warn_of_grants(session);
}

int measure_lease(const struct measure_request *request, unsigned replay_run, struct output *output,
		  struct measure_outcome *outcome)
{
	struct child child;
	int r = child_prepare(&child, request->command);
	if (r < 0)
		return cli_fail(CLI_EXIT_SYSTEM, "cannot start a process: %s", strerror(-r));

	struct measurement m = { .replay_run = replay_run };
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
	if (r == 0 && !replay_run && (output->fd != STDERR_FILENO || request->format == CLI_TEXT))
		warn_before_start(request, m.session);

	int status = run_and_collect(&m, request, &child, output, outcome);
	pmg_visit_end(&m.affinity);
	timeline_close(&m.timeline);
	outcome->has_torn_timeline = m.timeline.failed;
	pmg_regions_free(m.regions);
	outcome->session = m.session;
	return status;
}

static int measure(const struct measure_request *request, struct output *output)
{
	struct measure_outcome outcome = { 0 };
	int status = measure_once(request, output, &outcome);

	/* What follows a torn sample would not parse, so the report goes to stderr. */
	if (outcome.result && outcome.has_torn_timeline) {
		output_close(output);
		output_for_stderr(output);
	}
	if (outcome.result) {
		bool is_whole = measure_deliver(request, outcome.result, output) &&
				!outcome.has_torn_timeline;

		if (!is_whole && !status)
			status = CLI_EXIT_OUTPUT;
	}
	pmg_result_free(outcome.result);
	pmg_session_free(outcome.session);
	return status;
}

int measure_run(const struct measure_request *request)
{
	struct output output;
	int status = output_for_run(&output, request->output, request->format);
	if (status)
		return status;

	if (request->markers)
		preload_for_likwid(request->command, request->expects_likwid);
	status = request->n_repeats ? measure_repeat(request, &output) : measure(request, &output);
	output_close(&output);
	return status;
}
