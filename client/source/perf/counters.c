/*
 * Opens and reads the events. Each pass of the plan is one perf group, which the kernel schedules
 * as a whole, so the events of a metric cover the same stretches of time.
 */
#include "client/source/perf/perf.h"

#include <string.h>
#include <time.h>

#include "client/base/clock.h"

static struct pmg_selection *select_stand_in(struct pmg_machine *machine,
					     const struct pmg_machine *host)
{
	struct pmg_cpulist *list PMG_AUTO_FREE = calloc(1, sizeof(*list) + sizeof(list->cpus[0]));
	if (!list)
		return NULL;

	*machine = *host;
	machine->n_cpus = list->n = 1;
	for (unsigned id = 0; id < PMG_MAX_UNITS; id++) {
		machine->pmu.units[id].scope = PMG_SCOPE_CPU;
		if (id != PMG_UNIT_CORE) /* so that they need no passes */
			machine->pmu.units[id].counters = 0;
	}
	return pmg_selection_new(machine, list);
}

struct pmg_perf *pmg_perf_new(const struct pmg_machine *host)
{
	struct pmg_perf *perf = calloc(1, sizeof(*perf));
	if (!perf)
		return NULL;

	perf->machine = calloc(1, sizeof(*host) + sizeof(host->cpus[0]));
	perf->lease.selection = perf->machine ? select_stand_in(perf->machine, host) : NULL;
	if (!perf->lease.selection) {
		pmg_perf_free(perf);
		return NULL;
	}
	pmg_perf_find_pmus(perf);
	perf->is_known = host->pmu.model->family && !perf->pmus[0];
	return perf;
}

void pmg_perf_free(struct pmg_perf *perf)
{
	if (!perf)
		return;
	pmg_perf_close(perf);
	for (size_t i = 0; i < perf->lease.n_groups; i++)
		pmg_group_free(perf->lease.groups[i]);
	pmg_plan_clear(&perf->lease.plan);
	free(perf->lease.groups);
	free(perf->lease.selection);
	free(perf->counters);
	free(perf->machine);
	free(perf);
}

#define for_each_perf_counter(counter, perf)                      \
	for (struct pmg_perf_counter *counter = (perf)->counters; \
	     counter && counter < (perf)->counters + (perf)->lease.plan.n_entries; counter++)

static void close_counter(struct pmg_perf_counter *counter)
{
	for (size_t i = 0; i < PMG_PERF_MAX_PMUS; i++) {
		if (counter->fds[i] >= 0)
			close(counter->fds[i]);
		counter->fds[i] = -1;
	}
}

void pmg_perf_close(struct pmg_perf *perf)
{
	for_each_perf_counter(counter, perf) close_counter(counter);
}

static int open_event(const struct pmg_perf *perf, const struct pmg_perf_code *code, size_t pmu,
		      int leader)
{
	struct perf_event_attr attr = pmg_perf_attr(code);

	if (code->type != PERF_TYPE_SOFTWARE)
		attr.config |= (uint64_t)perf->pmus[pmu] << 32;
	attr.inherit = 1;
	attr.disabled = attr.enable_on_exec = perf->command && leader < 0;
	return pmg_perf_event_open(&attr, perf->command, leader);
}

/* With @leaders NULL, or if the kernel finds no room in their groups, it is a group of its own. */
static void open_counter(const struct pmg_perf *perf, struct pmg_perf_counter *counter,
			 int *leaders)
{
	size_t n_pmus = counter->code.type == PERF_TYPE_SOFTWARE ? 1 : perf->n_pmus;

	counter->error = 0;
	for (size_t i = 0; i < n_pmus && !counter->error; i++) {
		int leader = leaders ? leaders[i] : -1;
		counter->fds[i] = open_event(perf, &counter->code, i, leader);
		if (counter->fds[i] < 0 && leader >= 0)
			counter->fds[i] = open_event(perf, &counter->code, i, -1);
		counter->error = counter->fds[i] < 0 ? errno : 0;
	}
	if (counter->error)
		close_counter(counter);
	else if (leaders && leaders[0] < 0)
		memcpy(leaders, counter->fds, sizeof(counter->fds));
}

/* Events that are not in our tables join no group, since we cannot tell whether it would fit. */
static void open_pass(struct pmg_perf *perf, unsigned pass)
{
	const struct pmg_plan *plan = &perf->lease.plan;
	int leaders[PMG_PERF_MAX_PMUS];

	memset(leaders, -1, sizeof(leaders));
	for (int leads = 1; leads >= 0; leads--) {
		for (size_t i = 0; i < plan->n_entries; i++) {
			struct pmg_perf_counter *counter = &perf->counters[i];
			bool joins = plan->entries[i].event->unit == PMG_UNIT_CORE;
			if (plan->entries[i].pass == pass && counter->code.leads == leads &&
			    !counter->refusal)
				open_counter(perf, counter, joins ? leaders : NULL);
		}
	}
}

/* A hybrid CPU's PMUs each run for a part of the time for which all of them are enabled. */
static struct pmg_perf_reading read_counter(struct pmg_perf_counter *counter)
{
	struct pmg_perf_reading sum = { 0 }, part;

	for (size_t i = 0; i < PMG_PERF_MAX_PMUS && counter->fds[i] >= 0; i++) {
		if (!pmg_perf_event_read(counter->fds[i], &part)) {
			counter->error = EIO;
			break;
		}
		sum.count += part.count;
		sum.running_ns += part.running_ns;
		sum.enabled_ns = i ? sum.enabled_ns : part.enabled_ns;
	}
	return sum;
}

void pmg_perf_start(struct pmg_perf *perf)
{
	if (perf->attached != perf->command) {
		pmg_perf_close(perf);
		open_pass(perf, perf->n_runs);
		perf->attached = perf->command;
	}
	perf->started_ns = pmg_clock_ns();
	for_each_perf_counter(counter, perf) counter->start = read_counter(counter);
}

void pmg_perf_read(struct pmg_perf *perf)
{
	perf->read_ns = pmg_clock_ns() - perf->started_ns;
	for_each_perf_counter(counter, perf)
	{
		if (counter->fds[0] < 0)
			continue;
		struct pmg_perf_reading now = read_counter(counter);
		counter->counted = (struct pmg_perf_reading){
			now.count - counter->start.count,
			now.enabled_ns - counter->start.enabled_ns,
			now.running_ns - counter->start.running_ns,
		};
		counter->wall_ns = perf->read_ns ?: 1;
	}
}

static int make_plan(struct pmg_perf *perf, enum pmg_plan_mode mode, struct pmg_error *err)
{
	struct pmg_lease *lease = &perf->lease;
	struct pmg_plan_terms terms = { .pmu = &perf->machine->pmu,
					.mode = mode,
					.replay_run = lease->replay_run,
					.watchdog = perf->machine->watchdog,
					.all_or_nothing = true };

	free(PMG_TAKE(perf->counters));
	pmg_plan_clear(&lease->plan);
	int r = pmg_plan_make(&lease->plan, &terms, lease->groups, lease->n_groups, err);
	if (r < 0)
		return r;
	lease->has_passes =
		mode == PMG_PLAN_BY_GROUP && !lease->replay_run && lease->plan.n_passes > 1;
	perf->counters = calloc(lease->plan.n_entries + 1, sizeof(*perf->counters));
	if (!perf->counters)
		return pmg_no_memory(err);

	for (size_t i = 0; i < lease->plan.n_entries; i++) {
		struct pmg_perf_counter *counter = &perf->counters[i];
		memset(counter->fds, -1, sizeof(counter->fds));
		counter->refusal =
			pmg_perf_encode(perf, lease->plan.entries[i].event, &counter->code);
	}
	return 0;
}

int pmg_perf_acquire(struct pmg_perf *perf, enum pmg_plan_mode mode, bool may_be_empty,
		     struct pmg_error *err)
{
	const struct pmg_plan *plan = &perf->lease.plan;
	bool any = may_be_empty;

	int r = make_plan(perf, mode, err);
	if (r < 0)
		return r;
	for (unsigned pass = 0; pass < plan->n_passes; pass++)
		open_pass(perf, pass);
	for_each_perf_counter(counter, perf)
	{
		any |= counter->fds[0] >= 0;
		/* Marked threads open their own, and two of each would not fit the counters. */
		if (mode == PMG_PLAN_BY_GROUP && counter->code.type != PERF_TYPE_SOFTWARE)
			close_counter(counter);
	}
	if (!any) {
		struct pmg_error why;
		r = pmg_perf_explain(perf->counters, &why);
		return pmg_fail(err, r, "the perf source can count none of the events. %s: %s",
				plan->entries[0].event->name, why.message);
	}
	perf->attached = perf->command;
	perf->n_runs = 0;
	pmg_perf_start(perf);
	return 0;
}
