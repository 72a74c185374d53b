/* The lease of a session, from the acquire to its results. */
#include <time.h>

#include "client/base/clock.h"
#include "client/result/evaluate.h"
#include "client/session/state.h"
#include "client/session/visit.h"

static int require_acquired(const struct pmg_session *session, struct pmg_error *err)
{
	if (!session->acquired)
		return pmg_fail(err, -EBADFD,
				"the session holds no counters; call pmg_session_acquire() first");
	return 0;
}

/* Results */

static int describe_machine(const struct pmg_session *session, struct pmg_result *result)
{
	const struct pmg_machine *machine = session->machine;

	result->source = pmg_result_keep(result, machine->source);
	result->arch = pmg_result_keep(result, machine->arch);
	result->brand = pmg_result_keep(result, machine->pmu.brand);
	result->machine_sockets = machine->n_domains[PMG_SCOPE_SOCKET];
	result->machine_cpus = machine->n_cpus;

	if (pmg_session_perf(session)) {
		result->source = PMG_PERF_SOURCE;
		return 0;
	}
	result->n_cpus = session->lease.selection->n_domains[PMG_SCOPE_CPU];
	result->cpus = calloc(result->n_cpus, sizeof(*result->cpus));
	if (!result->cpus)
		return -ENOMEM;
	for (size_t i = 0; i < result->n_cpus; i++)
		result->cpus[i] = pmg_session_cpu(session, i);
	return 0;
}

/* The boxes' own time leaves our round trips out; our clock serves where none was read. */
static double elapsed(const struct pmg_session *session, const struct pmg_result *result)
{
	uint64_t longest = 0;

	for (size_t i = 0; i < result->n_counts - result->n_own_counts; i++)
		if (result->counts[i].enabled_ns > longest)
			longest = result->counts[i].enabled_ns;
	if (longest)
		return (double)longest / 1e9;
	return session->acquired ? pmg_clock_seconds() - session->started : 0;
}

static int add_lease_values(const struct pmg_session *session, const struct pmg_reply *reading,
			    const char *reason, struct pmg_result *result, struct pmg_error *err)
{
	const struct pmg_lease *lease = &session->lease;

	int r = !reading	  ? pmg_lease_no_counts(lease, reason, result, err)
		: session->n_runs ? pmg_lease_replayed_counts(lease, session->runs, session->n_runs,
							      result, err)
				  : pmg_lease_counts(lease, reading, result, err);
	for (size_t i = 0; i < lease->n_groups && r == 0; i++)
		r = pmg_result_evaluate(result, i, lease->groups[i], lease->selection, err);
	return r;
}

/* From @reading; or if that is NULL, with every value unavailable for @reason. */
static int make_result(const struct pmg_session *session, const struct pmg_reply *reading,
		       const char *reason, bool is_sample, struct pmg_result **out,
		       struct pmg_error *err)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = pmg_result_new();
	if (!result || describe_machine(session, result) < 0)
		return pmg_no_memory(err);
	result->is_sample = is_sample;

	int r = pmg_session_perf(session) ? 0
					  : add_lease_values(session, reading, reason, result, err);
	if (r == 0 && session->perf)
		r = pmg_perf_add_values(session->perf, session->acquired ? NULL : reason, result,
					err);
	if (r < 0)
		return r;
	if (result->out_of_memory)
		return pmg_no_memory(err);

	if (pmg_session_perf(session))
		result->seconds = (double)result->own_ns / 1e9;
	else if (!result->n_runs)
		result->seconds = elapsed(session, result);
	*out = PMG_TAKE(result);
	return 0;
}

int pmg_session_unmeasured(struct pmg_session *session, const char *reason,
			   struct pmg_result **result, struct pmg_error *err)
{
	if (!session->lease.selection)
		return pmg_fail(err, -ENODEV, "%s", session->no_cpus.message);
	return make_result(session, NULL, reason, false, result, err);
}

/* Measuring */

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
	session->lost = false;
	session->started = pmg_clock_seconds();
	return 0;
}

static void read_lease(struct pmg_session *session, uint32_t flags, struct pmg_reply *reply)
{
	struct wire_read request = { .flags = flags };

	if (!session->lost && !pmg_session_perf(session))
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
	if (session->perf) {
		session->perf->command = session->command;
		pmg_perf_start(session->perf);
	}
	session->started = pmg_clock_seconds();
	return 0;
}

/* A replay has read each run that counts. */
static void read_perf(struct pmg_session *session)
{
	if (session->perf && !session->perf->n_runs)
		pmg_perf_read(session->perf);
}

int pmg_session_deliver(struct pmg_session *session, const struct pmg_reply *reading,
			bool is_sample, struct pmg_result **result, struct pmg_error *err)
{
	if (!session->lost) {
		int r = make_result(session, reading, NULL, is_sample, result, &session->loss);
		if (r == 0)
			return 0;
		if (r == -ENOMEM)
			return pmg_no_memory(err);
		session->lost = true;
	}
	return make_result(session, NULL, session->loss.message, is_sample, result, err);
}

static int deliver(struct pmg_session *session, struct pmg_reply *reading,
		   struct pmg_result **result, struct pmg_error *err)
{
	int r = pmg_session_deliver(session, reading, false, result, err);

	/* A sample that is lost shows when it is taken, and need not cost the result. */
	if (r == 0)
		pmg_sampler_note(session, reading, (*result)->seconds, NULL);
	return r;
}

void pmg_session_sample(struct pmg_session *session)
{
	struct pmg_reply reading PMG_CLEANUP(pmg_reply_clear) = { 0 };

	read_perf(session);
	read_lease(session, 0, &reading);
	pmg_sampler_note(session, &reading, pmg_clock_seconds() - session->started, NULL);
}

int pmg_session_read(struct pmg_session *session, struct pmg_result **result, struct pmg_error *err)
{
	int r = require_acquired(session, err);
	if (r < 0)
		return r;

	struct pmg_reply reading PMG_CLEANUP(pmg_reply_clear) = { 0 };
	read_perf(session);
	read_lease(session, 0, &reading);
	return deliver(session, &reading, result, err);
}

int pmg_session_stop(struct pmg_session *session, struct pmg_result **result, struct pmg_error *err)
{
	int r = require_acquired(session, err);
	if (r < 0)
		return r;

	/* Even a lost lease is given back. The first failure stays the reason. */
	struct pmg_reply reading PMG_CLEANUP(pmg_reply_clear) = { 0 };
	read_perf(session);
	if (session->perf)
		pmg_perf_close(session->perf);
	if (!pmg_session_perf(session) &&
	    ask(session, WIRE_RELEASE, &reading, session->lost ? NULL : &session->loss) < 0)
		session->lost = true;

	r = deliver(session, &reading, result, err);
	session->acquired = false;
	forget_runs(session);
	return r;
}

void pmg_session_set_mode(struct pmg_session *session, enum pmg_plan_mode mode)
{
	session->mode = mode;
}

/* For a replay */

bool pmg_session_keep_run(struct pmg_session *session)
{
	struct wire_read request = { .pass = session->n_runs + 1 };
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };

	if (session->perf) {
		pmg_perf_read(session->perf);
		session->perf->n_runs++;
		if (!session->lease.n_groups)
			return session->perf->n_runs < session->perf->lease.plan.n_passes;
	}
	read_lease(session, 0, &session->runs[session->n_runs++]);
	if (session->lost || session->n_runs == session->lease.plan.n_passes)
		return false;
	session->lost = pmg_connection_call(&session->connection, WIRE_SWITCH, &request.header,
					    sizeof(request), &reply, &session->loss) < 0;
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
