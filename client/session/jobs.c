/* Asks the daemon about the node's batch jobs. */
#include <stdio.h>

#include "client/base/paths.h"
#include "client/session/state.h"
#include "client/source/daemon/machine.h"

int pmg_session_jobs(struct pmg_session *session, struct pmg_batch_jobs *jobs,
		     struct pmg_error *err)
{
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };
	int r = ask(session, WIRE_LIST_JOBS, &reply, err);

	return r < 0 ? r : pmg_batch_jobs_parse(&reply, jobs, err);
}

int pmg_session_open_as_job(const char *job, struct pmg_session **out, struct pmg_error *err)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = calloc(1, sizeof(*session));
	struct pmg_reply answer PMG_CLEANUP(pmg_reply_clear) = { 0 };
	struct pmg_reply greeting PMG_CLEANUP(pmg_reply_clear) = { 0 };
	struct wire_suppose_job request = { 0 };

	if (!session)
		return pmg_no_memory(err);
	snprintf(request.job, sizeof(request.job), "%s", job);
	int r = pmg_connection_open(&session->connection, pmg_socket_path(), err);
	if (r == 0)
		r = pmg_connection_call(&session->connection, WIRE_SUPPOSE_JOB, &request.header,
					sizeof(request), &answer, err);
	if (r == 0)
		r = ask(session, WIRE_HELLO, &greeting, err);
	if (r == 0)
		r = pmg_machine_parse(&greeting, &session->machine, err);
	if (r == 0)
		*out = PMG_TAKE(session);
	return r;
}
