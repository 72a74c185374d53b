/* The calls on the regions of a marker file. Its values become readings, to get their metrics. */
#include "client/bindings/perfmon/marker_file.h"
#include "client/bindings/perfmon/perfmon.h"
#include "client/bindings/perfmon/sets.h"

static struct pmg_marker_file file;

/* From a region of the file to a section */

static int add_places(struct pmg_section *section, const struct pmg_marked_region *region,
		      const struct pmg_machine *machine)
{
	if (!PMG_EXTEND(section->places, section->n_places, region->n_threads))
		return -ENOMEM;
	for (size_t i = 0; i < region->n_threads; i++) {
		const struct pmg_marked_thread *thread = &region->threads[i];
		const struct pmg_cpu *cpu = pmg_machine_cpu(machine, thread->cpu);

		if (!cpu || !(thread->seconds >= 0 && thread->seconds < 1e9))
			return -ERANGE;
		section->places[i] = (struct pmg_place){
			.cpu = *cpu,
			.thread = (uint32_t)i,
			.pairs.calls = thread->calls,
			.seconds = thread->seconds,
		};
	}
	return 0;
}

static bool share_a_counter(const struct pmg_place *a, const struct pmg_place *b, unsigned scope)
{
	return a == b ||
	       (pmg_is_shared_scope(scope) && pmg_place_id(a, scope) == pmg_place_id(b, scope));
}

/* A domain is shown by the first of its places that has a pair, or else by its first. */
static size_t place_that_shows(const struct pmg_section *section, size_t place, unsigned scope)
{
	size_t first = SIZE_MAX;

	for (size_t i = 0; i < section->n_places; i++) {
		if (!share_a_counter(&section->places[i], &section->places[place], scope))
			continue;
		if (pmg_has_pairs(&section->places[i]))
			return i;
		if (first == SIZE_MAX)
			first = i;
	}
	return first;
}

/* What the counter of a row counted for one thread. Some rows have a fraction of another's. */
static double count_of(const struct sheet_rows *rows, size_t index,
		       const struct pmg_marked_thread *thread)
{
	int whole = rows->items[index].whole;

	for (size_t i = 0; whole != SHEET_NO_EVENT && i < rows->n; i++)
		if (rows->items[i].event == whole)
			return thread->values[index] * thread->values[i];
	return thread->values[index];
}

/* The value need not be whole, so it is the scale of a count of 1. */
static struct pmg_reading reading_of(double value, const struct pmg_place *place)
{
	struct pmg_reading reading = {
		.is_lacking = !pmg_has_pairs(place),
		.reason = "",
		.counter_name = "",
		.raw = value == 0 ? 0 : 1,
		.scale = value,
		.enabled_ns = 1,
		.running_ns = 1,
		.wall_ns = (uint64_t)(place->seconds * 1e9),
	};

	if (!isfinite(value))
		pmg_reading_withhold(&reading, PMG_UNAVAILABLE, PMG_FAULT_NONE,
				     "the file has no number for it");
	return reading;
}

/* One thread of a domain has a shared counter's value in the file, and the others have 0. */
static int add_readings(struct pmg_section *section, const struct pmg_marked_region *region,
			const struct sheet_rows *rows, size_t index, unsigned scope)
{
	const struct sheet_row *row = &rows->items[index];

	for (size_t place = 0; place < section->n_places; place++) {
		double value = 0;

		if (place_that_shows(section, place, scope) != place)
			continue;
		for (size_t i = 0; i < section->n_places; i++)
			if (share_a_counter(&section->places[i], &section->places[place], scope))
				value += count_of(rows, index, &region->threads[i]);

		struct pmg_reading *reading = PMG_APPEND(section->readings, section->n_readings);
		if (!reading)
			return -ENOMEM;
		*reading = reading_of(value, &section->places[place]);
		reading->column = (uint32_t)row->event;
		reading->place = (uint32_t)place;
		reading->instance = row->instance == SHEET_ALL_BOXES ? 0 : (uint16_t)row->instance;
	}
	return 0;
}

static int compute_metrics(struct pmg_marked_region *region, const struct pmg_set *set)
{
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) = NULL;
	struct pmg_section section PMG_CLEANUP(pmg_section_clear) = { .name = region->tag };
	struct pmg_evaluated evaluated PMG_CLEANUP(pmg_evaluated_clear) = { 0 };
	const struct sheet_rows *rows = &set->rows.events;

	int r = pmg_session_unmeasured(set->session, "", &result, NULL);
	r = r ?: add_places(&section, region, pmg_session_machine(set->session));
	for (size_t i = 0; r == 0 && i < rows->n; i++)
		if (rows->items[i].event != SHEET_NO_EVENT)
			r = add_readings(&section, region, rows, i,
					 result->schema->columns[rows->items[i].event].scope);
	r = r ?: pmg_region_sum_up(&section, result->schema);
	r = r ?: pmg_set_evaluate(set, result, &section, &evaluated);
	r = r ?: pmg_values_make(&region->metrics, &evaluated.sheet, region->n_threads);
	for (size_t i = 0; r == 0 && i < region->n_threads; i++)
		pmg_values_take(&region->metrics, i, &evaluated.sheet, i);
	return r;
}

/* The calls */

static bool fits(const struct pmg_marked_region *region, const struct pmg_set *set)
{
	return region->n_events == set->rows.events.n;
}

void perfmon_destroyMarkerResults(void)
{
	pmg_marker_file_clear(&file);
}

int perfmon_readMarkerFile(const char *path)
{
	pmg_marker_file_clear(&file);
	int r = path ? pmg_marker_file_read(&file, path) : -EINVAL;

	for (size_t i = 0; r == 0 && i < file.n_regions; i++) {
		const struct pmg_set *set = pmg_sets_find(file.regions[i].group);

		if (set && !fits(&file.regions[i], set))
			r = -EINVAL;
	}
	if (r < 0)
		pmg_marker_file_clear(&file);
	return r ?: (int)file.n_regions;
}

static struct pmg_marked_region *find_region(int index)
{
	return index >= 0 && (size_t)index < file.n_regions ? &file.regions[index] : NULL;
}

static const struct pmg_marked_thread *find_thread(int region, int index)
{
	if (index < 0 || index >= perfmon_getThreadsOfRegion(region))
		return NULL;
	return &file.regions[region].threads[index];
}

int perfmon_getNumberOfRegions(void)
{
	return (int)file.n_regions;
}

char *perfmon_getTagOfRegion(int region)
{
	return find_region(region) ? file.regions[region].tag : NULL;
}

int perfmon_getGroupOfRegion(int region)
{
	return find_region(region) ? file.regions[region].group : -EINVAL;
}

int perfmon_getEventsOfRegion(int region)
{
	return find_region(region) ? (int)file.regions[region].n_events : -EINVAL;
}

int perfmon_getMetricsOfRegion(int region)
{
	return find_region(region) ? perfmon_getNumberOfMetrics(file.regions[region].group)
				   : -EINVAL;
}

int perfmon_getThreadsOfRegion(int region)
{
	return find_region(region) ? (int)file.regions[region].n_threads : -EINVAL;
}

int perfmon_getCpulistOfRegion(int region, int room, int *cpus)
{
	int n = 0;

	if (!find_region(region) || !cpus)
		return -EINVAL;
	for (; n < room && find_thread(region, n); n++)
		cpus[n] = find_thread(region, n)->cpu;
	return n;
}

int perfmon_getCountOfRegion(int region, int thread)
{
	const struct pmg_marked_thread *found = find_thread(region, thread);

	if (!found)
		return -EINVAL;
	return found->calls <= INT_MAX ? (int)found->calls : -EOVERFLOW;
}

double perfmon_getTimeOfRegion(int region, int thread)
{
	const struct pmg_marked_thread *found = find_thread(region, thread);

	return found ? found->seconds : NAN;
}

double perfmon_getResultOfRegionThread(int region, int event, int thread)
{
	const struct pmg_marked_thread *found = find_thread(region, thread);

	if (!found || event < 0 || event >= perfmon_getEventsOfRegion(region))
		return NAN;
	return found->values[event];
}

double perfmon_getMetricOfRegionThread(int region, int metric, int thread)
{
	struct pmg_marked_region *found = find_region(region);
	const struct pmg_set *set = found ? pmg_sets_find(found->group) : NULL;

	if (!set || !fits(found, set))
		return NAN;
	if (!found->metrics.cells && compute_metrics(found, set) < 0)
		return NAN;
	return pmg_value_of_metric(&found->metrics, metric, thread);
}
