#include "client/result/overlap.h"

#include <sys/param.h>

#include "client/base/error.h"

/* The places of a replay have the mean time of all runs, but the bounds of the first. */
#define MOST_OVER_BOUNDS 1.2

/* A place whose pairs are in the counts, and whose bounds are known. */
struct stay {
	struct pmg_place *place;
	bool is_only_place; /* of its thread */
};

static uint32_t cpu_of(const struct stay *stay)
{
	return stay->place->cpu.domain[PMG_SCOPE_CPU];
}

static int compare_cpus(const struct stay *a, const struct stay *b)
{
	return PMG_COMPARE(a->place->host, b->place->host) ?: PMG_COMPARE(cpu_of(a), cpu_of(b));
}

static int compare_stays(const void *left, const void *right)
{
	const struct stay *a = left, *b = right;

	return compare_cpus(a, b) ?: PMG_COMPARE(a->place->first_ns, b->place->first_ns);
}

static size_t list_stays(struct pmg_section *region, struct stay *stays)
{
	struct pmg_place *first = region->places, *end = first + region->n_places;
	size_t n = 0;

	for (struct pmg_place *place = first; place < end; place++) {
		bool has_earlier = place > first && pmg_is_same_thread(place - 1, place);
		bool has_later = place + 1 < end && pmg_is_same_thread(place, place + 1);

		if (place->kind == PMG_PLACE_CPU && pmg_has_pairs(place) && place->last_ns)
			stays[n++] = (struct stay){ place, !has_earlier && !has_later };
	}
	return n;
}

/*
 * The stays of a cluster are on one CPU, and each begins before an earlier one has ended. Returns
 * how many of @stays are in the first cluster, and gives the end of its time.
 */
static size_t find_cluster(const struct stay *stays, size_t n, int64_t *last_ns)
{
	size_t size = 1;

	*last_ns = stays->place->last_ns;
	while (size < n && compare_cpus(stays, &stays[size]) == 0 &&
	       stays[size].place->first_ns < *last_ns) {
		*last_ns = MAX(*last_ns, stays[size].place->last_ns);
		size++;
	}
	return size;
}

static bool exceeds_bounds(const struct stay *cluster, size_t n, int64_t last_ns)
{
	double seconds = 0;

	for (size_t i = 0; i < n; i++)
		seconds += cluster[i].place->seconds;
	return seconds * 1e9 > MOST_OVER_BOUNDS * (double)(last_ns - cluster->place->first_ns);
}

static bool exceeds_open_time(const struct stay *cluster, size_t n)
{
	double open_seconds = cluster->place->open_seconds, seconds = 0;

	for (size_t i = 0; i < n; i++) {
		/* The open time is not known, or another thread's reset has cut it short. */
		if (cluster[i].place->seconds > MOST_OVER_BOUNDS * open_seconds)
			return false;
		seconds += cluster[i].place->seconds;
	}
	return seconds > MOST_OVER_BOUNDS * open_seconds;
}

/*
 * This finds the overlaps of a region that takes little of the run. Threads that move may merely
 * have swapped CPUs, and any long pair is pre-empted, so only those count that kept to this one.
 */
static bool take_cpu_from_each_other(const struct stay *cluster, size_t n)
{
	uint64_t n_pairs = 0, n_preempted = 0;
	size_t n_threads = 0;

	for (size_t i = 0; i < n; i++) {
		if (!cluster[i].is_only_place)
			continue;
		n_threads++;
		n_pairs += cluster[i].place->pairs.calls;
		n_preempted += cluster[i].place->pairs.preempted;
	}
	/* Of two pairs that overlap, one may lie wholly within the other. */
	return n_threads > 1 && 3 * n_preempted > n_pairs;
}

int pmg_find_overlaps(struct pmg_section *region)
{
	struct stay *stays PMG_AUTO_FREE = calloc(region->n_places + 1, sizeof(*stays));

	if (!stays)
		return -ENOMEM;

	size_t n = list_stays(region, stays);
	qsort(stays, n, sizeof(*stays), compare_stays);
	for (size_t first = 0, size; first < n; first += size) {
		struct stay *cluster = &stays[first];
		int64_t last_ns;

		size = find_cluster(cluster, n - first, &last_ns);
		if (size == 1)
			continue;

		bool overlaps = exceeds_bounds(cluster, size, last_ns) ||
				exceeds_open_time(cluster, size) ||
				take_cpu_from_each_other(cluster, size);
		for (size_t i = 0; i < size; i++)
			cluster[i].place->overlaps |= overlaps;
	}
	return 0;
}
