/* One scene of one host. */
#include "client/stored/compute/scene.h"

#include "client/result/copies.h"

#define OTHER_COUNTERS                                                                         \
	"ranks saw it in windows that overlap, but not on one counter throughout, so part of " \
	"the time is an estimate"
#define IN_REGION_TOGETHER                                                                     \
	"several ranks share this counter and do not record when they were in the region; it " \
	"is that of the rank that stayed longest"

static struct pmg_count settle_box(struct scene *scene, struct box *box)
{
	struct pmg_count count = scene->merge->blanks[box->column];
	enum pmg_joining how = count.level ? (count.peak ? PMG_JOIN_HIGHEST : PMG_JOIN_LAST)
			       : scene->number == WHOLE_RUN   ? PMG_JOIN_UNION
			       : count.scope == PMG_SCOPE_CPU ? PMG_JOIN_SUM
							      : PMG_JOIN_LONGEST;
	struct pmg_joined joined = pmg_stretches_join(box->stretches, box->n_stretches, how);

	scene->merge->regions_share_cpus |=
		how == PMG_JOIN_SUM && joined.overlaps &&
		box->stretches[0].end_ns != box->stretches[box->n_stretches - 1].end_ns;
	count.value.id = box->id;
	count.value.counter = box->counter;
	count.instance = box->instance;
	count.lacking = box->lacking;
	count.scale = box->scale;
	count.raw = joined.raw;
	count.enabled_ns = joined.enabled_ns;
	if (box->fault || joined.overflows) {
		count.value.status = box->fault ?: PMG_UNAVAILABLE;
		count.value.reason = box->fault ? box->reason : "the sum does not fit in 64 bits";
		return count;
	}
	count.was_read = true;
	count.running_ns = joined.running_ns;
	pmg_count_settle(&count);
	if (count.value.status != PMG_OK && *box->reason)
		count.value.reason = box->reason;
	else if (joined.is_estimate)
		count.value.reason = how == PMG_JOIN_UNION ? OTHER_COUNTERS : IN_REGION_TOGETHER;
	return count;
}

/* The first of the scene's boxes that is not before @key. */
static size_t seek(const struct scene *scene, uint32_t column, uint32_t id)
{
	const struct box key = { scene->number, column, id };
	size_t low = 0, high = scene->n_boxes;

	while (low < high) {
		size_t middle = (low + high) / 2;
		if (pmg_compare_boxes(scene->boxes[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Appends the counts of an event in one domain. False if the whole run has none. */
static bool add_domain(struct scene *scene, struct pmg_result *result, uint32_t column, uint32_t id)
{
	uint64_t passes = scene->number == WHOLE_RUN ? scene->node->passes[column] : 1;
	size_t first = result->n_counts, i = seek(scene, column, id);
	size_t n_copies = (size_t)__builtin_popcountll(passes);
	struct box **boxes = scene->boxes;

	for (; i < scene->n_boxes && boxes[i]->column == column && boxes[i]->id == id;
	     i += n_copies) {
		struct pmg_count count = scene->merge->blanks[column];

		count.passes = passes;
		count.copies = &result->copies[i];
		count.copy_step = 1;
		for (size_t c = i; c < i + n_copies; c++, scene->n_used++)
			result->copies[c] = settle_box(scene, boxes[c]);
		result->counts[result->n_counts++] = pmg_count_in_passes(result, &count, passes);
	}
	if (result->n_counts > first || scene->number == WHOLE_RUN)
		return result->n_counts > first;

	struct pmg_count *none = &result->counts[result->n_counts++];
	*none = scene->merge->blanks[column];
	none->value.id = id;
	none->value.reason = "no pair was completed";
	none->lacking = true;
	return true;
}

static int evaluate_section(struct scene *scene, struct pmg_result *result,
			    const struct pmg_selection *selection)
{
	const struct section *section = scene->section;
	struct pmg_result_group *group = &result->groups[result->n_groups++];
	struct pmg_merge *merge = scene->merge;

	*group = (struct pmg_result_group){ section->group.name, { result->n_counts } };
	for (size_t e = 0; e < section->group.events.count; e++) {
		uint32_t column = (uint32_t)(section->first_event + e);
		enum pmg_scope scope = merge->blanks[column].scope;
		for (size_t d = 0; d < selection->n_domains[scope]; d++)
			if (!add_domain(scene, result, column,
					pmg_selection_id(selection, scope, d)))
				return -EINVAL;
	}
	group->counts.n = result->n_counts - group->counts.first;

	int r = pmg_result_evaluate(result, result->n_groups - 1, &section->group, selection, NULL);
	for (size_t i = 0; r == 0 && i < group->count_totals.n; i++) {
		struct pmg_cell cell =
			cell_of(&result->count_totals[group->count_totals.first + i].value);
		pmg_gather_cell(&scene->gathered[section->first_event + i],
				pmg_cell_kept(&merge->pool, cell),
				&merge->blanks[section->first_event + i]);
	}
	for (size_t i = 0; r == 0 && i < group->metric_totals.n; i++) {
		struct pmg_cell cell =
			cell_of(&result->metric_totals[group->metric_totals.first + i].value);
		pmg_gather_cell(&scene->gathered[section->first_metric + i],
				pmg_cell_kept(&merge->pool, cell), NULL);
	}
	return r;
}

static int describe_host(struct pmg_merge *merge, const struct pmg_result *result,
			 const struct pmg_selection *selection, struct pmg_host *host)
{
	struct pmg_pool *pool = &merge->pool;

	host->parts = calloc(result->n_counts + result->n_metrics + merge->n_own_events + 1,
			     sizeof(*host->parts));
	if (!host->parts)
		return -ENOMEM;
	for (size_t g = 0; g < result->n_groups; g++) {
		struct pmg_span span = result->groups[g].counts;
		for (const struct pmg_count *count = &result->counts[span.first]; span.n--; count++)
			host->parts[host->n_parts++] =
				(struct pmg_part){ merge->sections[g].first_event + count->event,
						   count->value.id, count->instance,
						   count->value.counter,
						   pmg_cell_kept(pool, cell_of(&count->value)) };
	}
	for (size_t c = 0; c < merge->n_events - merge->n_own_events; c++)
		host->totals[c] = pmg_cell_kept(pool, cell_of(&result->count_totals[c].value));

	const struct pmg_value *value = result->metrics;
	for (size_t m = 0, c = merge->n_events; m < result->n_metric_totals; m++, c++) {
		size_t scope = 0;
		while (value->scope != pmg_scope_names[scope])
			scope++;
		host->totals[c] = pmg_cell_kept(pool, cell_of(&result->metric_totals[m].value));
		for (size_t d = 0; d < selection->n_domains[scope]; d++, value++)
			host->parts[host->n_parts++] =
				(struct pmg_part){ c, value->id, 0, "",
						   pmg_cell_kept(pool, cell_of(value)) };
	}
	if (!merge->is_of_threads) {
		merge->job.n_cpus += selection->n_domains[PMG_SCOPE_CPU];
		merge->job.n_cores += selection->n_domains[PMG_SCOPE_CORE];
		merge->job.n_sockets += selection->n_domains[PMG_SCOPE_SOCKET];
	}
	return 0;
}

/* Leaves @out NULL for a region that has no pair on a measured CPU. */
static int select_cpus(struct scene *scene, const struct pmg_machine *machine,
		       struct pmg_selection **out)
{
	struct pmg_cpulist *list PMG_AUTO_FREE =
		malloc(sizeof(*list) + scene->n_boxes * sizeof(unsigned));
	size_t n_threads = 0;

	if (!list)
		return -ENOMEM;
	list->n = 0;
	for (size_t i = seek(scene, PRESENCE, 0); i < scene->n_boxes; i++, scene->n_used++) {
		const struct box *box = scene->boxes[i];
		for (size_t s = 0; s < box->n_stretches; s++)
			n_threads += box->stretches[s].raw;
		if (box->instance)
			continue;
		if (!pmg_machine_cpu(machine, box->id))
			return -EINVAL;
		list->cpus[list->n++] = box->id;
	}
	if (!list->n)
		return scene->number == WHOLE_RUN ? -EINVAL : 0;
	*out = pmg_selection_new(machine, list);
	if (!*out)
		return -ENOMEM;
	(*out)->n_threads = n_threads;
	return 0;
}

int pmg_scene_evaluate(struct scene *scene, const struct pmg_machine *machine,
		       struct pmg_host *host)
{
	struct pmg_merge *merge = scene->merge;
	struct pmg_selection *selection PMG_AUTO_FREE = NULL;
	int r = select_cpus(scene, machine, &selection);
	if (!selection)
		return r;

	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = pmg_result_new();
	if (!result)
		return -ENOMEM;
	result->observer = &scene->observer;
	result->groups = calloc(merge->n_sections, sizeof(*result->groups));
	result->copies = calloc(scene->n_boxes, sizeof(*result->copies));
	result->counts =
		calloc(scene->n_boxes + merge->n_events * selection->n_domains[PMG_SCOPE_CPU],
		       sizeof(*result->counts));
	if (!result->groups || !result->copies || !result->counts)
		return -ENOMEM;
	if (scene->number == WHOLE_RUN && !merge->is_of_threads) {
		result->n_passes = scene->node->n_passes;
		result->n_runs = scene->node->n_runs;
	}

	for (size_t i = 0; i < merge->n_sections && r == 0; i++) {
		scene->section = &merge->sections[i];
		if (scene->number == WHOLE_RUN || !merge->regions_take_turns ||
		    i == merge->job.regions[scene->number - 1].pass)
			r = evaluate_section(scene, result, selection);
	}
	if (r < 0 || scene->number != WHOLE_RUN)
		return r;
	return scene->n_used == scene->n_boxes ? describe_host(merge, result, selection, host)
					       : -EINVAL;
}
