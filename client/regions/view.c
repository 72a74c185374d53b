/*
 * From a region's tallies to its values. They are evaluated like those of a whole run, over a
 * selection that has a CPU for each entry.
 */
#include <math.h>
#include <string.h>

#include "client/analysis/topdown.h"
#include "client/regions/regions.h"
#include "client/result/evaluate.h"

#define NO_PAIR "no pair was completed"
#define NOT_MEASURED "the thread ran on a CPU that is not measured; pin it with -C, or widen -c"
#define NOTE_LEFT_OUT "it may include the time of pairs that the threads' own counts leave out"
#define SAME_CPU "it is the level of the whole CPU, and another thread of that CPU shows it"

#define NOBODY SIZE_MAX

/* A domain that the region was in, or for PMG_SCOPE_CPU an entry. */
struct place {
	const struct pmg_tally *tally; /* NULL if there is none */
	size_t rank;		       /* among the lease's domains */
	size_t owner;		       /* the entry that shows its values, or NOBODY */
	size_t n_cpus;		       /* on which the region ran */
	bool has_pairs, has_left_out;
	bool repeats_cpu; /* an earlier entry has pairs on the same CPU */
};

struct builder {
	const struct pmg_regions *regions;
	const struct pmg_selection *measured;
	struct pmg_region_view *view;
	struct pmg_selection *selection;
	struct pmg_cpu *cpus; /* one for each entry */
	struct place *places[PMG_N_SCOPES];
	struct wire_cpuset paired;
};

struct pmg_region_sum pmg_region_sum(const struct pmg_regions *regions, size_t index)
{
	if (regions->stored)
		return regions->stored[index].sum;

	const struct pmg_harvest *harvest = &regions->harvest;
	const struct pmg_tally *tally = &harvest->tallies[harvest->regions[index].first];
	const struct pmg_tally *end = tally + harvest->regions[index].n, *counted = NULL;
	struct pmg_region_sum sum = { harvest->names[tally->name].text, tally->pass };

	for (; tally < end && tally->scope == PMG_SCOPE_CPU; tally++) {
		sum.n_entries++;
		for (size_t i = 0; i < PMG_N_PAIRS; i++)
			if (tally->measured || (i != PMG_PAIRS_CALLS && i != PMG_PAIRS_PREEMPTED &&
						i != PMG_PAIRS_UNWATCHED))
				sum.pairs[i] += tally->pairs[i];
		if (!tally->measured) {
			sum.unmeasured += tally->pairs[PMG_PAIRS_CALLS];
		} else if (tally->pairs[PMG_PAIRS_CALLS]) {
			sum.n_threads += !counted || counted->thread != tally->thread;
			sum.seconds += (double)tally->ticks * harvest->seconds_per_tick;
			counted = tally;
		}
	}
	sum.seconds /= sum.n_threads ? (double)sum.n_threads : 1;
	return sum;
}

static struct place *enter_domain(struct builder *b, enum pmg_scope scope,
				  const struct pmg_cpu *cpu)
{
	struct pmg_selection *selection = b->selection;
	uint16_t *number = &selection->places[scope][cpu->domain[scope]];

	if (!*number) {
		size_t index = selection->n_domains[scope]++;
		*number = (uint16_t)(index + 1);
		selection->domains[scope][index].cpu = cpu;
		b->places[scope][index] = (struct place){
			.rank = (size_t)pmg_selection_find(b->measured, scope, cpu->domain[scope]),
			.owner = NOBODY,
		};
	}
	return &b->places[scope][*number - 1];
}

static void add_measured(struct builder *b, size_t entry, const struct pmg_tally *tally)
{
	const uint64_t *pairs = tally->pairs;
	bool new_cpu = !b->selection->places[PMG_SCOPE_CPU][tally->domain];

	b->selection->places[PMG_SCOPE_CPU][tally->domain] = 1;
	b->places[PMG_SCOPE_CPU][entry].repeats_cpu = wire_cpuset_has(&b->paired, tally->domain);
	if (pairs[PMG_PAIRS_CALLS])
		wire_cpuset_add(&b->paired, tally->domain);
	b->cpus[entry] = *b->measured->domains[PMG_SCOPE_CPU][tally->rank].cpu;
	for (enum pmg_scope scope = PMG_SCOPE_CPU + 1; scope < PMG_N_SCOPES; scope++) {
		struct place *place = enter_domain(b, scope, &b->cpus[entry]);
		if (place->owner == NOBODY || (!place->has_pairs && pairs[PMG_PAIRS_CALLS]))
			place->owner = entry;
		place->n_cpus += new_cpu;
		place->has_pairs |= pairs[PMG_PAIRS_CALLS] != 0;
		place->has_left_out |= pairs[PMG_PAIRS_MIGRATED] || pairs[PMG_PAIRS_RESTARTED] ||
				       pairs[PMG_PAIRS_OPEN];
	}
}

/* It adds nothing to any sum, so it may stand in any domain. */
static void add_unmeasured(struct builder *b, size_t entry, const struct pmg_tally *tally)
{
	const struct pmg_selection *host =
		b->selection->n_domains[PMG_SCOPE_SOCKET] ? b->selection : b->measured;

	b->cpus[entry] = *host->domains[PMG_SCOPE_SOCKET][0].cpu;
	b->cpus[entry].domain[PMG_SCOPE_CPU] = tally->domain;
	for (enum pmg_scope scope = PMG_SCOPE_CPU + 1; scope < PMG_N_SCOPES; scope++)
		enter_domain(b, scope, &b->cpus[entry]);
}

static void select_entries(struct builder *b, const struct pmg_tally *tallies, size_t n_tallies)
{
	struct pmg_selection *selection = b->selection;
	size_t n = selection->n_domains[PMG_SCOPE_CPU] = b->view->sum.n_entries;

	for (size_t i = 0; i < n; i++) {
		const struct pmg_tally *tally = b->view->entries[i].tally = &tallies[i];
		b->view->entries[i].seconds =
			(double)tally->ticks * b->regions->harvest.seconds_per_tick;
		selection->domains[PMG_SCOPE_CPU][i].cpu = &b->cpus[i];
		b->places[PMG_SCOPE_CPU][i] = (struct place){
			.tally = tally,
			.rank = tally->measured ? tally->rank : 0,
			.owner = i,
			.has_pairs = tally->measured && tally->pairs[PMG_PAIRS_CALLS],
		};
		if (tally->measured)
			add_measured(b, i, tally);
	}
	for (size_t i = 0; i < n; i++)
		if (!tallies[i].measured)
			add_unmeasured(b, i, &tallies[i]);

	for (size_t i = n; i < n_tallies; i++) {
		int index = pmg_selection_find(selection, tallies[i].scope, tallies[i].domain);
		if (index >= 0)
			b->places[tallies[i].scope][index].tally = &tallies[i];
	}
	for (enum pmg_scope scope = PMG_SCOPE_CPU + 1; scope < PMG_N_SCOPES; scope++) {
		for (size_t i = 0; i < selection->n_domains[scope]; i++) {
			const struct place *place = &b->places[scope][i];
			const struct pmg_domain *whole = &b->measured->domains[scope][place->rank];
			selection->domains[scope][i].has_others =
				whole->has_others || place->n_cpus < whole->n_cpus;
		}
	}
}

/* A place without pairs is no part of the totals, and has no metrics, like a lacking box. */
static struct pmg_count count_at(const struct builder *b, const struct place *place, size_t event,
				 size_t index)
{
	const struct pmg_tally *tally = place->tally;
	bool measured = place->owner != NOBODY && (!tally || tally->measured);
	struct pmg_count count =
		pmg_region_count(b->regions, measured ? tally : NULL, event, index);

	if (!measured) {
		count.value.status = PMG_UNAVAILABLE;
		count.value.reason = NOT_MEASURED;
		count.value.counter = "";
		count.value.id = tally ? tally->domain : count.value.id;
	} else if (!place->has_pairs && pmg_value_has_number(&count.value) && count.level) {
		count.value.status = PMG_UNAVAILABLE;
		count.value.value = NAN;
		count.value.reason = NO_PAIR;
	} else if (place->repeats_cpu && pmg_value_has_number(&count.value) && count.level) {
		count.value.status = PMG_UNAVAILABLE;
		count.value.value = NAN;
		count.value.reason = SAME_CPU;
		count.lacking = true;
	} else if (!place->has_pairs && pmg_value_has_number(&count.value)) {
		count.value.value = 0;
		count.value.count = count.raw = 0;
		count.value.reason = NO_PAIR;
	} else if (place->has_left_out && !count.level && pmg_value_has_number(&count.value)) {
		count.value.note = NOTE_LEFT_OUT;
	}
	count.lacking |= !place->has_pairs;
	return count;
}

/* With @counts NULL it only counts them. */
static size_t list_counts(const struct builder *b, struct pmg_count *counts, size_t *owners)
{
	const struct pmg_layout *layout = &b->regions->layout;
	struct pmg_result_group *groups = b->view->result->groups;
	size_t n = 0;

	for (size_t e = 0; e < layout->lease->n_events; e++) {
		size_t group = layout->events[e].group;
		enum pmg_scope scope = layout->events[e].unit->scope;
		if (!pmg_layout_in_pass(layout, group, b->view->sum.pass))
			continue;

		struct pmg_span *span = &groups[layout->lease->has_passes ? 0 : group].counts;
		if (!e || layout->events[e - 1].group != group)
			span->first = n;
		for (size_t d = 0; d < b->selection->n_domains[scope]; d++) {
			const struct place *place = &b->places[scope][d];
			struct pmg_span cell = pmg_layout_cell(layout, e, place->rank);
			for (size_t i = 0; i < cell.n && counts; i++) {
				counts[n + i] = count_at(b, place, e, cell.first + i);
				owners[n + i] = place->owner;
			}
			n += cell.n;
		}
		span->n = n - span->first;
	}
	return n;
}

static void find_metric_owners(const struct builder *b, size_t *owners)
{
	const struct pmg_result *result = b->view->result;

	for (size_t i = 0; i < result->n_metrics;) {
		size_t scope = 0;
		while (result->metrics[i].scope != pmg_scope_names[scope])
			scope++;
		for (size_t d = 0; d < b->selection->n_domains[scope]; d++)
			owners[i++] = b->places[scope][d].owner;
	}
}

/* Gives each entry the list of its counts or its metrics, which it keeps in @storage. */
static void deal(struct pmg_region_view *view, bool counts, const size_t *owners,
		 struct pmg_value **storage)
{
	struct pmg_result *result = view->result;
	size_t n = counts ? result->n_counts : result->n_metrics;

#define LIST(entry) (counts ? &view->entries[entry].counts : &view->entries[entry].metrics)
	for (size_t i = 0; i < n; i++)
		if (owners[i] != NOBODY)
			LIST(owners[i])->n++;
	for (size_t i = 0; i < view->sum.n_entries; i++) {
		size_t length = LIST(i)->n;
		*LIST(i) = (struct pmg_values){ storage };
		storage += length;
	}
	for (size_t i = 0; i < n; i++) {
		struct pmg_values *list = owners[i] == NOBODY ? NULL : LIST(owners[i]);
		if (list)
			list->items[list->n++] =
				counts ? &result->counts[i].value : &result->metrics[i];
	}
#undef LIST
}

static int make_values(const struct builder *b)
{
	const struct pmg_layout *layout = &b->regions->layout;
	const struct pmg_lease *lease = layout->lease;
	struct pmg_region_view *view = b->view;
	struct pmg_result *result = view->result;

	result->source = b->regions->last->source;
	result->n_groups = lease->has_passes ? 1 : lease->n_groups;
	result->groups = calloc(result->n_groups, sizeof(*result->groups));
	if (!result->groups)
		return -ENOMEM;
	result->n_counts = list_counts(b, NULL, NULL);
	result->counts = calloc(result->n_counts + 1, sizeof(*result->counts));
	size_t *count_owners PMG_AUTO_FREE = calloc(result->n_counts + 1, sizeof(size_t));
	if (!result->counts || !count_owners)
		return -ENOMEM;
	list_counts(b, result->counts, count_owners);

	for (size_t i = 0; i < result->n_groups; i++) {
		const struct pmg_group *group = lease->groups[view->sum.pass + i];
		result->groups[i].name = group->name;
		if (pmg_result_evaluate(result, i, group, b->selection, NULL) < 0)
			return -ENOMEM;
	}
	/* NO_PAIR has explained the metrics. The count itself is a true 0. */
	for (size_t i = 0; i < result->n_counts; i++)
		if (pmg_value_has_number(&result->counts[i].value))
			result->counts[i].value.reason = "";

	size_t *metric_owners PMG_AUTO_FREE = calloc(result->n_metrics + 1, sizeof(size_t));
	view->storage =
		calloc(result->n_counts + result->n_metrics + 1, sizeof(struct pmg_value *));
	if (!metric_owners || !view->storage)
		return -ENOMEM;
	find_metric_owners(b, metric_owners);
	deal(view, true, count_owners, view->storage);
	deal(view, false, metric_owners, view->storage + result->n_counts);
	return 0;
}

static void name_threads(struct pmg_region_view *view)
{
	for (size_t g = 0; g < view->result->n_groups; g++)
		pmg_perf_name_scope(view->result, g, PMG_SCOPE_THREAD_NAME);
	for (const struct pmg_entry *entry = view->entries;
	     entry < view->entries + view->sum.n_entries; entry++) {
		for (size_t i = 0; i < entry->counts.n; i++)
			entry->counts.items[i]->id = entry->tally->thread;
		for (size_t i = 0; i < entry->metrics.n; i++)
			entry->metrics.items[i]->id = entry->tally->thread;
	}
}

int pmg_region_evaluate(const struct pmg_regions *regions, size_t index,
			struct pmg_region_view *view)
{
	if (regions->stored) {
		*view = regions->stored[index];
		return 0;
	}
	*view = (struct pmg_region_view){ pmg_region_sum(regions, index), pmg_result_new() };

	size_t n = view->sum.n_entries + 1;
	struct pmg_selection *selection PMG_AUTO_FREE =
		calloc(1, sizeof(*selection) + PMG_N_SCOPES * n * sizeof(struct pmg_domain));
	struct pmg_cpu *cpus PMG_AUTO_FREE = calloc(n, sizeof(*cpus));
	struct place *places PMG_AUTO_FREE = calloc(PMG_N_SCOPES * n, sizeof(*places));
	view->entries = calloc(n, sizeof(*view->entries));
	if (!view->result || !selection || !cpus || !places || !view->entries)
		return -ENOMEM;

	struct builder b = { regions, regions->layout.lease->selection, view, selection, cpus };
	selection->machine = b.measured->machine;
	selection->n_numa_nodes = b.measured->n_numa_nodes;
	selection->n_threads = view->sum.n_threads;
	for (size_t scope = 0; scope < PMG_N_SCOPES; scope++) {
		selection->domains[scope] = selection->storage + scope * n;
		b.places[scope] = places + scope * n;
	}

	struct pmg_span span = regions->harvest.regions[index];
	select_entries(&b, &regions->harvest.tallies[span.first], span.n);
	int r = make_values(&b);
	view->any_cpu = pmg_regions_follow_threads(regions);
	if (r == 0 && view->any_cpu)
		name_threads(view);
	return r == 0 && regions->topdown ? pmg_topdown_mark(regions->topdown, view->result) : r;
}

void pmg_region_view_clear(struct pmg_region_view *view)
{
	if (view->is_stored)
		return;
	pmg_result_free(view->result);
	free(view->entries);
	free(view->storage);
	*view = (struct pmg_region_view){ 0 };
}
