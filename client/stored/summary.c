/* The job as a whole: its ranks in order, those that are missing, imbalance and warnings. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "client/analysis/topdown.h"
#include "client/stored/state.h"

#define MAX_RANGES_NAMED 24
#define NOTE_PARTIAL "it leaves out the ranks that are missing or measured nothing"

static int compare_ranks(const void *left, const void *right, void *ranks)
{
	const struct pmg_rank *a = (struct pmg_rank *)ranks + *(const size_t *)left;
	const struct pmg_rank *b = (struct pmg_rank *)ranks + *(const size_t *)right;

	return a->number != b->number ? (a->number < b->number ? -1 : 1) : (a > b) - (a < b);
}

static int compare_visits(const void *left, const void *right)
{
	const struct pmg_visit *a = left, *b = right;

	return (a->rank > b->rank) - (a->rank < b->rank);
}

static bool sort_ranks(struct pmg_job *job)
{
	size_t n = job->n_ranks, *order PMG_AUTO_FREE = calloc(2 * n + 1, sizeof(*order));
	struct pmg_rank *sorted PMG_AUTO_FREE = calloc(n + 1, sizeof(*sorted));
	if (!order || !sorted)
		return false;

	size_t *places = order + n;
	for (size_t i = 0; i < n; i++)
		order[i] = i;
	qsort_r(order, n, sizeof(*order), compare_ranks, job->ranks);
	for (size_t i = 0; i < n; i++) {
		sorted[i] = job->ranks[order[i]];
		places[order[i]] = i;
	}
	memcpy(job->ranks, sorted, n * sizeof(*sorted));
	for (struct pmg_job_region *r = job->regions; r < job->regions + job->n_regions; r++) {
		for (size_t i = 0; i < r->n_visits; i++)
			r->visits[i].rank = places[r->visits[i].rank];
		if (r->n_visits)
			qsort(r->visits, r->n_visits, sizeof(*r->visits), compare_visits);
	}
	return true;
}

static void find_missing(struct pmg_merge *merge)
{
	struct pmg_job *job = &merge->job;
	int64_t next = 0;

	for (size_t i = 0; i <= job->n_ranks; i++) {
		int64_t number = i < job->n_ranks ? job->ranks[i].number : job->size;
		struct pmg_ranks *gap =
			number > next ? MERGE_APPEND(merge, job->missing, job->n_missing) : NULL;
		if (gap)
			*gap = (struct pmg_ranks){ next, number - 1 };
		next = number >= next ? number + 1 : next;
	}
}

static int compare_ranges(const void *left, const void *right)
{
	const struct pmg_ranks *a = left, *b = right;

	return (a->first > b->first) - (a->first < b->first);
}

static size_t join_ranges(struct pmg_ranks *ranges, size_t n)
{
	size_t kept = n != 0;

	if (n)
		qsort(ranges, n, sizeof(*ranges), compare_ranges);
	for (size_t i = 1; i < n; i++) {
		if (ranges[i].first <= ranges[kept - 1].last + 1)
			ranges[kept - 1].last = ranges[i].last;
		else
			ranges[kept++] = ranges[i];
	}
	return kept;
}

static void warn(struct pmg_merge *merge, const char *text)
{
	const char **slot = MERGE_APPEND(merge, merge->job.warnings, merge->job.n_warnings);

	if (slot)
		*slot = text;
}

static void warn_of_ranks(struct pmg_merge *merge, const char *what, const struct pmg_ranks *ranges,
			  size_t n)
{
	char list[MAX_RANGES_NAMED * 48] = "";
	size_t length = 0;
	int64_t n_ranks = 0;

	for (size_t i = 0; i < n; i++) {
		n_ranks += ranges[i].last - ranges[i].first + 1;
		if (i >= MAX_RANGES_NAMED)
			continue;
		length +=
			(size_t)sprintf(list + length, "%s%" PRId64, i ? "," : "", ranges[i].first);
		if (ranges[i].last > ranges[i].first)
			length += (size_t)sprintf(list + length, "-%" PRId64, ranges[i].last);
	}
	if (n)
		warn(merge,
		     pmg_pool_format(&merge->pool, "%s (%" PRId64 "): %s%s", what, n_ranks, list,
				     n > MAX_RANGES_NAMED ? ",... JSON lists all" : ""));
}

static void fill_unmeasured(struct pmg_merge *merge)
{
	struct pmg_job *job = &merge->job;
	const struct pmg_rank *example = NULL;

	for (struct pmg_rank *rank = job->ranks; rank < job->ranks + job->n_ranks; rank++) {
		job->exit_status = job->exit_status ?: rank->exit_status;
		if (!*rank->unmeasured)
			continue;
		job->n_unmeasured++;
		example = example ?: rank;
		rank->totals = pmg_pool_alloc(&merge->pool, job->n_columns, sizeof(*rank->totals));
		for (size_t c = 0; rank->totals && c < job->n_columns; c++)
			rank->totals[c] = pmg_cell_missing(rank->unmeasured);
	}
	if (example)
		warn(merge,
		     pmg_pool_format(&merge->pool,
				     "ranks that measured nothing and are in no sum (%zu), such "
				     "as that of %s on %s: %s",
				     job->n_unmeasured, example->file,
				     job->hosts[example->host].name, example->unmeasured));
}

static void mark_cells(const struct pmg_merge *merge, struct pmg_topdown *tree, unsigned depth,
		       struct pmg_cell *cells)
{
	const struct pmg_job *job = &merge->job;
	size_t n = job->n_columns - merge->n_events;
	struct pmg_total *totals PMG_AUTO_FREE = calloc(n + 1, sizeof(*totals));
	struct pmg_result result = { .metric_totals = totals, .n_metric_totals = n };

	cells += merge->n_events;
	for (size_t i = 0; totals && i < n; i++)
		totals[i].value = pmg_cell_value(&job->columns[merge->n_events + i], &cells[i]);
	if (!totals || !pmg_mark_stored(tree, job->arch, depth, &result))
		return;
	for (size_t i = 0; i < n; i++) {
		cells[i].is_above = result.marks[i].is_above;
		cells[i].is_bottleneck = result.marks[i].is_bottleneck;
		cells[i].note = totals[i].value.note;
	}
	free(result.marks);
}

static void mark_topdown(struct pmg_merge *merge)
{
	struct pmg_job *job = &merge->job;
	unsigned depth = 0;

	for (size_t c = 0; c < job->n_columns; c++)
		depth = job->columns[c].level > depth ? job->columns[c].level : depth;
	struct pmg_topdown *tree PMG_AUTO_FREE = depth ? calloc(1, sizeof(*tree)) : NULL;
	if (!tree)
		return;
	mark_cells(merge, tree, depth, job->totals);
	for (size_t i = 0; i < job->n_hosts; i++)
		mark_cells(merge, tree, depth, job->hosts[i].totals);
	for (size_t i = 0; i < job->n_regions; i++)
		mark_cells(merge, tree, depth, job->regions[i].totals);
	pmg_topdown_clear(tree);
}

static bool has_joint_peak(const struct pmg_merge *merge)
{
	for (size_t i = 0; i < merge->n_events; i++)
		if (merge->blanks[i].peak && !merge->blanks[i].averaged)
			return true;
	return false;
}

void pmg_merge_summarise(struct pmg_merge *merge)
{
	struct pmg_job *job = &merge->job;

	merge->pool.out_of_memory |= !sort_ranks(job);
	if (!merge->jobs_differ)
		find_missing(merge);
	job->n_duplicates = join_ranges(job->duplicates, job->n_duplicates);
	warn_of_ranks(merge, "missing ranks", job->missing, job->n_missing);
	warn_of_ranks(merge, "duplicate ranks, of which only the first file is merged",
		      job->duplicates, job->n_duplicates);
	fill_unmeasured(merge);
	if (merge->jobs_differ)
		warn(merge,
		     "the results are of different jobs or steps; missing ranks are not known");
	if (merge->commands_differ)
		warn(merge, "the ranks ran different commands; that of the first file is shown");
	if (merge->regions_share_cpus)
		warn(merge,
		     "ranks shared CPUs, so a region's pre-empted pairs count each other's work");
	if (job->n_ranks > 1 && has_joint_peak(merge))
		warn(merge, "the ranks' joint peaks need not have come at one time, so their sum "
			    "may be more than the job ever held");
	for (size_t i = 0; i < merge->n_marker_warnings; i++) {
		const struct marker_warning *w = &merge->marker_warnings[i];
		if (job->n_ranks == 1)
			warn(merge, w->text);
		else
			warn(merge,
			     pmg_pool_format(&merge->pool, "in %zu of %zu ranks, such as %s: %s",
					     w->n_ranks, job->n_ranks, w->file, w->text));
	}
	mark_topdown(merge);
	for (size_t c = 0; (job->n_missing || job->n_unmeasured) && c < job->n_columns; c++)
		if (pmg_cell_has_number(&job->totals[c]))
			job->totals[c].note = pmg_pool_format(&merge->pool, "%s%s" NOTE_PARTIAL,
							      job->totals[c].note,
							      *job->totals[c].note ? "; " : "");
}

static void spread_add(struct pmg_spread *spread, double value, size_t rank)
{
	if (!spread->n++)
		*spread = (struct pmg_spread){ 1, value, value, value, rank, rank };
	if (value < spread->min) {
		spread->min = value;
		spread->min_rank = rank;
	}
	if (value > spread->max) {
		spread->max = value;
		spread->max_rank = rank;
	}
	spread->mean += (value - spread->mean) / (double)spread->n;
	spread->imbalance = spread->mean > 0 ? spread->max / spread->mean - 1 : NAN;
}

void pmg_job_spread(struct pmg_job *job)
{
	job->spreads = pmg_pool_alloc(job->pool, job->n_columns, sizeof(*job->spreads));
	for (size_t i = 0; job->spreads && i < job->n_ranks; i++) {
		spread_add(&job->rank_seconds, job->ranks[i].seconds, i);
		for (size_t c = 0; c < job->n_columns; c++) {
			const struct pmg_cell *cell = &job->ranks[i].totals[c];
			if (pmg_cell_has_number(cell))
				spread_add(&job->spreads[c], cell->value, i);
			job->spreads[c].is_estimate |= cell->status == PMG_SCALED;
		}
	}
	for (struct pmg_job_region *r = job->regions; r < job->regions + job->n_regions; r++)
		for (size_t i = 0; i < r->n_visits; i++)
			spread_add(&r->seconds, r->visits[i].seconds, r->visits[i].rank);
}
