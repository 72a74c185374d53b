/* Metrics whose name promises what they are made of. */
#include "client/lint/checks.h"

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
	{ "CPU_CLK_UNHALTED.THREAD", CYCLES },
	{ "CPU_CLK_UNHALTED.THREAD_ANY", CYCLES },
	{ "APERF", CYCLES },
	{ "CPU_CLK_UNHALTED.REF_TSC", REFERENCE },
	{ "CPU_CLK_UNHALTED.REF_XCLK", REFERENCE },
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

/* The metric's value if events of the kind @doubled count 2, and all else is 1. */
static double value_with(const struct pmg_group_metric *metric, const enum kind *kinds,
			 enum kind doubled)
{
	struct pmg_quantity counts[PMG_MAX_EVENTS];
	struct pmg_formula_inputs inputs = { .events = counts };
	size_t count;
	const unsigned *events = pmg_formula_events(metric->formula, &count);

	for (size_t i = 0; i < count; i++)
		counts[events[i]] =
			(struct pmg_quantity){ .value = kinds[events[i]] == doubled ? 2 : 1 };
	for (size_t i = 0; i < PMG_N_VARIABLES; i++)
		inputs.variables[i].value = 1;
	return pmg_formula_evaluate(metric->formula, &inputs).value;
}

static void check_metric(struct pmg_lint *lint, const struct pmg_group_metric *metric,
			 const struct known_metric *known, const enum kind *kinds)
{
	size_t count;
	const unsigned *events = pmg_formula_events(metric->formula, &count);

	for (size_t i = 0; i < count; i++) {
		if (kinds[events[i]] == known->grows_with || kinds[events[i]] == known->falls_with)
			continue;
		pmg_lint_report(lint, PMG_LINT_WARNING, metric->line,
				"%s is %s, but this one is computed from %s", known->name,
				known->meaning, lint->group->events.items[events[i]].name);
		return;
	}

	double plain = fabs(value_with(metric, kinds, OTHER));
	bool grows = fabs(value_with(metric, kinds, known->grows_with)) > plain;
	bool falls =
		fabs(value_with(metric, kinds, known->falls_with)) < plain ||
		(known->may_use_time && pmg_formula_uses_variable(metric->formula, PMG_VAR_TIME));
	if (!grows || !falls)
		pmg_lint_report(lint, PMG_LINT_WARNING, metric->line,
				"%s is %s, but this formula is not", known->name, known->meaning);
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
