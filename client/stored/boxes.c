/* Sorts the readings of one file into the boxes of its host. */
#include <search.h>
#include <string.h>

#include "client/stored/state.h"

struct adding {
	struct pmg_merge *merge;
	struct node *node;
	struct pmg_file *file;
	struct pmg_stretch window;
	bool passes_differ;
	/* Of the perf source: the CPU that stands for a thread of @scene, and the rank's first. */
	uint32_t scene, stand_in, first_stand_in;
};

int pmg_compare_boxes(const void *left, const void *right)
{
	const struct box *a = left, *b = right;
	const uint32_t x[] = { a->scene, a->column, a->id, a->instance, a->pass };
	const uint32_t y[] = { b->scene, b->column, b->id, b->instance, b->pass };

	for (size_t i = 0; i < PMG_COUNT(x); i++)
		if (x[i] != y[i])
			return x[i] < y[i] ? -1 : 1;
	return 0;
}

static struct box *find_box(struct adding *a, struct box key)
{
	struct node *node = a->node;

	if (a->merge->is_of_threads)
		key.id = key.scene == WHOLE_RUN ? (uint32_t)node->n_windows : a->stand_in;
	struct box **found = tfind(&key, &node->tree, pmg_compare_boxes);
	if (found)
		return *found;

	struct box *box = pmg_pool_alloc(&a->merge->pool, 1, sizeof(*box));
	struct box **slot = box ? MERGE_APPEND(a->merge, node->boxes, node->n_boxes) : NULL;
	if (!slot)
		return NULL;
	*slot = box;
	*box = key;
	box->counter = box->reason = "";
	a->merge->pool.out_of_memory |= !tsearch(box, &node->tree, pmg_compare_boxes);
	return box;
}

/* Ranks that share a tally take the room of one. */
static void add_stretch(struct adding *a, struct box *box, struct pmg_stretch stretch)
{
	if (!box || (box->n_stretches &&
		     pmg_stretch_absorb(&box->stretches[box->n_stretches - 1], &stretch)))
		return;

	struct pmg_stretch *slot = MERGE_APPEND(a->merge, box->stretches, box->n_stretches);
	if (slot)
		*slot = stretch;
}

static void add_reading(struct adding *a, struct box *box, json_t *reading)
{
	struct pmg_stretch stretch = a->window;
	const char *reason = pmg_text_at(reading, "reason");

	if (!json_object_get(reading, "raw")) {
		enum pmg_status fault =
			pmg_flag_at(reading, "disturbed") ? PMG_DISTURBED : PMG_UNAVAILABLE;
		if (fault > box->fault) {
			box->fault = fault;
			box->reason = pmg_pool_text(&a->merge->pool, reason);
		}
		return;
	}
	if (!*box->reason)
		box->reason = pmg_pool_text(&a->merge->pool, reason);

	stretch.raw = pmg_need_number(a->file, reading, "raw", INT64_MAX);
	stretch.enabled_ns = pmg_need_number(a->file, reading, "enabled_ns", INT64_MAX);
	stretch.running_ns = pmg_need_number(a->file, reading, "running_ns", INT64_MAX);
	if (box->scene == WHOLE_RUN && !a->merge->is_of_threads) {
		stretch.end_ns = pmg_number_at(reading, "end_ns");
		stretch.start_ns = stretch.end_ns - stretch.enabled_ns;
		stretch.tally = pmg_number_at(reading, "tally");
		stretch.to = pmg_number_at(reading, "to");
		if (stretch.end_ns < stretch.enabled_ns)
			pmg_file_reject(a->file, "end_ns");
		if (stretch.tally && stretch.to != pmg_number_at(reading, "from") + stretch.raw)
			pmg_file_reject(a->file, "to");
	}
	add_stretch(a, box, stretch);
}

static void add_count(struct adding *a, uint32_t scene, size_t first_event, json_t *count)
{
	struct pmg_file *file = a->file;
	size_t n_leased = a->merge->n_events - a->merge->n_own_events;
	struct box key = {
		.scene = scene,
		.column = first_event +
			  pmg_need_number(file, count, "index", n_leased - first_event - 1),
		.id = pmg_need_number(file, count, "id", WIRE_MAX_CPUS - 1),
		.instance = pmg_need_number(file, count, "instance", UINT16_MAX),
		.lacking = pmg_flag_at(count, "lacking"),
	};
	json_t *readings = pmg_need_list(file, count, "readings"), *reading;
	uint64_t passes = 0;
	size_t i;

	if (key.lacking && scene != WHOLE_RUN)
		return;
	json_array_foreach (readings, i, reading) {
		key.pass = pmg_need_number(file, reading, "pass", WIRE_MAX_PASSES - 1);
		passes |= PMG_BIT(key.pass);

		struct box *box = find_box(a, key);
		if (!box)
			return;
		if (!*box->counter)
			box->counter =
				pmg_pool_text(&a->merge->pool, pmg_text_at(count, "counter"));
		if (box->scale == 0)
			box->scale = json_number_value(json_object_get(count, "scale"));
		add_reading(a, box, reading);
	}
	if (!passes || (scene != WHOLE_RUN && passes != 1))
		pmg_file_reject(file, "readings");
	if (scene == WHOLE_RUN) {
		uint64_t *known = &a->node->passes[key.column];
		a->passes_differ |= *known && *known != passes;
		*known = passes;
	}
}

/* Regions */

struct region_key {
	const char *name;
	unsigned pass;
	size_t index;
};

static int compare_regions(const void *left, const void *right)
{
	const struct region_key *a = left, *b = right;

	return strcmp(a->name, b->name) ?: (int)a->pass - (int)b->pass;
}

static struct pmg_job_region *find_region(struct adding *a, json_t *json)
{
	struct pmg_merge *merge = a->merge;
	struct pmg_job *job = &merge->job;
	struct region_key key = { pmg_need_text(a->file, json, "name"),
				  pmg_need_number(a->file, json, "pass", merge->n_sections - 1),
				  job->n_regions };
	struct region_key **found = tfind(&key, &merge->region_tree, compare_regions);
	if (found)
		return &job->regions[(*found)->index];

	struct region_key *copy = pmg_pool_alloc(&merge->pool, 1, sizeof(*copy));
	struct pmg_job_region *region =
		copy ? MERGE_APPEND(merge, job->regions, job->n_regions) : NULL;
	if (!region)
		return NULL;
	*copy = key;
	copy->name = region->name = pmg_pool_text(&merge->pool, key.name);
	region->pass = key.pass;
	merge->pool.out_of_memory |= !tsearch(copy, &merge->region_tree, compare_regions);
	return region;
}

static void add_visit(struct adding *a, json_t *json)
{
	struct pmg_job_region *region = find_region(a, json);
	uint64_t calls = pmg_need_number(a->file, json, "calls", INT64_MAX);
	if (!region)
		return;

	region->calls += calls;
	region->migrated += pmg_number_at(json, "migrated");
	region->preempted += pmg_number_at(json, "preempted");
	region->preempted_is_unknown |= json_is_null(json_object_get(json, "preempted"));
	region->n_threads += pmg_number_at(json, "threads");

	struct box *threads =
		find_box(a, (struct box){ (uint32_t)(region - a->merge->job.regions) + 1, PRESENCE,
					  .instance = 1 });
	add_stretch(a, threads, (struct pmg_stretch){ .raw = pmg_number_at(json, "threads") });

	struct pmg_visit *visit =
		calls ? MERGE_APPEND(a->merge, region->visits, region->n_visits) : NULL;
	if (visit)
		*visit = (struct pmg_visit){ a->merge->job.n_ranks - 1, calls,
					     pmg_need_real(a->file, json, "seconds") };
}

/* Threads run side by side, so their times must not add up on one CPU. A region's are adjacent. */
static void next_stand_in(struct adding *a, uint32_t scene)
{
	a->stand_in = scene == a->scene ? a->stand_in + 1 : a->first_stand_in;
	a->scene = scene;
	if (a->stand_in >= a->node->n_stand_ins)
		a->node->n_stand_ins = a->stand_in + 1;
}

static void add_entry(struct adding *a, json_t *entry, const struct wire_cpuset *measured)
{
	struct pmg_merge *merge = a->merge;
	struct pmg_job_region *region = find_region(a, entry);
	uint64_t cpu = pmg_number_at(entry, "cpu");
	json_t *count;
	size_t i;

	if (!region || !pmg_number_at(entry, "calls") ||
	    !(merge->is_of_threads || (cpu < WIRE_MAX_CPUS && wire_cpuset_has(measured, cpu))))
		return;

	uint32_t scene = (uint32_t)(region - merge->job.regions) + 1;
	size_t first = merge->regions_take_turns ? merge->sections[region->pass].first_event : 0;
	if (merge->is_of_threads)
		next_stand_in(a, scene);
	find_box(a, (struct box){ scene, PRESENCE, (uint32_t)cpu });
	json_array_foreach (pmg_need_list(a->file, entry, "counts"), i, count)
		add_count(a, scene, first, count);
}

/* The host */

static uint32_t domain_at(struct pmg_file *file, json_t *list, size_t index, const char *key)
{
	json_t *json = json_array_get(list, index);
	json_int_t number = json_integer_value(json);

	if (json_is_integer(json) && number >= 0 && number < WIRE_MAX_CPUS)
		return (uint32_t)number;
	pmg_file_reject(file, key);
	return 0;
}

static void read_topology(struct pmg_merge *merge, struct node *node, struct pmg_file *file)
{
	json_t *topology = json_object_get(file->root, "topology");
	size_t n = json_array_size(pmg_need_list(file, topology, "cpu"));

	node->cpus = pmg_pool_alloc(&merge->pool, n, sizeof(*node->cpus));
	node->n_cpus = node->cpus ? n : 0;
	for (unsigned scope = 0; scope <= PMG_N_SCOPES; scope++) {
		json_t *list = pmg_need_list(
			file, topology, scope < PMG_N_SCOPES ? pmg_scope_names[scope] : "node");
		for (size_t i = 0; i < node->n_cpus; i++)
			*(scope < PMG_N_SCOPES ? &node->cpus[i].domain[scope]
					       : &node->cpus[i].node) =
				domain_at(file, list, i, "topology");
	}
	for (size_t i = 1; i < node->n_cpus; i++)
		if (node->cpus[i].domain[PMG_SCOPE_CPU] <= node->cpus[i - 1].domain[PMG_SCOPE_CPU])
			pmg_file_reject(file, "topology");
}

static void meet_node(struct adding *a)
{
	struct node *node = a->node;
	json_t *root = a->file->root;
	unsigned n_passes = pmg_need_number(a->file, root, "passes", WIRE_MAX_PASSES);
	unsigned n_runs = pmg_flag_at(root, "replayed") ? pmg_number_at(root, "runs") : 0;

	if (node->first_file) {
		a->passes_differ = n_passes != node->n_passes || !n_runs != !node->n_runs;
		return;
	}
	node->first_file = pmg_pool_text(&a->merge->pool, a->file->path);
	node->n_passes = n_passes;
	node->n_runs = n_runs;
	node->passes = pmg_pool_alloc(&a->merge->pool, a->merge->n_events, sizeof(*node->passes));
	read_topology(a->merge, node, a->file);
}

int pmg_merge_counts(struct pmg_merge *merge, struct node *node, struct pmg_file *file,
		     struct pmg_error *err)
{
	json_t *root = file->root, *json, *cpus = pmg_need_list(file, root, "cpus");
	double seconds = pmg_need_real(file, root, "seconds");
	uint64_t end = pmg_number_at(root, "end_ns"), length = (uint64_t)(seconds * 1e9 + 0.5);
	struct adding a = { merge, node, file, .first_stand_in = (uint32_t)node->n_stand_ins };
	struct wire_cpuset measured = { 0 };
	size_t i;

	end = end > length ? end : length;
	a.window = (struct pmg_stretch){ strtoull(pmg_need_text(file, root, "daemon"), NULL, 16),
					 end - length,
					 end,
					 0,
					 length,
					 length };
	meet_node(&a);
	if (merge->pool.out_of_memory)
		return pmg_no_memory(err);

	if (merge->is_of_threads)
		find_box(&a, (struct box){ WHOLE_RUN, PRESENCE });
	for (i = 0; i < json_array_size(cpus); i++) {
		uint32_t cpu = domain_at(file, cpus, i, "cpus");
		wire_cpuset_add(&measured, cpu);
		find_box(&a, (struct box){ WHOLE_RUN, PRESENCE, cpu });
	}
	json_array_foreach (json_object_get(root, "counts"), i, json)
		if (!merge->n_own_events ||
		    strcmp(pmg_text_at(json, "scope"), PMG_SCOPE_COMMAND_NAME) != 0)
			add_count(&a, WHOLE_RUN, 0, json);
	merge->regions_take_turns |= pmg_number_at(json_object_get(root, "markers"), "passes") > 1;
	json_array_foreach (json_object_get(root, "region_totals"), i, json)
		add_visit(&a, json);
	json_array_foreach (json_object_get(root, "regions"), i, json)
		add_entry(&a, json, &measured);

	struct pmg_stretch *window = MERGE_APPEND(merge, node->windows, node->n_windows);
	if (window)
		*window = a.window;
	if (node->n_stand_ins > WIRE_MAX_CPUS)
		return pmg_fail(
			err, -EINVAL,
			"with %s, host %s has over %d marked threads; report fewer files at once",
			file->path, node->name, WIRE_MAX_CPUS);
	if (a.passes_differ && !file->bad_key)
		return pmg_fail(err, -EINVAL,
				"%s splits the events into other passes than %s of the same host; "
				"report them apart",
				file->path, node->first_file);
	return pmg_file_check(file, err);
}
