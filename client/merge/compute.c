/*
 * From the boxes to values. Each scene of each host is evaluated like the result of one run. The
 * totals of the job are computed from the inputs of the hosts' totals.
 */
#include <math.h>
#include <string.h>

#include "client/lib/copies.h"
#include "client/merge/state.h"

#define OTHER_COUNTERS                                                                         \
	"ranks saw it in windows that overlap, but not on one counter throughout, so part of " \
	"the time is an estimate"
#define IN_REGION_TOGETHER                                                                     \
	"several ranks share this counter and do not record when they were in the region; it " \
	"is that of the rank that stayed longest"

/* The inputs of one metric, or the sum of one event, over the hosts so far. */
struct gathered {
	struct pmg_cell cell;
	size_t n_cells;
	double weight;
	bool is_average;
	struct pmg_quantity variables[PMG_N_VARIABLES];
	struct pmg_quantity *events; /* in the order of pmg_formula_events() */
};

struct scene {
	struct pmg_observer observer;
	struct pmg_merge *merge;
	struct node *node;
	uint32_t number;
	struct box **boxes;
	size_t n_boxes, n_used;
	struct gathered *gathered; /* for each column */
	const struct section *section;
	double seconds; /* if not 0, the time of the host's rates */
};

static void gather(struct pmg_quantity *sum, struct pmg_quantity part, double weight, bool is_first)
{
	if (is_first)
		*sum = (struct pmg_quantity){ .coverage = 1 };
	if (part.status > sum->status) {
		sum->status = part.status;
		sum->reason = part.reason;
	}
	sum->value += part.value * weight;
	if (part.status == PMG_QUALITY_SCALED)
		sum->coverage = fmin(sum->coverage, part.coverage);
}

static void see_inputs(struct pmg_observer *observer, const struct pmg_group_metric *metric,
		       struct pmg_formula_inputs *inputs, double n_averaged)
{
	struct scene *scene = (struct scene *)observer;
	const struct section *section = scene->section;
	struct gathered *g =
		&scene->gathered[section->first_metric + (size_t)(metric - section->group.metrics)];
	double weight = n_averaged > 0 ? n_averaged : 1;
	size_t n;
	const unsigned *events = pmg_formula_events(metric->formula, &n);

	/* Ranks that ran one after the other did not reach the sum of their rates. */
	if (n_averaged == 0 && scene->seconds > 0)
		inputs->variables[PMG_VAR_TIME].value = scene->seconds;
	g->events = g->events ?: pmg_pool_alloc(&scene->merge->pool, n, sizeof(*g->events));
	if (!g->events)
		return;
	for (size_t i = 0; i < n; i++)
		gather(&g->events[i], inputs->events[events[i]], weight, g->weight == 0);
	for (size_t i = 0; i < PMG_N_VARIABLES; i++)
		gather(&g->variables[i], inputs->variables[i], weight, g->weight == 0);
	g->weight += weight;
	g->is_average = n_averaged > 0;
}

static void add_cell(struct gathered *g, struct pmg_cell part, const struct pmg_count *blank)
{
	struct pmg_cell *sum = &g->cell;

	if (!g->n_cells++ || (part.status > sum->status && !pmg_cell_has_number(&part))) {
		*sum = part;
		return;
	}
	if (!pmg_cell_has_number(sum))
		return;
	if (part.status > sum->status) {
		sum->status = part.status;
		sum->reason = part.reason;
	}
	sum->note = *sum->note ? sum->note : part.note;
	sum->coverage = fmin(sum->coverage, part.coverage);
	if (blank && blank->averaged) {
		sum->value = blank->peak
				     ? fmax(sum->value, part.value)
				     : sum->value + (part.value - sum->value) / (double)g->n_cells;
		sum->is_count = false;
	} else if (__builtin_add_overflow(sum->count, part.count, &sum->count)) {
		*sum = pmg_cell_missing("the sum does not fit in 64 bits");
	} else {
		sum->value = sum->is_count ? (double)sum->count : sum->value + part.value;
	}
}

/* @events has room for those of the group. */
static struct pmg_cell job_metric(const struct pmg_merge *merge, const struct section *section,
				  size_t index, const struct gathered *g,
				  struct pmg_quantity *events)
{
	const struct pmg_group_metric *metric = &section->group.metrics[index];
	struct pmg_formula_inputs inputs = { events };
	size_t n;

	/* As on one host, the sockets' cores add up. */
	if (g->n_cells == 1 || g->weight == 0 ||
	    (strcasecmp(metric->unit, "cores") == 0 &&
	     strcmp(merge->job.columns[section->first_metric + index].scope, "cpu") != 0))
		return g->cell;

	const unsigned *used = pmg_formula_events(metric->formula, &n);
	for (size_t i = 0; i < n; i++) {
		events[used[i]] = g->events[i];
		if (g->is_average || merge->blanks[section->first_event + used[i]].averaged)
			events[used[i]].value /= g->weight;
	}
	for (size_t i = 0; i < PMG_N_VARIABLES; i++) {
		inputs.variables[i] = g->variables[i];
		if (g->is_average || (i != PMG_VAR_DOMAINS && i != PMG_VAR_MACHINE_SHARE))
			inputs.variables[i].value /= g->weight;
	}

	struct pmg_quantity value = pmg_formula_evaluate(metric->formula, &inputs);
	struct pmg_cell cell = pmg_cell_missing(value.status && value.reason ? value.reason : "");
	cell.status = (uint8_t)value.status;
	cell.note = g->cell.note;
	if (pmg_cell_has_number(&cell)) {
		cell.value = value.value;
		cell.coverage = value.status ? value.coverage : 1;
	}
	return cell;
}

static struct pmg_cell *job_totals(struct pmg_merge *merge, const struct gathered *gathered)
{
	struct pmg_cell *cells = pmg_pool_alloc(&merge->pool, merge->job.n_columns, sizeof(*cells));
	struct pmg_quantity *events PMG_AUTO_FREE = calloc(merge->n_events + 1, sizeof(*events));

	merge->pool.out_of_memory |= !events;
	if (!cells || !events)
		return NULL;
	for (size_t i = 0; i < merge->job.n_columns; i++)
		cells[i] = gathered[i].n_cells ? gathered[i].cell
					       : pmg_cell_missing("no pair counted its group");
	for (const struct section *s = merge->sections; s < merge->sections + merge->n_sections;
	     s++)
		for (size_t i = 0, c = s->first_metric; i < s->group.n_metrics; i++, c++)
			if (gathered[c].n_cells)
				cells[c] = pmg_cell_kept(
					&merge->pool,
					job_metric(merge, s, i, &gathered[c], events));
	return cells;
}

/* One scene of one host */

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
		add_cell(&scene->gathered[section->first_event + i],
			 pmg_cell_kept(&merge->pool, cell),
			 &merge->blanks[section->first_event + i]);
	}
	for (size_t i = 0; r == 0 && i < group->metric_totals.n; i++) {
		struct pmg_cell cell =
			cell_of(&result->metric_totals[group->metric_totals.first + i].value);
		add_cell(&scene->gathered[section->first_metric + i],
			 pmg_cell_kept(&merge->pool, cell), NULL);
	}
	return r;
}

static int describe_host(struct pmg_merge *merge, const struct pmg_result *result,
			 const struct pmg_selection *selection, struct pmg_host *host)
{
	struct pmg_pool *pool = &merge->pool;

	host->parts = calloc(result->n_counts + result->n_metrics + 1, sizeof(*host->parts));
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
	for (size_t c = 0; c < merge->n_events; c++)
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

static int evaluate_scene(struct scene *scene, const struct pmg_machine *machine,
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

/* Hosts */

static struct pmg_machine *make_machine(const struct pmg_merge *merge, const struct node *node)
{
	size_t n = merge->is_of_threads ? node->n_windows : node->n_cpus;
	struct pmg_machine *machine = calloc(1, sizeof(*machine) + n * sizeof(machine->cpus[0]));
	if (!machine)
		return NULL;

	machine->pmu.base_hz = merge->job.base_hz;
	machine->n_cpus = n;
	for (size_t i = 0; i < n; i++)
		machine->cpus[i] =
			merge->is_of_threads ? (struct pmg_cpu){ { i, i } } : node->cpus[i];
	for (unsigned scope = 0; scope < PMG_N_SCOPES; scope++) {
		struct wire_cpuset seen = { 0 };
		for (size_t i = 0; i < n; i++) {
			machine->n_domains[scope] +=
				!wire_cpuset_has(&seen, machine->cpus[i].domain[scope]);
			wire_cpuset_add(&seen, machine->cpus[i].domain[scope]);
		}
	}
	return machine;
}

static int compare_box_pointers(const void *a, const void *b)
{
	return pmg_compare_boxes(*(struct box *const *)a, *(struct box *const *)b);
}

static int evaluate_node(struct pmg_merge *merge, struct node *node, struct pmg_host *host,
			 struct gathered *gathered)
{
	if (merge->is_of_threads && node->n_windows > WIRE_MAX_CPUS)
		return -EINVAL;
	struct pmg_machine *machine PMG_AUTO_FREE = make_machine(merge, node);
	int r = machine ? 0 : -ENOMEM;

	host->seconds = (double)pmg_stretches_join(node->windows, node->n_windows, PMG_JOIN_UNION)
				.enabled_ns /
			1e9;
	qsort(node->boxes, node->n_boxes, sizeof(struct box *), compare_box_pointers);
	for (size_t first = 0; first < node->n_boxes && r == 0;) {
		uint32_t number = node->boxes[first]->scene;
		struct scene scene = { { see_inputs }, merge, node, number, &node->boxes[first] };

		for (; first < node->n_boxes && node->boxes[first]->scene == number; first++)
			scene.n_boxes++;
		scene.gathered = &gathered[number * merge->job.n_columns];
		scene.seconds = number == WHOLE_RUN && node->n_windows > 1 ? host->seconds : 0;
		r = evaluate_scene(&scene, machine, host);
	}
	return r;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

static int make_hosts(struct pmg_merge *merge)
{
	struct pmg_job *job = &merge->job;
	size_t *places PMG_AUTO_FREE = calloc(merge->n_nodes + 1, sizeof(*places));

	job->hosts = pmg_pool_alloc(&merge->pool, merge->n_nodes, sizeof(*job->hosts));
	if (!places || !job->hosts)
		return -ENOMEM;
	qsort(merge->nodes, merge->n_nodes, sizeof(struct node *), compare_names);
	for (; job->n_hosts < merge->n_nodes; job->n_hosts++) {
		const struct node *node = merge->nodes[job->n_hosts];
		struct pmg_cell *totals =
			pmg_pool_alloc(&merge->pool, job->n_columns, sizeof(*totals));
		if (!totals)
			return -ENOMEM;
		for (size_t c = 0; c < job->n_columns; c++)
			totals[c] = pmg_cell_missing("no rank of this host measured anything");
		job->hosts[job->n_hosts] =
			(struct pmg_host){ node->name, node->n_ranks, 0, totals };
		places[node->index] = job->n_hosts;
	}
	for (size_t i = 0; i < job->n_ranks; i++)
		job->ranks[i].host = places[job->ranks[i].host];
	return 0;
}

int pmg_merge_compute(struct pmg_merge *merge, struct pmg_error *err)
{
	struct pmg_job *job = &merge->job;
	struct gathered *gathered PMG_AUTO_FREE =
		calloc((job->n_regions + 1) * job->n_columns + 1, sizeof(*gathered));
	size_t n_measured = 0;

	if (!gathered || make_hosts(merge) < 0)
		return pmg_no_memory(err);
	for (size_t i = 0; i < job->n_hosts; i++) {
		struct node *node = merge->nodes[i];
		if (!node->first_file)
			continue;

		int r = node->n_boxes ? evaluate_node(merge, node, &job->hosts[i], gathered)
				      : -EINVAL;
		if (r == -ENOMEM)
			return pmg_no_memory(err);
		if (r < 0)
			return pmg_fail(
				err, r,
				"the counts of host %s do not fit the CPUs that %s describes; "
				"is a file damaged, or do two machines have that name?",
				node->name, node->first_file);
		job->seconds += (job->hosts[i].seconds - job->seconds) / (double)++n_measured;
	}
	job->totals = job_totals(merge, gathered);
	for (size_t i = 0; i < job->n_regions; i++)
		job->regions[i].totals = job_totals(merge, &gathered[(i + 1) * job->n_columns]);
	return merge->pool.out_of_memory ? pmg_no_memory(err) : 0;
}
