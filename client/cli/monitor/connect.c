/* Chooses what the monitor measures, each time that it meets a daemon. */
#include <limits.h>
#include <string.h>

#include "client/base/paths.h"
#include "client/cli/monitor/monitor.h"
#include "client/report/words.h"
#include "client/source/daemon/lease.h"

/* Both precisions in seven counters, below the data folder. */
#define PACKED_FLOPS "/groups/monitor/FLOPS.txt"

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

/* The default groups */

struct defaults {
	const struct monitor_request *request;
	struct pmg_session *session;
	bool tell, lacks;
	struct pmg_error *err;
};

/* What the grants or the CPU rule out is left out, and is no error. */
static int add_default(struct defaults *d, const char *name, enum pmg_grant grant)
{
	bool is_granted = pmg_session_machine(d->session)->grants & grant;
	bool is_live = d->request->format->by_socket; /* that keeps the row, for the reason */

	if (!is_granted && !is_live) {
		d->lacks = true;
		if (d->tell)
			cli_warn("group %s is left out: it needs the grant '%s'", name,
				 pmg_grant_name(grant));
		return 0;
	}
	int r = add_group(d->request, d->session, name, d->err);
	if (r != -ENOENT && r != -EOPNOTSUPP)
		return r;
	if (d->tell)
		cli_warn("left out: %s", d->err->message);
	return 0;
}

/* RDT gives a job its own traffic. Without that, MEM serves the jobs that are alone. */
static int add_memory_of_jobs(struct defaults *d)
{
	const struct pmg_lease *lease = pmg_session_lease(d->session);
	struct pmg_boxes *boxes PMG_AUTO_FREE = NULL;
	size_t n_before = lease->n_groups;

	int r = pmg_session_boxes(d->session, &boxes, d->err);
	if (r < 0)
		return r;
	if (!pmg_unit_works(boxes, PMG_UNIT_RDT)) {
		if (d->tell)
			cli_warn(
				"only a job that is alone on its sockets has memory traffic, since "
				"RDT is absent or does not work; `pmugate doctor` says why");
		return add_default(d, "MEM", PMG_GRANT_UNCORE);
	}

	r = add_default(d, "MEM_RDT", PMG_GRANT_RDT);
	if (r == 0 && lease->n_groups == n_before)
		r = add_default(d, "MEM", PMG_GRANT_UNCORE);
	return r ?: add_default(d, "L3_OCCUPANCY", PMG_GRANT_RDT);
}

/* Whether the CPU has these groups, and the free counters take them in one pass. */
static bool fit_together(struct pmg_session *session, const char *const *names, size_t n)
{
	const struct pmg_model *model = pmg_session_machine(session)->pmu.model;
	struct pmg_group **groups PMG_AUTO_FREE = calloc(n, sizeof(*groups));
	struct pmg_lease trial = { pmg_session_lease(session)->selection, groups };
	struct pmg_error err;

	if (!groups)
		return false;
	while (trial.n_groups < n &&
	       pmg_group_open(model, names[trial.n_groups], &groups[trial.n_groups], &err) == 0)
		trial.n_events += groups[trial.n_groups++]->events.count;
	bool fit = trial.n_groups == n && pmg_lease_plan(&trial, PMG_PLAN_REPLAY, &err) == 0 &&
		   trial.plan.n_passes == 1;

	pmg_plan_clear(&trial.plan);
	for (size_t i = 0; i < trial.n_groups; i++)
		pmg_group_free(groups[i]);
	return fit;
}

static int add_flops(struct defaults *d)
{
	char path[PATH_MAX];
	const char *const plain[] = { "CLOCK", "FLOPS_DP", "FLOPS_SP" };
	const char *const packed[] = { "CLOCK", path };

	snprintf(path, sizeof(path), "%s" PACKED_FLOPS, pmg_data_dir());
	if ((pmg_session_machine(d->session)->grants & PMG_GRANT_CORE) &&
	    !fit_together(d->session, PMG_TABLE(plain)) &&
	    fit_together(d->session, PMG_TABLE(packed)))
		return add_default(d, path, PMG_GRANT_CORE);
	return add_default(d, "FLOPS_DP", PMG_GRANT_CORE)
		       ?: add_default(d, "FLOPS_SP", PMG_GRANT_CORE);
}

static int add_defaults(const struct monitor_request *request, struct pmg_session *session,
			bool tell, bool *lacks, struct pmg_error *err)
{
	struct defaults d = { request, session, tell, *lacks, err };
	bool shows_flops = request->by_job || !request->format->by_socket;

	int r = add_default(&d, "CLOCK", PMG_GRANT_CORE);
	if (r == 0)
		r = request->by_job ? add_memory_of_jobs(&d)
				    : add_default(&d, "MEM", PMG_GRANT_UNCORE);
	if (r == 0)
		r = add_default(&d, "ENERGY", PMG_GRANT_ENERGY);
	if (r == 0 && shows_flops)
		r = add_flops(&d);
	*lacks = d.lacks;
	if (r == 0 && !pmg_session_lease(session)->n_groups)
		return pmg_fail(err, *lacks ? -EACCES : -ENODEV,
				"no default group can be measured; `pmugate doctor` says why");
	return r;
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
