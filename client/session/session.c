/* Opens a session, and asks the daemon about the machine. */
#include "client/session/session.h"

#include <string.h>

#include "client/base/paths.h"
#include "client/session/state.h"
#include "client/source/daemon/machine.h"

int pmg_session_open(const char *socket_path, struct pmg_session **out, struct pmg_error *err)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = calloc(1, sizeof(*session));
	if (!session)
		return pmg_no_memory(err);

	struct pmg_reply greeting PMG_CLEANUP(pmg_reply_clear) = { 0 };
	int r = pmg_connection_open(&session->connection,
				    socket_path ? socket_path : pmg_socket_path(), err);
	if (r == 0)
		r = ask(session, WIRE_HELLO, &greeting, err);
	if (r == 0)
		r = pmg_machine_parse(&greeting, &session->machine, err);
	if (r < 0)
		return r;

	/* Having no default is no failure yet: the caller may still name CPUs. */
	if (pmg_session_set_cpus(session, NULL, &session->no_cpus) == -ENOMEM)
		return pmg_no_memory(err);

	*out = PMG_TAKE(session);
	return 0;
}

static int open_perf(struct pmg_session **out, struct pmg_error *err)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = calloc(1, sizeof(*session));
	if (!session)
		return pmg_no_memory(err);

	session->connection.fd = -1;
	int r = pmg_perf_describe_host(&session->machine, err)
			?: pmg_session_set_cpus(session, NULL, err);
	if (r == 0)
		*out = PMG_TAKE(session);
	return r;
}

int pmg_session_open_source(enum pmg_source source, struct pmg_session **out, struct pmg_error *err)
{
	if (source == PMG_SOURCE_PERF)
		return open_perf(out, err);

	/* A daemon that is there, but hangs or is out of reach, is a fault to be told of. */
	int r = pmg_session_open(NULL, out, err);
	if (r == -ECONNREFUSED && source == PMG_SOURCE_AUTO && !pmg_socket_is_named())
		return open_perf(out, err);
	return r;
}

bool pmg_session_is_perf(const struct pmg_session *session)
{
	return strcmp(session->machine->source, PMG_PERF_SOURCE) == 0;
}

bool pmg_session_needs_command(const struct pmg_session *session)
{
	return session->perf;
}

void pmg_session_follow(struct pmg_session *session, pid_t command)
{
	session->command = command;
}

const struct pmg_perf *pmg_session_perf(const struct pmg_session *session)
{
	return session->lease.n_groups ? NULL : session->perf;
}

void pmg_session_free(struct pmg_session *session)
{
	if (!session)
		return;

	pmg_connection_close(&session->connection);
	for (size_t i = 0; i < session->lease.n_groups; i++)
		pmg_group_free(session->lease.groups[i]);
	pmg_perf_free(session->perf);
	pmg_sampler_free(session->sampler);
	pmg_work_clear(&session->work);
	pmg_schema_release(session->schema);
	pmg_reply_clear(&session->grant);
	forget_runs(session);
	pmg_plan_clear(&session->lease.plan);
	free(session->lease.groups);
	free(session->lease.selection);
	free(session->machine);
	free(session);
}

const struct pmg_machine *pmg_session_machine(const struct pmg_session *session)
{
	return session->machine;
}

int pmg_session_boxes(struct pmg_session *session, struct pmg_boxes **boxes, struct pmg_error *err)
{
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };
	int r = ask(session, WIRE_INFO, &reply, err);
	return r < 0 ? r : pmg_boxes_parse(&reply, session->machine, boxes, err);
}

int pmg_session_activity(struct pmg_session *session, struct pmg_activity **activity,
			 struct pmg_error *err)
{
	struct pmg_reply reply PMG_CLEANUP(pmg_reply_clear) = { 0 };
	int r = ask(session, WIRE_STATUS, &reply, err);
	return r < 0 ? r : pmg_activity_parse(&reply, session->machine, activity, err);
}
