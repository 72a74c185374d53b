/* Computes a metric in each domain of its scope, and for the whole selection. */
#include <string.h>

#include "client/result/copies.h"
#include "client/result/evaluate/evaluation.h"

#define NOTE_OTHERS "it joins counts of the measured CPUs with counts that cover other CPUs too"
#define NOTE_RUNS "it joins counts from different runs"

/* A metric, with what it takes from the group. */
struct metric {
	const struct pmg_group_metric *definition;
	struct pmg_value blank; /* its strings */
	const unsigned *events;
	size_t n_events;
	enum pmg_scope scope;
	enum pmg_scope narrowest; /* of its events */
	bool is_mixed;
	bool is_timer;	/* it names no event; @events is only there to tell its scope and time */
	unsigned timer; /* that event */
};

/*
 * Two CPUs at 3 GHz do not make 6 GHz, nor do their run times or shares add up. For such units
 * the whole selection is its average domain, and so it is for a formula like 1-busy/time, which
 * means nothing on summed counts. A ratio of counts comes out the same either way.
 */
static bool adds_up(const struct pmg_group_metric *metric)
{
	static const char *const averaged[] = { "Hz", "kHz", "MHz", "GHz", "%",
						"s",  "ms",  "us",  "ns",  "C" };

	for (size_t i = 0; i < PMG_COUNT(averaged); i++)
		if (strcasecmp(metric->unit, averaged[i]) == 0)
			return false;
	return pmg_formula_is_proportional(metric->formula);
}

/* Of the events in the narrowest scope, the one whose boxes tell their time most often. */
static unsigned choose_timer(const struct evaluation *ev)
{
	unsigned best = 0;

	for (unsigned i = 1; i < ev->group->events.count; i++) {
		const struct event *a = &ev->events[i], *b = &ev->events[best];
		if (a->scope < b->scope ||
		    (a->scope == b->scope &&
		     a->sums[SCOPE_ALL]->n_timed > b->sums[SCOPE_ALL]->n_timed))
			best = i;
	}
	return best;
}

static void describe_metric(const struct evaluation *ev, const struct pmg_group_metric *definition,
			    struct metric *metric)
{
	*metric = (struct metric){ .definition = definition, .narrowest = PMG_SCOPE_SOCKET };
	metric->blank = pmg_value_missing(PMG_UNAVAILABLE, "");
	metric->blank.group = ev->group_name;
	metric->blank.name = pmg_result_keep(ev->result, definition->name);
	metric->blank.unit = pmg_result_keep(ev->result, definition->unit);
	metric->blank.reason = pmg_result_keep(ev->result, definition->fault);
	metric->blank.note = pmg_result_keep(ev->result, definition->note);

	if (definition->formula)
		metric->events = pmg_formula_events(definition->formula, &metric->n_events);
	if (!metric->n_events) {
		metric->is_timer = true;
		metric->timer = choose_timer(ev);
		metric->events = &metric->timer;
		metric->n_events = 1;
	}

	for (size_t i = 0; i < metric->n_events; i++) {
		enum pmg_scope scope = ev->events[metric->events[i]].scope;
		metric->is_mixed |= i && scope != metric->scope;
		if (scope > metric->scope)
			metric->scope = scope;
		if (scope < metric->narrowest)
			metric->narrowest = scope;
	}
	if (definition->is_of_whole_core && metric->scope < PMG_SCOPE_CORE)
		metric->scope = PMG_SCOPE_CORE;
	if (metric->scope < ev->group->least_scope)
		metric->scope = ev->group->least_scope;
}

static bool is_lacking(const struct evaluation *ev, const struct metric *metric, unsigned scope,
		       size_t domain)
{
	for (size_t i = 0; i < metric->n_events; i++)
		if (ev->events[metric->events[i]].sums[scope][domain].n_present)
			return false;
	return true;
}

/*
 * In a marker region, the share of an event's domains that can have been in it at one time. A
 * thread that was on two CPUs or sockets was on one after the other, so their times add up.
 */
static double share_at_once(const struct evaluation *ev, const struct event *event)
{
	size_t n_threads = ev->selection->n_threads, n_timed = 0;

	for (size_t i = 0; n_threads && i < n_domains(ev, event->scope); i++)
		n_timed += event->sums[event->scope][i].n_timed != 0;
	return n_timed > n_threads ? (double)n_threads / (double)n_timed : 1;
}

/* How many of a metric's domains make an average one. */
static size_t n_averaged(const struct evaluation *ev, const struct metric *metric)
{
	size_t n_threads = ev->selection->n_threads, n = 0;

	if (!n_threads)
		return n_domains(ev, metric->scope);
	for (size_t i = 0; i < n_domains(ev, metric->scope) && n < n_threads; i++)
		n += !is_lacking(ev, metric, metric->scope, i);
	return n ? n : 1;
}

/* The variables that tell how much of the machine a metric's counts were summed over. */
static void set_extent(const struct evaluation *ev, const struct metric *metric, unsigned scope,
		       size_t domain, double divisor, struct pmg_number *variables)
{
	double n_parts = scope == SCOPE_ALL ? (double)n_averaged(ev, metric) : 1;
	const struct event *widest = &ev->events[metric->events[0]];
	size_t n_slices = 0;

	for (size_t i = 0; i < metric->n_events; i++) {
		const struct pmg_event *asked = &ev->group->events.items[metric->events[i]];
		const struct event *event = &ev->events[metric->events[i]];

		if (event->scope > widest->scope)
			widest = event;
		if (asked->unit == PMG_UNIT_SLICE && asked->instance == PMG_ALL_INSTANCES)
			n_slices = event->sums[scope][domain].n_present;
	}
	variables[PMG_VAR_SLICES] =
		n_slices ? known((double)n_slices / n_parts)
			 : unknown("only an event of the L3 slices can tell how many there are");

	if (widest->scope < metric->scope)
		n_parts = (double)widest->sums[scope][domain].n_present;
	variables[PMG_VAR_MACHINE_SHARE] =
		known(n_parts / divisor / (double)ev->selection->machine->n_domains[widest->scope]);
	variables[PMG_VAR_DOMAINS] =
		metric->is_mixed ? unknown("TSC is ambiguous beside events of different scopes")
				 : known(n_parts / divisor);
}

static struct pmg_number compute(const struct evaluation *ev, const struct metric *metric,
				 unsigned scope, size_t domain)
{
	const struct pmg_machine *machine = ev->selection->machine;
	bool average = scope == SCOPE_ALL && !adds_up(metric->definition);
	double divisor = average ? (double)n_averaged(ev, metric) : 1;
	double seconds = 0, n_timed = 0;

	for (size_t i = 0; i < metric->n_events; i++) {
		const struct event *event = &ev->events[metric->events[i]];
		const struct sum *sum = &event->sums[scope][domain];
		struct pmg_number *input = &ev->inputs[metric->events[i]];
		*input = sum->n_present ? sum->quantity : known(0);
		input->value /= event->counts->averaged ? 1 : divisor;
		seconds += sum->seconds;
		n_timed +=
			(double)sum->n_timed * (scope == SCOPE_ALL ? share_at_once(ev, event) : 1);
	}

	const struct sum *first = &ev->events[metric->events[0]].sums[scope][domain];
	if (is_lacking(ev, metric, scope, domain) || (metric->is_timer && n_timed == 0))
		return unknown(first->quantity.reason);

	/* With no time every event is unavailable, and their reason is the one to give. */
	uint64_t hz = machine->pmu.base_hz;
	struct pmg_formula_inputs inputs = { .events = ev->inputs };
	inputs.variables[PMG_VAR_TIME] = known(n_timed > 0 ? seconds / n_timed : 1);
	inputs.variables[PMG_VAR_INVERSE_CLOCK] =
		hz ? known(1 / (double)hz) : unknown("this CPU does not tell its nominal clock");
	if (pmg_formula_uses_variable(metric->definition->formula, PMG_VAR_CORES_PER_SOCKET))
		inputs.variables[PMG_VAR_CORES_PER_SOCKET] = known(pmg_selection_cores(
			ev->selection,
			scope == SCOPE_ALL ? NULL : ev->selection->domains[scope][domain].cpu));
	inputs.variables[PMG_VAR_NUM_SOCKETS] = known((double)machine->n_domains[PMG_SCOPE_SOCKET]);
	inputs.variables[PMG_VAR_NUM_NUMA_DOMAINS] = known((double)ev->selection->n_numa_nodes);
	set_extent(ev, metric, scope, domain, divisor, inputs.variables);
	if (scope == SCOPE_ALL && ev->result->observer)
		ev->result->observer->see(ev->result->observer, metric->definition, &inputs,
					  average ? divisor : 0);
	return pmg_formula_evaluate(metric->definition->formula, &inputs);
}

static struct pmg_value metric_value(const struct evaluation *ev, const struct metric *metric,
				     unsigned scope, size_t domain)
{
	struct pmg_value value = placed(metric->blank, ev, scope, domain);

	return metric->definition->formula ? filled(value, compute(ev, metric, scope, domain))
					   : value;
}

/* Whether the wider counts of a mixed metric cover more than the narrower ones, in @domain. */
static bool covers_others(const struct evaluation *ev, const struct metric *metric, size_t domain)
{
	const struct pmg_selection *selection = ev->selection;
	const struct pmg_machine *machine = selection->machine;
	bool has_others = selection->domains[metric->scope][domain].has_others;
	uint32_t id = pmg_selection_id(selection, metric->scope, domain);

	if (!metric->is_mixed || !has_others || metric->narrowest == PMG_SCOPE_CPU)
		return metric->is_mixed && has_others;
	for (const struct pmg_cpu *cpu = machine->cpus; cpu < machine->cpus + machine->n_cpus;
	     cpu++)
		if (cpu->domain[metric->scope] == id &&
		    pmg_selection_find(selection, metric->narrowest,
				       cpu->domain[metric->narrowest]) < 0)
			return true;
	return false;
}

/* A socket's cores in some state are a ratio of counts, yet those of two sockets add up. */
static bool is_sum_of_parts(const struct metric *metric)
{
	return metric->scope > PMG_SCOPE_CPU && strcasecmp(metric->definition->unit, "cores") == 0;
}

static void add_up_parts(struct pmg_value *total, const struct pmg_value *parts, size_t n)
{
	double sum = 0;

	for (size_t i = 0; i < n && pmg_value_has_number(total); i++) {
		sum += parts[i].value;
		if (!pmg_value_has_number(&parts[i]))
			*total = filled(*total, unknown(parts[i].reason));
	}
	if (pmg_value_has_number(total))
		total->value = sum;
}

static int add_metric(const struct evaluation *ev, const struct metric *metric,
		      struct pmg_total *total)
{
	struct pmg_result *result = ev->result;

	for (size_t i = 0; i < metric->n_events; i++)
		if (pmg_make_sums(ev, &ev->events[metric->events[i]], metric->scope) < 0)
			return -ENOMEM;

	/*
	 * A part that was not measured spoils the sums, and so the total. A part that is only
	 * undefined, like the CPI of a CPU that stayed idle, does not: its counts are in the sums.
	 */
	*total = (struct pmg_total){ .value = metric_value(ev, metric, SCOPE_ALL, 0) };
	bool all_lacking = is_lacking(ev, metric, SCOPE_ALL, 0);

	for (size_t i = 0; i < n_domains(ev, metric->scope); i++) {
		struct pmg_value *part = &result->metrics[result->n_metrics++];
		*part = metric_value(ev, metric, metric->scope, i);
		if (covers_others(ev, metric, i))
			total->value.note = part->note = NOTE_OTHERS;
		if (all_lacking || !is_lacking(ev, metric, metric->scope, i))
			pmg_total_add(total, part);
	}
	if (is_sum_of_parts(metric)) {
		size_t n = n_domains(ev, metric->scope);
		add_up_parts(&total->value, &result->metrics[result->n_metrics - n], n);
	}
	return 0;
}

/*
 * The passes that have all of a metric's events, so that a ratio is of one stretch of time. Units
 * rotate each by itself, so only those of @unit count, unless it is PMG_MAX_UNITS.
 */
static uint64_t common_passes(const struct evaluation *ev, const struct metric *metric,
			      unsigned unit)
{
	uint64_t passes = UINT64_MAX;

	for (size_t i = 0; i < metric->n_events; i++) {
		const struct pmg_count *count = ev->events[metric->events[i]].counts;
		if (unit == PMG_MAX_UNITS || count->unit == unit)
			passes &= count->passes;
	}
	return passes;
}

/* @event as far as it was counted in @passes; with none, as a whole. */
static int narrow(const struct evaluation *ev, const struct event *event, uint64_t passes,
		  struct event *part)
{
	*part = (struct event){ event->counts, event->n_counts, event->scope };
	if (passes && passes != event->counts->passes) {
		part->counts = part->own = calloc(event->n_counts, sizeof(*part->own));
		if (!part->own)
			return -ENOMEM;
		for (size_t i = 0; i < event->n_counts; i++)
			part->own[i] = pmg_count_in_passes(ev->result, &event->counts[i], passes);
	}
	return pmg_make_sums(ev, part, part->scope) ?: pmg_make_sums(ev, part, SCOPE_ALL);
}

static int add_metric_of_passes(const struct evaluation *ev, struct metric *metric,
				struct pmg_total *total)
{
	uint64_t one_run = ev->result->n_runs ? common_passes(ev, metric, PMG_MAX_UNITS) : 0;
	struct evaluation narrowed = *ev;
	int r = 0;

	if (ev->result->n_runs && !one_run)
		metric->blank.note = *ev->events->counts->value.note
					     ? ev->events->counts->value.note
					     : NOTE_RUNS;
	narrowed.events = ev->parts;
	for (size_t i = 0; i < metric->n_events; i++) {
		const struct event *event = &ev->events[metric->events[i]];
		uint64_t passes = one_run ?: common_passes(ev, metric, event->counts->unit);
		r = narrow(ev, event, passes, &ev->parts[metric->events[i]]) ?: r;
	}
	if (r == 0)
		r = add_metric(&narrowed, metric, total);
	for (size_t i = 0; i < metric->n_events; i++)
		pmg_clear_sums(&ev->parts[metric->events[i]]);
	return r;
}

int pmg_evaluate_metric(const struct evaluation *ev, const struct pmg_group_metric *definition,
			struct pmg_total *total)
{
	struct metric metric;

	describe_metric(ev, definition, &metric);
	return ev->result->n_passes > 1 ? add_metric_of_passes(ev, &metric, total)
					: add_metric(ev, &metric, total);
}
