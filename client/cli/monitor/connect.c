/* Chooses what the monitor measures, each time that it meets a daemon. */
#include <string.h>

#include "client/cli/monitor/monitor.h"
#include "client/report/words.h"
#include "client/source/daemon/lease.h"

/* By job, MEM stands in where the CPU has no MEM_RDT. */
static const struct default_group {
	const char *name;
	enum pmg_grant grant;
	bool in_live_view; /* of the sockets */
	bool only_by_job;
} defaults[] = {
	{ "CLOCK", PMG_GRANT_CORE, .in_live_view = true },
	{ "MEM_RDT", PMG_GRANT_RDT, .only_by_job = true },
	{ "L3_OCCUPANCY", PMG_GRANT_RDT, .only_by_job = true },
	{ "MEM", PMG_GRANT_UNCORE, .in_live_view = true },
	{ "ENERGY", PMG_GRANT_ENERGY, .in_live_view = true },
	{ "FLOPS_DP", PMG_GRANT_CORE },
	{ "FLOPS_SP", PMG_GRANT_CORE },
};

/* Not the affinity, since a site may well keep its monitor on one CPU. */
static int choose_all_cpus(struct pmg_session *session, bool tell, bool *lacks,
			   struct pmg_error *err)
{
	const struct pmg_machine *machine = pmg_session_machine(session);
	unsigned *numbers PMG_AUTO_FREE = calloc(machine->n_cpus + 1, sizeof(*numbers));
	size_t n = 0;

	for (size_t i = 0; numbers && i < machine->n_cpus; i++)
		if (machine->cpus[i].allowed || machine->grants & PMG_GRANT_ANY_CPU)
			numbers[n++] = machine->cpus[i].domain[PMG_SCOPE_CPU];
	char *list PMG_AUTO_FREE = numbers ? pmg_format_ranges(numbers, n) : NULL;
	if (!list)
		return pmg_no_memory(err);
	if (!n)
		return pmg_fail(err, -EACCES,
				"the daemon serves no CPU of your cpuset; ask the administrator "
				"for the grant 'any-cpu'");

	*lacks |= n < machine->n_cpus;
	if (tell && n < machine->n_cpus)
		cli_warn("only CPUs %s are monitored; the others need the grant 'any-cpu'", list);
	return pmg_session_set_cpus(session, list, err);
}

/* Two series of one name would overwrite each other in the database. */
static int check_names(const struct pmg_lease *lease, const struct pmg_group *group,
		       struct pmg_error *err)
{
	const struct pmg_group_metric *metrics = group->metrics;

	for (size_t i = 0; i < lease->n_groups; i++)
		if (strcmp(lease->groups[i]->name, group->name) == 0)
			return pmg_fail(err, -EINVAL,
					"two groups are called %s; leave one out, or give each a "
					"file with a name of its own",
					group->name);
	for (size_t i = 0; i < group->n_metrics; i++)
		for (size_t j = 0; j < i; j++)
			if (strcmp(metrics[i].name, metrics[j].name) == 0 &&
			    strcmp(metrics[i].unit, metrics[j].unit) == 0)
				return pmg_fail(err, -EINVAL,
						"%s:%u: a second metric is called '%s'; rename it",
						group->path, metrics[i].line, metrics[i].name);
	return 0;
}

static int add_group(const struct monitor_request *request, struct pmg_session *session,
		     const char *name, struct pmg_error *err)
{
	const struct pmg_machine *machine = pmg_session_machine(session);
	struct pmg_group *group;

	if (!machine->arch[0])
		return pmg_fail(err, -ENODEV,
				"pmugate-accessd knows no counters of this CPU; `pmugate info` has "
				"details");
	int r = pmg_group_open(machine->pmu.model, name, &group, err);
	if (r < 0)
		return r;
	r = check_names(pmg_session_lease(session), group, err);
	if (r < 0) {
		pmg_group_free(group);
		return r;
	}
	if (request->format->by_socket && !request->by_job)
		group->least_scope = PMG_SCOPE_SOCKET;
	return pmg_session_adopt_group(session, group, err);
}

static bool is_wanted(const struct default_group *group, const struct monitor_request *request,
		      const struct pmg_lease *lease)
{
	if (!request->by_job)
		return request->format->by_socket ? group->in_live_view : !group->only_by_job;
	for (size_t i = 0; i < lease->n_groups; i++)
		if (strcmp(lease->groups[i]->name, "MEM_RDT") == 0)
			return strcmp(group->name, "MEM") != 0;
	return true;
}

static int add_defaults(const struct monitor_request *request, struct pmg_session *session,
			bool tell, bool *lacks, struct pmg_error *err)
{
	unsigned grants = pmg_session_machine(session)->grants;
	bool is_live = request->format->by_socket;

	for (const struct default_group *d = defaults; d < defaults + PMG_COUNT(defaults); d++) {
		if (!is_wanted(d, request, pmg_session_lease(session)))
			continue;
		/* The live view keeps the row, and shows the reason there. */
		if (!is_live && !(grants & d->grant)) {
			*lacks = true;
			if (tell)
				cli_warn("group %s is left out: it needs the grant '%s'", d->name,
					 pmg_grant_name(d->grant));
			continue;
		}
		int r = add_group(request, session, d->name, err);
		if (r < 0 && r != -ENOENT && r != -EOPNOTSUPP)
			return r;
		if (r < 0 && tell)
			cli_warn("left out: %s", err->message);
	}
	if (!pmg_session_lease(session)->n_groups)
		return pmg_fail(err, *lacks ? -EACCES : -ENODEV,
				"no default group can be measured; `pmugate doctor` says why");
	return 0;
}

int monitor_connect(const struct monitor_request *request, bool tell, struct pmg_session **out,
		    bool *lacks, struct pmg_error *err)
{
	struct pmg_session *session PMG_CLEANUP(pmg_session_freep) = NULL;

	*lacks = false;
	int r = pmg_session_open(NULL, &session, err);
	if (r == 0)
		r = request->cpus ? pmg_session_set_cpus(session, request->cpus, err)
				  : choose_all_cpus(session, tell, lacks, err);
	if (r == 0 && !request->n_groups)
		r = add_defaults(request, session, tell, lacks, err);
	for (size_t i = 0; r == 0 && i < request->n_groups; i++)
		r = add_group(request, session, request->groups[i], err);
	if (r == 0)
		r = pmg_watch_acquire(session, err);
	if (r == 0)
		*out = PMG_TAKE(session);
	return r;
}
