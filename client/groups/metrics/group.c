/* From a list of metrics to a group, which is measured like any other. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "client/base/array.h"
#include "client/base/suggest.h"
#include "client/groups/build.h"
#include "client/groups/metrics/events.h"

#define BLANKS " \t\r\n"

/* What may follow a name in the list. */
static const struct mode {
	const char *suffix;
	uint64_t rings;
} modes[] = {
	{ "", 0 },
	{ ":u", PMG_USER },
	{ ":k", PMG_KERNEL },
	{ ":uk", PMG_USER | PMG_KERNEL },
	{ ":ku", PMG_USER | PMG_KERNEL },
};

struct builder {
	const struct pmg_metrics *metrics;
	const struct pmg_metric_facts *facts;
	struct pmg_group *group;
	struct pmg_error *err;
};

static int compile(struct builder *b, const struct pmg_metric *metric, const struct mode *mode,
		   struct pmg_group_metric *out)
{
	struct pmg_bound_metric bound PMG_CLEANUP(pmg_bound_metric_clear) = { 0 };
	uint64_t rings = mode->rings ?: PMG_USER;
	struct pmg_error fault;

	int r = pmg_metric_bind(&bound, b->metrics, b->facts, metric, &fault);
	if (r == 0)
		r = pmg_bound_metric_resolve(&bound, b->metrics->model, rings, &b->group->events,
					     &fault);
	if (r == 0) {
		out->formula = PMG_TAKE(bound.formula);
		b->group->is_for_chosen_cpus |= bound.asks_core_wide;
		out->is_of_whole_core = bound.asks_core_wide && b->facts->core_wide &&
					b->facts->cpus > b->facts->cores;
	} else if (r != -ENOMEM) {
		out->fault = strdup(fault.message);
	}
	return out->formula || out->fault ? 0 : pmg_no_memory(b->err);
}

static int add_metric(struct builder *b, const struct pmg_metric *metric, const struct mode *mode)
{
	struct pmg_group *group = b->group;
	char name[PMG_MAX_EVENT_TEXT + sizeof(":uk")];

	snprintf(name, sizeof(name), "%s%s", metric->name, mode->suffix);
	for (size_t i = 0; i < group->n_metrics; i++)
		if (strcmp(group->metrics[i].name, name) == 0)
			return 0;
	if (group->n_metrics == PMG_MAX_GROUP_METRICS)
		return pmg_fail(b->err, -EINVAL, "more than %d metrics in one list; split it",
				PMG_MAX_GROUP_METRICS);

	struct pmg_group_metric *out = PMG_APPEND(group->metrics, group->n_metrics);
	if (!out)
		return pmg_no_memory(b->err);
	out->name = strdup(name);
	out->unit = strdup(metric->unit);
	out->text = strdup(metric->formula);
	out->line = metric->line;
	if (!out->name || !out->unit || !out->text)
		return pmg_no_memory(b->err);
	return compile(b, metric, mode, out);
}

static int refuse_name(const struct builder *b, const char *name)
{
	const struct pmg_model *model = b->metrics->model;
	struct pmg_suggest suggest = { .typed = name };

	for (size_t i = 0; i < pmg_metrics_count(b->metrics); i++)
		pmg_suggest_offer(&suggest, pmg_metrics_at(b->metrics, i)->name);
	return pmg_fail(
		b->err, -ENOENT,
		"no metric or metric group '%.80s' for %s%s; `pmugate metrics` lists them, and `pmugate events import` adds the vendor's",
		name, model->title, pmg_suggest_text(&suggest));
}

static const struct mode *take_mode(char *name)
{
	char *colon = strrchr(name, ':');

	for (size_t i = 1; colon && i < PMG_COUNT(modes); i++) {
		if (strcasecmp(colon, modes[i].suffix) == 0) {
			*colon = '\0';
			return &modes[i];
		}
	}
	return &modes[0];
}

static int add_name(struct builder *b, char *name)
{
	name += strspn(name, BLANKS);
	for (size_t length = strlen(name); length && strchr(BLANKS, name[length - 1]); length--)
		name[length - 1] = '\0';
	if (!*name)
		return 0;

	const struct mode *mode = take_mode(name);
	const struct pmg_metric *metric = pmg_metrics_find(b->metrics, name);
	if (metric)
		return add_metric(b, metric, mode);

	size_t members = 0;
	int r = 0;
	for (size_t i = 0; r == 0 && i < pmg_metrics_count(b->metrics); i++) {
		metric = pmg_metrics_at(b->metrics, i);
		if (pmg_metric_is_in_group(metric, name)) {
			members++;
			r = add_metric(b, metric, mode);
		}
	}
	return members ? r : refuse_name(b, name);
}

static int finish(struct builder *b)
{
	struct pmg_group *group = b->group;
	bool has_formula = false;

	if (!group->n_metrics)
		return pmg_fail(b->err, -EINVAL,
				"the list of metrics is empty; `pmugate metrics` lists them");
	for (size_t i = 0; i < group->n_metrics; i++)
		has_formula |= group->metrics[i].formula != NULL;
	if (!has_formula)
		return pmg_fail(b->err, -ENOENT, "metric %s cannot be computed here: %s",
				group->metrics[0].name, group->metrics[0].fault);

	/* Time is told by counters, so even a formula without events needs one. */
	if (!group->events.count)
		return pmg_event_list_add(&group->events, b->metrics->model, "instructions",
					  b->err);
	return 0;
}

int pmg_metrics_group(const struct pmg_metrics *metrics, const struct pmg_metric_facts *facts,
		      const char *title, const char *names, struct pmg_group **out,
		      struct pmg_error *err)
{
	struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = pmg_group_new(NULL);
	char *copy PMG_AUTO_FREE = strdup(names);

	if (!group || !copy)
		return pmg_no_memory(err);
	free(group->name);
	group->name = strdup(title);
	group->needs_every_event = true;
	if (!group->name)
		return pmg_no_memory(err);

	struct builder builder = { metrics, facts, group, err };
	int r = 0;
	for (char *rest = copy; r == 0 && rest;)
		r = add_name(&builder, strsep(&rest, ","));
	if (r == 0)
		r = finish(&builder);
	if (r == 0)
		*out = PMG_TAKE(group);
	return r;
}

int pmg_metrics_open(const struct pmg_model *model, const struct pmg_metric_facts *facts,
		     const char *names, struct pmg_group **out, struct pmg_error *err)
{
	struct pmg_metrics *metrics PMG_CLEANUP(pmg_metrics_freep) = NULL;

	int r = pmg_metrics_load(model, &metrics, err);
	return r < 0 ? r : pmg_metrics_group(metrics, facts, "Metrics", names, out, err);
}
