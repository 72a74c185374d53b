#include "client/session/watch.h"

#include "client/result/evaluate.h"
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

static void withhold_if_yielded(struct pmg_count *count)
{
	struct pmg_value *value = &count->value;

	if (!count->interrupted || value->status != PMG_SCALED)
		return;
	value->status = PMG_UNAVAILABLE;
	value->value = __builtin_nan("");
	value->coverage = 0;
	value->count = count->running_ns = 0;
	value->is_count = count->was_read = false;
}

static void withhold_yielded(struct pmg_result *result)
{
	for (struct pmg_count *count = result->counts; count < result->counts + result->n_counts;
	     count++) {
		struct pmg_count *copies = result->copies + (count->copies - result->copies);

		withhold_if_yielded(count);
		for (int i = 0; i < __builtin_popcountll(count->passes); i++)
			withhold_if_yielded(&copies[i * count->copy_step]);
	}
}

int pmg_watch_read(struct pmg_session *session, struct pmg_result **out, struct pmg_error *err)
{
	const struct pmg_lease *lease = &session->lease;
	struct wire_read request = { .flags = WIRE_READ_RESTART };
	struct pmg_reply reading PMG_CLEANUP(pmg_reply_clear) = { 0 };
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = pmg_result_new();
	if (!result)
		return pmg_no_memory(err);

	int r = pmg_connection_call(&session->connection, WIRE_READ, &request.header,
				    sizeof(request), &reading, err)
			?: pmg_lease_counts(lease, &reading, result, err);
	if (r < 0)
		return r;
	withhold_yielded(result);
	for (size_t i = 0; i < lease->n_groups && r == 0; i++)
		r = pmg_result_evaluate(result, i, lease->groups[i], lease->selection, err);
	if (r < 0)
		return r;

	uint64_t longest = 0;
	for (size_t i = 0; i < result->n_counts; i++)
		if (result->counts[i].enabled_ns > longest)
			longest = result->counts[i].enabled_ns;
	result->seconds = (double)longest / 1e9;
	*out = PMG_TAKE(result);
	return 0;
}
