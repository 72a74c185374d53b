/* Orders the runs of a study, and finds their speed-ups and the quantities that they have. */
#include <math.h>

#include "client/analysis/analysis.h"
#include "client/report/study.h"
#include "client/result/repeats.h"

#define NOT_IN_RUN "this run does not have it"

void pmg_study_add(struct pmg_study *study, const struct pmg_result *result, const char *name)
{
	struct pmg_study_run *run = PMG_APPEND(study->runs, study->n_runs);

	if (!run) {
		study->arena.out_of_memory = true;
		return;
	}
	*run = (struct pmg_study_run){ result, name, study->n_runs, pmg_result_count_cpus(result) };
	if (result->repeats)
		run->time = pmg_spread_of_time(result, &result->run);
}

void pmg_study_clear(struct pmg_study *study)
{
	for (size_t i = 0; i < study->n_runs; i++)
		pmg_numbers_clear(&study->runs[i].numbers);
	free(study->runs);
	free(study->quantities);
	pmg_arena_clear(&study->arena);
}

/* Repeats that ended with a failure have left that run out, unless it was the first. */
bool pmg_study_has_failed(const struct pmg_study_run *run)
{
	const struct pmg_result *result = run->result;

	return (result->repeats ? result->repeats->runs[0] : result)->exit_status != 0;
}

static int compare_runs(const void *left, const void *right)
{
	const struct pmg_study_run *a = left, *b = right;

	return PMG_COMPARE(a->n_cpus, b->n_cpus) ?: PMG_COMPARE(a->order, b->order);
}

static void find_speedup(struct pmg_study *study, struct pmg_study_run *run)
{
	run->speedup = NAN;
	run->efficiency = NAN;
	if (pmg_study_has_failed(run) || run->result->run.seconds <= 0)
		return;
	if (!study->base)
		study->base = run;
	run->speedup = study->base->result->run.seconds / run->result->run.seconds;
	if (run->n_cpus && study->base->n_cpus)
		run->efficiency = run->speedup * (double)study->base->n_cpus / (double)run->n_cpus;
}

/* NULL if memory runs out. */
static struct pmg_number *values_of(struct pmg_study *study, const char *name, const char *unit)
{
	struct pmg_number *values;

	for (size_t i = 0; i < study->n_quantities; i++)
		if (strcmp(study->quantities[i].name, name) == 0 &&
		    strcmp(study->quantities[i].unit, unit) == 0)
			return study->quantities[i].values;

	if (!PMG_ARENA_ARRAY(&study->arena, values, study->n_runs))
		return NULL;
	for (size_t i = 0; i < study->n_runs; i++)
		values[i] = pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE, NOT_IN_RUN);

	struct pmg_study_quantity *added = PMG_APPEND(study->quantities, study->n_quantities);
	if (!added)
		return NULL;
	*added = (struct pmg_study_quantity){ name, unit, values };
	return values;
}

/* Where several groups have a metric, the first that has a number for it serves. */
static int add_metrics(struct pmg_study *study, size_t index)
{
	const struct pmg_study_run *run = &study->runs[index];
	const struct pmg_schema *schema = run->result->schema;

	for (size_t c = 0; c < schema->n_columns; c++) {
		const struct pmg_column *column = &schema->columns[c];

		if (!pmg_is_headline(schema, c) || column->metric.is_timer)
			continue;
		struct pmg_number *values = values_of(study, column->name, column->unit);
		if (!values)
			return -ENOMEM;
		if (!pmg_has_number(&values[index]))
			values[index] = run->numbers.totals[c];
	}
	return 0;
}

/* Where groups take turns, a region has a section for each, and their times add up. */
static int add_regions(struct pmg_study *study, size_t index)
{
	const struct pmg_result *result = study->runs[index].result;

	for (size_t i = 0; i < result->n_regions; i++) {
		const struct pmg_section *region = &result->regions[i];
		const char *name = pmg_arena_format(&study->arena, "Time of '%s'", region->name);
		struct pmg_number *values = values_of(study, name, "s");

		if (!values)
			return -ENOMEM;
		double earlier = pmg_has_number(&values[index]) ? values[index].value : 0;
		values[index] = pmg_number_exact(earlier + region->seconds);
	}
	return 0;
}

int pmg_study_finish(struct pmg_study *study)
{
	if (study->arena.out_of_memory)
		return -ENOMEM;
	qsort(study->runs, study->n_runs, sizeof(*study->runs), compare_runs);
	for (size_t i = 0; i < study->n_runs; i++) {
		struct pmg_study_run *run = &study->runs[i];

		find_speedup(study, run);
		if (pmg_analyse(run->result, &run->result->run, &run->numbers) < 0 ||
		    add_metrics(study, i) < 0 || add_regions(study, i) < 0)
			return -ENOMEM;
	}
	return study->arena.out_of_memory ? -ENOMEM : 0;
}
