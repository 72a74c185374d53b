/* The lease of a session, from the acquire to its results. */
#include <time.h>

#include <unistd.h>

#include "client/base/clock.h"
#include "client/session/state.h"
#include "client/session/visit.h"

static int require_acquired(const struct pmg_session *session, struct pmg_error *err)
{
	if (!session->acquired)
		return pmg_fail(err, -EBADFD,
				"the session holds no counters; call pmg_session_acquire() first");
	return 0;
}

int pmg_session_set_wait(struct pmg_session *session, uint64_t milliseconds, struct pmg_error *err)
{
	if (milliseconds > PMG_MAX_WAIT_MS)
		return pmg_fail(err, -ERANGE, "a wait for counters may last a week at most");
	session->wait_ms = milliseconds;
	return 0;
}

int pmg_session_set_background(struct pmg_session *session, bool background, struct pmg_error *err)
{
	int r = require_idle(session, err);
	if (r == 0)
		session->background = background;
	return r;
}

static bool has_core_events(const struct wire_acquire *request)
{
	for (size_t i = 0; i < request->n_events; i++)
		if (request->events[i].unit == PMG_UNIT_CORE)
			return true;
	return false;
}

/* While every process may use rdpmc, the measured program would set off the zeroing of visit.h. */
static void forestall_zeroing(struct pmg_session *session, const struct wire_acquire *request)
{
	struct pmg_affinity before;

	if (!pmg_session_machine(session)->rdpmc_for_all || !has_core_events(request))
		return;
	pmg_session_expect_zeroing(session);
	if (!pmg_visit_begin(session, &before))
		return;
	pmg_visit_all(session);
	pmg_visit_end(&before);
}

static int request_lease(struct pmg_session *session, struct pmg_error *err)
{
	size_t size;
	struct wire_acquire *request PMG_AUTO_FREE = pmg_lease_request(&session->lease, &size);
	if (!request)
		return pmg_no_memory(err);

	request->wait_ms = session->wait_ms;
	request->flags |= session->background ? WIRE_ACQUIRE_BACKGROUND : 0;

	forestall_zeroing(session, request);
	/* The daemon is silent for as long as the request is queued. */
	pmg_reply_clear(&session->grant);
	session->connection.timeout_ms += (int)session->wait_ms;
	int r = pmg_connection_call(&session->connection, WIRE_ACQUIRE, &request->header, size,
				    &session->grant, err);
	session->connection.timeout_ms -= (int)session->wait_ms;
	if (r == 0 && pmg_session_may_have_waited(session)) /* perhaps for perf to end */
		forestall_zeroing(session, request);
	return r;
}

/* Perf goes first, since it is the easier to give back. */
static int take_counters(struct pmg_session *session, struct pmg_error *err)
{
	bool has_lease = session->lease.n_groups;
	int r = 0;

	if (session->perf) {
		session->perf->command = session->command;
		session->perf->lease.replay_run = session->lease.replay_run;
		r = pmg_perf_acquire(session->perf, session->mode, has_lease, err);
	}
	if (r == 0 && has_lease)
		r = pmg_lease_plan(&session->lease, session->mode, err)
			    ?: request_lease(session, err);
	if (r < 0 && session->perf)
		pmg_perf_close(session->perf);
	return r;
}

int pmg_session_acquire(struct pmg_session *session, struct pmg_error *err)
{
	int r = require_idle(session, err);
	if (r < 0)
		return r;
	if (!session->lease.n_events && !session->perf)
		return pmg_fail(err, -EBADFD, "nothing to measure; add a group or events first");
	if (!session->lease.selection)
		return pmg_fail(err, -ENODEV, "%s", session->no_cpus.message);

	r = take_counters(session, err);
	if (r < 0)
		return r;

	session->acquired = true;
	session->owner = getpid();
	session->lost = false;
	session->started_ns = pmg_clock_ns();
	session->work.has_begun = false;
	return 0;
}

/* A forked child shares the connection, and the daemon would take its word for its parent's. */
static bool may_ask(struct pmg_session *session)
{
	if (pmg_session_perf(session))
		return false;
	if (session->owner == getpid())
		return true;
	pmg_connection_close(&session->connection);
	pmg_error_set(&session->loss,
		      "the counters belong to process %d, from which this one was forked; open a "
		      "session of its own",
		      session->owner);
	session->lost = true;
	return false;
}

static void read_lease(struct pmg_session *session, uint32_t flags, struct pmg_reply *reply)
{
	struct wire_read request = { .flags = flags };

	if (!session->lost && may_ask(session))
		session->lost =
			pmg_connection_call(&session->connection, WIRE_READ, &request.header,
					    sizeof(request), reply, &session->loss) < 0;
}

int pmg_session_start(struct pmg_session *session, struct pmg_error *err)
{
	int r = require_acquired(session, err);
	if (r < 0)
		return r;

	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };
	read_lease(session, WIRE_READ_RESTART | WIRE_READ_QUIET, &reply);
	pmg_work_begin(session, &reply);
	if (session->perf) {
		session->perf->command = session->command;
		pmg_perf_start(session->perf);
	}
	session->started_ns = pmg_clock_ns();
	return 0;
}

bool pmg_session_has_counted(const struct pmg_session *session)
{
	return session->owner != 0;
}

uint64_t pmg_session_started_ns(const struct pmg_session *session)
{
	return session->started_ns;
}

/* A replay has read each run that counts. */
static void read_perf(struct pmg_session *session)
{
	if (session->perf && !session->perf->n_runs)
		pmg_perf_read(session->perf);
}

static void take_reading(struct pmg_session *session, struct pmg_reply *reading)
{
	read_perf(session);
	read_lease(session, 0, reading);
	pmg_sampler_note(session, reading);
}

void pmg_session_sample(struct pmg_session *session)
{
	struct pmg_reply reading PMG_CLEANUP(pmg_reply_clear) = { 0 };

	take_reading(session, &reading);
}

int pmg_session_so_far(struct pmg_session *session, struct pmg_result **result,
		       struct pmg_error *err)
{
	int r = require_acquired(session, err);
	if (r < 0)
		return r;

	struct pmg_reply reading PMG_CLEANUP(pmg_reply_clear) = { 0 };
	take_reading(session, &reading);
	return pmg_session_deliver(session, &reading, result, err);
}

int pmg_session_finish(struct pmg_session *session, struct pmg_result **result,
		       struct pmg_error *err)
{
	int r = require_acquired(session, err);
	if (r < 0)
		return r;

	/* Even a lost lease is given back. The first failure stays the reason. */
	struct pmg_reply reading PMG_CLEANUP(pmg_reply_clear) = { 0 };
	read_perf(session);
	if (session->perf)
		pmg_perf_close(session->perf);
	if (may_ask(session) &&
	    ask(session, WIRE_RELEASE, &reading, session->lost ? NULL : &session->loss) < 0)
		session->lost = true;
	if (!session->n_runs)
		pmg_work_end(session, &reading);

	pmg_sampler_note(session, &reading);
	r = pmg_session_deliver(session, &reading, result, err);
	if (r == 0) {
		pmg_session_trim(session, *result);
		pmg_work_hand_over(session, *result);
	}
	session->acquired = false;
	forget_runs(session);
	return r;
}

static int publish(struct pmg_result *result, struct pmg_result **out, struct pmg_error *err)
{
	if (pmg_result_publish(result) < 0) {
		pmg_result_free(result);
		return pmg_no_memory(err);
	}
	*out = result;
	return 0;
}

int pmg_session_read(struct pmg_session *session, struct pmg_result **out, struct pmg_error *err)
{
	struct pmg_result *result;
	int r = pmg_session_so_far(session, &result, err);

	return r < 0 ? r : publish(result, out, err);
}

int pmg_session_stop(struct pmg_session *session, struct pmg_result **out, struct pmg_error *err)
{
	struct pmg_result *result;
	int r = pmg_session_finish(session, &result, err);

	return r < 0 ? r : publish(result, out, err);
}

void pmg_session_set_mode(struct pmg_session *session, enum pmg_plan_mode mode)
{
	session->mode = mode;
}

void pmg_session_switch(struct pmg_session *session, unsigned pass)
{
	struct wire_read request = { .pass = pass };
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };

	if (!session->lost)
		session->lost =
			pmg_connection_call(&session->connection, WIRE_SWITCH, &request.header,
					    sizeof(request), &reply, &session->loss) < 0;
}

/* For a replay */

void pmg_session_set_replay_run(struct pmg_session *session, unsigned run)
{
	session->lease.replay_run = run;
}

bool pmg_session_keep_run(struct pmg_session *session)
{
	if (session->perf) {
		pmg_perf_read(session->perf);
		session->perf->n_runs++;
		if (!session->lease.n_groups)
			return session->perf->n_runs < session->perf->lease.plan.n_passes;
	}
	struct pmg_reply *run = &session->runs[session->n_runs++];
	/* Only a reading that restarts the counts tells the CPUs' busy times. */
	read_lease(session, WIRE_READ_RESTART, run);
	pmg_work_end(session, run);
	pmg_work_check_run(session, run);
	if (session->lost || session->n_runs == session->lease.plan.n_passes)
		return false;
	pmg_session_switch(session, session->n_runs);
	return !session->lost;
}

/* For marker regions */

const struct pmg_lease *pmg_session_lease(const struct pmg_session *session)
{
	return pmg_session_perf(session) ? &session->perf->lease : &session->lease;
}

const struct pmg_reply *pmg_session_grant(const struct pmg_session *session)
{
	return &session->grant;
}

struct wire_permit pmg_session_ask_rdpmc(struct pmg_session *session, bool may_raise)
{
	struct wire_ask_rdpmc request = { .may_raise = may_raise };
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };
	struct wire_permit permit = { .setting = -1 };

	if (pmg_connection_call(&session->connection, WIRE_RDPMC, &request.header, sizeof(request),
				&reply, NULL) == 0 &&
	    reply.sections[WIRE_PERMIT].count)
		pmg_reply_record(&reply, WIRE_PERMIT, 0, &permit);
	permit.lock[WIRE_LOCK_SIZE - 1] = '\0';
	return permit;
}

bool pmg_session_waiting_helps(const struct pmg_session *session)
{
	return pmg_reply_waiting_helps(&session->grant);
}

void pmg_session_expect_zeroing(struct pmg_session *session)
{
	struct wire_expect_zeroing request = { 0 };
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };
	int cpu;

	for (size_t i = 0; (cpu = pmg_session_cpu(session, i)) >= 0; i++)
		wire_cpuset_add(&request.cpus, (unsigned)cpu);
	pmg_connection_call(&session->connection, WIRE_EXPECT_ZEROING, &request.header,
			    sizeof(request), &reply, NULL);
}

bool pmg_session_may_have_waited(const struct pmg_session *session)
{
	return session->wait_ms > 0;
}
