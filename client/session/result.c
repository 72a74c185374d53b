/* Makes the results of a session: its schema, its host, and the readings of its sources. */
#include <limits.h>
#include <unistd.h>

#include "client/base/clock.h"
#include "client/session/state.h"

/* Retired instructions have this encoding on every x86 CPU. */
#define INSTRUCTIONS PMG_EVENT(0xc0, 0x00)

/* The daemon's groups come first, and then perf's. NULL past the last. */
static const struct pmg_group *group_at(const struct pmg_session *session, size_t index)
{
	if (index < session->lease.n_groups)
		return session->lease.groups[index];
	index -= session->lease.n_groups;
	if (session->perf && index < session->perf->lease.n_groups)
		return session->perf->lease.groups[index];
	return NULL;
}

static void add_group(const struct pmg_session *session, size_t index, struct pmg_schema *schema)
{
	const struct pmg_group *group = group_at(session, index);
	struct pmg_span events = pmg_schema_copy_group(schema, group)->events;

	for (size_t i = 0; i < events.n; i++) {
		struct pmg_column *column = &schema->columns[events.first + i];

		if (index < session->lease.n_groups)
			pmg_lease_describe(&session->lease, &group->events.items[i], column);
		else
			pmg_perf_describe(session->perf, &group->events.items[i], column);
		/* The names of units belong to the machine, which a result may outlive. */
		column->unit = pmg_arena_text(&schema->arena, column->unit);
	}
}

struct pmg_schema *pmg_session_schema(struct pmg_session *session)
{
	size_t n_groups = 0, n_events = 0, n_metrics = 0;

	if (session->schema)
		return session->schema;
	for (const struct pmg_group *group; (group = group_at(session, n_groups)); n_groups++) {
		n_events += group->events.count;
		n_metrics += group->n_metrics;
	}

	struct pmg_schema *schema PMG_CLEANUP(pmg_schema_releasep) =
		pmg_schema_new(n_groups, n_events, n_metrics);
	for (size_t i = 0; schema && i < n_groups; i++)
		add_group(session, i, schema);
	if (schema && pmg_schema_finish(schema) == 0)
		session->schema = PMG_TAKE(schema);
	return session->schema;
}

/* Without a daemon that tells the node's name, our own host name has to do. */
static struct pmg_host *add_host(struct pmg_result *result, const char *name)
{
	char own[HOST_NAME_MAX + 1] = "";

	if (!*name)
		gethostname(own, HOST_NAME_MAX);
	return pmg_result_add_host(result, *name ? name : own);
}

/* A result with the session's columns and machine, and no places yet. NULL if memory runs out. */
static struct pmg_result *begin_result(struct pmg_session *session)
{
	const struct pmg_machine *machine = session->machine;
	struct pmg_schema *schema = pmg_session_schema(session);
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) =
		schema ? pmg_result_new(schema) : NULL;
	struct pmg_host *host = result ? add_host(result, machine->host) : NULL;

	if (!host || !pmg_host_make_cpus(host, machine->n_cpus, &result->arena))
		return NULL;
	for (size_t i = 0; i < machine->n_cpus; i++)
		host->cpus[i].cpu = machine->cpus[i];
	pmg_host_count_domains(host);
	host->node = machine->node;
	host->daemon = machine->daemon;

	result->source = PMG_PERF_SOURCE;
	if (!pmg_session_perf(session))
		result->source = pmg_arena_text(&result->arena, machine->source);
	result->arch = pmg_arena_text(&result->arena, machine->arch);
	result->brand = pmg_arena_text(&result->arena, machine->pmu.brand);
	result->base_hz = machine->pmu.base_hz;
	return PMG_TAKE(result);
}

/* The boxes' own time leaves our round trips out; our clock serves where none was read. */
static uint64_t measured_ns(const struct pmg_session *session, const struct pmg_reply *reading)
{
	uint64_t sum = 0;

	if (!session->acquired)
		return 0;
	if (pmg_session_perf(session))
		return pmg_perf_measured_ns(session->perf);
	if (reading && !session->n_runs)
		sum = pmg_reply_longest_ns(reading);
	for (unsigned run = 0; reading && run < session->n_runs; run++)
		sum += pmg_reply_longest_ns(&session->runs[run]) / session->n_runs;
	return sum ?: pmg_clock_ns() - session->started_ns;
}

static void set_time(const struct pmg_session *session, const struct pmg_reply *reading,
		     struct pmg_result *result)
{
	struct pmg_host *host = result->hosts;

	result->run.seconds = (double)measured_ns(session, reading) / 1e9;
	host->seconds = result->run.seconds;
	if (pmg_session_perf(session) && session->acquired)
		host->end_ns = session->perf->started_ns + session->perf->read_ns;
	for (size_t i = 0; i < result->run.n_readings; i++)
		if (result->run.readings[i].end_ns > host->end_ns)
			host->end_ns = result->run.readings[i].end_ns;
}

size_t pmg_session_instructions_column(const struct pmg_session *session)
{
	const struct pmg_lease *lease = pmg_session_lease(session);
	size_t column = 0;

	for (size_t g = 0; g < lease->n_groups; g++) {
		const struct pmg_event_list *events = &lease->groups[g]->events;

		for (size_t e = 0; e < events->count; e++, column++)
			if (events->items[e].unit == PMG_UNIT_CORE &&
			    (events->items[e].setting.config & ~PMG_KERNEL) ==
				    (INSTRUCTIONS | PMG_USER))
				return column;
	}
	return SIZE_MAX;
}

static void compare_runs(const struct pmg_session *session, struct pmg_result *result)
{
	size_t column = pmg_session_instructions_column(session);

	if (column != SIZE_MAX)
		pmg_section_compare_runs(&result->run, result->schema, column);
}

/* The lease was either lost or refused. */
static enum pmg_fault why_missing(const struct pmg_session *session)
{
	return session->acquired ? PMG_FAULT_LOST : pmg_reply_fault(&session->grant);
}

static int add_readings(const struct pmg_session *session, const struct pmg_reply *reading,
			const char *reason, struct pmg_result *result, struct pmg_error *err)
{
	const struct pmg_lease *lease = &session->lease;
	const struct pmg_perf *only_perf = pmg_session_perf(session);
	struct pmg_host *host = result->hosts;
	int r = 0;

	if (only_perf ? session->acquired : reading != NULL) {
		host->n_passes = pmg_session_lease(session)->plan.n_passes;
		host->n_runs = only_perf ? only_perf->n_runs : session->n_runs;
	}
	if (!only_perf) {
		pmg_lease_add_places(lease, result);
		if (reading)
			r = pmg_lease_add_readings(lease, session->n_runs ? session->runs : reading,
						   result, err);
		else
			pmg_lease_add_missing(lease, why_missing(session), reason, result);
	}
	if (session->perf)
		pmg_perf_add_readings(session->perf, session->acquired ? NULL : reason, result);
	return result->arena.out_of_memory ? pmg_no_memory(err) : r;
}

/* From @reading; or if that is NULL, with the daemon's values unavailable for @reason. */
static int make_result(struct pmg_session *session, const struct pmg_reply *reading,
		       const char *reason, struct pmg_result **out, struct pmg_error *err)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = begin_result(session);

	if (!result)
		return pmg_no_memory(err);
	int r = add_readings(session, reading, reason, result, err);
	if (r < 0)
		return r;

	pmg_section_sort(&result->run);
	r = pmg_section_check(result, &result->run);
	if (r == -EINVAL)
		return pmg_malformed(err, "a value is missing, or comes twice");
	if (r < 0)
		return pmg_no_memory(err);

	set_time(session, reading, result);
	if (result->hosts->n_runs)
		compare_runs(session, result);
	*out = PMG_TAKE(result);
	return 0;
}

int pmg_session_deliver(struct pmg_session *session, const struct pmg_reply *reading,
			struct pmg_result **result, struct pmg_error *err)
{
	int r = session->lost ? -EPROTO
			      : make_result(session, reading, NULL, result, &session->loss);

	if (r == -ENOMEM)
		return pmg_no_memory(err);
	if (r < 0) {
		session->lost = true;
		r = make_result(session, NULL, session->loss.message, result, err);
	}
	if (r < 0)
		return r;
	pmg_work_cut_short(session, *result);
	return 0;
}

int pmg_session_granted(struct pmg_session *session, struct pmg_result **result,
			struct pmg_error *err)
{
	const struct pmg_reply grant = session->grant;

	return make_result(session, &grant, NULL, result, err);
}

int pmg_session_unmeasured(struct pmg_session *session, const char *reason,
			   struct pmg_result **result, struct pmg_error *err)
{
	if (!session->lease.selection)
		return pmg_fail(err, -ENODEV, "%s", session->no_cpus.message);
	return make_result(session, NULL, reason, result, err);
}

/* With no session */

static const char *group_name_of(const struct pmg_asked *asked)
{
	if (asked->is_group)
		return asked->text;
	return asked->is_metrics ? "Metrics" : "Custom";
}

static struct pmg_schema *schema_of_asked(const struct pmg_asked *asked, size_t n)
{
	struct pmg_schema *schema PMG_CLEANUP(pmg_schema_releasep) = pmg_schema_new(n, n, 0);

	for (size_t i = 0; schema && i < n; i++) {
		pmg_schema_add_group(schema, group_name_of(&asked[i]), 1, 0);
		schema->columns[i].name = pmg_arena_text(&schema->arena, asked[i].text);
		schema->columns[i].scope = PMG_SCOPE_ALL;
	}
	return schema && pmg_schema_finish(schema) == 0 ? PMG_TAKE(schema) : NULL;
}

int pmg_result_unmeasured(const struct pmg_asked *asked, size_t n, const char *reason,
			  struct pmg_result **out, struct pmg_error *err)
{
	struct pmg_schema *schema PMG_CLEANUP(pmg_schema_releasep) = schema_of_asked(asked, n);
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) =
		schema ? pmg_result_new(schema) : NULL;

	if (!result || !add_host(result, "") ||
	    !PMG_APPEND(result->run.places, result->run.n_places) ||
	    !PMG_EXTEND(result->run.readings, result->run.n_readings, n))
		return pmg_no_memory(err);

	result->source = "accessd";
	result->run.places->kind = PMG_PLACE_ANY_CPU;
	for (size_t i = 0; i < n; i++) {
		struct pmg_reading *reading = &result->run.readings[i];

		reading->column = (uint32_t)i;
		reading->counter_name = "";
		pmg_reading_withhold(reading, PMG_UNAVAILABLE, PMG_FAULT_UNREACHABLE,
				     pmg_arena_text(&result->arena, reason));
	}
	if (result->arena.out_of_memory)
		return pmg_no_memory(err);
	*out = PMG_TAKE(result);
	return 0;
}
