#include "client/result/section.h"

#include <math.h>

#include "client/base/error.h"
#include "client/result/notes.h"
#include "client/result/overlap.h"
#include "client/result/time.h"

/* Runs are alike if their instructions differ by no more than this share. */
#define ALIKE 0.05
/* A shared counter's time also has some of the markers' own, so it counts from this factor on. */
#define CLEARLY_LONGER 1.05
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

static int compare_ids(const void *left, const void *right, void *scope)
{
	const struct pmg_place *const *a = left, *const *b = right;

	return PMG_COMPARE(pmg_place_id(*a, *(unsigned *)scope),
			   pmg_place_id(*b, *(unsigned *)scope));
}

/* The most time that the places of any one CPU or thread have together. */
static double longest_sum(const struct pmg_place **places, size_t n, unsigned scope)
{
	double longest = 0, sum = 0;

	qsort_r(places, n, sizeof(*places), compare_ids, &scope);
	for (size_t i = 0; i < n; i++) {
		if (i > 0 && compare_ids(&places[i - 1], &places[i], &scope) != 0)
			sum = 0;
		if (scope == PMG_SCOPE_THREAD || !places[i]->overlaps)
			sum += places[i]->seconds;
		longest = fmax(longest, sum);
	}
	return longest;
}

double pmg_time_of_places(const struct pmg_place **places, size_t n)
{
	if (n < 2)
		return n ? places[0]->seconds : 0;

	struct pmg_window *windows PMG_AUTO_FREE = calloc(n, sizeof(*windows));
	if (!windows)
		return NAN;
	for (size_t i = 0; i < n; i++)
		windows[i] = (struct pmg_window){ places[i]->first_ns, places[i]->last_ns,
						  (int64_t)(places[i]->seconds * 1e9) };
	int64_t nanoseconds = pmg_time_of_windows(windows, n);
	if (nanoseconds < 0)
		return NAN;

	double seconds = fmax((double)nanoseconds / 1e9, longest_sum(places, n, PMG_SCOPE_THREAD));
	if (places[0]->kind == PMG_PLACE_ANY_CPU)
		return seconds;
	return fmax(seconds, longest_sum(places, n, PMG_SCOPE_CPU));
}

/* Threads that take turns on two CPUs look like threads that run together, but not to a socket. */
double pmg_time_on_host(const struct pmg_place **places, size_t n)
{
	double seconds = pmg_time_of_places(places, n);
	double shared = 0, in_turns = 0;

	for (size_t i = 0; i < n; i++) {
		shared = fmax(shared, places[i]->shared_seconds);
		in_turns += places[i]->seconds;
	}
	shared = fmin(shared, in_turns);
	return shared > CLEARLY_LONGER * seconds ? shared : seconds;
}

/* The places of a replay have the mean time of all runs, but each reading has that of one. */
static bool joins_runs(const struct pmg_section *region)
{
	for (size_t i = 0; i < region->n_readings; i++)
		if (region->readings[i].pass)
			return true;
	return false;
}

/* The domain of @scope that the place number @shown lies in had open pairs for @seconds. */
static void limit_open_time(struct pmg_section *region, size_t shown, unsigned scope,
			    double seconds)
{
	struct pmg_place *places = region->places;
	uint32_t host = places[shown].host, id = pmg_place_id(&places[shown], scope);
	size_t first = shown;

	while (first > 0 && places[first - 1].host == host)
		first--;
	for (size_t i = first; i < region->n_places && places[i].host == host; i++) {
		struct pmg_place *place = &places[i];

		if (!pmg_place_has_scope(place, scope) || pmg_place_id(place, scope) != id)
			continue;
		if (place->open_seconds == 0 || seconds < place->open_seconds)
			place->open_seconds = seconds;
	}
}

static void take_shared_times(struct pmg_section *region, const struct pmg_schema *schema)
{
	for (size_t i = 0; i < region->n_places; i++) {
		region->places[i].shared_seconds = 0;
		region->places[i].open_seconds = 0;
	}
	if (joins_runs(region))
		return;

	for (size_t i = 0; i < region->n_readings; i++) {
		const struct pmg_reading *reading = &region->readings[i];
		const struct pmg_column *column = &schema->columns[reading->column];
		struct pmg_place *place = &region->places[reading->place];
		double seconds = (double)reading->wall_ns / 1e9;

		if (!pmg_is_shared_scope(column->scope) || column->event.is_level ||
		    reading->is_lacking || reading->status != PMG_OK)
			continue;
		if (!(reading->notes & PMG_NOTE_BIT(PMG_NOTE_LEFT_OUT_PAIRS)))
			place->shared_seconds = fmax(place->shared_seconds, seconds);
		/* A reading that is an estimate, as of several ranks, may lack some of the time. */
		if (reading->instance == 0 && reading->running_ns == reading->enabled_ns)
			limit_open_time(region, reading->place, column->scope, seconds);
	}
}

/* A region's time is that of the host on which it took longest. */
static int find_time(struct pmg_section *region)
{
	const struct pmg_place **of_host PMG_AUTO_FREE =
		calloc(region->n_places + 1, sizeof(*of_host));
	size_t n = 0;

	if (!of_host)
		return -ENOMEM;
	region->seconds = 0;
	for (size_t i = 0; i < region->n_places; i++) {
		const struct pmg_place *place = &region->places[i];

		if (pmg_has_pairs(place))
			of_host[n++] = place;
		if (i + 1 < region->n_places && place[1].host == place->host)
			continue;

		double seconds = pmg_time_on_host(of_host, n);
		if (isnan(seconds))
			return -ENOMEM;
		region->seconds = fmax(region->seconds, seconds);
		n = 0;
	}
	return 0;
}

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
		if (!counted || counted->host != place->host || counted->thread != place->thread)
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
	take_shared_times(region, schema);
	return pmg_find_overlaps(region) ?: find_time(region);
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
