/* Finds metrics in a sample. */
#include <string.h>

#include "client/cli/monitor/monitor.h"

static struct values run_at(const struct pmg_result *result, const struct pmg_value *first)
{
	const struct pmg_value *end = result->metrics + result->n_metrics;
	size_t n = 0;

	while (first + n < end && strcmp(first[n].name, first->name) == 0 &&
	       strcmp(first[n].unit, first->unit) == 0 && strcmp(first[n].group, first->group) == 0)
		n++;
	return (struct values){ first, n };
}

struct values sample_find(const struct sample *sample, const struct known_metric *known)
{
	const struct pmg_result *result = sample->result;

	for (size_t i = 0; result && i < result->n_metrics; i++)
		if (strcmp(result->metrics[i].name, known->metric) == 0 &&
		    strcmp(result->metrics[i].unit, known->unit) == 0)
			return run_at(result, &result->metrics[i]);
	return (struct values){ 0 };
}

static bool is_known(const struct sample *sample, const struct known_metric *table, size_t n,
		     const struct pmg_value *first)
{
	for (size_t i = 0; i < n; i++)
		if (strcmp(first->name, table[i].metric) == 0 &&
		    sample_find(sample, &table[i]).first == first)
			return true;
	return false;
}

bool sample_next_other(const struct sample *sample, const struct known_metric *table, size_t n,
		       struct values *values)
{
	const struct pmg_result *result = sample->result;

	if (!result || !result->n_metrics || !sample->request->n_groups)
		return false;
	do
		*values = run_at(result, values->n ? values->first + values->n : result->metrics);
	while (values->n && is_known(sample, table, n, values->first));
	return values->n;
}

/* The words are those of a NOTE in groups/amd/, and the tests of both ends insist on them. */
bool sample_mixes_precisions(struct values flops)
{
	return flops.n && strstr(flops.first->note, "cannot tell single from double");
}
