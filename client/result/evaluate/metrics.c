/*
 * Computes a metric in each domain of its scope. The domains' inputs are then added up for each
 * host and for all, and the metric is computed again, so a total ratio is a ratio of totals.
 */
#include <math.h>

#include "client/result/evaluate/evaluation.h"

#define CPU_IDLE "the CPU was idle"

struct metric {
	size_t index;
	const struct pmg_column *column;
	size_t first_event;	/* the column of its group's first */
	const unsigned *events; /* that it uses, within the group */
	size_t n_events;
	unsigned timer;		 /* if it uses none: the event that tells its time */
	struct pmg_number *room; /* for the formula: one for each event of the group */
};

/* What a metric is computed from, in one domain or summed over several. Starts as all zeros. */
struct inputs {
	struct pmg_sum *events; /* in the order of the metric's */
	struct pmg_sum parts;	/* the metric's own values in those domains */
	size_t n_domains;	/* that are not lacking */
	double seconds;		/* in which any of them was measured */
	/* For the variable of the time, the domains' times one after another. */
	double variables[PMG_N_VARIABLES];
	struct bystanders bystanders;
	bool joins_runs;
	size_t n_idle; /* of the domains: CPUs for which that left the metric undefined */
};

static const struct pmg_column *event_column(const struct evaluation *ev,
					     const struct metric *metric, size_t i)
{
	return &ev->schema->columns[metric->first_event + metric->events[i]];
}

static const struct pmg_breakdown *event_parts(const struct evaluation *ev,
					       const struct metric *metric, size_t i)
{
	return &ev->numbers->parts[metric->first_event + metric->events[i]];
}

/* Of the events in the narrowest scope, the one whose boxes tell their time most often. */
static unsigned choose_timer(const struct evaluation *ev, const struct pmg_column *column)
{
	struct pmg_span events = ev->schema->groups[column->group].events;
	size_t most_timed = 0;
	unsigned best = UINT32_MAX;

	for (unsigned i = 0; i < events.n; i++) {
		const struct pmg_breakdown *parts = &ev->numbers->parts[events.first + i];
		size_t n_timed = 0;

		if (ev->schema->columns[events.first + i].scope != column->metric.narrowest_scope)
			continue;
		for (size_t b = 0; b < parts->n_boxes; b++)
			if (!parts->boxes[b].is_lacking && parts->boxes[b].readings->wall_ns)
				n_timed++;
		if (best == UINT32_MAX || n_timed > most_timed) {
			best = i;
			most_timed = n_timed;
		}
	}
	return best;
}

/* Gathering the inputs */

/* The first box of the @i-th event that is on @host. Each box of a host has the same passes. */
static const struct pmg_part *first_box(const struct evaluation *ev, const struct metric *metric,
					size_t i, uint32_t host)
{
	const struct pmg_breakdown *parts = event_parts(ev, metric, i);
	struct pmg_span boxes = pmg_boxes_of_host(parts, host);

	return boxes.n ? &parts->boxes[boxes.first] : NULL;
}

/* The passes that have all of the metric's events in @unit or, with PMG_MAX_UNITS, in any. */
static uint64_t common_passes(const struct evaluation *ev, const struct metric *metric,
			      uint32_t host, unsigned unit)
{
	uint64_t common = UINT64_MAX;

	for (size_t i = 0; i < metric->n_events; i++) {
		const struct pmg_part *box = first_box(ev, metric, i, host);
		uint64_t passes = 0;

		if (!box ||
		    (unit != PMG_MAX_UNITS && event_column(ev, metric, i)->event.unit != unit))
			continue;
		for (size_t r = 0; r < box->n_readings; r++)
			passes |= PMG_BIT(box->readings[r].pass);
		common &= passes;
	}
	return common;
}

/* A ratio should be of one period. Units take their turns each by itself, but not runs. */
static uint64_t choose_passes(const struct evaluation *ev, const struct metric *metric, size_t i,
			      uint32_t host, bool *joins_runs)
{
	const struct pmg_host *on = &ev->result->hosts[host];

	*joins_runs = false;
	if (on->n_passes == 1 || (pmg_is_region(ev->section) && !on->n_runs))
		return UINT64_MAX;
	if (on->n_runs) {
		uint64_t one_run = common_passes(ev, metric, host, PMG_MAX_UNITS);

		if (one_run)
			return one_run;
		*joins_runs = true;
	}
	return common_passes(ev, metric, host, event_column(ev, metric, i)->event.unit);
}

static double seconds_of(const struct pmg_part *box, uint64_t passes)
{
	for (size_t i = 0; i < box->n_readings; i++)
		if (passes & PMG_BIT(box->readings[i].pass))
			return (double)box->readings[i].wall_ns / 1e9;
	return (double)box->readings->wall_ns / 1e9;
}

static void gather_event(struct evaluation *ev, const struct metric *metric, size_t i,
			 const struct domains *domains, struct inputs *of_domains)
{
	const struct pmg_breakdown *parts = event_parts(ev, metric, i);
	size_t column = metric->first_event + metric->events[i];
	uint64_t passes = UINT64_MAX;
	bool joins_runs = false;

	for (size_t b = 0; b < parts->n_boxes; b++) {
		const struct pmg_part *box = &parts->boxes[b];

		if (b == 0 || box[-1].host != box->host)
			passes = choose_passes(ev, metric, i, box->host, &joins_runs);
		if (domains->of_place[box->place] == NO_DOMAIN)
			continue;

		struct inputs *inputs = &of_domains[domains->of_place[box->place]];
		struct pmg_sum term = pmg_box_term(ev, column, box, passes);
		pmg_sum_add(&inputs->events[i], &term, ev->schema->columns[column].combine);
		inputs->joins_runs |= joins_runs;
		if (box->is_lacking)
			continue;
		inputs->n_domains = 1;
		inputs->seconds = fmax(inputs->seconds, seconds_of(box, passes));
	}
}

/* The variables, which tell of the machine and of how much of it the counts were summed over. */
static void describe_domain(struct evaluation *ev, const struct metric *metric, size_t index,
			    struct inputs *inputs)
{
	const struct pmg_column *column = metric->column;
	const struct domain *domain = &ev->domains[column->scope].items[index];
	const struct pmg_host *host = &ev->result->hosts[domain->host];
	const struct pmg_cpu *cpu = &ev->section->places[domain->place].cpu;
	unsigned widest = column->metric.widest_scope;
	unsigned package = PMG_SCOPE_SOCKET;
	double *variables = inputs->variables;

	inputs->seconds = fmax(inputs->seconds, domain->seconds);
	if (column->metric.narrowest_scope != widest)
		inputs->bystanders =
			pmg_bystanders_of(ev, column->scope, index, column->metric.narrowest_scope);

	variables[PMG_VAR_TIME] = inputs->seconds;
	variables[PMG_VAR_NUM_SOCKETS] = (double)host->n_domains[PMG_SCOPE_SOCKET];
	variables[PMG_VAR_NUM_NUMA_DOMAINS] = (double)host->n_numa_nodes;

	variables[PMG_VAR_DOMAINS] = 1;
	for (size_t i = 0; i < metric->n_events; i++) {
		const struct pmg_column *event = event_column(ev, metric, i);

		/* Where a package has two dies, the power unit of each sees only its own cores. */
		if (event->event.unit == PMG_UNIT_PCU && pmg_is_hardware_scope(event->scope))
			package = event->scope;
		if (event->event.is_of_all_slices)
			variables[PMG_VAR_SLICES] = (double)inputs->events[i].n_terms;
		if (event->scope == widest && widest < column->scope)
			variables[PMG_VAR_DOMAINS] = (double)inputs->events[i].n_terms;
	}
	if (pmg_formula_uses_variable(column->metric.formula, PMG_VAR_CORES_PER_SOCKET))
		variables[PMG_VAR_CORES_PER_SOCKET] =
			(double)pmg_host_cores_in(host, package, cpu->domain[package]);
	variables[PMG_VAR_MACHINE_SHARE] =
		variables[PMG_VAR_DOMAINS] /
		(double)host->n_domains[pmg_is_hardware_scope(widest) ? widest : PMG_SCOPE_CPU];
}

static void add_inputs(const struct evaluation *ev, const struct metric *metric, struct inputs *sum,
		       const struct inputs *more)
{
	for (size_t i = 0; i < metric->n_events; i++)
		pmg_sum_add(&sum->events[i], &more->events[i],
			    event_column(ev, metric, i)->combine);
	pmg_sum_add(&sum->parts, &more->parts, metric->column->combine);
	for (size_t i = 0; i < PMG_N_VARIABLES; i++)
		sum->variables[i] += more->variables[i];
	sum->n_domains += more->n_domains;
	sum->n_idle += more->n_idle;
	sum->seconds = fmax(sum->seconds, more->seconds);
	sum->bystanders.n_busy += more->bystanders.n_busy;
	sum->bystanders.n_perhaps_busy += more->bystanders.n_perhaps_busy;
	sum->joins_runs |= more->joins_runs;
}

/* Computing */

static struct pmg_number unknown(const char *reason)
{
	return pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE, reason);
}

/* How many of the domains were there at one time. A thread that moved was in one after another. */
static double n_at_once(const struct evaluation *ev, const struct inputs *inputs)
{
	size_t n_threads = ev->section->n_threads;

	return (double)(n_threads && n_threads < inputs->n_domains ? n_threads : inputs->n_domains);
}

static void set_variables(const struct evaluation *ev, const struct metric *metric,
			  const struct inputs *inputs, struct pmg_number *variables)
{
	const struct pmg_column_metric *about = &metric->column->metric;
	bool is_mean = metric->column->combine == PMG_COMBINE_MEAN;
	double n = n_at_once(ev, inputs);

	for (size_t i = 0; i < PMG_N_VARIABLES; i++)
		variables[i] = pmg_number_exact(inputs->variables[i] / (double)inputs->n_domains);
	if (!is_mean) {
		variables[PMG_VAR_DOMAINS].value *= n;
		variables[PMG_VAR_MACHINE_SHARE].value *= n;
	}
	variables[PMG_VAR_TIME].value =
		is_mean ? inputs->variables[PMG_VAR_TIME] / n : inputs->seconds;

	variables[PMG_VAR_INVERSE_CLOCK] = unknown("this CPU does not tell its nominal clock");
	if (ev->result->base_hz)
		variables[PMG_VAR_INVERSE_CLOCK] =
			pmg_number_exact(1 / (double)ev->result->base_hz);
	if (variables[PMG_VAR_SLICES].value == 0)
		variables[PMG_VAR_SLICES] =
			unknown("only an event of the L3 slices can tell how many there are");
	if (about->narrowest_scope != about->widest_scope)
		variables[PMG_VAR_DOMAINS] =
			unknown("TSC is ambiguous beside events of different scopes");
}

static struct pmg_number apply_formula(const struct evaluation *ev, const struct metric *metric,
				       const struct inputs *inputs)
{
	struct pmg_formula_inputs arguments = { .events = metric->room };
	bool is_mean = metric->column->combine == PMG_COMBINE_MEAN;

	for (size_t i = 0; i < metric->n_events; i++) {
		enum pmg_combine how = event_column(ev, metric, i)->combine;
		struct pmg_number *event = &metric->room[metric->events[i]];

		*event = pmg_number_exact(0);
		if (inputs->events[i].n_terms)
			*event = pmg_sum_number(&inputs->events[i], how);
		if (is_mean && how == PMG_COMBINE_SUM)
			event->value /= n_at_once(ev, inputs);
	}
	set_variables(ev, metric, inputs, arguments.variables);
	return pmg_formula_evaluate(metric->column->metric.formula, &arguments);
}

static struct pmg_number compute(struct evaluation *ev, const struct metric *metric,
				 const struct inputs *inputs)
{
	const struct pmg_column *column = metric->column;
	size_t n_busy = inputs->bystanders.n_busy;

	if (!column->metric.formula)
		return unknown(column->metric.fault);
	/* The event that has no time, or no box here, says why. */
	if (!inputs->n_domains || (column->metric.is_timer && inputs->seconds == 0)) {
		struct pmg_number why = pmg_sum_number(&inputs->events[0], PMG_COMBINE_SUM);

		return pmg_number_missing(PMG_UNAVAILABLE, why.fault, why.reason);
	}

	struct pmg_number number = apply_formula(ev, metric, inputs);
	if (!pmg_has_number(&number))
		return number;
	if (n_busy)
		return pmg_number_missing(
			PMG_DISTURBED, PMG_FAULT_OTHERS_WORK,
			pmg_arena_format(
				ev->arena,
				"it sets the counts of some CPUs against shared ones, which "
				"include the work of %zu other busy CPU%s; measure those "
				"too, or run where the rest is idle",
				n_busy, n_busy == 1 ? "" : "s"));
	if (inputs->bystanders.n_perhaps_busy)
		number.notes |= PMG_NOTE_BIT(PMG_NOTE_JOINS_SCOPES);
	if (inputs->joins_runs)
		number.notes |= PMG_NOTE_BIT(PMG_NOTE_JOINS_RUNS);
	return number;
}

static struct pmg_number compute_total(struct evaluation *ev, const struct metric *metric,
				       const struct inputs *inputs)
{
	enum pmg_combine how = metric->column->combine;

	if (inputs->n_idle && inputs->n_idle == inputs->n_domains)
		return pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_UNDEFINED,
					  inputs->n_idle == 1 ? CPU_IDLE : "the CPUs were idle");
	if ((how == PMG_COMBINE_SUM || how == PMG_COMBINE_HIGHEST) && inputs->parts.n_terms)
		return pmg_sum_number(&inputs->parts, how);
	return compute(ev, metric, inputs);
}

/* Whether none of the group's events counted on this CPU, and the kernel saw no work there. */
static bool was_idle(const struct evaluation *ev, const struct metric *metric, size_t index)
{
	struct pmg_span events = ev->schema->groups[metric->column->group].events;
	const struct pmg_part *part = &ev->numbers->parts[metric->index].domains[index];
	const struct pmg_host *host = &ev->result->hosts[part->host];

	if (metric->column->scope != PMG_SCOPE_CPU || pmg_is_region(ev->section))
		return false;
	for (size_t c = events.first; c < pmg_span_end(events); c++) {
		const struct pmg_breakdown *parts = &ev->numbers->parts[c];

		if (ev->schema->columns[c].event.unit == PMG_UNIT_CORE &&
		    parts->scope == PMG_SCOPE_CPU && parts->domains[index].number.value != 0)
			return false;
	}

	const struct pmg_host_cpu *cpu = pmg_host_cpu(host, part->id);
	return cpu && pmg_cpu_in_run(host, cpu) != PMG_CPU_BUSY;
}

static void compute_part(struct evaluation *ev, const struct metric *metric, size_t index,
			 struct inputs *inputs)
{
	struct pmg_part *part = &ev->numbers->parts[metric->index].domains[index];

	if (inputs->n_domains && metric->column->metric.formula)
		describe_domain(ev, metric, index, inputs);
	part->number = compute(ev, metric, inputs);
	part->is_lacking = !inputs->n_domains;

	/* An idle CPU has no CPI, and the others still have a highest one. */
	bool is_undefined = part->number.fault == PMG_FAULT_UNDEFINED;
	if (is_undefined && was_idle(ev, metric, index)) {
		part->number.reason = CPU_IDLE;
		inputs->n_idle = 1;
	}
	if (!part->is_lacking && !(is_undefined && metric->column->combine == PMG_COMBINE_HIGHEST))
		inputs->parts = pmg_sum_of(part->number);
}

/* @spare has room for the events of two more inputs: those of the host at hand, and of all. */
static void compute_all(struct evaluation *ev, const struct metric *metric,
			const struct domains *domains, struct inputs *of_domains,
			struct pmg_sum *spare)
{
	const struct domains *hosts = &ev->domains[PMG_SCOPE_HOST];
	struct inputs of_host = { .events = spare };
	struct inputs of_all = { .events = spare + metric->n_events };

	for (size_t i = 0; i < domains->n; i++) {
		const struct domain *domain = &domains->items[i];

		compute_part(ev, metric, i, &of_domains[i]);
		add_inputs(ev, metric, &of_host, &of_domains[i]);
		if (i + 1 < domains->n && domain[1].host == domain->host)
			continue;

		if (of_host.seconds > 0)
			of_host.seconds =
				fmax(of_host.seconds,
				     hosts->items[hosts->of_place[domain->place]].seconds);
		if (ev->numbers->host_totals)
			pmg_totals_of_host(ev->numbers, domain->host)[metric->index] =
				compute_total(ev, metric, &of_host);
		add_inputs(ev, metric, &of_all, &of_host);
		for (size_t e = 0; e < metric->n_events; e++)
			of_host.events[e] = (struct pmg_sum){ 0 };
		of_host = (struct inputs){ .events = spare };
	}
	if (!domains->n)
		of_all.events[0] = pmg_no_terms(ev);
	ev->numbers->totals[metric->index] = compute_total(ev, metric, &of_all);
}

void pmg_evaluate_metric(struct evaluation *ev, size_t index)
{
	const struct pmg_column *column = &ev->schema->columns[index];
	struct pmg_span of_group = ev->schema->groups[column->group].events;
	const struct domains *domains = pmg_make_parts(ev, index);
	struct metric metric = { index, column, of_group.first };

	if (!domains)
		return;
	if (column->metric.is_timer) {
		metric.timer = choose_timer(ev, column);
		metric.events = &metric.timer;
		metric.n_events = 1;
	} else {
		metric.events = pmg_formula_events(column->metric.formula, &metric.n_events);
	}

	struct pmg_number *room PMG_AUTO_FREE = calloc(of_group.n, sizeof(*room));
	struct inputs *inputs PMG_AUTO_FREE = calloc(domains->n + 1, sizeof(*inputs));
	struct pmg_sum *sums PMG_AUTO_FREE =
		calloc((domains->n + 2) * metric.n_events, sizeof(*sums));
	if (!room || !inputs || !sums) {
		ev->arena->out_of_memory = true;
		return;
	}
	metric.room = room;
	for (size_t i = 0; i < domains->n; i++)
		inputs[i].events = &sums[i * metric.n_events];

	for (size_t i = 0; i < metric.n_events; i++)
		gather_event(ev, &metric, i, domains, inputs);
	compute_all(ev, &metric, domains, inputs, &sums[domains->n * metric.n_events]);

	struct pmg_breakdown *parts = &ev->numbers->parts[index];
	parts->boxes = parts->domains;
	parts->n_boxes = parts->n_domains;
}
