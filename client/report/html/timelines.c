/*
 * The samples of the ranks' timelines, as at most MAX_STEPS steps each. Whenever they are used up,
 * neighbours are joined, so a file of any length takes one pass and the same memory.
 */
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "client/report/html/data.h"
#include "client/result/notes.h"
#include "client/result/sum.h"
#include "client/stored/stored.h"

#define MAX_TIMELINES 8 /* as many as the page has colours */
#define MAX_SERIES 64
#define MAX_STEPS 512
#define LEAST_WEIGHT 1e-9 /* of a sample that took no time */

struct point {
	struct pmg_sum weighted; /* of each sample's value times its seconds */
	double low, high;
	const char *note;
};

struct step {
	double start, end;
	double weight;
	struct point points[MAX_SERIES];
};

struct timeline {
	size_t rank;
	double started;
	struct pmg_arena *arena;
	struct pmg_schema *schema; /* NULL until the first sample */
	size_t series[MAX_SERIES]; /* their columns */
	size_t n_series, n_left_out;
	size_t n_samples, joined; /* in all, and in each step */
	struct step steps[MAX_STEPS];
};

struct pmg_timelines {
	struct pmg_arena arena;
	struct timeline *items[MAX_TIMELINES];
	size_t n, n_left_out;
};

/* Reading */

static void add_series(struct timeline *timeline, struct pmg_span columns)
{
	for (size_t c = columns.first; c < pmg_span_end(columns); c++) {
		if (!pmg_is_headline(timeline->schema, c))
			continue;
		if (timeline->n_series < MAX_SERIES)
			timeline->series[timeline->n_series++] = c;
		else
			timeline->n_left_out++;
	}
}

static void join(struct timeline *timeline, struct step *step, const struct step *next)
{
	step->end = next->end;
	step->weight += next->weight;
	for (size_t i = 0; i < timeline->n_series; i++) {
		struct point *point = &step->points[i];
		const struct point *other = &next->points[i];
		struct pmg_number both = { .note = point->note };

		pmg_sum_add(&point->weighted, &other->weighted, PMG_COMBINE_SUM);
		point->low = fmin(point->low, other->low);
		point->high = fmax(point->high, other->high);
		if (!strstr(point->note, other->note))
			pmg_append_note(timeline->arena, &both, other->note);
		point->note = both.note;
	}
}

static void make_step(struct timeline *timeline, const struct pmg_result *sample, struct step *step)
{
	step->start = sample->sample.start;
	step->end = sample->sample.end;
	step->weight = fmax(step->end - step->start, LEAST_WEIGHT);
	for (size_t i = 0; i < timeline->n_series; i++) {
		struct pmg_number total = sample->run.stored->totals[timeline->series[i]];

		total.reason = pmg_arena_text(timeline->arena, total.reason);
		step->points[i] = (struct point){
			.weighted = pmg_sum_of(pmg_number_times(total, step->weight)),
			.low = total.value,
			.high = total.value,
			.note = pmg_arena_text(timeline->arena, total.note),
		};
	}
}

static void take_sample(void *context, const struct pmg_result *sample)
{
	struct timeline *timeline = context;
	struct step *steps = timeline->steps;
	struct step step;

	if (!timeline->schema) {
		timeline->schema = pmg_schema_share(sample->schema);
		timeline->started = sample->started;
		add_series(timeline, pmg_schema_metrics(sample->schema));
		add_series(timeline, pmg_schema_events(sample->schema));
	}
	make_step(timeline, sample, &step);

	if (timeline->n_samples == MAX_STEPS * timeline->joined) {
		for (size_t i = 0; i < MAX_STEPS / 2; i++) {
			join(timeline, &steps[2 * i], &steps[2 * i + 1]);
			steps[i] = steps[2 * i];
		}
		timeline->joined *= 2;
	}
	if (timeline->n_samples % timeline->joined)
		join(timeline, &steps[timeline->n_samples / timeline->joined], &step);
	else
		steps[timeline->n_samples / timeline->joined] = step;
	timeline->n_samples++;
}

static void free_timeline(struct timeline **timeline)
{
	if (*timeline)
		pmg_schema_release((*timeline)->schema);
	free(*timeline);
}

static int read_timeline(struct pmg_timelines *all, const char *path, size_t rank,
			 struct pmg_error *err)
{
	struct timeline *timeline PMG_CLEANUP(free_timeline) = NULL;
	struct stat status;

	/* The merge has used up a pipe, and opening that again would wait for ever. */
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	int r = pmg_stored_samples(path, NULL, err);
	if (r <= 0)
		return r;
	if (all->n == MAX_TIMELINES) {
		all->n_left_out++;
		return 0;
	}

	timeline = calloc(1, sizeof(*timeline));
	if (!timeline)
		return pmg_no_memory(err);
	timeline->rank = rank;
	timeline->arena = &all->arena;
	timeline->joined = 1;
	r = pmg_stored_samples(path, &(struct pmg_sample_sink){ take_sample, timeline }, err);
	if (r < 0)
		return r;
	all->items[all->n++] = PMG_TAKE(timeline);
	return all->arena.out_of_memory ? pmg_no_memory(err) : 0;
}

int pmg_timelines_read(const struct pmg_result *job, struct pmg_timelines **timelines,
		       struct pmg_error *err)
{
	struct pmg_timelines *all PMG_CLEANUP(pmg_timelines_freep) = calloc(1, sizeof(*all));

	if (!all)
		return pmg_no_memory(err);
	for (size_t i = 0; i < job->job->n_ranks; i++) {
		int r = read_timeline(all, job->job->ranks[i].file, i, err);
		if (r < 0)
			return r;
	}
	*timelines = PMG_TAKE(all);
	return 0;
}

void pmg_timelines_free(struct pmg_timelines *timelines)
{
	if (!timelines)
		return;
	for (size_t i = 0; i < timelines->n; i++)
		free_timeline(&timelines->items[i]);
	pmg_arena_clear(&timelines->arena);
	free(timelines);
}

/* Writing */

static size_t count_steps(const struct timeline *timeline)
{
	return (timeline->n_samples + timeline->joined - 1) / timeline->joined;
}

static void put_band(struct pmg_page *page, const struct timeline *timeline, size_t series)
{
	pmg_json_list(&page->json, "lows");
	for (size_t i = 0; i < count_steps(timeline); i++)
		pmg_page_real(page, NULL, timeline->steps[i].points[series].low);
	pmg_json_end(&page->json);
	pmg_json_list(&page->json, "highs");
	for (size_t i = 0; i < count_steps(timeline); i++)
		pmg_page_real(page, NULL, timeline->steps[i].points[series].high);
	pmg_json_end(&page->json);
}

static void put_series(struct pmg_page *page, const struct timeline *timeline, size_t series)
{
	const struct pmg_column *column = &timeline->schema->columns[timeline->series[series]];
	struct pmg_json *json = &page->json;

	pmg_json_row(json);
	pmg_json_string(json, "group", pmg_group_name(timeline->schema, timeline->series[series]));
	pmg_json_string(json, "name", column->name);
	pmg_json_string(json, "unit", column->unit);
	pmg_json_bool(json, "is_metric", column->is_metric);
	pmg_json_list(json, "cells");
	for (size_t i = 0; i < count_steps(timeline); i++) {
		const struct step *step = &timeline->steps[i];
		const struct point *point = &step->points[series];
		struct pmg_number mean = pmg_number_times(point->weighted.number, 1 / step->weight);

		mean.note = point->note;
		mean.is_above = mean.is_bottleneck = false;
		pmg_page_cell(page, &mean, false);
	}
	pmg_json_end(json);
	if (timeline->joined > 1)
		put_band(page, timeline, series);
	pmg_json_end(json);
}

static void put_timeline(struct pmg_page *page, const struct timeline *timeline)
{
	struct pmg_json *json = &page->json;

	pmg_json_row(json);
	pmg_json_unsigned(json, "rank", timeline->rank);
	pmg_json_real(json, "started", timeline->started);
	pmg_json_unsigned(json, "joined", timeline->joined);
	pmg_json_unsigned(json, "left_out", timeline->n_left_out);
	pmg_json_list(json, "edges");
	for (size_t i = 0; i < count_steps(timeline); i++) {
		pmg_json_list(json, NULL);
		pmg_json_rounded(json, NULL, timeline->steps[i].start, 9);
		pmg_json_rounded(json, NULL, timeline->steps[i].end, 9);
		pmg_json_end(json);
	}
	pmg_json_end(json);
	pmg_json_list(json, "series");
	for (size_t i = 0; i < timeline->n_series; i++)
		put_series(page, timeline, i);
	pmg_json_end(json);
	pmg_json_end(json);
}

void pmg_page_timelines(struct pmg_page *page, const struct pmg_timelines *timelines)
{
	pmg_json_list(&page->json, "timelines");
	for (size_t i = 0; i < timelines->n; i++)
		put_timeline(page, timelines->items[i]);
	pmg_json_end(&page->json);
	pmg_json_unsigned(&page->json, "timelines_left_out", timelines->n_left_out);
}
