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

void pmg_spread_add(struct pmg_spread *spread, double value, size_t rank)
{
	if (!spread->n || value < spread->min) {
		spread->min = value;
		spread->min_rank = rank;
	}
	if (!spread->n || value > spread->max) {
		spread->max = value;
		spread->max_rank = rank;
	}

	double distance = value - spread->mean;
	spread->n++;
	spread->mean += distance / (double)spread->n;
	spread->squares += distance * (value - spread->mean);
	spread->imbalance = spread->mean > 0 ? spread->max / spread->mean - 1 : NAN;
}

double pmg_spread_stddev(const struct pmg_spread *spread)
{
	return spread->n < 2 ? NAN : sqrt(spread->squares / (double)(spread->n - 1));
}

double pmg_spread_deviation(const struct pmg_spread *spread)
{
	double stddev = pmg_spread_stddev(spread);

	return stddev == 0 ? 0 : stddev / fabs(spread->mean);
}

struct pmg_spread pmg_spread_of_column(const struct pmg_job *job, size_t column)
{
	struct pmg_spread spread = { 0 };

	for (size_t i = 0; i < job->n_ranks; i++) {
		const struct pmg_number *total = &job->ranks[i].totals[column];

		if (pmg_has_number(total))
			pmg_spread_add(&spread, total->value, i);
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
		pmg_spread_add(&spread, job->ranks[i].seconds, i);
	return spread;
}

struct pmg_spread pmg_spread_of_visits(const struct pmg_section *region)
{
	struct pmg_spread spread = { 0 };

	for (size_t i = 0; i < region->n_visits; i++)
		pmg_spread_add(&spread, region->visits[i].seconds, region->visits[i].rank);
	return spread;
}
