/* Takes in one file after another, and keeps of each only what the job needs. */
#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "client/report/words.h"
#include "client/stored/state.h"

#define MAX_MARKER_WARNINGS 32

struct pmg_merge *pmg_merge_new(bool any_job)
{
	struct pmg_merge *merge = calloc(1, sizeof(*merge));
	if (!merge)
		return NULL;

	struct pmg_job *job = &merge->job;
	merge->any_job = any_job;
	job->pool = &merge->pool;
	job->id = job->step = job->source = job->arch = job->brand = "";
	return merge;
}

static void is_in_pool(void *item)
{
	(void)item;
}

static void free_node(struct node *node)
{
	tdestroy(node->tree, is_in_pool);
	for (size_t i = 0; i < node->n_boxes; i++)
		free(node->boxes[i]->stretches);
	free(node->boxes);
	free(node->windows);
}

void pmg_merge_free(struct pmg_merge *merge)
{
	if (!merge)
		return;

	struct pmg_job *job = &merge->job;
	for (size_t i = 0; i < merge->n_nodes; i++)
		free_node(merge->nodes[i]);
	for (size_t i = 0; i < merge->n_sections; i++)
		for (size_t m = 0; m < merge->sections[i].group.n_metrics; m++)
			pmg_formula_free(merge->sections[i].group.metrics[m].formula);
	for (size_t i = 0; i < job->n_regions; i++)
		free(job->regions[i].visits);
	for (size_t i = 0; i < job->n_hosts; i++)
		free(job->hosts[i].parts);
	tdestroy(merge->node_tree, is_in_pool);
	tdestroy(merge->rank_tree, is_in_pool);
	tdestroy(merge->region_tree, is_in_pool);
	json_decref(merge->groups);
	json_decref(merge->command);
	free(merge->nodes);
	free(merge->marker_warnings);
	free(job->ranks);
	free(job->regions);
	free(job->missing);
	free(job->duplicates);
	free(job->warnings);
	pmg_pool_clear(&merge->pool);
	free(merge);
}

static int compare_nodes(const void *a, const void *b)
{
	return strcmp(((const struct node *)a)->name, ((const struct node *)b)->name);
}

static struct node *find_node(struct pmg_merge *merge, const char *name)
{
	struct node **found = tfind(&(struct node){ name }, &merge->node_tree, compare_nodes);
	if (found)
		return *found;

	struct node *node = pmg_pool_alloc(&merge->pool, 1, sizeof(*node));
	struct node **slot = node ? MERGE_APPEND(merge, merge->nodes, merge->n_nodes) : NULL;
	if (!slot)
		return NULL;
	*slot = node;
	*node = (struct node){ pmg_pool_text(&merge->pool, name), .index = merge->n_nodes - 1 };
	return tsearch(node, &merge->node_tree, compare_nodes) ? node : NULL;
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Without a rank, a result is known by where and when it ended. */
static bool is_repeated(struct pmg_merge *merge, json_t *root, const char *host, int64_t rank)
{
	json_t *launch = json_object_get(root, "job");
	const char *key =
		rank >= 0 ? pmg_pool_format(&merge->pool, "%" PRId64 " %s %s", rank,
					    pmg_text_at(launch, "id"), pmg_text_at(launch, "step"))
			  : pmg_pool_format(&merge->pool, "at %s %s %" PRIu64 " %a", host,
					    pmg_text_at(root, "daemon"),
					    pmg_number_at(root, "end_ns"),
					    json_number_value(json_object_get(root, "seconds")));

	if (tfind(key, &merge->rank_tree, compare_texts))
		return true;
	merge->pool.out_of_memory |= !tsearch(key, &merge->rank_tree, compare_texts);
	return false;
}

static void begin_job(struct pmg_merge *merge, struct pmg_file *file)
{
	struct pmg_job *job = &merge->job;
	json_t *launch = json_object_get(file->root, "job");

	merge->first_file = pmg_pool_text(&merge->pool, file->path);
	merge->command = json_incref(json_object_get(file->root, "command"));
	job->id = pmg_pool_text(&merge->pool, pmg_text_at(launch, "id"));
	job->step = pmg_pool_text(&merge->pool, pmg_text_at(launch, "step"));
	job->size = (int64_t)pmg_number_at(launch, "ranks");
	job->source = pmg_pool_text(&merge->pool, pmg_text_at(file->root, "source"));
	job->command =
		pmg_pool_alloc(&merge->pool, json_array_size(merge->command) + 1, sizeof(char *));
	for (size_t i = 0; job->command && i < json_array_size(merge->command); i++)
		job->command[i] = pmg_pool_text(
			&merge->pool, json_string_value(json_array_get(merge->command, i)));
}

static int check_job(struct pmg_merge *merge, const struct pmg_file *file, struct pmg_error *err)
{
	const struct pmg_job *job = &merge->job;
	json_t *launch = json_object_get(file->root, "job");
	const char *id = pmg_text_at(launch, "id"), *step = pmg_text_at(launch, "step");
	int64_t size = (int64_t)pmg_number_at(launch, "ranks");

	merge->commands_differ |=
		!json_equal(merge->command, json_object_get(file->root, "command"));
	if (strcmp(id, job->id) == 0 && strcmp(step, job->step) == 0 && size == job->size)
		return 0;
	merge->jobs_differ = true;
	if (merge->any_job)
		return 0;
	return pmg_fail(err, -EINVAL,
			"%s is of another job ('%s', step '%s', %" PRId64 " ranks) than %s ('%s', "
			"step '%s', %" PRId64 " ranks); report them apart, or give --any-job",
			file->path, id, step, size, merge->first_file, job->id, job->step,
			job->size);
}

/* NULL if it has a count. With markers, the perf source has counts only in regions. */
static const char *why_unmeasured(json_t *root)
{
	json_t *counts = json_object_get(root, "counts"), *count;
	size_t i;

	json_array_foreach (counts, i, count)
		if (strcmp(pmg_text_at(count, "status"), "unavailable") != 0)
			return NULL;
	if (json_array_size(json_object_get(root, "regions")))
		return NULL;

	const char *reason = pmg_text_at(json_array_get(counts, 0), "reason");
	return *reason ? reason : "it has no counts";
}

static const char *list_cpus(struct pmg_merge *merge, json_t *cpus)
{
	unsigned *numbers PMG_AUTO_FREE = calloc(json_array_size(cpus) + 1, sizeof(*numbers));

	for (size_t i = 0; numbers && i < json_array_size(cpus); i++)
		numbers[i] = (unsigned)json_integer_value(json_array_get(cpus, i));
	char *text PMG_AUTO_FREE =
		numbers ? pmg_format_ranges(numbers, json_array_size(cpus)) : NULL;
	merge->pool.out_of_memory |= !text;
	return pmg_pool_text(&merge->pool, text);
}

static void note_warning(struct pmg_merge *merge, const struct pmg_rank *rank, json_t *json)
{
	const char *kind = pmg_pool_text(&merge->pool, pmg_text_at(json, "kind"));

	for (size_t i = 0; i < merge->n_marker_warnings; i++) {
		if (strcmp(merge->marker_warnings[i].kind, kind) == 0) {
			merge->marker_warnings[i].n_ranks++;
			return;
		}
	}
	struct marker_warning *warning =
		merge->n_marker_warnings < MAX_MARKER_WARNINGS
			? MERGE_APPEND(merge, merge->marker_warnings, merge->n_marker_warnings)
			: NULL;
	if (warning)
		*warning = (struct marker_warning){
			kind, pmg_pool_text(&merge->pool, pmg_text_at(json, "text")), rank->file, 1
		};
}

static int add_rank(struct pmg_merge *merge, struct pmg_file *file, const char *host,
		    int64_t number, struct pmg_error *err)
{
	json_t *root = file->root, *json;
	struct node *node = find_node(merge, host);
	struct pmg_rank *rank = MERGE_APPEND(merge, merge->job.ranks, merge->job.n_ranks);
	size_t i;

	if (!node || !rank)
		return pmg_no_memory(err);
	node->n_ranks++;
	*rank = (struct pmg_rank){
		.number = number,
		.host = node->index,
		.file = pmg_pool_text(&merge->pool, file->path),
		.cpus = list_cpus(merge, json_object_get(root, "cpus")),
		.unmeasured = pmg_pool_text(&merge->pool, why_unmeasured(root)),
		.seconds = pmg_need_real(file, root, "seconds"),
		.exit_status = (int)pmg_need_number(file, root, "exit_status", 255),
	};
	const char **warning =
		pmg_flag_at(root, "killed")
			? MERGE_APPEND(merge, merge->job.warnings, merge->job.n_warnings)
			: NULL;
	if (warning)
		*warning = pmg_pool_format(
			&merge->pool,
			"%s is a timeline without its result. Its samples were added "
			"up, and it is taken to have been killed",
			file->path);
	if (*rank->unmeasured)
		return pmg_file_check(file, err);

	int r = pmg_merge_define(merge, file, err);
	if (r < 0)
		return r;
	rank->totals = pmg_merge_read_totals(merge, file, json_object_get(root, "totals"));
	json_array_foreach (json_object_get(json_object_get(root, "markers"), "warnings"), i, json)
		note_warning(merge, rank, json);
	return pmg_merge_counts(merge, node, file, err);
}

static int add_file(struct pmg_merge *merge, struct pmg_file *file, struct pmg_error *err)
{
	json_t *launch = json_object_get(file->root, "job");
	bool is_merged = json_object_get(file->root, "merged");

	if (merge->first_file && (is_merged || merge->is_read_back))
		return pmg_fail(err, -EINVAL,
				"%s is merged already, and no longer tells which counts others may "
				"share; give the ranks' own files",
				is_merged ? file->path : merge->first_file);
	if (!merge->first_file)
		begin_job(merge, file);
	if (is_merged)
		return pmg_merge_read_back(merge, file, err);

	const char *host = pmg_need_text(file, json_object_get(file->root, "machine"), "host");
	int64_t number = json_object_get(launch, "rank")
				 ? (int64_t)pmg_need_number(file, launch, "rank", INT32_MAX)
				 : -1;
	int r = pmg_file_check(file, err) ?: check_job(merge, file, err);
	if (r < 0)
		return r;
	if (!is_repeated(merge, file->root, host, number))
		return add_rank(merge, file, host, number, err);
	if (number < 0)
		return pmg_fail(err, -EINVAL, "%s repeats a result that was given before",
				file->path);

	struct pmg_ranks *again =
		MERGE_APPEND(merge, merge->job.duplicates, merge->job.n_duplicates);
	if (again)
		*again = (struct pmg_ranks){ number, number };
	return 0;
}

int pmg_merge_add_open(struct pmg_merge *merge, struct pmg_file *file, struct pmg_error *err)
{
	int r = add_file(merge, file, err);

	return merge->pool.out_of_memory ? pmg_no_memory(err) : r;
}

int pmg_merge_add(struct pmg_merge *merge, const char *path, struct pmg_error *err)
{
	struct pmg_file file PMG_CLEANUP(pmg_file_close) = { 0 };

	return pmg_file_open(&file, path, err) ?: pmg_merge_add_open(merge, &file, err);
}

int pmg_merge_finish(struct pmg_merge *merge, const struct pmg_job **job, struct pmg_error *err)
{
	if (!merge->is_read_back) {
		int r = pmg_merge_compute(merge, err);
		if (r < 0)
			return r;
		pmg_merge_summarise(merge);
	}
	if (!merge->pool.out_of_memory)
		pmg_job_spread(&merge->job);
	if (merge->pool.out_of_memory)
		return pmg_no_memory(err);
	*job = &merge->job;
	return 0;
}
