#include "client/groups/metrics/events.h"

#include <stdio.h>
#include <string.h>

static struct pmg_event *last(const struct pmg_event_list *events)
{
	return &events->items[events->count - 1];
}

static void cut(struct pmg_event_list *events, size_t count)
{
	for (; events->count > count; events->count--) {
		free(last(events)->name);
		free(last(events)->label);
	}
}

static int add_with(struct pmg_event_list *events, const struct pmg_model *model, const char *name,
		    const char *modifiers, struct pmg_error *err)
{
	char *text PMG_AUTO_FREE = NULL;

	if (asprintf(&text, "%s%s%s", name, strchr(name, '/') ? "" : ":", modifiers) < 0) {
		text = NULL;
		return pmg_no_memory(err);
	}
	return pmg_event_list_add(events, model, text, err);
}

/* User mode is also the default. Only a name that asks for it still has it once "k" is added. */
static int change_rings(struct pmg_event_list *events, const struct pmg_model *model,
			const char *name, uint64_t rings, struct pmg_error *err)
{
	size_t count = events->count - 1;

	cut(events, count);
	int r = add_with(events, model, name, "k", err);
	if (r < 0)
		return r;

	bool names_user = last(events)->setting.config & PMG_USER;
	cut(events, count);
	if (names_user)
		return pmg_event_list_add(events, model, name, err);
	return add_with(events, model, name, rings & PMG_USER ? "uk" : "k", err);
}

static int narrow(struct pmg_event *event, const struct pmg_model *model, int instance,
		  struct pmg_error *err)
{
	char *name;

	if ((size_t)instance >= pmg_unit_instances(pmg_model_unit(model, event->unit)))
		return pmg_fail(err, -EINVAL, "event '%s' has no instance %d", event->name,
				instance);
	if (asprintf(&name, "%s[%d]", event->name, instance) < 0)
		return pmg_no_memory(err);
	free(event->name);
	free(event->label);
	event->name = name;
	event->label = strdup(name);
	event->instance = instance;
	return event->label ? 0 : pmg_no_memory(err);
}

static bool counts_kernel(const struct pmg_event *event)
{
	return event->unit == PMG_UNIT_CORE && event->setting.config & PMG_KERNEL;
}

/*
 * perf also takes EVENT/term,.../ for PMU/EVENT,term,.../; only the name of an event has a dot.
 * Returns the spelling to use, which may be in @text.
 */
static const char *respell(const struct pmg_model *model, const char *name,
			   char text[2 * PMG_MAX_EVENT_TEXT])
{
	struct pmg_event_list found PMG_CLEANUP(pmg_event_list_clear) = { 0 };
	const char *slash = strchr(name, '/');

	if (!slash || name[strcspn(name, "./")] != '.')
		return name;
	for (size_t i = 0; i < PMG_MAX_UNITS && model->units[i]; i++) {
		snprintf(text, 2 * (size_t)PMG_MAX_EVENT_TEXT, "%s/%.*s,%s", model->units[i]->name,
			 (int)(slash - name), name, slash + 1);
		if (pmg_event_list_add(&found, model, text, NULL) == 0)
			return text;
	}
	return name;
}

static int add_symbol(struct pmg_event_list *events, const struct pmg_model *model,
		      const struct pmg_symbol *symbol, uint64_t rings, struct pmg_error *err)
{
	if (symbol->fault)
		return pmg_fail(err, -EINVAL, "'%s' %s", symbol->name, symbol->fault);

	char text[2 * PMG_MAX_EVENT_TEXT];
	const char *name = respell(model, symbol->name, text);

	int r = pmg_event_list_add(events, model, name, err);
	if (r == 0 && rings & PMG_KERNEL && last(events)->unit == PMG_UNIT_CORE &&
	    !counts_kernel(last(events)))
		r = change_rings(events, model, name, rings, err);
	if (r == 0 && symbol->instance != PMG_ALL_INSTANCES &&
	    pmg_unit_instances(pmg_model_unit(model, last(events)->unit)) + symbol->instance > 1)
		r = narrow(last(events), model, symbol->instance, err);
	return r;
}

/* Drops the last event if an earlier one is the same. Returns the index of the one that stays. */
static unsigned merge_last(struct pmg_event_list *events)
{
	const struct pmg_event *event = events->items, *added = last(events);

	while (event->unit != added->unit || event->instance != added->instance ||
	       !pmg_setting_equal(&event->setting, &added->setting))
		event++;
	if (event != added)
		cut(events, events->count - 1);
	return event - events->items;
}

/* The kernel's share of the cycles, say, would be wrong over the cycles of user mode alone. */
static bool needs_kernel(const struct pmg_bound_metric *bound, const struct pmg_event_list *events,
			 const unsigned *map)
{
	size_t count;
	const unsigned *live = pmg_formula_events(bound->formula, &count);

	for (size_t i = 0; i < count; i++)
		if (counts_kernel(&events->items[map[live[i]]]))
			return true;
	return false;
}

static int add_live(const struct pmg_bound_metric *bound, const struct pmg_model *model,
		    uint64_t rings, struct pmg_event_list *events, unsigned *map,
		    struct pmg_error *err)
{
	size_t count;
	const unsigned *live = pmg_formula_events(bound->formula, &count);

	for (size_t i = 0; i < count; i++) {
		int r = add_symbol(events, model, &bound->symbols[live[i]], rings, err);
		if (r < 0)
			return r;
		map[live[i]] = merge_last(events);
	}
	return 0;
}

int pmg_bound_metric_resolve(struct pmg_bound_metric *bound, const struct pmg_model *model,
			     uint64_t rings, struct pmg_event_list *events, struct pmg_error *err)
{
	unsigned *map PMG_AUTO_FREE = calloc(bound->n_symbols + 1, sizeof(*map));
	size_t before = events->count;

	if (!map)
		return pmg_no_memory(err);

	int r = add_live(bound, model, rings, events, map, err);
	if (r == 0 && rings == PMG_USER && needs_kernel(bound, events, map)) {
		cut(events, before);
		r = add_live(bound, model, PMG_USER | PMG_KERNEL, events, map, err);
	}
	if (r < 0)
		cut(events, before);
	else
		pmg_formula_renumber(bound->formula, map);
	return r;
}
