/* A session's insides, for the files that implement it. */
#pragma once

#include "client/session/session.h"
#include "client/source/daemon/connection.h"
#include "client/source/daemon/lease.h"
#include "client/source/perf/perf.h"

struct pmg_session {
	struct pmg_connection connection;
	struct pmg_machine *machine;
	struct pmg_lease lease;	  /* its selection is NULL until CPUs are chosen */
	struct pmg_error no_cpus; /* why, if there is no default either */
	struct pmg_perf *perf;	  /* NULL unless it has groups: those that the lease has not */
	pid_t command;
	uint32_t wait_ms;
	bool background;
	enum pmg_plan_mode mode;
	bool acquired;
	struct pmg_reply grant;
	double started;
	struct pmg_reply runs[WIRE_MAX_PASSES]; /* of a replay: the last reading of each */
	unsigned n_runs;
	/* Once a request about the lease has failed, none of its later readings can be trusted. */
	bool lost;
	struct pmg_error loss;
	struct pmg_sampler *sampler; /* NULL unless samples are kept */
};

/* The result of @reading, or if the lease is lost one that says so. */
int pmg_session_deliver(struct pmg_session *session, const struct pmg_reply *reading,
			bool is_sample, struct pmg_result **result, struct pmg_error *err);

/* Where samples are kept, ends one with @reading, which is then spoiled for other uses. */
int pmg_sampler_note(struct pmg_session *session, struct pmg_reply *reading, double elapsed,
		     struct pmg_error *err);
void pmg_sampler_free(struct pmg_sampler *sampler);

static inline int ask(struct pmg_session *session, enum wire_request code, struct pmg_reply *reply,
		      struct pmg_error *err)
{
	struct wire_header request;
	return pmg_connection_call(&session->connection, code, &request, sizeof(request), reply,
				   err);
}

static inline int require_idle(const struct pmg_session *session, struct pmg_error *err)
{
	if (session->acquired)
		return pmg_fail(err, -EBADFD,
				"the session holds counters; call pmg_session_stop() first");
	return 0;
}

static inline void forget_runs(struct pmg_session *session)
{
	while (session->n_runs)
		pmg_reply_clear(&session->runs[--session->n_runs]);
}
