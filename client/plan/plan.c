#include "client/base/error.h"
#include "client/plan/channels.h"
#include "client/plan/pack.h"

struct planner {
	const struct pmg_plan_terms *terms;
	struct pmg_group *const *groups;
	size_t n_groups;
	struct pmg_item *items;
	size_t n_items;
	unsigned *scratch; /* room for every item */
	bool *seen;	   /* for each item; all false between uses */
	unsigned n_passes[PMG_MAX_UNITS];
};

static void planner_clear(struct planner *p)
{
	free(p->items);
	free(p->scratch);
	free(p->seen);
}

static bool count_alike(const struct pmg_event *a, const struct pmg_event *b)
{
	return a->setting.config == b->setting.config && a->unit == b->unit &&
	       a->instance == b->instance && pmg_setting_equal(&a->setting, &b->setting);
}

static void find_equals(struct planner *p)
{
	for (struct pmg_item *item = p->items; item < p->items + p->n_items; item++) {
		item->first_equal = 0;
		while (!count_alike(p->items[item->first_equal].event, item->event))
			item->first_equal++;
	}
}

static int list_items(struct planner *p, struct pmg_error *err)
{
	size_t n = 0;

	for (size_t g = 0; g < p->n_groups; g++)
		n += p->groups[g]->events.count;
	if (n > WIRE_MAX_EVENTS)
		return pmg_fail(err, -EINVAL, "over %d events in all; measure them in several runs",
				WIRE_MAX_EVENTS);
	p->items = calloc(n + 1, sizeof(*p->items));
	p->scratch = calloc(n + 1, sizeof(*p->scratch));
	p->seen = calloc(n + 1, sizeof(*p->seen));
	if (!p->items || !p->scratch || !p->seen)
		return pmg_no_memory(err);

	for (size_t g = 0; g < p->n_groups; g++)
		for (size_t e = 0; e < p->groups[g]->events.count; e++)
			p->items[p->n_items++] =
				(struct pmg_item){ &p->groups[g]->events.items[e], .passes = 1 };
	find_equals(p);
	return 0;
}

/*
 * The different ones of @unit among @n items from @first on, or among those that @chosen names.
 * An event that this machine cannot count takes no counter, so it is left out.
 */
static struct pmg_item_set gather(struct planner *p, unsigned unit, size_t first,
				  const unsigned *chosen, size_t n, unsigned *members)
{
	struct pmg_item_set set = { members };

	for (size_t i = 0; i < n; i++) {
		unsigned item = p->items[first + (chosen ? chosen[i] : i)].first_equal;
		const struct pmg_event *event = p->items[item].event;
		if (event->unit != unit || p->seen[item] ||
		    !pmg_counters_for(&p->terms->pmu->units[unit], event->setting.config))
			continue;
		p->seen[item] = true;
		members[set.n++] = item;
	}
	for (size_t i = 0; i < set.n; i++)
		p->seen[members[i]] = false;
	return set;
}

/*
 * Cycles that the watchdog has displaced are no reason to make estimates of all other values. A
 * replay makes no estimates, so it does find them a place. So do metrics that were asked for by
 * name: without cycles, top-down would have no value at all.
 */
static bool fits_at_once(const struct planner *p, struct pmg_item_set set)
{
	enum pmg_fit enough = p->terms->mode == PMG_PLAN_REPLAY || p->terms->all_or_nothing
				      ? PMG_FIT_ALL
				      : PMG_FIT_BUT_DISPLACED;

	for (size_t g = 0; p->terms->mode == PMG_PLAN_ROTATE && g < p->n_groups; g++)
		if (p->groups[g]->needs_every_event)
			enough = PMG_FIT_ALL;

	return pmg_set_fit(p->terms, p->items, set, 0) >= enough;
}

static int check_range(struct planner *p, size_t first, size_t n, struct pmg_error *err)
{
	for (unsigned unit = 0; unit < PMG_MAX_UNITS; unit++) {
		struct pmg_item_set set = gather(p, unit, first, NULL, n, p->scratch);
		if (!fits_at_once(p, set))
			return pmg_set_conflict(p->terms, p->items, set, err);
	}
	return 0;
}

int pmg_plan_check(const struct pmg_pmu *pmu, const struct pmg_group *group, struct pmg_error *err)
{
	struct pmg_plan_terms terms = { pmu };
	struct pmg_group *groups[] = { (struct pmg_group *)group };
	struct planner p PMG_CLEANUP(planner_clear) = { &terms, groups, 1 };

	return list_items(&p, err) ?: check_range(&p, 0, p.n_items, err);
}

/* If only this machine has too few counters for a group, the daemon counts as much as fits. */
static int check_group(struct planner *p, size_t first, size_t n, struct pmg_error *err)
{
	if (check_range(p, first, n, NULL) == 0)
		return 0;

	const struct pmg_pmu *pmu = p->terms->pmu;
	struct pmg_pmu usual_pmu = *pmu;
	struct pmg_plan_terms usual_terms = *p->terms;
	struct planner usual = *p;

	for (const struct pmg_unit *const *table = pmu->model->units; *table; table++)
		if (pmg_unit_is_reduced(pmu, (*table)->id))
			usual_pmu.units[(*table)->id] = pmg_unit_nominal(pmu->model, (*table)->id);
	usual_terms.pmu = &usual_pmu;
	usual.terms = &usual_terms;
	return check_range(&usual, first, n, err);
}

/* Lets memory channels stand for their neighbours, until those of @group fit their counters. */
static void estimate_channels(struct planner *p, const struct pmg_group *group, size_t first)
{
	size_t n = group->events.count;

	for (struct pmg_item *item = &p->items[first]; item < &p->items[first + n]; item++) {
		const struct pmg_event *neighbour =
			pmg_neighbouring_channel(p->terms->pmu, group, item->event);

		if (!neighbour ||
		    fits_at_once(p, gather(p, neighbour->unit, first, NULL, n, p->scratch)))
			continue;
		item->event = neighbour;
		item->is_estimate = true;
		find_equals(p);
	}
}

static int split_by_group(struct planner *p, struct pmg_error *err)
{
	size_t first = 0;

	if (p->n_groups > WIRE_MAX_PASSES)
		return pmg_fail(err, -EINVAL,
				"with -m, up to %d groups can take turns; measure the others in "
				"another run",
				WIRE_MAX_PASSES);
	for (size_t g = 0; g < p->n_groups; g++) {
		size_t n = p->groups[g]->events.count;
		struct pmg_error why;

		if (check_group(p, first, n, &why) < 0)
			return pmg_fail(
				err, -EINVAL,
				"with -m a group must fit the counters at once, and %s does "
				"not; split it over several -g or -e, which take turns at "
				"LIKWID_MARKER_SWITCH, add --replay, or leave out -m: %s",
				p->groups[g]->name, why.message);
		while (n--)
			p->items[first++].passes = PMG_BIT(g);
	}
	p->n_passes[0] = (unsigned)p->n_groups;
	return 0;
}

static const unsigned *inputs_of(const struct pmg_group_metric *metric, size_t *n)
{
	*n = 0;
	return metric->formula ? pmg_formula_events(metric->formula, n) : NULL;
}

static int pack_with_ratios(struct planner *p, unsigned unit, struct pmg_item_set all)
{
	size_t n_metrics = 0, n_members = 0, n_ratios = 0, n;

	for (size_t g = 0; g < p->n_groups; g++) {
		for (size_t m = 0; m < p->groups[g]->n_metrics; m++, n_metrics++) {
			inputs_of(&p->groups[g]->metrics[m], &n);
			n_members += n;
		}
	}
	struct pmg_item_set *ratios PMG_AUTO_FREE = calloc(n_metrics + 1, sizeof(*ratios));
	unsigned *members PMG_AUTO_FREE = calloc(n_members + 1, sizeof(*members));
	if (!ratios || !members)
		return -ENOMEM;

	unsigned *next = members;
	for (size_t g = 0, first = 0; g < p->n_groups; first += p->groups[g++]->events.count) {
		for (size_t m = 0; m < p->groups[g]->n_metrics; m++) {
			const unsigned *inputs = inputs_of(&p->groups[g]->metrics[m], &n);
			ratios[n_ratios] = gather(p, unit, first, inputs, n, next);
			if (ratios[n_ratios].n > 1)
				next += ratios[n_ratios++].n;
		}
	}
	return pmg_pack(p->terms, p->items, all, ratios, n_ratios);
}

static int split_unit(struct planner *p, unsigned unit, struct pmg_error *err)
{
	struct pmg_item_set all = gather(p, unit, 0, NULL, p->n_items, p->scratch);

	int r = p->n_items < 2 || fits_at_once(p, all) ? 1 : pack_with_ratios(p, unit, all);
	if (r == -E2BIG)
		r = pmg_pack(p->terms, p->items, all, NULL, 0);
	if (r == -E2BIG)
		return pmg_fail(err, -EINVAL,
				"the %zu events of the unit '%s' need over %d passes; measure them "
				"in several runs",
				all.n, p->terms->pmu->units[unit].name, WIRE_MAX_PASSES);
	if (r < 0)
		return pmg_no_memory(err);
	p->n_passes[unit] = (unsigned)r;
	return 0;
}

static size_t count_entries(const struct planner *p)
{
	size_t n = 0;

	for (size_t i = 0; i < p->n_items; i++)
		if (p->items[i].first_equal == i)
			n += __builtin_popcountll(p->items[i].passes);
	return n;
}

/* A unit that needs fewer runs starts over, so that a ratio across units can come from one run. */
static void fill_runs(struct planner *p, unsigned n_runs)
{
	size_t room = WIRE_MAX_EVENTS - count_entries(p);

	for (size_t i = 0; i < p->n_items; i++) {
		struct pmg_item *item = &p->items[i];
		unsigned period = p->n_passes[item->event->unit];

		for (unsigned run = period; item->first_equal == i && run < n_runs && room; run++) {
			if (item->passes & PMG_BIT(run - period)) {
				item->passes |= PMG_BIT(run);
				room--;
			}
		}
	}
}

/* Leaves each event one pass: 0 if @run counts it. Any other has a part of another run's events. */
static void choose_run(struct planner *p, unsigned run, unsigned n_runs)
{
	for (size_t i = p->n_items; i-- > 0;) {
		uint64_t runs = p->items[p->items[i].first_equal].passes;
		unsigned pass = 0;

		while (pass + 1 < n_runs && !(runs & PMG_BIT((run + pass) % n_runs)))
			pass++;
		p->items[i].passes = PMG_BIT(pass);
	}
}

static int list_entries(struct pmg_plan *plan, const struct planner *p, struct pmg_error *err)
{
	/* Markers know an event by its place in the request. */
	bool merge = plan->n_passes > 1 && plan->mode != PMG_PLAN_BY_GROUP;

	plan->entries = calloc((merge ? count_entries(p) : p->n_items) + 1, sizeof(*plan->entries));
	plan->events = calloc(p->n_items + 1, sizeof(*plan->events));
	if (!plan->entries || !plan->events)
		return pmg_no_memory(err);
	plan->n_events = p->n_items;

	for (size_t i = 0; i < p->n_items; i++) {
		const struct pmg_item *item = &p->items[i];
		if (merge && item->first_equal != i) {
			plan->events[i] = plan->events[item->first_equal];
			continue;
		}
		plan->events[i] =
			(struct pmg_plan_event){ plan->n_entries, item->passes, item->is_estimate };
		for (unsigned pass = 0; pass < plan->n_passes; pass++)
			if (item->passes & PMG_BIT(pass))
				plan->entries[plan->n_entries++] =
					(struct pmg_plan_entry){ item->event, pass };
	}
	return 0;
}

int pmg_plan_make(struct pmg_plan *plan, const struct pmg_plan_terms *terms,
		  struct pmg_group *const *groups, size_t n_groups, struct pmg_error *err)
{
	struct planner p PMG_CLEANUP(planner_clear) = { terms, groups, n_groups };
	bool by_group = terms->mode == PMG_PLAN_BY_GROUP && !terms->replay_run;

	*plan = (struct pmg_plan){ .mode = terms->mode, .n_passes = 1 };
	int r = list_items(&p, err);
	if (r == 0 && by_group && terms->may_estimate)
		for (size_t g = 0, first = 0; g < n_groups; first += groups[g++]->events.count)
			estimate_channels(&p, groups[g], first);
	if (r == 0 && by_group && check_range(&p, 0, p.n_items, NULL) < 0)
		r = split_by_group(&p, err);
	for (unsigned unit = 0; r == 0 && unit < PMG_MAX_UNITS; unit++) {
		r = by_group ? 0 : split_unit(&p, unit, err);
		if (p.n_passes[unit] > plan->n_passes)
			plan->n_passes = p.n_passes[unit];
	}
	if (r < 0)
		return r;
	if (count_entries(&p) > WIRE_MAX_EVENTS)
		return pmg_fail(
			err, -EINVAL,
			"the passes have over %d events in all; measure them in several runs",
			WIRE_MAX_EVENTS);
	if (terms->mode == PMG_PLAN_REPLAY || terms->mode == PMG_PLAN_BY_TIMER || terms->replay_run)
		fill_runs(&p, plan->n_passes);
	if (terms->replay_run)
		choose_run(&p, terms->replay_run - 1, plan->n_passes);
	return list_entries(plan, &p, err);
}

void pmg_plan_clear(struct pmg_plan *plan)
{
	free(plan->entries);
	free(plan->events);
	*plan = (struct pmg_plan){ 0 };
}
