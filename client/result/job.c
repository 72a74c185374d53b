#include "client/result/job.h"

#include <math.h>
#include <stdlib.h>

void pmg_job_free(struct pmg_job *job)
{
	if (!job)
		return;
	free(job->ranks);
	free(job->missing);
	free(job->duplicates);
	free(job);
}

static void spread_add(struct pmg_spread *spread, double value, size_t rank)
{
	if (!spread->n || value < spread->min) {
		spread->min = value;
		spread->min_rank = rank;
	}
	if (!spread->n || value > spread->max) {
		spread->max = value;
		spread->max_rank = rank;
	}
	spread->n++;
	spread->mean += (value - spread->mean) / (double)spread->n;
	spread->imbalance = spread->mean > 0 ? spread->max / spread->mean - 1 : NAN;
}

struct pmg_spread pmg_spread_of_column(const struct pmg_job *job, size_t column)
{
	struct pmg_spread spread = { 0 };

	for (size_t i = 0; i < job->n_ranks; i++) {
		const struct pmg_number *total = &job->ranks[i].totals[column];

		if (pmg_has_number(total))
			spread_add(&spread, total->value, i);
		spread.is_estimate |= total->status == PMG_SCALED;
	}
	spread.is_shared = job->is_shared[column];
	if (spread.is_shared)
		spread.imbalance = NAN;
	return spread;
}

struct pmg_spread pmg_spread_of_seconds(const struct pmg_job *job)
{
	struct pmg_spread spread = { 0 };

	for (size_t i = 0; i < job->n_ranks; i++)
		spread_add(&spread, job->ranks[i].seconds, i);
	return spread;
}

struct pmg_spread pmg_spread_of_visits(const struct pmg_section *region)
{
	struct pmg_spread spread = { 0 };

	for (size_t i = 0; i < region->n_visits; i++)
		spread_add(&spread, region->visits[i].seconds, region->visits[i].rank);
	return spread;
}
