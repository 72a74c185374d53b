/* What a session measures: its CPUs, groups, events and metrics. */
#include "client/groups/build.h"
#include "client/groups/metrics/metrics.h"
#include "client/session/state.h"

int pmg_session_set_cpus(struct pmg_session *session, const char *text, struct pmg_error *err)
{
	struct pmg_cpulist *list PMG_AUTO_FREE = NULL;
	int r = require_idle(session, err);
	for (size_t i = 0; r == 0 && i < session->lease.n_groups; i++)
		if (session->lease.groups[i]->is_for_chosen_cpus)
			r = pmg_fail(
				err, -EBADFD,
				"a metric's formula depends on the CPUs; call pmg_session_set_cpus() before pmg_session_add_metrics()");
	if (r == 0)
		r = text ? pmg_cpulist_parse(session->machine, text, &list, err)
			 : pmg_cpulist_default(session->machine, &list, err);
	if (r < 0)
		return r;

	struct pmg_selection *selection = pmg_selection_new(session->machine, list);
	if (!selection)
		return pmg_no_memory(err);
	free(session->lease.selection);
	session->lease.selection = selection;
	return 0;
}

int pmg_session_cpu(const struct pmg_session *session, size_t index)
{
	const struct pmg_selection *selection = session->lease.selection;

	if (!selection || index >= selection->n_domains[PMG_SCOPE_CPU])
		return -1;
	return (int)pmg_selection_id(selection, PMG_SCOPE_CPU, index);
}

static int add_to(struct pmg_lease *lease, const struct pmg_machine *machine,
		  struct pmg_group *group, struct pmg_error *err)
{
	if (group->needs_smt_off && machine->n_cpus > machine->n_domains[PMG_SCOPE_CORE])
		return pmg_fail(err, -EINVAL,
				"group %s is right only with SMT off, and it is on here",
				group->name);
	if (lease->n_events + group->events.count > WIRE_MAX_EVENTS)
		return pmg_fail(err, -EINVAL, "over %d events in all; measure them in several runs",
				WIRE_MAX_EVENTS);

	struct pmg_group **added = PMG_APPEND(lease->groups, lease->n_groups);
	if (!added)
		return pmg_no_memory(err);
	*added = group;
	lease->n_events += group->events.count;
	return 0;
}

static int add_to_perf(struct pmg_session *session, struct pmg_group *group, struct pmg_error *err)
{
	struct pmg_perf *perf = session->perf ?: pmg_perf_new(session->machine);

	int r = perf ? add_to(&perf->lease, session->machine, group, err) : pmg_no_memory(err);
	if (r == 0)
		session->perf = perf;
	else if (!session->perf)
		pmg_perf_free(perf);
	return r;
}

/* The daemon gets a list's hardware events, and perf its software events. */
static int share_out(struct pmg_session *session, struct pmg_group *group, struct pmg_error *err)
{
	struct pmg_group *software PMG_CLEANUP(pmg_group_freep) = pmg_group_new(NULL);
	struct pmg_event_list *all = &group->events;
	size_t n = all->count;

	if (!software || !PMG_EXTEND(software->events.items, software->events.count, n))
		return pmg_no_memory(err);
	software->events.count = 0;
	all->count = 0;
	for (size_t i = 0; i < n; i++) {
		struct pmg_event_list *to =
			all->items[i].unit == PMG_UNIT_OF_KERNEL ? &software->events : all;
		to->items[to->count++] = all->items[i];
	}

	int r = add_to(&session->lease, session->machine, group, err);
	if (r < 0)
		return r;
	r = add_to_perf(session, software, err);
	if (r == 0) {
		software = NULL;
	} else {
		session->lease.n_groups--;
		session->lease.n_events -= all->count;
	}
	return r;
}

static int adopt_group(struct pmg_session *session, struct pmg_group *group, struct pmg_error *err)
{
	size_t n_software = 0;

	if (pmg_session_is_perf(session))
		return add_to_perf(session, group, err);
	for (size_t i = 0; i < group->events.count; i++) {
		struct pmg_event *event = &group->events.items[i];
		/* A cache name that the CPU lacks goes to perf, which then gives the reason. */
		bool is_cache = pmg_event_encode_cache(session->machine->pmu.model, event);

		if (event->unit != PMG_UNIT_OF_KERNEL)
			continue;
		if (!is_cache && !pmg_event_is_software(event))
			return pmg_fail(
				err, -ENOENT,
				"only the kernel knows what '%s' is on this CPU; use 'pmugate stat --source "
				"perf', or a name from `pmugate events`",
				event->name);
		n_software++;
	}
	if (!n_software)
		return add_to(&session->lease, session->machine, group, err);
	if (n_software == group->events.count)
		return add_to_perf(session, group, err);
	if (!group->path && (!group->n_metrics || group->events.has_duration))
		return share_out(session, group, err);
	return pmg_fail(
		err, -EINVAL,
		"group %s joins the command's software events with the counts of CPUs; give "
		"those events to -e, or use --source perf",
		group->name);
}

int pmg_session_adopt_group(struct pmg_session *session, struct pmg_group *group,
			    struct pmg_error *err)
{
	int r = require_idle(session, err) ?: adopt_group(session, group, err);
	if (r < 0)
		pmg_group_free(group);
	else
		pmg_schema_release(PMG_TAKE(session->schema));
	return r;
}

const struct pmg_selection *pmg_session_selection(const struct pmg_session *session)
{
	return session->lease.selection;
}

static int open_group(const struct pmg_session *session, struct pmg_asked asked,
		      struct pmg_group **group, struct pmg_error *err)
{
	const struct pmg_model *model = session->machine->pmu.model;
	struct pmg_metric_facts facts;

	if (asked.is_group)
		return pmg_group_open(model, asked.text, group, err);
	if (!asked.is_metrics)
		return pmg_group_from_events(model, asked.text, group, err);
	if (!session->lease.selection)
		return pmg_fail(err, -ENODEV, "%s", session->no_cpus.message);
	pmg_metric_facts_of(&facts, session->lease.selection);
	/* A marker region is of one thread, whatever its sibling does. */
	if (session->mode == PMG_PLAN_BY_GROUP && facts.cpus > facts.cores)
		facts.core_wide = false;
	return pmg_metrics_open(model, &facts, asked.text, group, err);
}

static int add(struct pmg_session *session, struct pmg_asked asked, struct pmg_error *err)
{
	const struct pmg_machine *machine = session->machine;

	int r = require_idle(session, err);
	if (r < 0)
		return r;
	if (!machine->arch[0] && !pmg_session_is_perf(session))
		return pmg_fail(
			err, -ENODEV,
			"pmugate-accessd %s knows no counters of this CPU (%s); `pmugate info` has details",
			machine->release, machine->pmu.brand);

	struct pmg_group *group;
	r = open_group(session, asked, &group, err);
	return r < 0 ? r : pmg_session_adopt_group(session, group, err);
}

int pmg_session_add_metrics(struct pmg_session *session, const char *metrics, struct pmg_error *err)
{
	return add(session, (struct pmg_asked){ .text = metrics, .is_metrics = true }, err);
}

int pmg_session_add_group(struct pmg_session *session, const char *group, struct pmg_error *err)
{
	return add(session, (struct pmg_asked){ .text = group, .is_group = true }, err);
}

int pmg_session_add_events(struct pmg_session *session, const char *events, struct pmg_error *err)
{
	return add(session, (struct pmg_asked){ .text = events }, err);
}
