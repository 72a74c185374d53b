/* A session's insides, for the files that implement it. */
#pragma once

#include "client/session/session.h"
#include "client/source/daemon/connection.h"
#include "client/source/daemon/lease.h"
#include "client/source/perf/perf.h"

/* What tells whose work the counters saw. */
struct pmg_session_work {
	bool has_command; /* whose counts are the subject; if not, the CPUs' are */
	/*
	 * Others did no more than a small share of the work on the measured CPUs. Until a command
	 * has ended and the busy times tell, that is assumed with @has_command.
	 */
	bool is_commands;
	bool may_be_late; /* see pmg_session_allow_late_reading() */
	double command_seconds;
	uint64_t command_ended_ns;	  /* 0 until a command has ended */
	uint64_t run_ns[WIRE_MAX_PASSES]; /* of a replay: pmg_command_ns() of each run */
	uint64_t late_runs;  /* of a replay: a bit for each whose reading came too late */
	double late_seconds; /* by which they did, together */

	struct pmg_busy_time {
		uint64_t at_begin_ns; /* since the boot */
		uint64_t sum_ns;
	} * cpus; /* one for each of the machine's */
	bool has_begun;
	unsigned n_intervals;
};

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
	struct pmg_schema *schema; /* of the groups so far; NULL until it is asked for */

	bool acquired;
	pid_t owner; /* the process that acquired; a child of its has no say in the lease */
	struct pmg_reply grant;
	uint64_t started_ns;
	struct pmg_reply runs[WIRE_MAX_PASSES]; /* of a replay: the last reading of each */
	unsigned n_runs;
	/* Once a request about the lease has failed, none of its later readings can be trusted. */
	bool lost;
	struct pmg_error loss;

	struct pmg_session_work work;
	struct pmg_sampler *sampler; /* NULL unless samples are kept */
};

/* result.c */

/* The result of @reading, or if the lease is lost one that says so. It is not yet published. */
int pmg_session_deliver(struct pmg_session *session, const struct pmg_reply *reading,
			struct pmg_result **result, struct pmg_error *err);

/* work.c */

/* A measured interval begins with the busy times in @reply. */
void pmg_work_begin(struct pmg_session *session, const struct pmg_reply *reply);
/* It ends with those in @reply, if that has any. Intervals add up until the next result. */
void pmg_work_end(struct pmg_session *session, const struct pmg_reply *reply);
/* Gives the result's host those intervals' busy times and the command's, and forgets them. */
void pmg_work_hand_over(struct pmg_session *session, struct pmg_result *result);
/* Notes how long a run of a replay took, and whether its last reading came much later. */
void pmg_work_check_run(struct pmg_session *session, const struct pmg_reply *reading);
/* Ends the run with its command, if the last reading came much later. */
void pmg_work_cut_short(const struct pmg_session *session, struct pmg_result *result);
void pmg_work_clear(struct pmg_session_work *work);

/* trim.c */

/* How long the command ran. UINT64_MAX if it still runs, or nobody knows. */
uint64_t pmg_command_ns(const struct pmg_session *session);
/* As pmg_session_trim(). The sample's seconds and @whole are those of all the time so far. */
void pmg_trim_sample(const struct pmg_session *session, const struct pmg_section *whole,
		     struct pmg_result *sample);

/* sample.c */

/* Where samples are kept and none is waiting, ends one with @reading. */
void pmg_sampler_note(struct pmg_session *session, const struct pmg_reply *reading);
/* The end of the last sample, in seconds. 0 if @sampler is NULL. */
double pmg_sampler_end(const struct pmg_sampler *sampler);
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
