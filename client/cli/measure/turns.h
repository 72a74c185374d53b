/* Turns of a length that the user has chosen. We change the pass, and not the daemon. */
#pragma once

#include "client/session/session.h"

/* Starts as all zeros. */
struct turns {
	struct pmg_session *session; /* NULL unless there are turns to take */
	uint64_t length_ns, end_ns;
	unsigned pass;
};

/* For a session that has just started. It does nothing unless the plan needs such turns. */
void turns_begin(struct turns *turns, struct pmg_session *session, uint64_t length_ms);

/* Changes the pass if that is due, and returns the nanoseconds until the next change. */
int64_t turns_tick(struct turns *turns);
