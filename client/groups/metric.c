/* The lines of METRICS: their names and units, and the events that their formulas name. */
#include "client/groups/build.h"

#include <stdio.h>
#include <string.h>

#include "client/base/array.h"
#include "client/groups/keys.h"

_Static_assert(PMG_MAX_EVENT_TEXT <= PMG_MAX_FORMULA_NAME, "a formula can name any event");

const char *const pmg_combine_names[PMG_N_COMBINES] = {
	[PMG_COMBINE_UNSAID] = "", [PMG_COMBINE_FORMULA] = "formula", [PMG_COMBINE_MEAN] = "mean",
	[PMG_COMBINE_SUM] = "sum", [PMG_COMBINE_HIGHEST] = "highest",
};

/* Cuts the unit out of "Bandwidth [MBytes/s]" or "DP [MFLOP/s] (AVX assumed)". */
static char *take_unit(char *name)
{
	char *open = strrchr(name, '[');
	char *close = open ? strchr(open, ']') : NULL;

	if (!close || open == name || (close[1] && strncmp(close + 1, " (", 2) != 0))
		return strdup("");

	char *unit = strndup(open + 1, close - open - 1);
	memmove(open[-1] == ' ' ? open - 1 : open, close + 1, strlen(close + 1) + 1);
	return unit;
}

int pmg_group_add_metric(struct pmg_group *group, char *text, unsigned line, struct pmg_error *err)
{
	char *space = strrchr(text, ' ');

	if (group->n_metrics == PMG_MAX_GROUP_METRICS)
		return pmg_fail(err, -EINVAL, "more than %d metrics", PMG_MAX_GROUP_METRICS);

	struct pmg_group_metric *metric = PMG_APPEND(group->metrics, group->n_metrics);
	if (!metric)
		return pmg_no_memory(err);
	if (space)
		*space = '\0';
	metric->line = line;
	metric->name = strdup(text);
	metric->text = strdup(space ? space + 1 : "");
	return metric->text && metric->name ? 0 : pmg_no_memory(err);
}

/* The name still has its unit, since what follows that tells of a mistyped formula. */
static int compile_metric(struct pmg_group_metric *metric, const struct pmg_formula_names *names,
			  struct pmg_error *err)
{
	int r = *metric->text ? pmg_check_metric_name(metric->name, metric->text, names, err)
			      : pmg_fail(err, -EINVAL, "a metric needs a name and then a formula");

	metric->unit = take_unit(metric->name);
	if (!metric->unit)
		return pmg_no_memory(err);
	if (r == 0 && strchr(metric->text, '$'))
		return pmg_fail(
			err, -EINVAL,
			"a part of '%.40s' is not defined above it, or the parts are too long",
			strchr(metric->text, '$'));
	return r ?: pmg_formula_compile_likwid(metric->text, names, &metric->formula, err);
}

/* A metric falls with any line of EVENTSET that it names and that was left out. */
static int check_inputs(const struct pmg_group *group, struct pmg_group_metric *metric,
			struct pmg_error *err)
{
	size_t count;
	const unsigned *events = pmg_formula_events(metric->formula, &count);

	for (size_t i = 0; i < count; i++) {
		if (events[i] < group->events.count)
			continue;

		const struct pmg_skipped_line *skipped =
			&group->skipped[events[i] - group->events.count];
		pmg_formula_free(PMG_TAKE(metric->formula));
		metric->lacks_event = true;
		return pmg_fail(err, -EINVAL, "it needs line %u: %s", skipped->line,
				skipped->message);
	}
	return 0;
}

/* A share is a fraction of the slots, so they are counted even if the file leaves them out. */
static int add_slots(struct pmg_group *group, const struct pmg_model *model, struct pmg_error *err)
{
	struct pmg_event_list *events = &group->events;

	for (size_t i = 0; i < events->count; i++) {
		const struct pmg_event *event = &events->items[i];
		uint64_t config = event->setting.config;

		if (!pmg_is_named_share(event) || pmg_find_slots(events, event) >= 0)
			continue;

		const char *slots = "TOPDOWN.SLOTS";
		if (config & PMG_KERNEL)
			slots = config & PMG_USER ? "TOPDOWN.SLOTS:uk" : "TOPDOWN.SLOTS:k";
		int r = pmg_event_list_add(events, model, slots, err);
		if (r < 0)
			return r;
		group->event_lines[events->count - 1] = group->event_lines[i];
	}
	return 0;
}

int pmg_group_compile(struct pmg_group *group, const struct pmg_model *model, struct pmg_error *err)
{
	struct pmg_keys keys PMG_CLEANUP(pmg_keys_clear) = { 0 };
	const struct pmg_formula_names names = { pmg_keys_find, &keys, pmg_keys_find_whole };

	int r = add_slots(group, model, err) ?: pmg_keys_build(&keys, group, err);
	if (r < 0)
		return r;

	for (size_t i = 0; i < group->n_metrics; i++) {
		struct pmg_group_metric *metric = &group->metrics[i];
		struct pmg_error fault;
		char *text;

		r = compile_metric(metric, &names, &fault);
		if (r == 0)
			r = check_inputs(group, metric, &fault);
		if (r == 0)
			continue;
		if (r == -ENOMEM ||
		    asprintf(&text, "%s:%u: %s", group->path, metric->line, fault.message) < 0)
			return pmg_no_memory(err);
		metric->fault = text;
	}
	return 0;
}
