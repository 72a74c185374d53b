/* What the command needs of a session beyond pmugate.h. */
#pragma once

#include <sys/types.h>

#include "client/machine/machine.h"
#include "client/plan/plan.h"
#include "client/result/result.h"
#include "client/source/daemon/activity.h"

#define PMG_MAX_WAIT_MS (7 * 24 * 3600 * 1000)

const struct pmg_machine *pmg_session_machine(const struct pmg_session *session);

/* NULL until CPUs are chosen. */
const struct pmg_selection *pmg_session_selection(const struct pmg_session *session);

/* Adds a group that the caller has made, and takes it over, even on failure. */
int pmg_session_adopt_group(struct pmg_session *session, struct pmg_group *group,
			    struct pmg_error *err);

/* Asks for the state of every box. Release the list with free(), before the session. */
int pmg_session_boxes(struct pmg_session *session, struct pmg_boxes **boxes, struct pmg_error *err);

/* Asks who holds what. Release it with pmg_activity_free(), before the session. */
int pmg_session_activity(struct pmg_session *session, struct pmg_activity **activity,
			 struct pmg_error *err);

/* Asks for the node's batch jobs. @jobs starts as all zeros; clear it in any case. */
int pmg_session_jobs(struct pmg_session *session, struct pmg_batch_jobs *jobs,
		     struct pmg_error *err);

/* A session that cannot measure, and describes the caller as if it ran in this job of its user. */
int pmg_session_open_as_job(const char *job, struct pmg_session **session, struct pmg_error *err);

/* The columns of its results, until a group is added. NULL if memory runs out. */
struct pmg_schema *pmg_session_schema(struct pmg_session *session);

/* As pmg_session_read() and _stop(), but they leave the evaluation to the caller. */
int pmg_session_so_far(struct pmg_session *session, struct pmg_result **result,
		       struct pmg_error *err);
int pmg_session_finish(struct pmg_session *session, struct pmg_result **result,
		       struct pmg_error *err);

/* The argument of one -g, -e or -M. */
struct pmg_asked {
	const char *text;
	bool is_group;
	bool is_metrics;
};

/*
 * For going on after a failed acquire: the values that it would have given, all unavailable for
 * @reason. The caller sets the time.
 */
int pmg_session_unmeasured(struct pmg_session *session, const char *reason,
			   struct pmg_result **result, struct pmg_error *err);

/* Likewise with no session. No group can then be opened, so each of @asked gets one count. */
int pmg_result_unmeasured(const struct pmg_asked *asked, size_t n, const char *reason,
			  struct pmg_result **result, struct pmg_error *err);

/* The counts are to be those of a command, and not simply of the CPUs. */
void pmg_session_expect_command(struct pmg_session *session);

/*
 * Tells when the command ended, by pmg_clock_ns() or PMG_UNKNOWN_TIME, and adds to the CPU time
 * that it used.
 */
void pmg_session_command_ended(struct pmg_session *session, uint64_t ended_ns, double cpu_seconds);
/* From now on, a reading stands however long after the command it comes. */
void pmg_session_allow_late_reading(struct pmg_session *session);
/*
 * Leaves the time that reading the CPUs took out of the rates of a command. pmg_session_finish()
 * does so to its own result. Call it after that for an earlier one, since only the last reading
 * tells whose work was counted.
 */
void pmg_session_trim(const struct pmg_session *session, struct pmg_result *result);

/* What the acquire does with events that do not fit together. By default they rotate. */
void pmg_session_set_mode(struct pmg_session *session, enum pmg_plan_mode mode);

/* For PMG_PLAN_BY_TIMER: has the daemon count another of the plan's passes. */
void pmg_session_switch(struct pmg_session *session, unsigned pass);

/*
 * For a replay with several passes: ends the run that pmg_session_start() began, and keeps its
 * counts. Returns whether another run is due. pmg_session_stop() then gives what was kept.
 */
bool pmg_session_keep_run(struct pmg_session *session);

/* With markers each run of a replay has a session of its own. This one is the @run-th, from 1. */
void pmg_session_set_replay_run(struct pmg_session *session, unsigned run);

/* The first column that counts retired instructions, by which runs are compared; or SIZE_MAX. */
size_t pmg_session_instructions_column(const struct pmg_session *session);

/* Whether it holds counters now, or has held some. */
bool pmg_session_has_counted(const struct pmg_session *session);

/* For timelines */

/*
 * Call it before pmg_session_start(). A reading then also leaves a sample, the result of the time
 * since the sample before, unless one is still waiting to be taken.
 */
int pmg_session_keep_samples(struct pmg_session *session, struct pmg_error *err);
/* Reads for a sample alone, in one round trip. */
void pmg_session_sample(struct pmg_session *session);
/* NULL if memory has run out. */
struct pmg_result *pmg_session_take_sample(struct pmg_session *session);

/* For the perf source */

/* Whether any of its events are counted for a command's threads, and not for CPUs. */
bool pmg_session_needs_command(const struct pmg_session *session);

/* Whether it was opened without a daemon. */
bool pmg_session_is_perf(const struct pmg_session *session);

/* What perf counts is @command from its exec on. Call it before the acquire and each start. */
void pmg_session_follow(struct pmg_session *session, pid_t command);

/* NULL unless perf counts all of the session's events. */
struct pmg_perf;
const struct pmg_perf *pmg_session_perf(const struct pmg_session *session);

/* For marker regions */

struct pmg_lease;
const struct pmg_lease *pmg_session_lease(const struct pmg_session *session);

/* The reply to the last acquire. */
const struct pmg_reply *pmg_session_grant(const struct pmg_session *session);

/* The readings in that reply, or perf's: they tell which counter each event has. */
int pmg_session_granted(struct pmg_session *session, struct pmg_result **result,
			struct pmg_error *err);

/* When pmg_session_start() was last called, by pmg_clock_ns(). */
uint64_t pmg_session_started_ns(const struct pmg_session *session);

/* The setting is -1 if the daemon does not tell. Asking again replaces the earlier permit. */
struct wire_permit pmg_session_ask_rdpmc(struct pmg_session *session, bool may_raise);
/* Sends WIRE_EXPECT_ZEROING for the measured CPUs. A daemon that refuses flags what is zeroed. */
void pmg_session_expect_zeroing(struct pmg_session *session);
bool pmg_session_may_have_waited(const struct pmg_session *session);
/* After a refused acquire: whether one that waits might get its counters. */
bool pmg_session_waiting_helps(const struct pmg_session *session);

static inline void pmg_session_freep(struct pmg_session **session)
{
	pmg_session_free(*session);
}
