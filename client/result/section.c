#include "client/result/section.h"

#include <math.h>

#include "client/result/notes.h"
#include "client/result/region_time.h"

/* Runs are alike if their instructions differ by no more than this share. */
#define ALIKE 0.05
#define SAME_CPU "it is the level of the whole CPU, and another thread of that CPU shows it"

void pmg_section_clear(struct pmg_section *section)
{
	free(section->places);
	free(section->readings);
	free(section->visits);
	*section = (struct pmg_section){ 0 };
}

bool pmg_place_has_scope(const struct pmg_place *place, unsigned scope)
{
	if (scope == PMG_SCOPE_HOST)
		return true;
	if (!pmg_is_hardware_scope(scope))
		return place->kind == PMG_PLACE_ANY_CPU;
	if (place->kind == PMG_PLACE_UNMEASURED_CPU)
		return scope == PMG_SCOPE_CPU;
	return place->kind == PMG_PLACE_CPU;
}

uint32_t pmg_place_id(const struct pmg_place *place, unsigned scope)
{
	if (pmg_is_hardware_scope(scope))
		return place->cpu.domain[scope];
	return scope == PMG_SCOPE_HOST ? 0 : place->thread;
}

size_t pmg_section_count_cpus(const struct pmg_section *run)
{
	size_t n = 0;

	for (size_t i = 0; i < run->n_places; i++)
		if (run->places[i].kind == PMG_PLACE_CPU)
			n++;
	return n;
}

void pmg_section_sort(struct pmg_section *section)
{
	const struct pmg_reading *readings = section->readings;
	size_t n_in_order = 1;

	while (n_in_order < section->n_readings &&
	       pmg_compare_readings(&readings[n_in_order - 1], &readings[n_in_order]) <= 0)
		n_in_order++;
	if (n_in_order < section->n_readings)
		qsort(section->readings, section->n_readings, sizeof(*readings),
		      pmg_compare_readings);
}

/* Regions */

static void count_pairs(struct pmg_section *region)
{
	const struct pmg_place *counted = NULL;

	region->pairs = (struct pmg_pairs){ 0 };
	region->n_threads = 0;
	region->n_unmeasured = 0;
	for (size_t i = 0; i < region->n_places; i++) {
		const struct pmg_place *place = &region->places[i];

		region->pairs.migrated += place->pairs.migrated;
		if (place->kind == PMG_PLACE_UNMEASURED_CPU) {
			region->n_unmeasured += place->pairs.calls;
			continue;
		}
		region->pairs.calls += place->pairs.calls;
		region->pairs.preempted += place->pairs.preempted;
		region->pairs.is_unwatched |= place->pairs.is_unwatched;
		if (!place->pairs.calls)
			continue;
		if (!counted || !pmg_is_same_thread(counted, place))
			region->n_threads++;
		counted = place;
	}
}

/* Each thread of a CPU reads the whole CPU's level, which a sum must have only once. */
static void show_levels_once(struct pmg_section *region, const struct pmg_schema *schema)
{
	const struct pmg_reading *last = NULL;
	struct wire_cpuset shown;

	for (size_t i = 0; i < region->n_readings; i++) {
		struct pmg_reading *reading = &region->readings[i];
		const struct pmg_column *column = &schema->columns[reading->column];
		const struct pmg_place *place = &region->places[reading->place];
		uint32_t cpu = place->cpu.domain[PMG_SCOPE_CPU];

		if (!column->event.is_level || column->scope != PMG_SCOPE_CPU ||
		    reading->is_lacking || reading->status != PMG_OK)
			continue;
		if (!last || last->column != reading->column ||
		    region->places[last->place].host != place->host)
			shown = (struct wire_cpuset){ 0 };
		last = reading;
		if (wire_cpuset_has(&shown, cpu)) {
			pmg_reading_withhold(reading, PMG_UNAVAILABLE, PMG_FAULT_NONE, SAME_CPU);
			reading->is_lacking = true;
		}
		wire_cpuset_add(&shown, cpu);
	}
}

int pmg_region_sum_up(struct pmg_section *region, const struct pmg_schema *schema)
{
	pmg_section_sort(region);
	count_pairs(region);
	show_levels_once(region, schema);
	return pmg_region_find_time(region, schema);
}

/* Replays and intervals */

/* Without a fixed counter, instructions may be in only some of the runs. Those are compared. */
void pmg_section_compare_runs(struct pmg_section *section, const struct pmg_schema *schema,
			      size_t column)
{
	double totals[WIRE_MAX_PASSES] = { 0 }, least = INFINITY, most = 0;
	uint64_t runs = 0;

	for (size_t i = 0; i < section->n_readings; i++) {
		const struct pmg_reading *reading = &section->readings[i];

		if (reading->column != column)
			continue;
		totals[reading->pass] +=
			pmg_reading_number(reading, &schema->columns[column]).value;
		runs |= PMG_BIT(reading->pass);
	}
	for (unsigned run = 0; run < WIRE_MAX_PASSES; run++) {
		if (!(runs & PMG_BIT(run)) || isnan(totals[run]))
			continue;
		least = fmin(least, totals[run]);
		most = fmax(most, totals[run]);
	}
	if (most - least <= ALIKE * most)
		return;
	for (size_t i = 0; i < section->n_readings; i++)
		section->readings[i].notes |= PMG_NOTE_BIT(PMG_NOTE_UNLIKE_RUNS);
}

typedef void combine_readings(struct pmg_reading *reading, const struct pmg_reading *before,
			      const struct pmg_column *column);

/* Once the daemon is gone, the readings are of whole domains and have no earlier twin. */
static bool combine_with_earlier(struct pmg_section *section, const struct pmg_section *before,
				 const struct pmg_schema *schema, combine_readings *combine)
{
	static const struct pmg_reading at_start = { .reason = "" };
	size_t twin = 0;

	for (size_t i = 0; i < section->n_readings; i++) {
		struct pmg_reading *reading = &section->readings[i];
		const struct pmg_column *column = &schema->columns[reading->column];

		while (twin < before->n_readings &&
		       pmg_compare_readings(&before->readings[twin], reading) < 0)
			twin++;
		if (!before->n_readings)
			combine(reading, &at_start, column);
		else if (twin < before->n_readings &&
			 pmg_compare_readings(&before->readings[twin], reading) == 0)
			combine(reading, &before->readings[twin], column);
		else if (reading->status == PMG_OK)
			return false;
	}
	return true;
}

bool pmg_section_subtract(struct pmg_section *section, const struct pmg_section *before,
			  const struct pmg_schema *schema)
{
	return combine_with_earlier(section, before, schema, pmg_reading_subtract);
}

bool pmg_section_add(struct pmg_section *section, const struct pmg_section *before,
		     const struct pmg_schema *schema)
{
	return combine_with_earlier(section, before, schema, pmg_reading_add);
}
