#include "client/result/replay.h"

#include "client/result/empty_pair.h"
#include "client/result/overlap.h"

#define STOPPED "the replay stopped before the run that counts it was complete"
#define NOT_ENTERED "the run that counts it did not enter this region"
#define OTHER_PLACES \
	"the run that counts it had other threads or counters here; pin the threads with -C"

struct joining {
	const struct pmg_repeats *runs;
	struct pmg_result *result; /* the first run */
	const struct pmg_section *section;
	struct pmg_section joined; /* has only the readings */
};

static struct pmg_span readings_of(const struct pmg_section *section, size_t column)
{
	size_t low = 0, high = section->n_readings;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (section->readings[middle].column < column)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < section->n_readings && section->readings[high].column == column)
		high++;
	return (struct pmg_span){ low, high - low };
}

static bool has_counted(const struct pmg_result *run, size_t column)
{
	struct pmg_span span = readings_of(&run->run, column);

	return span.n && run->run.readings[span.first].pass == 0;
}

/* A thread may be on another CPU in each run, but a shared counter must see the same threads. */
static bool has_same_places(const struct pmg_section *a, const struct pmg_section *b,
			    unsigned scope)
{
	if (a->n_places != b->n_places)
		return false;
	for (size_t i = 0; i < a->n_places; i++) {
		const struct pmg_place *ours = &a->places[i], *theirs = &b->places[i];

		if (ours->kind != theirs->kind || ours->thread != theirs->thread ||
		    pmg_has_pairs(ours) != pmg_has_pairs(theirs))
			return false;
		if (pmg_is_shared_scope(scope) &&
		    pmg_place_id(ours, scope) != pmg_place_id(theirs, scope))
			return false;
	}
	return true;
}

static bool has_same_boxes(const struct pmg_section *a, const struct pmg_section *b, size_t column)
{
	struct pmg_span ours = readings_of(a, column), theirs = readings_of(b, column);

	if (ours.n != theirs.n)
		return false;
	for (size_t i = 0; i < ours.n; i++)
		if (a->readings[ours.first + i].place != b->readings[theirs.first + i].place ||
		    a->readings[ours.first + i].instance != b->readings[theirs.first + i].instance)
			return false;
	return true;
}

/* Takes a column's readings in @from as those of @pass; with an @objection, without their counts.
 */
static void take(struct joining *j, const struct pmg_section *from, size_t column, size_t pass,
		 const char *objection)
{
	const struct pmg_column *about = &j->result->schema->columns[column];
	struct pmg_span span = readings_of(from, column);

	for (size_t i = span.first; i < pmg_span_end(span); i++) {
		struct pmg_reading *reading =
			PMG_RESULT_APPEND(j->result, j->joined.readings, j->joined.n_readings);

		if (!reading)
			return;
		*reading = pmg_result_keep_reading(j->result, from->readings[i]);
		reading->pass = (uint8_t)pass;
		if (objection)
			pmg_reading_withhold(reading, PMG_UNAVAILABLE, PMG_FAULT_OTHER_PASS,
					     objection);
		else if (reading->status == PMG_OK && !reading->is_lacking &&
			 pmg_is_counted_twice(&from->places[reading->place], about))
			pmg_reading_withhold(reading, PMG_DISTURBED, PMG_FAULT_OTHERS_WORK,
					     PMG_OVERLAP);
	}
}

static void join_column(struct joining *j, size_t column)
{
	unsigned scope = j->result->schema->columns[column].scope;
	bool was_counted = false;

	for (size_t i = 0; i < j->runs->n; i++) {
		const struct pmg_result *run = j->runs->runs[i];
		const struct pmg_section *own = pmg_section_in_run(j->result, j->section, run);

		if (!has_counted(run, column))
			continue;
		was_counted = true;
		if (!own)
			take(j, j->section, column, i, NOT_ENTERED);
		else if (has_same_places(j->section, own, scope) &&
			 has_same_boxes(j->section, own, column))
			take(j, own, column, i, NULL);
		else
			take(j, j->section, column, i, OTHER_PLACES);
	}
	if (!was_counted)
		take(j, j->section, column, j->runs->n, STOPPED);
}

static void average_time(const struct joining *j, struct pmg_section *section)
{
	struct pmg_spread time = { 0 };

	for (size_t i = 0; i < j->runs->n; i++) {
		const struct pmg_section *own =
			pmg_section_in_run(j->result, section, j->runs->runs[i]);

		if (own)
			pmg_spread_add(&time, own->seconds, i);
	}
	section->seconds = time.mean;
	pmg_average_places(j->runs, j->result, section);
}

static void join_section(const struct pmg_repeats *runs, struct pmg_section *section,
			 size_t instructions)
{
	struct joining j = { runs, runs->runs[0], section };

	for (size_t c = 0; c < j.result->schema->n_events; c++)
		join_column(&j, c);
	average_time(&j, section);
	/* Overlaps are found anew from the mean times, as they will be in the stored result. */
	for (size_t i = 0; i < section->n_places; i++)
		section->places[i].overlaps = false;
	free(section->readings);
	section->readings = j.joined.readings;
	section->n_readings = j.joined.n_readings;
	pmg_section_sort(section);
	if (instructions != PMG_NO_INSTRUCTIONS)
		pmg_section_compare_runs(section, j.result->schema, instructions);
}

static void warn_of_late_regions(struct pmg_result *result, const struct pmg_result *run)
{
	for (size_t i = 0; i < run->n_regions; i++) {
		if (pmg_result_find_region(result, &run->regions[i], i))
			continue;

		const char *text = pmg_arena_format(
			&result->arena,
			"regions that the first run did not enter are left out, such as '%s'",
			run->regions[i].name);
		pmg_result_warn_once(result, (struct pmg_warning){ "late-regions", 1, text, true });
		return;
	}
}

int pmg_join_replay(const struct pmg_repeats *runs, unsigned n_passes, size_t instructions)
{
	struct pmg_result *result = runs->runs[0];

	/* The whole run is last, since its readings tell which events the first run has counted. */
	for (size_t i = 0; i < result->n_regions; i++)
		join_section(runs, &result->regions[i], instructions);
	join_section(runs, &result->run, instructions);
	for (size_t i = 0; i < result->n_regions; i++)
		if (pmg_region_sum_up(&result->regions[i], result->schema) < 0)
			return -ENOMEM;

	for (size_t i = 1; i < runs->n; i++) {
		for (size_t w = 0; w < runs->runs[i]->n_warnings; w++)
			pmg_result_warn_once(result, runs->runs[i]->warnings[w]);
		warn_of_late_regions(result, runs->runs[i]);
		pmg_empty_pair_join(result, runs->runs[i]);
	}
	pmg_average_host(runs, result->hosts);
	result->hosts->n_passes = n_passes;
	result->hosts->n_runs = (unsigned)runs->n;
	result->hosts->end_ns = runs->runs[runs->n - 1]->hosts->end_ns;
	return result->arena.out_of_memory ? -ENOMEM : 0;
}
