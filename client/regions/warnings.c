/* What the reader of a region's numbers should know: one warning of each kind, for all regions. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "client/pmugate-marker.h"
#include "client/regions/regions.h"
#include "client/result/empty_pair.h"
#include "client/result/numbers.h"

#define NAMES_SHOWN 3
#define NAME_LENGTH_SHOWN 40

/* The markers' share of a region's time, or of one of its counts. */
#define COST_THAT_MATTERS 0.05

/* The first ones are those of enum pmg_pair_fate. */
enum {
	UNMEASURED = PMG_N_PAIRS,
	SHORT,
	NO_RDPMC,
	N_KINDS
};

static const struct {
	const char *kind, *noun, *what, *advice;
} kinds[N_KINDS] = {
	[PMG_PAIRS_MIGRATED] = { "migrated", "pair", "left out because the thread changed CPU",
				 "pin the threads with -C" },
	[PMG_PAIRS_PREEMPTED] = { "preempted", "pair", "pre-empted",
				  "the counts include whatever else ran on the CPU meanwhile" },
	[PMG_PAIRS_SWITCHED] = { "switched", "pair", "left out because the group changed",
				 "change groups only while no region is open" },
	[PMG_PAIRS_RESTARTED] = { "restarted", "start", "while the region was open",
				  "such a pair counts from its last start" },
	[PMG_PAIRS_UNMATCHED] = { "unmatched", "stop", "without a start",
				  "a pair must start and stop in one thread, under one name" },
	[PMG_PAIRS_OPEN] = { "open", "pair", "left open", "a pair counts only once it stops" },
	[PMG_PAIRS_UNWATCHED] = { "unwatched", "pair", "not watched for a sleep in a system call",
				  "the counts may include whatever else ran then; mark longer "
				  "regions, or ask for kernel.perf_event_paranoid=2" },
	[UNMEASURED] = { "unmeasured", "pair", "on CPUs that are not measured, and so in no sum",
			 "pin the threads with -C, or widen -c" },
	[SHORT] = { PMG_SHORT_WARNING, "pair",
		    "so short that the markers add over 5% to the time or to a count",
		    "put the markers around more work" },
	[NO_RDPMC] = { "no-rdpmc", "pair",
		       "read through the daemon, as the process was denied rdpmc",
		       "the counts include the markers' own work" },
};

struct finding {
	uint64_t count;
	size_t n_regions;
	const char *last;
	char names[NAMES_SHOWN * (NAME_LENGTH_SHOWN + sizeof(", '...'"))];
};

/* Takes a format and its arguments for the text. */
#define WARN(result, kind, count, ...)                                                         \
	pmg_result_warn(result,                                                                \
			(struct pmg_warning){ kind, count,                                     \
					      pmg_arena_format(&(result)->arena, __VA_ARGS__), \
					      .is_of_markers = true })

static void note(struct finding *finding, const char *name, uint64_t count)
{
	size_t length = strlen(finding->names);

	finding->count += count;
	if (!count || finding->last == name)
		return;
	finding->last = name;
	if (finding->n_regions++ < NAMES_SHOWN)
		snprintf(finding->names + length, sizeof(finding->names) - length, "%s'%.*s%s'",
			 length ? ", " : "", NAME_LENGTH_SHOWN, name,
			 strlen(name) > NAME_LENGTH_SHOWN ? "..." : "");
}

static bool adds_to_a_count(const struct pmg_result *result)
{
	for (size_t e = 0; e < result->schema->n_events; e++) {
		const struct pmg_number *count = pmg_empty_pair_count(result, e);

		if (count && count->value > 0)
			return true;
	}
	return false;
}

/*
 * Returns 1, 0 or -ENOMEM. A shared counter is left out: what it showed in an empty pair is mostly
 * the work of others during that time, and the time is judged by itself.
 */
static int markers_matter_in_a_count(const struct pmg_result *result,
				     const struct pmg_section *region)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	if (pmg_evaluate(result, region, &numbers) < 0)
		return -ENOMEM;

	struct pmg_span events = pmg_counted_events(&numbers);
	for (size_t e = events.first; e < pmg_span_end(events); e++) {
		const struct pmg_number *own = pmg_empty_pair_count(result, e);
		const struct pmg_number *total = &numbers.totals[e];

		if (!own || !pmg_has_number(total) || total->value == 0 ||
		    pmg_is_shared_scope(result->schema->columns[e].scope))
			continue;
		if (own->value * (double)region->pairs.calls > COST_THAT_MATTERS * total->value)
			return 1;
	}
	return 0;
}

/* Pairs on CPUs that are not measured are in no count, so they cannot spoil one either. */
static bool is_of_counted_pairs(enum pmg_pair_fate fate)
{
	return fate == PMG_PAIRS_PREEMPTED || fate == PMG_PAIRS_UNWATCHED;
}

static int examine(const struct pmg_regions *regions, const struct pmg_result *result, size_t index,
		   struct finding *findings)
{
	struct pmg_span threads = pmg_thread_records(&regions->records, index);
	const struct pmg_region_record *first = &regions->records.items[threads.first];
	const char *name = regions->records.names[first->name].text;
	double cost = 0, ticks = 0;
	uint64_t n_measured = 0;

	for (const struct pmg_region_record *record = first; record < first + threads.n; record++) {
		uint64_t calls = record->pairs[PMG_PAIRS_CALLS];

		for (enum pmg_pair_fate fate = PMG_PAIRS_CALLS + 1; fate < PMG_N_PAIRS; fate++)
			if (record->measured || !is_of_counted_pairs(fate))
				note(&findings[fate], name, record->pairs[fate]);
		if (!record->measured) {
			note(&findings[UNMEASURED], name, calls);
			continue;
		}
		n_measured += calls;
		cost += (double)calls * (double)pmg_regions_pair_ticks(regions, record);
		ticks += (double)record->ticks;
		if (record->by_socket && regions->route.path != PMG_PATH_SOCKET)
			note(&findings[NO_RDPMC], name, calls);
	}

	int is_short = cost > COST_THAT_MATTERS * ticks;
	if (!is_short && adds_to_a_count(result))
		is_short = markers_matter_in_a_count(result, &result->regions[index]);
	if (is_short > 0)
		note(&findings[SHORT], name, n_measured);
	return is_short < 0 ? is_short : 0;
}

static int warn_of_pairs(const struct pmg_regions *regions, struct pmg_result *result)
{
	struct finding findings[N_KINDS] = { 0 };

	for (size_t i = 0; i < regions->records.n_regions; i++)
		if (examine(regions, result, i, findings) < 0)
			return -ENOMEM;
	if (pmg_regions_follow_threads(regions)) /* a thread counts nobody else's work */
		findings[PMG_PAIRS_UNWATCHED].count = 0;
	for (size_t i = 0; i < N_KINDS; i++) {
		const struct finding *finding = &findings[i];
		char more[48] = "";
		if (finding->n_regions > NAMES_SHOWN)
			snprintf(more, sizeof(more), " and %zu more",
				 finding->n_regions - NAMES_SHOWN);
		if (finding->count)
			WARN(result, kinds[i].kind, finding->count,
			     "%" PRIu64 " %s%s %s, in %s%s; %s", finding->count, kinds[i].noun,
			     finding->count == 1 ? "" : "s", kinds[i].what, finding->names, more,
			     kinds[i].advice);
	}
	return 0;
}

static int warn_of_sharing(const struct pmg_regions *regions, struct pmg_result *result)
{
	const struct pmg_region_records *records = &regions->records;
	const struct pmg_region_record **users PMG_AUTO_FREE =
		calloc(WIRE_MAX_CPUS, sizeof(struct pmg_region_record *));
	const struct pmg_region_record *example = NULL;
	struct wire_cpuset shared = { 0 };

	if (!users)
		return -ENOMEM;
	for (size_t i = 0; i < records->n_items; i++) {
		const struct pmg_region_record *record = &records->items[i];
		if (record->scope != PMG_SCOPE_CPU || !record->measured ||
		    !record->pairs[PMG_PAIRS_CALLS])
			continue;
		if (!users[record->domain])
			users[record->domain] = record;
		if (users[record->domain]->thread == record->thread)
			continue;
		wire_cpuset_add(&shared, record->domain);
		example = example ? example : record;
	}

	size_t n = wire_cpuset_count(&shared);
	if (example)
		WARN(result, "shared-cpu", n,
		     "threads share %zu CPU%s, such as threads %u and %u on CPU %u; a counter sees "
		     "its whole CPU, so pairs that overlap count each other's work; give each thread "
		     "its own CPU with -C",
		     n, n == 1 ? "" : "s", users[example->domain]->thread, example->thread,
		     example->domain);
	return 0;
}

static void warn_of_nothing(const struct pmg_regions *regions, struct pmg_result *result)
{
	if (regions->records.n_processes)
		WARN(result, "no-regions", 0,
		     "no region: the program has markers, but it never started a region");
	else
		WARN(result, "no-regions", 0,
		     "no region: no marker call reached pmugate. Was the program built without "
		     "-DLIKWID_PERFMON, or with -DPMG_MARKERS=0? Is it linked against the real "
		     "liblikwid (see ldd), and not by 'pkg-config pmugate-likwid' or 'pmugate-marker'? "
		     "Does a launcher clear " PMG_AREA_VARIABLE
		     " from the environment, or start it "
		     "as another user or in another pid namespace?");
}

int pmg_regions_warn(const struct pmg_regions *regions, struct pmg_result *result)
{
	const struct pmg_region_records *records = &regions->records;

	if (records->damage)
		WARN(result, "damaged", 1,
		     "the program overwrote the memory that holds its regions (%s), so no count of "
		     "a region is given, and regions may be missing; look for a stray pointer",
		     records->damage);
	if (records->other_version)
		WARN(result, "version", 1,
		     "a process has markers of version %u, and this pmugate reads version %d, so its "
		     "regions are missing; run it with the libpmugate-marker of this installation",
		     records->other_version, PMG_AREA_VERSION);
	if (records->n_dropped)
		WARN(result, "limit", records->n_dropped,
		     "%u marker calls met a limit and were ignored; a process may have %d names of "
		     "up to %d bytes, all totals must fit in %u MiB, and a thread must "
		     "not have given up the TSC by prctl()",
		     records->n_dropped, PMG_MAX_REGIONS, PMG_MAX_REGION_NAME, PMG_AREA_SIZE >> 20);
	if (!records->n_regions && !result->n_warnings)
		warn_of_nothing(regions, result);
	if (warn_of_pairs(regions, result) < 0)
		return -ENOMEM;
	return pmg_regions_follow_threads(regions) ? 0 : warn_of_sharing(regions, result);
}
