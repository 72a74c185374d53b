#include "client/session/watch.h"

#include "client/session/state.h"

int pmg_watch_acquire(struct pmg_session *session, struct pmg_error *err)
{
	if (session->perf)
		return pmg_fail(err, -EINVAL,
				"software events belong to a command, and a monitor has none; "
				"count them with `pmugate stat`");

	/* The daemon's own rotation would interrupt every CPU a hundred times a second. */
	session->mode = PMG_PLAN_REPLAY;
	session->background = true;
	return pmg_session_acquire(session, err);
}

int pmg_watch_switch(struct pmg_session *session, unsigned pass, struct pmg_error *err)
{
	struct wire_read request = { .pass = pass };
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };

	return pmg_connection_call(&session->connection, WIRE_SWITCH, &request.header,
				   sizeof(request), &reply, err);
}

static void withhold_yielded(struct pmg_result *result)
{
	for (size_t i = 0; i < result->run.n_readings; i++) {
		struct pmg_reading *reading = &result->run.readings[i];
		bool is_level = result->schema->columns[reading->column].event.is_level;

		if (reading->is_interrupted && reading->status == PMG_OK && !is_level &&
		    reading->running_ns < reading->enabled_ns)
			pmg_reading_withhold(reading, PMG_UNAVAILABLE, reading->fault,
					     reading->reason);
	}
}

int pmg_watch_read(struct pmg_session *session, struct pmg_result **out, struct pmg_error *err)
{
	struct wire_read request = { .flags = WIRE_READ_RESTART };
	struct pmg_reply reading PMG_CLEANUP(pmg_reply_clear) = { 0 };
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;

	int r = pmg_connection_call(&session->connection, WIRE_READ, &request.header,
				    sizeof(request), &reading, err);
	if (r < 0)
		return r;
	r = pmg_session_deliver(session, &reading, &result, err);
	if (r < 0)
		return r;
	if (session->lost)
		return pmg_fail(err, -EPROTO, "%s", session->loss.message);

	pmg_work_end(session, &reading);
	pmg_work_hand_over(session, result);
	pmg_work_begin(session, &reading);
	withhold_yielded(result);
	*out = PMG_TAKE(result);
	return 0;
}
