/* From perf's readings to a result. */
#include "client/source/perf/perf.h"

#include "client/result/copies.h"
#include "client/result/evaluate.h"

#define TOOK_TURNS "the kernel had more events than counters, so they took turns"
#define NEVER_SCHEDULED                                                                              \
	"the kernel never gave it a counter; measure for longer, count fewer events, use --replay, " \
	"or stop other users of perf"
#define NEVER_ENABLED \
	"the kernel did not count the command; it counts none that is set-user-ID or unreadable"
#define NO_RUN "the replay stopped before the run that counts it was complete"
#define LEFT_TO_MARKERS \
	"with -m the perf source leaves the counters to the regions; for the whole run, leave out -m"

static bool is_clock(const struct pmg_perf_code *code)
{
	return code->type == PERF_TYPE_SOFTWARE && (code->config == PERF_COUNT_SW_TASK_CLOCK ||
						    code->config == PERF_COUNT_SW_CPU_CLOCK);
}

/* perf's times are the threads' own. They give the estimate, but a rate is over the wall time. */
static void settle(struct pmg_count *count, const struct pmg_perf_counter *counter)
{
	count->raw = counter->counted.count;
	count->enabled_ns = counter->counted.enabled_ns;
	count->running_ns = counter->counted.running_ns;
	pmg_count_settle(count);
	if (!count->running_ns)
		count->value.reason = count->enabled_ns ? NEVER_SCHEDULED : NEVER_ENABLED;
	else if (count->value.status == PMG_SCALED)
		count->value.reason = TOOK_TURNS;
	count->enabled_ns = counter->wall_ns;
}

static struct pmg_count count_of(const struct pmg_perf *perf, size_t entry,
				 struct pmg_result *result)
{
	const struct pmg_perf_counter *counter = &perf->counters[entry];
	struct pmg_count count = { pmg_value_missing(PMG_UNAVAILABLE, ""),
				   .unit = perf->lease.plan.entries[entry].event->unit,
				   .overlaps = true };
	struct pmg_error why;

	count.value.unit = is_clock(&counter->code) ? "ns" : "";
	count.was_read = !counter->refusal && !counter->error;
	if (!count.was_read) {
		pmg_perf_explain(counter, &why);
		count.value.reason = pmg_result_keep(result, why.message);
		count.enabled_ns = result->own_ns;
	} else if (counter->wall_ns) {
		settle(&count, counter);
	} else if (perf->lease.plan.mode == PMG_PLAN_BY_GROUP) {
		count.value.reason = LEFT_TO_MARKERS;
		count.enabled_ns = result->own_ns;
	} else {
		count.value.reason = NO_RUN;
	}
	return count;
}

/* Only a plan with several passes has several copies, and then there is no lease beside it. */
static struct pmg_count joined_count(const struct pmg_perf *perf, size_t event,
				     struct pmg_count count, struct pmg_result *result)
{
	const struct pmg_plan_event *planned = &perf->lease.plan.events[event];
	struct pmg_count only;

	count.passes = planned->passes;
	count.copy_step = 1;
	if (perf->lease.plan.n_passes > 1) {
		count.copies = &result->copies[planned->first];
		return pmg_count_in_passes(result, &count, count.passes);
	}
	only = count_of(perf, planned->first, result);
	count.copies = &only;
	count = pmg_count_in_passes(result, &count, count.passes);
	count.copies = NULL;
	return count;
}

static int make_room(const struct pmg_perf *perf, bool has_copies, struct pmg_result *result)
{
	const struct pmg_lease *lease = &perf->lease;

	void *groups = reallocarray(result->groups, result->n_groups + lease->n_groups,
				    sizeof(*result->groups));
	result->groups = groups ?: result->groups;
	void *counts = reallocarray(result->counts, result->n_counts + lease->n_events,
				    sizeof(*result->counts));
	result->counts = counts ?: result->counts;
	if (!groups || !counts)
		return -ENOMEM;
	if (!has_copies)
		return 0;

	result->n_passes = lease->plan.n_passes;
	result->n_runs = perf->n_runs;
	result->copies = calloc(lease->plan.n_entries, sizeof(*result->copies));
	for (size_t i = 0; result->copies && i < lease->plan.n_entries; i++)
		result->copies[i] = count_of(perf, i, result);
	return result->copies ? 0 : -ENOMEM;
}

/* Of a replay, that of the average run. */
static uint64_t measured_ns(const struct pmg_perf *perf)
{
	const struct pmg_plan *plan = &perf->lease.plan;
	uint64_t of_pass[WIRE_MAX_PASSES] = { 0 }, sum = 0, n = 0;

	for (size_t i = 0; i < plan->n_entries; i++)
		if (perf->counters[i].wall_ns)
			of_pass[plan->entries[i].pass] = perf->counters[i].wall_ns;
	for (unsigned pass = 0; pass < plan->n_passes; pass++) {
		sum += of_pass[pass];
		n += of_pass[pass] != 0;
	}
	return n ? sum / n : perf->read_ns;
}

int pmg_perf_add_values(const struct pmg_perf *perf, const char *reason, struct pmg_result *result,
			struct pmg_error *err)
{
	const struct pmg_lease *lease = &perf->lease;
	const struct pmg_count blank = { pmg_value_missing(PMG_UNAVAILABLE,
							   pmg_result_keep(result, reason)) };
	size_t first_group = result->n_groups;
	int r = 0;

	result->own_ns = reason ? 0 : measured_ns(perf);
	if (make_room(perf, !reason && lease->plan.n_passes > 1, result) < 0)
		return pmg_no_memory(err);
	for (size_t g = 0; g < lease->n_groups; g++) {
		const struct pmg_event_list *events = &lease->groups[g]->events;
		const char *name = pmg_result_keep(result, lease->groups[g]->name);

		result->groups[result->n_groups++] =
			(struct pmg_result_group){ name, { result->n_counts, events->count } };
		for (size_t e = 0; e < events->count; e++, result->n_own_counts++) {
			struct pmg_count count = blank;
			count.event = e;
			count.is_instructions = pmg_counts_instructions(&events->items[e]);
			count.value.group = name;
			count.value.name = pmg_result_keep(result, events->items[e].name);
			result->counts[result->n_counts++] =
				reason ? count
				       : joined_count(perf, result->n_own_counts, count, result);
		}
	}
	if (result->n_runs && !first_group)
		pmg_compare_runs(result);
	for (size_t g = 0; g < lease->n_groups && r == 0; g++) {
		r = pmg_result_evaluate(result, first_group + g, lease->groups[g], lease->selection,
					err);
		if (r == 0)
			pmg_perf_name_scope(result, first_group + g, PMG_SCOPE_COMMAND_NAME);
	}
	return r;
}

static void name_parts(struct pmg_total *totals, struct pmg_span span, const char *name)
{
	for (size_t i = span.first; i < span.first + span.n; i++)
		totals[i].part_scope = totals[i].min.scope = totals[i].max.scope = name;
}

void pmg_perf_name_scope(struct pmg_result *result, size_t group, const char *name)
{
	const struct pmg_result_group *spans = &result->groups[group];

	for (size_t i = 0; i < spans->counts.n; i++)
		result->counts[spans->counts.first + i].value.scope = name;
	for (size_t i = 0; i < spans->metrics.n; i++)
		result->metrics[spans->metrics.first + i].scope = name;
	name_parts(result->count_totals, spans->count_totals, name);
	name_parts(result->metric_totals, spans->metric_totals, name);
}
