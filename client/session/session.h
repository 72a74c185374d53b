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

/*
 * For going on after a failed acquire: the values that it would have given, all unavailable for
 * @reason. After a failed open, see pmg_result_unmeasured(). The caller sets the result's seconds.
 */
int pmg_session_unmeasured(struct pmg_session *session, const char *reason,
			   struct pmg_result **result, struct pmg_error *err);

/* What the acquire does with events that do not fit together. By default they rotate. */
void pmg_session_set_mode(struct pmg_session *session, enum pmg_plan_mode mode);

/*
 * For a replay with several passes: ends the run that pmg_session_start() began, and keeps its
 * counts. Returns whether another run is due. pmg_session_stop() then gives what was kept.
 */
bool pmg_session_keep_run(struct pmg_session *session);

/* For timelines */

/*
 * Call it before pmg_session_start(). A reading then also leaves a sample, the result of the time
 * since the sample before, unless one is still waiting to be taken.
 */
int pmg_session_keep_samples(struct pmg_session *session, struct pmg_error *err);
/* Reads for a sample alone, in one round trip. */
void pmg_session_sample(struct pmg_session *session);
/* NULL if memory has run out. @end gets the seconds from the start to its reading. */
struct pmg_result *pmg_session_take_sample(struct pmg_session *session, double *end);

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

/* The reply to the last acquire that succeeded. */
const struct pmg_reply *pmg_session_grant(const struct pmg_session *session);

/* The setting is -1 if the daemon does not tell. Asking again replaces the earlier permit. */
struct wire_permit pmg_session_ask_rdpmc(struct pmg_session *session, bool may_raise);
/* Sends WIRE_EXPECT_ZEROING for the measured CPUs. A daemon that refuses flags what is zeroed. */
void pmg_session_expect_zeroing(struct pmg_session *session);
bool pmg_session_may_have_waited(const struct pmg_session *session);

static inline void pmg_session_freep(struct pmg_session **session)
{
	pmg_session_free(*session);
}
