/* Takes in one rank after another, if it belongs to the job. */
#include "client/stored/merge/merge.h"

#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <string.h>

#include "client/analysis/analysis.h"
#include "client/result/empty_pair.h"

#define MAX_KINDS_OF_WARNING 32

struct pmg_merge *pmg_merge_new(bool any_job)
{
	struct pmg_merge *merge PMG_CLEANUP(pmg_merge_freep) = calloc(1, sizeof(*merge));

	if (!merge)
		return NULL;
	merge->any_job = any_job;
	merge->first_end = INFINITY;
	merge->result = pmg_result_new(NULL);
	if (!merge->result)
		return NULL;
	merge->result->job = calloc(1, sizeof(*merge->result->job));
	return merge->result->job ? PMG_TAKE(merge) : NULL;
}

static void leave_name(void *name)
{
	(void)name;
}

void pmg_merge_free(struct pmg_merge *merge)
{
	if (!merge)
		return;
	for (size_t i = 0; i < merge->n_hosts; i++)
		pmg_clear_host(merge->hosts[i]);
	free(merge->hosts);
	free(merge->warnings);
	tdestroy(merge->host_names, leave_name);
	tdestroy(merge->rank_names, leave_name);
	tdestroy(merge->region_names, leave_name);
	pmg_arena_clear(&merge->arena);
	pmg_result_free(merge->result);
	free(merge);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

const struct name *pmg_find_name(void *const *tree, const char *text)
{
	struct name **found = tfind(&(struct name){ text }, tree, compare_names);

	return found ? *found : NULL;
}

void pmg_add_name(struct pmg_merge *merge, void **tree, const char *text, size_t index)
{
	struct name *name;

	if (!PMG_ARENA_ARRAY(&merge->arena, name, 1))
		return;
	*name = (struct name){ text, index };

	struct name **kept = tsearch(name, tree, compare_names);
	if (kept)
		(*kept)->index = index;
	else
		merge->arena.out_of_memory = true;
}

/* Whether a rank belongs to the job */

static void begin_job(struct pmg_merge *merge, const struct pmg_result *rank, const char *path)
{
	struct pmg_result *result = merge->result;

	merge->first_file = pmg_arena_text(&merge->arena, path);
	result->source = pmg_arena_text(&result->arena, rank->source);
	pmg_result_set_command(result, rank->command, rank->n_command_words);
	pmg_result_set_launch(result, &rank->launch);
}

static int check_launch(struct pmg_merge *merge, const struct pmg_result *rank, const char *path,
			struct pmg_error *err)
{
	const struct pmg_launch *ours = &merge->result->launch, *theirs = &rank->launch;

	merge->commands_differ |= !pmg_have_same_command(merge->result, rank);
	if ((ours->rank < 0 || theirs->rank < 0) && !merge->any_job)
		return pmg_fail(
			err, -EINVAL,
			"%s is the result of a whole run, and not of a rank that a launcher "
			"started; report it apart, or give --any-job to add it to the ranks",
			theirs->rank < 0 ? path : merge->first_file);
	if (strcmp(theirs->job, ours->job) == 0 && strcmp(theirs->step, ours->step) == 0 &&
	    theirs->size == ours->size)
		return 0;

	merge->jobs_differ = true;
	if (merge->any_job)
		return 0;
	return pmg_fail(err, -EINVAL,
			"%s is of another job ('%s', step '%s', %" PRId64 " ranks) than %s ('%s', "
			"step '%s', %" PRId64 " ranks); report them apart, or give --any-job",
			path, theirs->job, theirs->step, theirs->size, merge->first_file, ours->job,
			ours->step, ours->size);
}

/* Without a rank, a result is known by where and when it ended. */
static bool was_given_before(struct pmg_merge *merge, const struct pmg_result *rank)
{
	const struct pmg_launch *launch = &rank->launch;
	const struct pmg_host *host = rank->hosts;
	const char *name;

	if (launch->rank >= 0)
		name = pmg_arena_format(&merge->arena, "%" PRId64 " %s %s", launch->rank,
					launch->job, launch->step);
	else
		name = pmg_arena_format(&merge->arena, "at %s %" PRIx64 " %" PRIu64 " %a",
					host->name, host->daemon, host->end_ns, host->seconds);
	if (pmg_find_name(&merge->rank_names, name))
		return true;
	pmg_add_name(merge, &merge->rank_names, name, 0);
	return false;
}

/* The first rank that measured gives the job its columns, and the others must have the same. */
static int check_columns(struct pmg_merge *merge, const struct pmg_result *rank, const char *path,
			 struct pmg_error *err)
{
	struct pmg_result *result = merge->result;

	if (!result->schema) {
		merge->defining_file = pmg_arena_text(&merge->arena, path);
		result->schema = pmg_schema_share(rank->schema);
		result->source = pmg_arena_text(&result->arena, rank->source);
		result->arch = pmg_arena_text(&result->arena, rank->arch);
		result->brand = pmg_arena_text(&result->arena, rank->brand);
		result->base_hz = rank->base_hz;
	}
	if (strcmp(rank->source, result->source) != 0)
		return pmg_fail(err, -EINVAL,
				"%s is from the source %s, and %s from %s; report them apart", path,
				rank->source, merge->defining_file, result->source);
	if (strcmp(rank->arch, result->arch) != 0 || strcmp(rank->brand, result->brand) != 0)
		return pmg_fail(err, -EINVAL,
				"%s is of another processor (%s) than %s (%s); report them apart",
				path, rank->brand, merge->defining_file, result->brand);
	if (!pmg_schema_equal(rank->schema, result->schema))
		return pmg_fail(err, -EINVAL,
				"%s has other events or formulas than %s; report them apart", path,
				merge->defining_file);

	if (rank->n_regions && result->n_regions &&
	    rank->markers.n_passes != result->markers.n_passes)
		return pmg_fail(
			err, -EINVAL,
			"the groups of %s took other turns in its regions than those of the "
			"files before it; report them apart",
			path);
	if (rank->n_regions)
		result->markers.n_passes = rank->markers.n_passes;
	pmg_empty_pair_join(result, rank);
	return 0;
}

/* Taking a rank in */

/* Empty if it has a count. With markers, the perf source has counts only in regions. */
static const char *why_unmeasured(const struct pmg_numbers *numbers)
{
	const struct pmg_result *rank = numbers->result;

	if (rank->n_regions)
		return "";
	for (size_t c = 0; c < rank->schema->n_events; c++)
		for (size_t i = 0; i < numbers->parts[c].n_boxes; i++)
			if (numbers->parts[c].boxes[i].number.status != PMG_UNAVAILABLE)
				return "";
	return *numbers->totals[0].reason ? numbers->totals[0].reason : "it has no counts";
}

static const char *list_cpus(struct pmg_result *result, const struct pmg_result *rank)
{
	char *list PMG_AUTO_FREE = pmg_host_measured_cpus(rank->hosts);

	result->arena.out_of_memory |= !list;
	return pmg_arena_text(&result->arena, list);
}

static void note_warning(struct pmg_merge *merge, const struct pmg_warning *warning,
			 const char *file)
{
	struct rank_warning *known = merge->warnings;

	while (known < merge->warnings + merge->n_warnings &&
	       strcmp(known->kind, warning->kind) != 0)
		known++;
	if (known < merge->warnings + merge->n_warnings) {
		known->n_ranks++;
		return;
	}
	if (merge->n_warnings == MAX_KINDS_OF_WARNING)
		return;
	known = PMG_RESULT_APPEND(merge->result, merge->warnings, merge->n_warnings);
	if (known)
		*known = (struct rank_warning){ pmg_arena_text(&merge->arena, warning->kind),
						pmg_arena_text(&merge->arena, warning->text), file,
						1 };
}

static void note_caveats(struct pmg_merge *merge, const struct pmg_result *rank, const char *file)
{
	for (size_t i = 0; i < rank->n_warnings; i++)
		note_warning(merge, &rank->warnings[i], file);
	if (rank->was_killed)
		pmg_result_warn(
			merge->result,
			(struct pmg_warning){
				.text = pmg_arena_format(
					&merge->arena,
					"%s is a timeline without its result. Its samples were "
					"added up, and it is taken to have been killed. "
					"Its counts are those of the CPUs, whoever did the work",
					file) });

	if (rank->started == 0)
		return;
	double end = rank->started + rank->run.seconds * (rank->hosts->n_runs ?: 1);
	if (rank->started > merge->last_start) {
		merge->last_start = rank->started;
		merge->last_file = file;
	}
	if (end < merge->first_end) {
		merge->first_end = end;
		merge->earliest_file = file;
	}
}

static int add_rank(struct pmg_merge *merge, const struct pmg_result *rank, const char *path,
		    struct pmg_error *err)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear) = { 0 };
	struct pmg_result *result = merge->result;

	if (pmg_analyse(rank, &rank->run, &numbers) < 0)
		return pmg_no_memory(err);
	const char *unmeasured = why_unmeasured(&numbers);
	int r = *unmeasured ? 0 : check_columns(merge, rank, path, err);
	if (r < 0)
		return r;

	struct merging_host *host = pmg_find_host(merge, rank, !*unmeasured);
	struct pmg_rank *added =
		PMG_RESULT_APPEND(result, result->job->ranks, result->job->n_ranks);
	if (!host || !added)
		return pmg_no_memory(err);
	host->host.n_ranks++;
	*added = (struct pmg_rank){
		.number = rank->launch.rank,
		.host = host->index,
		.file = pmg_arena_text(&result->arena, path),
		.cpus = list_cpus(result, rank),
		.unmeasured = pmg_arena_text(&result->arena, unmeasured),
		.seconds = rank->run.seconds,
		.exit_status = rank->exit_status,
	};
	note_caveats(merge, rank, added->file);
	if (*unmeasured)
		return 0;

	if (!PMG_ARENA_ARRAY(&result->arena, added->totals, rank->schema->n_columns))
		return pmg_no_memory(err);
	for (size_t c = 0; c < rank->schema->n_columns; c++)
		added->totals[c] = pmg_result_keep_number(result, numbers.totals[c]);
	return pmg_add_to_host(merge, host, rank, added->file, err);
}

static int add(struct pmg_merge *merge, const struct pmg_result *rank, const char *path,
	       struct pmg_error *err)
{
	struct pmg_job *job = merge->result->job;
	int64_t number = rank->launch.rank;
	int r = 0;

	if (rank->job)
		return pmg_fail(err, -EINVAL,
				"%s is merged already, and no longer tells which counts others may "
				"share; give the ranks' own files",
				path);
	if (rank->repeats)
		return pmg_fail(
			err, -EINVAL,
			"%s is the mean of repeats, which cannot be added to other results; "
			"report it apart, or measure without -r",
			path);
	if (merge->first_file)
		r = check_launch(merge, rank, path, err);
	else
		begin_job(merge, rank, path);
	if (r < 0)
		return r;
	if (!was_given_before(merge, rank))
		return add_rank(merge, rank, path, err);
	if (number < 0)
		return pmg_fail(err, -EINVAL, "%s repeats a result that was given before", path);

	struct pmg_rank_range *again =
		PMG_RESULT_APPEND(merge->result, job->duplicates, job->n_duplicates);
	if (again)
		*again = (struct pmg_rank_range){ number, number };
	return 0;
}

static bool is_out_of_memory(const struct pmg_merge *merge)
{
	return merge->arena.out_of_memory || merge->result->arena.out_of_memory;
}

int pmg_merge_add(struct pmg_merge *merge, const struct pmg_result *rank, const char *path,
		  struct pmg_error *err)
{
	int r = add(merge, rank, path, err);

	return is_out_of_memory(merge) ? pmg_no_memory(err) : r;
}

int pmg_merge_finish(struct pmg_merge *merge, struct pmg_result **job, struct pmg_error *err)
{
	struct pmg_result *result = merge->result;

	result->schema = result->schema ?: pmg_schema_new(0, 0, 0);
	if (!result->schema)
		return pmg_no_memory(err);
	int r = pmg_join_hosts(merge, err);
	if (r < 0)
		return r;

	pmg_summarise_job(merge);
	if (is_out_of_memory(merge))
		return pmg_no_memory(err);
	*job = PMG_TAKE(merge->result);
	return 0;
}
