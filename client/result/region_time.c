#include "client/result/region_time.h"

#include <math.h>

#include "client/base/error.h"
#include "client/result/notes.h"
#include "client/result/overlap.h"
#include "client/result/time.h"

/* A shared counter's time also has some of the markers' own, so it counts from this factor on. */
#define CLEARLY_LONGER 1.05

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

int pmg_region_find_time(struct pmg_section *region, const struct pmg_schema *schema)
{
	take_shared_times(region, schema);
	return pmg_find_overlaps(region) ?: find_time(region);
}
