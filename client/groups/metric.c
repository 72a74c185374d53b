/* The lines of METRICS: their names and units, and the events that their formulas name. */
#include "client/groups/build.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/groups/keys.h"

/* How far back in a metric's name we look for the start of its formula. */
#define MAX_STRAY_TEXT 256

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
	memmove(open - (open[-1] == ' '), close + 1, strlen(close + 1) + 1);
	return unit;
}

int pmg_group_add_metric(struct pmg_group *group, char *text, unsigned line, struct pmg_error *err)
{
	char *space = strrchr(text, ' ');

	if (group->n_metrics == PMG_MAX_GROUP_METRICS)
		return pmg_fail(err, -EINVAL, "more than %d metrics", PMG_MAX_GROUP_METRICS);
	if (group->n_metrics % 64 == 0) {
		void *metrics = reallocarray(group->metrics, group->n_metrics + 64,
					     sizeof(*group->metrics));
		if (!metrics)
			return pmg_no_memory(err);
		group->metrics = metrics;
	}

	struct pmg_group_metric *metric = &group->metrics[group->n_metrics++];
	*metric = (struct pmg_group_metric){ .text = strdup(space ? space + 1 : ""), .line = line };
	if (space)
		*space = '\0';
	metric->unit = take_unit(text);
	metric->name = strdup(text);
	return metric->text && metric->unit && metric->name ? 0 : pmg_no_memory(err);
}

static bool compiles(const char *text, size_t length, const struct pmg_formula_names *names)
{
	char *copy PMG_AUTO_FREE = strndup(text, length);
	struct pmg_formula *formula = NULL;
	bool is_formula = copy && pmg_formula_compile_likwid(copy, names, &formula, NULL) == 0;

	pmg_formula_free(formula);
	return is_formula;
}

/*
 * The formula is the last word of its line, so "CPI FIXC1 / FIXC0" would show a count under the
 * name "CPI FIXC1 /", and "Hits PMC0 -PMC1" a negative one.
 */
static bool formula_has_spaces(const struct pmg_group_metric *metric,
			       const struct pmg_formula_names *names)
{
	size_t length = strlen(metric->name);
	char tail[2 * MAX_STRAY_TEXT];

	if (!strchr(metric->name, ' '))
		return false;
	if (strchr("+-*/^(,", metric->name[length - 1]))
		return true;
	/* A unit stood between the two, unless a remark in parentheses followed it. */
	if (*metric->unit && metric->name[length - 1] != ')')
		return false;

	/* Does the end of the name run on into a formula? Its first operand is enough to tell. */
	const char *end = metric->name + (length > MAX_STRAY_TEXT ? length - MAX_STRAY_TEXT : 0);
	const char *operand = *metric->text == '('	    ? "(1)"
			      : strchr("+-", *metric->text) ? "+1"
							    : "1";
	snprintf(tail, sizeof(tail), "%s %s", end, operand);
	for (const char *at = strchr(tail, ' '); at < tail + strlen(end); at = strchr(at + 1, ' '))
		if (compiles(at, strlen(at), names))
			return true;
	return false;
}

/* "Bytes PMC0*64 # was PMC1" would show the comment's last word. */
static bool has_comment(const struct pmg_group_metric *metric,
			const struct pmg_formula_names *names)
{
	const char *mark = strstr(metric->name, " #");
	const char *word = mark ? memrchr(metric->name, ' ', mark - metric->name) : NULL;

	return word && compiles(word, mark - word, names);
}

static int compile_metric(struct pmg_group_metric *metric, const struct pmg_formula_names *names,
			  struct pmg_error *err)
{
	if (!*metric->text)
		return pmg_fail(err, -EINVAL, "a metric needs a name and then a formula");
	if (has_comment(metric, names))
		return pmg_fail(err, -EINVAL, "put the comment on a line of its own");
	if (formula_has_spaces(metric, names))
		return pmg_fail(err, -EINVAL, "write the formula without spaces");
	return pmg_formula_compile_likwid(metric->text, names, &metric->formula, err);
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

		const struct pmg_group_flaw *flaw = &group->flaws[events[i] - group->events.count];
		pmg_formula_free(PMG_TAKE(metric->formula));
		metric->lacks_event = true;
		return pmg_fail(err, -EINVAL, "it needs line %u: %s", flaw->line, flaw->message);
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

		const char *slots = !(config & PMG_KERNEL) ? "TOPDOWN.SLOTS"
				    : config & PMG_USER	   ? "TOPDOWN.SLOTS:uk"
							   : "TOPDOWN.SLOTS:k";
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

struct pmg_number pmg_group_evaluate(const struct pmg_group_metric *metric,
				     const struct pmg_formula_inputs *inputs)
{
	if (!metric->formula)
		return (struct pmg_number){ NAN, PMG_UNAVAILABLE, 0, metric->fault };
	return pmg_formula_evaluate(metric->formula, inputs);
}
