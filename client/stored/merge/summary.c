/* The job as a whole: its ranks in order, those that are missing, and its warnings. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "client/stored/merge/merge.h"

#define MAX_RANGES_NAMED 24
/* Launchers take a moment to start all ranks, and the clocks of two hosts differ a little. */
#define LAUNCH_SECONDS 0.5

/* Takes a format and its arguments. */
#define WARN(result, ...)                             \
	pmg_result_warn(result, (struct pmg_warning){ \
					.text = pmg_arena_format(&(result)->arena, __VA_ARGS__) })

static int compare_ranks(const void *left, const void *right, void *ranks)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const struct pmg_rank *all = ranks;

	return PMG_COMPARE(all[a].number, all[b].number) ?: PMG_COMPARE(a, b);
}

static int compare_visits(const void *a, const void *b)
{
	return PMG_COMPARE(((const struct pmg_visit *)a)->rank,
			   ((const struct pmg_visit *)b)->rank);
}

static bool sort_ranks(struct pmg_result *result)
{
	struct pmg_job *job = result->job;
	size_t n = job->n_ranks;
	size_t *order PMG_AUTO_FREE = calloc(n + 1, sizeof(*order));
	size_t *new_index PMG_AUTO_FREE = calloc(n + 1, sizeof(*new_index));
	struct pmg_rank *sorted PMG_AUTO_FREE = calloc(n + 1, sizeof(*sorted));

	if (!order || !new_index || !sorted)
		return false;
	for (size_t i = 0; i < n; i++)
		order[i] = i;
	qsort_r(order, n, sizeof(*order), compare_ranks, job->ranks);
	for (size_t i = 0; i < n; i++) {
		sorted[i] = job->ranks[order[i]];
		new_index[order[i]] = i;
	}
	memcpy(job->ranks, sorted, n * sizeof(*sorted));

	for (size_t r = 0; r < result->n_regions; r++) {
		struct pmg_section *region = &result->regions[r];

		for (size_t i = 0; i < region->n_visits; i++)
			region->visits[i].rank = new_index[region->visits[i].rank];
		if (region->n_visits)
			qsort(region->visits, region->n_visits, sizeof(*region->visits),
			      compare_visits);
	}
	return true;
}

/* They lie below the job's size or, if that is not known, below its highest rank. */
static void find_missing(struct pmg_result *result)
{
	struct pmg_job *job = result->job;
	int64_t next = 0;

	for (size_t i = 0; i <= job->n_ranks; i++) {
		int64_t number = i < job->n_ranks ? job->ranks[i].number : result->launch.size;
		struct pmg_rank_range *gap =
			number > next ? PMG_RESULT_APPEND(result, job->missing, job->n_missing)
				      : NULL;

		if (gap)
			*gap = (struct pmg_rank_range){ next, number - 1 };
		if (number >= next)
			next = number + 1;
	}
}

static int compare_ranges(const void *a, const void *b)
{
	return PMG_COMPARE(((const struct pmg_rank_range *)a)->first,
			   ((const struct pmg_rank_range *)b)->first);
}

static size_t join_ranges(struct pmg_rank_range *ranges, size_t n)
{
	size_t n_kept = 1;

	if (!n)
		return 0;
	qsort(ranges, n, sizeof(*ranges), compare_ranges);
	for (size_t i = 1; i < n; i++) {
		if (ranges[i].first <= ranges[n_kept - 1].last + 1)
			ranges[n_kept - 1].last = ranges[i].last;
		else
			ranges[n_kept++] = ranges[i];
	}
	return n_kept;
}

static void warn_of_ranks(struct pmg_result *result, const char *what,
			  const struct pmg_rank_range *ranges, size_t n)
{
	char list[MAX_RANGES_NAMED * sizeof(",2147483647-2147483647")] = "";
	size_t length = 0;
	int64_t n_ranks = 0;

	for (size_t i = 0; i < n; i++) {
		n_ranks += ranges[i].last - ranges[i].first + 1;
		if (i >= MAX_RANGES_NAMED)
			continue;
		length +=
			(size_t)sprintf(list + length, "%s%d", i ? "," : "", (int)ranges[i].first);
		if (ranges[i].last > ranges[i].first)
			length += (size_t)sprintf(list + length, "-%d", (int)ranges[i].last);
	}
	if (n)
		WARN(result, "%s (%" PRId64 "): %s%s", what, n_ranks, list,
		     n > MAX_RANGES_NAMED ? ",... JSON lists all" : "");
}

static void fill_unmeasured(struct pmg_result *result)
{
	struct pmg_job *job = result->job;
	size_t n_columns = result->schema->n_columns;
	const struct pmg_rank *example = NULL;

	for (struct pmg_rank *rank = job->ranks; rank < job->ranks + job->n_ranks; rank++) {
		if (!*rank->unmeasured)
			continue;
		job->n_unmeasured++;
		example = example ?: rank;
		if (!PMG_ARENA_ARRAY(&result->arena, rank->totals, n_columns))
			return;
		for (size_t c = 0; c < n_columns; c++)
			rank->totals[c] = pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE,
							     rank->unmeasured);
	}
	if (example)
		WARN(result,
		     "ranks that measured nothing and are in no sum (%zu), such as that of %s on %s: %s",
		     job->n_unmeasured, example->file, result->hosts[example->host].name,
		     example->unmeasured);
}

/* A rank's time is its own, whoever else its counters saw. */
static void find_shared_columns(const struct pmg_merge *merge)
{
	struct pmg_result *result = merge->result;
	const struct pmg_schema *schema = result->schema;

	if (!PMG_ARENA_ARRAY(&result->arena, result->job->is_shared, schema->n_columns))
		return;
	for (size_t c = 0; c < schema->n_columns; c++) {
		const struct pmg_column *column = &schema->columns[c];
		unsigned scope = column->is_metric ? column->metric.widest_scope : column->scope;

		result->job->is_shared[c] = pmg_is_hardware_scope(scope) &&
					    !column->metric.is_timer &&
					    (merge->shared_scopes & 1U << scope);
	}
}

static void add_up_work(struct pmg_result *result)
{
	struct pmg_job *job = result->job;

	job->work_is_known = job->n_cpus > 0;
	for (const struct pmg_host *host = result->hosts; host < result->hosts + result->n_hosts;
	     host++) {
		job->work_is_known &= host->work.is_known || !host->n_cpus;
		job->command_seconds += host->work.command_seconds;
		job->busy_seconds += pmg_host_shares(host).measured;
	}
}

static bool has_joint_peak(const struct pmg_schema *schema)
{
	for (size_t i = 0; i < schema->n_events; i++)
		if (schema->columns[i].event.is_peak &&
		    schema->columns[i].combine == PMG_COMBINE_SUM)
			return true;
	return false;
}

static void warn_of_job(const struct pmg_merge *merge)
{
	struct pmg_result *result = merge->result;
	size_t n_ranks = result->job->n_ranks;

	if (merge->jobs_differ)
		WARN(result,
		     "the results are of different jobs or steps; missing ranks are not known");
	else if (result->launch.rank >= 0 && !*result->launch.step &&
		 merge->last_start > merge->first_end + LAUNCH_SECONDS)
		WARN(result,
		     "the ranks never ran together: that of %s ended %.1f s before that of %s began; "
		     "is its file left from an earlier launch?",
		     merge->earliest_file, merge->last_start - merge->first_end, merge->last_file);
	if (merge->commands_differ)
		WARN(result, "the ranks ran different commands; that of the first file is shown");
	if (result->n_regions && (merge->shared_scopes & 1U << PMG_SCOPE_CPU))
		WARN(result,
		     "ranks shared CPUs, so a region's pre-empted pairs count each other's work");
	if (n_ranks > 1 && has_joint_peak(result->schema))
		WARN(result,
		     "the ranks' joint peaks need not have come at one time, so their sum may "
		     "be more than the job ever held");

	for (size_t i = 0; i < merge->n_warnings; i++) {
		const struct rank_warning *warning = &merge->warnings[i];
		const char *text = warning->text;

		if (n_ranks > 1)
			text = pmg_arena_format(&result->arena,
						"in %zu of %zu ranks, such as %s: %s",
						warning->n_ranks, n_ranks, warning->file, text);
		/* A rank's warning keeps its kind, since a summary's verdict goes by that. */
		pmg_result_warn(result,
				(struct pmg_warning){ .kind = warning->kind, .text = text });
	}
}

void pmg_summarise_job(struct pmg_merge *merge)
{
	struct pmg_result *result = merge->result;
	struct pmg_job *job = result->job;

	result->arena.out_of_memory |= !sort_ranks(result);
	for (size_t i = 0; i < job->n_ranks && !result->exit_status; i++)
		result->exit_status = job->ranks[i].exit_status;
	if (!merge->jobs_differ)
		find_missing(result);
	job->n_duplicates = join_ranges(job->duplicates, job->n_duplicates);
	find_shared_columns(merge);
	add_up_work(result);

	warn_of_ranks(result, "missing ranks", job->missing, job->n_missing);
	warn_of_ranks(result, "duplicate ranks, of which only the first file is merged",
		      job->duplicates, job->n_duplicates);
	fill_unmeasured(result);
	warn_of_job(merge);
}

void pmg_warn_of_other_ranks(struct pmg_result *result)
{
	const struct pmg_launch *launch = &result->launch;
	int64_t n_others = launch->size > 0 ? launch->size - 1 : launch->rank;

	if (result->job || launch->rank < 0 || n_others < 1)
		return;
	pmg_result_warn(
		result,
		(struct pmg_warning){
			PMG_OTHER_RANKS_WARNING, (uint64_t)n_others,
			pmg_arena_format(&result->arena,
					 "this is only rank %" PRId64 " of its job, and %s%" PRId64
					 " more %s missing; give all of their files for "
					 "the job's totals",
					 launch->rank, launch->size > 0 ? "" : "at least ",
					 n_others, n_others == 1 ? "is" : "are") });
}
