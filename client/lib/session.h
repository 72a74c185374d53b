/* What the command needs of a session beyond pmugate.h. */
#pragma once

#include "client/daemon/activity.h"
#include "client/lib/machine.h"
#include "client/lib/result.h"

#define PMG_MAX_WAIT_MS (7 * 24 * 3600 * 1000)

const struct pmg_machine *pmg_session_machine(const struct pmg_session *session);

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

static inline void pmg_session_freep(struct pmg_session **session)
{
	pmg_session_free(*session);
}
