/* Turns one stored result back into what the reports of a run are made from. */
#include <string.h>

#include "client/analysis/topdown.h"
#include "client/regions/regions.h"
#include "client/report/json.h"
#include "client/report/report.h"
#include "client/stored/file.h"

struct reading {
	struct pmg_area area; /* the pool cannot align it */
	struct pmg_file *file;
	struct pmg_pool pool;
	struct pmg_topdown *tree;
	const char *arch;
	unsigned depth; /* of the top-down tree, or 0 */
};

/* A value of a list, and where it belongs. */
struct placed {
	json_t *json;
	size_t total; /* the index of its event or metric */
	size_t order;
	struct pmg_value **slot; /* in a region's entry; or NULL */
};

#define ALLOC(r, n, pointer) ((pointer) = pmg_pool_alloc(&(r)->pool, (n) + 1, sizeof(*(pointer))))

/* Reports know a scope by its address. */
static const char *scope_named(const char *name)
{
	for (size_t scope = 0; scope < PMG_N_SCOPES; scope++)
		if (strcmp(name, pmg_scope_names[scope]) == 0)
			return pmg_scope_names[scope];
	return *name ? name : PMG_SCOPE_ALL_NAME;
}

static struct pmg_value read_value(struct reading *r, json_t *json)
{
	struct pmg_cell cell = pmg_need_cell(r->file, json);
	const struct pmg_column names = {
		pmg_text_at(json, "group"),
		pmg_text_at(json, json_object_get(json, "event") ? "event" : "name"),
		pmg_text_at(json, "unit")
	};
	struct pmg_value value = pmg_cell_value(&names, &cell);

	value.counter = pmg_text_at(json, "counter");
	value.scope = scope_named(pmg_text_at(json, "scope"));
	value.id = (uint32_t)pmg_number_at(json, "id");
	return value;
}

/* A result that was made without a daemon has no indices: each count is a group. */
static size_t index_at(struct reading *r, json_t *json, const char *key, size_t position, size_t n)
{
	size_t index = json_object_get(json, key) ? pmg_number_at(json, key) : position;

	if (index < n)
		return index;
	pmg_file_reject(r->file, key);
	return 0;
}

static void extend(struct reading *r, struct pmg_span *span, size_t index)
{
	if (!span->n)
		span->first = index;
	if (index != span->first + span->n++)
		pmg_file_reject(r->file, "group_index");
}

static void read_totals(struct reading *r, struct pmg_result *result, json_t *list, bool are_counts)
{
	struct pmg_total *totals = are_counts ? result->count_totals : result->metric_totals;
	json_t *json;
	size_t i;

	json_array_foreach (list, i, json) {
		struct pmg_total *total = &totals[i];
		size_t g = index_at(r, json, "group_index", i, result->n_groups + are_counts);
		struct pmg_result_group *group = &result->groups[g];

		total->min = total->max = total->value = read_value(r, json);
		total->part_scope = scope_named(pmg_text_at(json, "over"));
		total->n_parts = pmg_number_at(json, "parts") ?: 1;
		total->n_missing = pmg_number_at(json, "missing");
		total->min.id = (uint32_t)pmg_number_at(json, "part_id");
		if (total->n_parts > 1) {
			total->min = read_value(r, json_object_get(json, "min"));
			total->max = read_value(r, json_object_get(json, "max"));
		}
		result->n_groups += g == result->n_groups;
		group->name = total->value.group;
		extend(r, are_counts ? &group->count_totals : &group->metric_totals, i);
		if (pmg_number_at(json, "level") > r->depth)
			r->depth = (unsigned)pmg_number_at(json, "level");
	}
}

static bool is_of(const struct pmg_value *total, json_t *json)
{
	return strcmp(total->name, pmg_text_at(json, "name")) == 0 &&
	       strcmp(total->group, pmg_text_at(json, "group")) == 0;
}

/* Metrics come in the order of their totals. A second of one name repeats the first's row. */
static size_t place(struct reading *r, const struct pmg_result *result, json_t *list,
		    bool are_counts, struct placed *placed, size_t n, struct pmg_values *values)
{
	json_t *json, *first = NULL;
	size_t i, total = 0;

	if (values && ALLOC(r, json_array_size(list), values->items))
		values->n = json_array_size(list);
	json_array_foreach (list, i, json) {
		if (are_counts) {
			total = index_at(r, json, "index", i, result->n_count_totals);
		} else {
			size_t before = total;
			total += first && pmg_number_at(first, "id") == pmg_number_at(json, "id");
			while (total < result->n_metric_totals &&
			       !is_of(&result->metric_totals[total].value, json))
				total++;
			first = !first || total != before ? json : first;
			if (total >= result->n_metric_totals)
				pmg_file_reject(r->file, "metrics");
		}
		placed[n] = (struct placed){ json, total, n,
					     values && values->n ? &values->items[i] : NULL };
		n++;
	}
	return n;
}

static int compare_placed(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;

	return a->total != b->total ? (a->total > b->total) - (a->total < b->total)
				    : (a->order > b->order) - (a->order < b->order);
}

static void fill(struct reading *r, struct pmg_result *result, bool are_counts,
		 struct placed *placed, size_t n)
{
	struct pmg_result_group *group = result->groups;

	qsort(placed, n, sizeof(*placed), compare_placed);
	for (size_t i = 0; i < n && !r->file->bad_key; i++) {
		const struct pmg_span *totals;
		while (totals = are_counts ? &group->count_totals : &group->metric_totals,
		       placed[i].total >= totals->first + totals->n)
			group++;
		extend(r, are_counts ? &group->counts : &group->metrics, i);

		struct pmg_value *value =
			are_counts ? &result->counts[i].value : &result->metrics[i];
		*value = read_value(r, placed[i].json);
		if (placed[i].slot)
			*placed[i].slot = value;
		if (are_counts) {
			result->counts[i].event = (uint32_t)(placed[i].total - totals->first);
			result->counts[i].instance =
				(uint32_t)pmg_number_at(placed[i].json, "instance");
			result->n_own_counts += strcmp(value->scope, PMG_SCOPE_COMMAND_NAME) == 0;
		}
	}
	*(are_counts ? &result->n_counts : &result->n_metrics) = n;
}

/* The values are those of @n objects of @holders from @first on, which in a region are @entries. */
static void read_values(struct reading *r, struct pmg_result *result, bool are_counts,
			json_t *holders, size_t first, size_t n, struct pmg_entry *entries)
{
	const char *key = are_counts ? "counts" : "metrics";
	size_t n_values = 0;

	for (size_t i = 0; i < n; i++)
		n_values += json_array_size(
			pmg_need_list(r->file, json_array_get(holders, first + i), key));
	struct placed *placed PMG_AUTO_FREE = calloc(n_values + 1, sizeof(*placed));
	r->pool.out_of_memory |= !placed;
	if (!placed || (are_counts ? !ALLOC(r, n_values, result->counts)
				   : !ALLOC(r, n_values, result->metrics)))
		return;

	for (size_t i = 0, at = 0; i < n; i++)
		at = place(r, result, json_object_get(json_array_get(holders, first + i), key),
			   are_counts, placed, at,
			   !entries	? NULL
			   : are_counts ? &entries[i].counts
					: &entries[i].metrics);
	fill(r, result, are_counts, placed, n_values);
}

bool pmg_mark_stored(struct pmg_topdown *tree, const char *arch, unsigned depth,
		     struct pmg_result *result)
{
	const struct pmg_model *model = pmg_model_find(arch);

	if (!depth || depth > PMG_MAX_TOPDOWN_LEVEL || !model ||
	    (!tree->metrics && pmg_topdown_load(tree, model, depth, NULL) < 0) ||
	    tree->n_nodes != result->n_metric_totals)
		return false;
	for (size_t i = 0; i < tree->n_nodes; i++)
		if (strcmp(tree->nodes[i].metric->name, result->metric_totals[i].value.name) != 0)
			return false;
	return pmg_topdown_mark(tree, result) == 0 && result->marks;
}

static void mark(struct reading *r, struct pmg_result *result)
{
	if (r->file->bad_key || r->pool.out_of_memory ||
	    !pmg_mark_stored(r->tree, r->arch, r->depth, result))
		return;

	size_t n = result->n_metrics + result->n_metric_totals;
	struct pmg_mark *marks PMG_AUTO_FREE = result->marks;
	if (ALLOC(r, n, result->marks))
		memcpy(result->marks, marks, n * sizeof(*marks));
}

static void read_result(struct reading *r, struct pmg_result *result, json_t *totals,
			json_t *holders, size_t first, size_t n, struct pmg_entry *entries)
{
	json_t *counts = pmg_need_list(r->file, totals, "counts");
	json_t *metrics = pmg_need_list(r->file, totals, "metrics");

	result->source = pmg_text_at(r->file->root, "source");
	result->n_count_totals = json_array_size(counts);
	result->n_metric_totals = json_array_size(metrics);
	if (!ALLOC(r, result->n_count_totals, result->groups) ||
	    !ALLOC(r, result->n_count_totals, result->count_totals) ||
	    !ALLOC(r, result->n_metric_totals, result->metric_totals))
		return;
	read_totals(r, result, counts, true);
	read_totals(r, result, metrics, false);
	read_values(r, result, true, holders, first, n, entries);
	read_values(r, result, false, holders, first, n, entries);
	mark(r, result);
}

/* Regions */

static void read_pairs(json_t *json, uint64_t *pairs)
{
	pairs[PMG_PAIRS_CALLS] = pmg_number_at(json, "calls");
	pairs[PMG_PAIRS_MIGRATED] = pmg_number_at(json, "migrated");
	pairs[PMG_PAIRS_PREEMPTED] = pmg_number_at(json, "preempted");
	pairs[PMG_PAIRS_UNWATCHED] = json_is_null(json_object_get(json, "preempted"));
}

/* Its entries begin at @first. */
static void read_region(struct reading *r, json_t *json, size_t first, size_t n_passes,
			struct pmg_region_view *view)
{
	json_t *entries = json_object_get(r->file->root, "regions"), *entry;
	struct pmg_region_sum *sum = &view->sum;
	struct pmg_tally *tallies;

	*sum = (struct pmg_region_sum){ pmg_need_text(r->file, json, "name"),
					pmg_need_number(r->file, json, "pass", n_passes - 1),
					.n_threads = pmg_number_at(json, "threads"),
					.seconds = pmg_need_real(r->file, json, "seconds") };
	read_pairs(json, sum->pairs);
	while ((entry = json_array_get(entries, first + sum->n_entries)) &&
	       strcmp(pmg_text_at(entry, "name"), sum->name) == 0 &&
	       pmg_number_at(entry, "pass") == sum->pass)
		sum->n_entries++;
	if (!ALLOC(r, sum->n_entries, tallies) || !ALLOC(r, sum->n_entries, view->entries) ||
	    !ALLOC(r, 0, view->result))
		return;

	view->is_stored = true;
	for (size_t i = 0; i < sum->n_entries; i++) {
		entry = json_array_get(entries, first + i);
		tallies[i] = (struct pmg_tally){ .pass = sum->pass,
						 .thread = (uint32_t)pmg_number_at(entry, "thread"),
						 .domain = (uint32_t)pmg_number_at(entry, "cpu") };
		read_pairs(entry, tallies[i].pairs);
		view->any_cpu = json_is_null(json_object_get(entry, "cpu"));
		view->entries[i] =
			(struct pmg_entry){ &tallies[i], pmg_need_real(r->file, entry, "seconds") };
	}
	read_result(r, view->result, json, entries, first, sum->n_entries, view->entries);
	if (!sum->n_entries)
		pmg_file_reject(r->file, "regions");
}

static void read_markers(json_t *markers, struct pmg_regions *regions)
{
	json_t *warnings = json_object_get(markers, "warnings");

	regions->route.text = pmg_text_at(markers, "text");
	for (enum pmg_path path = 0; path <= PMG_PATH_THREAD; path++)
		if (strcmp(pmg_path_name(path), pmg_text_at(markers, "path")) == 0)
			regions->route.path = path;
	for (size_t i = 0; i < json_array_size(warnings) && i < PMG_MAX_WARNINGS; i++) {
		struct pmg_warning *warning = &regions->warnings[regions->n_warnings++];
		json_t *json = json_array_get(warnings, i);

		warning->kind = pmg_text_at(json, "kind");
		warning->count = pmg_number_at(json, "count");
		snprintf(warning->text, sizeof(warning->text), "%s", pmg_text_at(json, "text"));
	}
}

static struct pmg_regions *read_regions(struct reading *r, const struct pmg_result *whole)
{
	json_t *markers = json_object_get(r->file->root, "markers");
	json_t *list = pmg_need_list(r->file, r->file->root, "region_totals");
	size_t n = json_array_size(list);
	size_t n_passes = pmg_need_number(r->file, markers, "passes", whole->n_groups) ?: 1;
	struct pmg_regions *regions;
	struct pmg_region_view *views;
	struct pmg_lease *lease;

	if (!ALLOC(r, 0, regions) || !ALLOC(r, n, views) || !ALLOC(r, 0, lease) ||
	    !ALLOC(r, whole->n_groups, lease->groups))
		return NULL;
	for (size_t g = 0; g < whole->n_groups && ALLOC(r, 0, lease->groups[g]); g++)
		lease->groups[g]->name = (char *)whole->groups[g].name;
	lease->has_passes = n_passes > 1;
	regions->layout.lease = lease;
	regions->layout.image = &r->area;
	regions->layout.image->n_passes = (uint32_t)n_passes;
	regions->stored = views;
	regions->harvest.n_regions = n;
	read_markers(markers, regions);
	for (size_t i = 0, first = 0; i < n; first += views[i++].sum.n_entries)
		read_region(r, json_array_get(list, i), first, n_passes, &views[i]);
	return regions;
}

/* The run */

static void read_run(struct reading *r, struct pmg_result *result, struct pmg_report *report)
{
	json_t *root = r->file->root, *machine = json_object_get(root, "machine");
	json_t *cpus = json_object_get(root, "cpus"), *words = json_object_get(root, "command");
	json_t *holder = json_pack("[O]", root);
	char **command;

	result->seconds = pmg_need_real(r->file, root, "seconds");
	result->n_passes = (unsigned)pmg_number_at(root, "passes");
	result->n_runs = pmg_flag_at(root, "replayed") ? (unsigned)pmg_number_at(root, "runs") : 0;
	result->host = pmg_need_text(r->file, machine, "host");
	r->arch = result->arch = pmg_text_at(machine, "arch");
	result->brand = pmg_text_at(machine, "brand");
	result->machine_cpus = pmg_number_at(machine, "cpus");
	if (ALLOC(r, json_array_size(cpus), result->cpus))
		for (; result->n_cpus < json_array_size(cpus); result->n_cpus++)
			result->cpus[result->n_cpus] =
				(unsigned)json_integer_value(json_array_get(cpus, result->n_cpus));
	report->command = ALLOC(r, json_array_size(words), command);
	for (size_t i = 0; command && i < json_array_size(words); i++)
		command[i] = (char *)(json_string_value(json_array_get(words, i)) ?: "");
	report->exit_status = (int)pmg_need_number(r->file, root, "exit_status", 255);
	read_result(r, result, json_object_get(root, "totals"), holder, 0, 1, NULL);
	json_decref(holder);
	report->topdown = result->marks ? r->tree : NULL;
	report->with_markers = json_object_get(root, "markers");
	report->regions = report->with_markers ? read_regions(r, result) : NULL;
}

int pmg_file_print(struct pmg_file *file, int (*write)(FILE *, const struct pmg_report *),
		   bool per_cpu, FILE *out, struct pmg_error *err)
{
	struct pmg_topdown *tree PMG_AUTO_FREE = calloc(1, sizeof(*tree));
	struct reading r = { .file = file, .tree = tree };
	struct pmg_result result = { 0 };
	struct pmg_report report = { .result = &result, .per_cpu = per_cpu };

	if (!tree)
		return pmg_no_memory(err);
	read_run(&r, &result, &report);
	int status = r.pool.out_of_memory ? pmg_no_memory(err) : pmg_file_check(file, err);
	if (status == 0 && write(out, &report) == -ENOMEM)
		status = pmg_no_memory(err);
	pmg_topdown_clear(tree);
	pmg_pool_clear(&r.pool);
	return status;
}

int pmg_file_json(const struct pmg_file *file, FILE *out)
{
	json_object_del(file->root, "type"); /* of a timeline's last line */
	return pmg_json_print(out, json_incref(file->root));
}
