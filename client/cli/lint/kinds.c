/* Metrics whose name promises what they are made of. */
#include "client/cli/lint/checks.h"

#include <math.h>
#include <strings.h>

#include "arch/events/events.h"

enum kind {
	OTHER,
	INSTRUCTIONS,
	CYCLES,	   /* at the clock that the core really has */
	REFERENCE, /* cycles at a fixed rate */
};

/*
 * Built-in names of any vendor; a model passes over those that it lacks. An event is of a kind if
 * it has the encoding of one of these, however it is spelled.
 */
static const struct {
	const char *event;
	enum kind kind;
} known_events[] = {
	{ "INST_RETIRED.ANY", INSTRUCTIONS },
	{ "INST_RETIRED.PREC_DIST", INSTRUCTIONS },
	{ "ex_ret_instr", INSTRUCTIONS },
	{ "IRPERF", INSTRUCTIONS },
	{ "CPU_CLK_UNHALTED.THREAD", CYCLES },
	{ "CPU_CLK_UNHALTED.THREAD_ANY", CYCLES },
	{ "ls_not_halted_cyc", CYCLES },
	{ "APERF", CYCLES },
	{ "CPU_CLK_UNHALTED.REF_TSC", REFERENCE },
	{ "CPU_CLK_UNHALTED.REF_XCLK", REFERENCE },
	{ "ls_not_halted_p0_cyc.p0_freq_cyc", REFERENCE },
	{ "MPERF", REFERENCE },
};

static const struct known_metric {
	const char *name, *meaning;
	enum kind grows_with, falls_with;
	bool may_use_time; /* instead of @falls_with */
} known_metrics[] = {
	{ "CPI", "core cycles over instructions", CYCLES, INSTRUCTIONS },
	{ "IPC", "instructions over core cycles", INSTRUCTIONS, CYCLES },
	{ "Clock", "core cycles over reference cycles or time", CYCLES, REFERENCE, true },
};

static void classify(const struct pmg_lint *lint, enum kind *kinds)
{
	const struct pmg_event_list *events = &lint->group->events;

	for (size_t k = 0; k < PMG_COUNT(known_events); k++) {
		const struct pmg_event_row *row =
			pmg_event_row_find(lint->model, known_events[k].event);

		for (size_t i = 0; row && i < events->count; i++) {
			const struct pmg_event *event = &events->items[i];

			if (event->unit == row->unit &&
			    (event->setting.config & ~(PMG_USER | PMG_KERNEL)) ==
				    row->setting.config)
				kinds[i] = known_events[k].kind;
		}
	}
}

/* The metric's value if the events in @is_doubled count 2, and all else is 1. */
static double value_with(const struct pmg_group_metric *metric, const bool *is_doubled)
{
	struct pmg_number counts[PMG_MAX_EVENTS];
	struct pmg_formula_inputs inputs = { .events = counts };
	size_t count;
	const unsigned *events = pmg_formula_events(metric->formula, &count);

	for (size_t i = 0; i < count; i++)
		counts[events[i]] = (struct pmg_number){ .value = is_doubled[events[i]] ? 2 : 1 };
	for (size_t i = 0; i < PMG_N_VARIABLES; i++)
		inputs.variables[i].value = 1;
	return fabs(pmg_formula_evaluate(metric->formula, &inputs).value);
}

/* By what factor the metric grows if those events double. */
static double growth(const struct pmg_group_metric *metric, const bool *is_doubled)
{
	static const bool none[PMG_MAX_EVENTS];

	return value_with(metric, is_doubled) / value_with(metric, none);
}

static double growth_with_event(const struct pmg_group_metric *metric, unsigned event)
{
	bool is_doubled[PMG_MAX_EVENTS] = { 0 };

	is_doubled[event] = true;
	return growth(metric, is_doubled);
}

static double growth_with_kind(const struct pmg_group_metric *metric, const enum kind *kinds,
			       enum kind kind)
{
	bool is_doubled[PMG_MAX_EVENTS];

	for (size_t i = 0; i < PMG_MAX_EVENTS; i++)
		is_doubled[i] = kinds[i] == kind;
	return growth(metric, is_doubled);
}

/* The warning names both events of a quotient if both are unexpected, and else only @stranger. */
static void report_stranger(struct pmg_lint *lint, const struct pmg_group_metric *metric,
			    const struct known_metric *known, const enum kind *kinds,
			    unsigned stranger)
{
	const struct pmg_event *all = lint->group->events.items;
	size_t count;
	const unsigned *events = pmg_formula_events(metric->formula, &count);

	for (size_t i = 0; count == 2 && i < 2; i++) {
		unsigned above = events[i], below = events[1 - i];

		if (kinds[above] != OTHER || kinds[below] != OTHER ||
		    growth_with_event(metric, above) != 2 ||
		    growth_with_event(metric, below) != 0.5)
			continue;
		pmg_lint_report(lint, PMG_LINT_WARNING, metric->line,
				"%s is %s, but this one divides %s by %s", known->name,
				known->meaning, all[above].name, all[below].name);
		return;
	}
	pmg_lint_report(lint, PMG_LINT_WARNING, metric->line,
			"%s is %s, but this one is computed from %s", known->name, known->meaning,
			all[stranger].name);
}

/* Free-running counters have no choice of rings. */
static void check_rings(struct pmg_lint *lint, const struct pmg_group_metric *metric)
{
	const struct pmg_event *free_running = NULL, *user_only = NULL;
	size_t count;
	const unsigned *events = pmg_formula_events(metric->formula, &count);

	for (size_t i = 0; i < count; i++) {
		const struct pmg_event *event = &lint->group->events.items[events[i]];

		if (event->unit == PMG_UNIT_CLOCKS)
			free_running = event;
		else if (!(event->setting.config & PMG_KERNEL))
			user_only = event;
	}
	if (free_running && user_only)
		pmg_lint_report(lint, PMG_LINT_WARNING, metric->line,
				"%s is skewed: %s counts in the kernel too, but %s does not",
				metric->name, free_running->name, user_only->name);
}

static void check_metric(struct pmg_lint *lint, const struct pmg_group_metric *metric,
			 const struct known_metric *known, const enum kind *kinds)
{
	size_t count;
	const unsigned *events = pmg_formula_events(metric->formula, &count);

	for (size_t i = 0; i < count; i++) {
		if (kinds[events[i]] == known->grows_with || kinds[events[i]] == known->falls_with)
			continue;
		report_stranger(lint, metric, known, kinds, events[i]);
		return;
	}

	bool grows = growth_with_kind(metric, kinds, known->grows_with) > 1;
	bool falls =
		growth_with_kind(metric, kinds, known->falls_with) < 1 ||
		(known->may_use_time && pmg_formula_uses_variable(metric->formula, PMG_VAR_TIME));
	if (!grows || !falls)
		pmg_lint_report(lint, PMG_LINT_WARNING, metric->line,
				"%s is %s, but this formula is not", known->name, known->meaning);
	else
		check_rings(lint, metric);
}

void pmg_lint_kinds(struct pmg_lint *lint)
{
	enum kind kinds[PMG_MAX_EVENTS] = { OTHER };

	classify(lint, kinds);
	for (size_t i = 0; i < lint->group->n_metrics; i++) {
		const struct pmg_group_metric *metric = &lint->group->metrics[i];

		for (size_t k = 0; metric->formula && k < PMG_COUNT(known_metrics); k++)
			if (strcasecmp(metric->name, known_metrics[k].name) == 0)
				check_metric(lint, metric, &known_metrics[k], kinds);
	}
}
