/* A session that is read interval after interval for as long as the node is up. */
#pragma once

#include "client/session/session.h"

/* Takes a background lease whose passes change only when the caller says so. Never uses perf. */
int pmg_watch_acquire(struct pmg_session *session, struct pmg_error *err);

/* Unlike the calls of pmugate.h, these two fail if the daemon goes away. Each is one round trip. */

int pmg_watch_switch(struct pmg_session *session, unsigned pass, struct pmg_error *err);

/*
 * What was counted since the last call; the next interval begins with the same reading. A value
 * that yielded its counter is unavailable: what it missed is a job's work, so no estimate holds.
 */
int pmg_watch_read(struct pmg_session *session, struct pmg_result **result, struct pmg_error *err);
