/* The request for a lease. */
#include "client/source/daemon/lease.h"

static size_t count_values(const struct pmg_lease *lease)
{
	size_t n = 0;

	for (size_t i = 0; i < lease->n_events; i++) {
		const struct pmg_event *event =
			lease->plan.entries[lease->plan.events[i].first].event;
		size_t instances = lease->selection->machine->instances[event->unit];
		n += lease->selection->n_domains[pmg_lease_unit(lease, event)->scope] *
		     (event->instance == PMG_ALL_INSTANCES ? instances : 1);
	}
	return n;
}

int pmg_lease_plan(struct pmg_lease *lease, enum pmg_plan_mode mode, struct pmg_error *err)
{
	const struct pmg_selection *selection = lease->selection;
	struct pmg_plan_terms terms = {
		.pmu = &selection->machine->pmu,
		.mode = mode,
		.replay_run = lease->replay_run,
		.watchdog = selection->machine->watchdog,
		.siblings =
			selection->n_domains[PMG_SCOPE_CPU] > selection->n_domains[PMG_SCOPE_CORE],
		.may_estimate = true,
	};

	pmg_plan_clear(&lease->plan);
	int r = pmg_plan_make(&lease->plan, &terms, lease->groups, lease->n_groups, err);
	lease->has_passes = r == 0 && mode == PMG_PLAN_BY_GROUP && !lease->replay_run &&
			    lease->plan.n_passes > 1;

	/* The daemon does not see events that share an entry, but the result has them all. */
	if (r == 0 && lease->plan.n_passes > 1 && count_values(lease) > WIRE_MAX_VALUES)
		return pmg_fail(err, -EINVAL,
				"a lease may have %u values; this one needs %zu, so measure fewer "
				"events or CPUs",
				WIRE_MAX_VALUES, count_values(lease));
	return r;
}

struct wire_acquire *pmg_lease_request(const struct pmg_lease *lease, size_t *size)
{
	const struct pmg_plan *plan = &lease->plan;

	*size = sizeof(struct wire_acquire) + plan->n_entries * sizeof(struct wire_event);
	struct wire_acquire *request = calloc(1, *size);
	if (!request)
		return NULL;

	if (plan->n_passes > 1 && plan->mode != PMG_PLAN_ROTATE)
		request->flags = WIRE_ACQUIRE_MANUAL;
	for (size_t i = 0; i < lease->selection->n_domains[PMG_SCOPE_CPU]; i++)
		wire_cpuset_add(&request->cpus,
				pmg_selection_id(lease->selection, PMG_SCOPE_CPU, i));

	for (size_t i = 0; i < plan->n_entries; i++) {
		const struct pmg_event *e = plan->entries[i].event;
		request->events[request->n_events++] = (struct wire_event){
			.setting = e->setting,
			.unit = e->unit,
			.counter = e->counter == PMG_ANY_COUNTER ? WIRE_NO_COUNTER : e->counter,
			.instance =
				e->instance == PMG_ALL_INSTANCES ? WIRE_ALL_INSTANCES : e->instance,
			.pass = plan->entries[i].pass,
		};
	}
	return request;
}
