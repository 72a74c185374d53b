/* What the metrics leave out: whole events, or some boxes of a sum. */
#include "client/cli/lint/checks.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "client/groups/keys.h"

#define MAX_INSTANCES 256
#define MAX_NAMED 8 /* boxes in one message */

static bool is_name_character(char c)
{
	return isalnum((unsigned char)c) || (c && strchr("_.:=", c));
}

/* A faulty metric has no formula to ask, so its words must do. */
static void mark_words(const struct pmg_keys *keys, const char *text, bool *is_used)
{
	char word[PMG_MAX_EVENT_TEXT + 1];

	while (*text) {
		int length = 0;

		while (is_name_character(text[length]))
			length++;
		snprintf(word, sizeof(word), "%.*s", length, text);
		text += length ? length : 1;

		int index = pmg_keys_find(keys, word);
		if (index >= 0)
			is_used[index] = true;
	}
}

static void mark_used(const struct pmg_keys *keys, const struct pmg_group_metric *metric,
		      bool *is_used)
{
	size_t count = 0;
	const unsigned *events =
		metric->formula ? pmg_formula_events(metric->formula, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		is_used[events[i]] = true;
	if (!metric->formula) {
		mark_words(keys, metric->name, is_used);
		mark_words(keys, metric->text, is_used);
	}
}

void pmg_lint_unused(struct pmg_lint *lint)
{
	const struct pmg_group *group = lint->group;
	struct pmg_keys keys PMG_CLEANUP(pmg_keys_clear) = { 0 };
	bool is_used[PMG_MAX_EVENTS + PMG_MAX_SKIPPED_LINES] = { 0 };

	/* Without metrics, the counts are what the group is for. */
	if (group->n_metrics == 0)
		return;
	if (pmg_keys_build(&keys, group, NULL) < 0) {
		lint->out_of_memory = true;
		return;
	}
	for (size_t i = 0; i < group->n_metrics; i++)
		mark_used(&keys, &group->metrics[i], is_used);

	for (size_t i = 0; i < group->events.count; i++) {
		const struct pmg_event *event = &group->events.items[i];
		bool has_label = strcmp(event->label, event->name) != 0;

		/* LIKWID's files list the slots by habit, and they take no general counter. */
		if (event->unit == PMG_UNIT_CORE && event->counter == PMG_FIXED(3))
			continue;
		if (!is_used[i])
			pmg_lint_report(lint, PMG_LINT_WARNING, group->event_lines[i],
					"%s%s%s is unused: no metric names it",
					has_label ? event->label : "", has_label ? " " : "",
					event->name);
	}
}

/* The lines that ask single boxes of one unit for the same setting. */
struct series {
	const struct pmg_event *first;
	const struct pmg_event *declared[MAX_INSTANCES];
	bool is_used[MAX_INSTANCES]; /* by the metric at hand */
	unsigned n_used;
	bool is_reported;
};

static bool is_of_one_box(const struct pmg_event *event)
{
	return event->instance >= 0 && event->instance < MAX_INSTANCES;
}

/* @all has room for one for each event, and starts as zeros. */
static struct series *join_series(struct series *all, const struct pmg_event *event)
{
	struct series *series = all;

	while (series->first && (series->first->unit != event->unit ||
				 !pmg_setting_equal(&series->first->setting, &event->setting)))
		series++;
	if (!series->first)
		series->first = event;
	series->declared[event->instance] = event;
	return series;
}

static void report_skipped(struct pmg_lint *lint, struct series *series, unsigned line)
{
	const struct pmg_unit *unit = pmg_model_unit(lint->model, series->first->unit);
	char names[MAX_NAMED * PMG_COUNTER_NAME_SIZE + 1] = "", name[PMG_COUNTER_NAME_SIZE];
	char *end = names;
	unsigned n_skipped = 0;
	bool is_declared = false;

	for (unsigned i = 0; i < (unit->n_known ?: unit->n_instances) && i < MAX_INSTANCES; i++) {
		const struct pmg_event *event = series->declared[i] ?: series->first;

		if (series->is_used[i])
			continue;
		is_declared |= series->declared[i] != NULL;
		if (n_skipped++ < MAX_NAMED)
			end = stpcpy(stpcpy(end, " "),
				     pmg_counter_name(unit, i,
						      event->counter < 0 ? 0 : event->counter,
						      name));
	}
	/* Boxes that EVENTSET lacks are missing from every sum, and once is enough to say so. */
	if (n_skipped == 0 || (series->is_reported && !is_declared))
		return;
	series->is_reported = true;
	pmg_lint_report(lint, PMG_LINT_WARNING, line, "the sum of %s skips%s%s%s",
			series->first->name, names, n_skipped > MAX_NAMED ? " and more" : "",
			is_declared ? "" : ", which the largest parts have");
}

static void check_sums(struct pmg_lint *lint, const struct pmg_group_metric *metric,
		       struct series *const *series_of)
{
	size_t count;
	const unsigned *events = pmg_formula_events(metric->formula, &count);

	for (size_t i = 0; i < count; i++) {
		struct series *series = series_of[events[i]];
		int instance = lint->group->events.items[events[i]].instance;

		if (series && !series->is_used[instance]) {
			series->is_used[instance] = true;
			series->n_used++;
		}
	}
	for (size_t i = 0; i < count; i++) {
		struct series *series = series_of[events[i]];

		if (!series || !series->n_used)
			continue;
		/* One box alone is no sum. */
		if (series->n_used > 1)
			report_skipped(lint, series, metric->line);
		series->n_used = 0;
		memset(series->is_used, 0, sizeof(series->is_used));
	}
}

void pmg_lint_sums(struct pmg_lint *lint)
{
	const struct pmg_group *group = lint->group;
	struct series *all PMG_AUTO_FREE = calloc(group->events.count + 1, sizeof(*all));
	struct series *series_of[PMG_MAX_EVENTS] = { 0 };

	if (!all) {
		lint->out_of_memory = true;
		return;
	}
	for (size_t i = 0; i < group->events.count; i++)
		if (is_of_one_box(&group->events.items[i]))
			series_of[i] = join_series(all, &group->events.items[i]);
	for (size_t i = 0; i < group->n_metrics; i++)
		if (group->metrics[i].formula)
			check_sums(lint, &group->metrics[i], series_of);
}
