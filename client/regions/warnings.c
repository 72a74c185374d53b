/* What the reader of a region's numbers should know: one warning of each kind, for all regions. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "client/pmugate-marker.h"
#include "client/regions/regions.h"

#define NAMES_SHOWN 3
#define NAME_LENGTH_SHOWN 40

/* Typical costs, and the share of a pair's time above which they matter. */
#define RDPMC_TICKS 30
#define ROUND_TRIP_SECONDS 20e-6
#define READ_SECONDS 0.5e-6
#define COST_THAT_MATTERS 0.05

/* The first ones are those of enum pmg_pairs. */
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
	[SHORT] = { "short", "pair", "so short that the markers add over 5% to the time",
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

__attribute__((format(printf, 4, 5))) static void
warn(struct pmg_regions *regions, const char *kind, uint64_t count, const char *format, ...)
{
	struct pmg_warning *warning = &regions->warnings[regions->n_warnings++];
	va_list arguments;

	warning->kind = kind;
	warning->count = count;
	va_start(arguments, format);
	vsnprintf(warning->text, sizeof(warning->text), format, arguments);
	va_end(arguments);
}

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

static double ticks_of_markers(const struct pmg_regions *regions, const struct pmg_tally *tally)
{
	const struct pmg_area_view *view =
		pmg_layout_view(&regions->layout, tally->pass, tally->domain);
	size_t n_rdpmc = tally->by_socket ? 0 : view->n_rdpmc, n_columns = 0;
	double round_trip = ROUND_TRIP_SECONDS / regions->harvest.seconds_per_tick;

	for (size_t scope = 0; scope < PMG_N_SCOPES; scope++)
		n_columns += view->parts[scope].n;
	if (pmg_regions_follow_threads(regions))
		return 2 * (double)n_columns * READ_SECONDS / regions->harvest.seconds_per_tick;
	return 2 * ((double)n_rdpmc * RDPMC_TICKS + (n_columns > n_rdpmc ? round_trip : 0));
}

static void examine(const struct pmg_regions *regions, size_t index, struct finding *findings)
{
	const struct pmg_harvest *harvest = &regions->harvest;
	const struct pmg_tally *tallies = &harvest->tallies[harvest->regions[index].first];
	struct pmg_region_sum sum = pmg_region_sum(regions, index);
	double cost = 0, ticks = 0;

	for (size_t i = PMG_PAIRS_CALLS + 1; i < PMG_N_PAIRS; i++)
		note(&findings[i], sum.name, sum.pairs[i]);
	note(&findings[UNMEASURED], sum.name, sum.unmeasured);

	for (const struct pmg_tally *tally = tallies; tally < tallies + sum.n_entries; tally++) {
		uint64_t calls = tally->pairs[PMG_PAIRS_CALLS];
		if (!tally->measured)
			continue;
		cost += (double)calls * ticks_of_markers(regions, tally);
		ticks += (double)tally->ticks;
		if (tally->by_socket && regions->route.path != PMG_PATH_SOCKET)
			note(&findings[NO_RDPMC], sum.name, calls);
	}
	if (cost > COST_THAT_MATTERS * ticks)
		note(&findings[SHORT], sum.name, sum.pairs[PMG_PAIRS_CALLS]);
}

static void warn_of_pairs(struct pmg_regions *regions)
{
	struct finding findings[N_KINDS] = { 0 };

	for (size_t i = 0; i < regions->harvest.n_regions; i++)
		examine(regions, i, findings);
	if (pmg_regions_follow_threads(regions)) /* a thread counts nobody else's work */
		findings[PMG_PAIRS_UNWATCHED].count = 0;
	for (size_t i = 0; i < N_KINDS; i++) {
		const struct finding *finding = &findings[i];
		char more[48] = "";
		if (finding->n_regions > NAMES_SHOWN)
			snprintf(more, sizeof(more), " and %zu more",
				 finding->n_regions - NAMES_SHOWN);
		if (finding->count)
			warn(regions, kinds[i].kind, finding->count,
			     "%" PRIu64 " %s%s %s, in %s%s; %s", finding->count, kinds[i].noun,
			     finding->count == 1 ? "" : "s", kinds[i].what, finding->names, more,
			     kinds[i].advice);
	}
}

static int warn_of_sharing(struct pmg_regions *regions)
{
	const struct pmg_harvest *harvest = &regions->harvest;
	const struct pmg_tally **users PMG_AUTO_FREE =
		calloc(WIRE_MAX_CPUS, sizeof(struct pmg_tally *));
	const struct pmg_tally *example = NULL;
	struct wire_cpuset shared = { 0 };

	if (!users)
		return -ENOMEM;
	for (size_t i = 0; i < harvest->n_tallies; i++) {
		const struct pmg_tally *tally = &harvest->tallies[i];
		if (tally->scope != PMG_SCOPE_CPU || !tally->measured ||
		    !tally->pairs[PMG_PAIRS_CALLS])
			continue;
		if (!users[tally->domain])
			users[tally->domain] = tally;
		if (users[tally->domain]->thread == tally->thread)
			continue;
		wire_cpuset_add(&shared, tally->domain);
		example = example ? example : tally;
	}

	size_t n = wire_cpuset_count(&shared);
	if (example)
		warn(regions, "shared-cpu", n,
		     "threads share %zu CPU%s, such as threads %u and %u on CPU %u; a counter sees "
		     "its whole CPU, so pairs that overlap count each other's work; give each thread "
		     "its own CPU with -C",
		     n, n == 1 ? "" : "s", users[example->domain]->thread, example->thread,
		     example->domain);
	return 0;
}

static void warn_of_nothing(struct pmg_regions *regions)
{
	if (regions->harvest.n_processes)
		warn(regions, "no-regions", 0,
		     "no region: the program has markers, but it never started a region");
	else
		warn(regions, "no-regions", 0,
		     "no region: no marker call reached pmugate. Was the program built without "
		     "-DLIKWID_PERFMON, or with -DPMG_MARKERS=0? Is it linked against the real "
		     "liblikwid (see ldd), and not by 'pkg-config pmugate-likwid' or 'pmugate-marker'? "
		     "Does a launcher clear " PMG_AREA_VARIABLE
		     " from the environment, or start it "
		     "as another user or in another pid namespace?");
}

int pmg_regions_warn(struct pmg_regions *regions)
{
	_Static_assert(N_KINDS + 5 <= PMG_MAX_WARNINGS, "there is room for one of each kind");
	const struct pmg_harvest *harvest = &regions->harvest;

	regions->n_warnings = 0;
	if (harvest->damage)
		warn(regions, "damaged", 1,
		     "the program overwrote the memory that holds its regions (%s), so no count of "
		     "a region is given, and regions may be missing; look for a stray pointer",
		     harvest->damage);
	if (harvest->other_version)
		warn(regions, "version", 1,
		     "a process has markers of version %u, and this pmugate reads version %d, so its "
		     "regions are missing; run it with the libpmugate-marker of this installation",
		     harvest->other_version, PMG_AREA_VERSION);
	if (harvest->n_dropped)
		warn(regions, "limit", harvest->n_dropped,
		     "%u marker calls met a limit and were ignored; a process may have %d names of "
		     "up to %d bytes, all totals must fit in %u MiB, and a thread must "
		     "not have given up the TSC by prctl()",
		     harvest->n_dropped, PMG_MAX_REGIONS, PMG_MAX_REGION_NAME, PMG_AREA_SIZE >> 20);
	if (!harvest->n_regions && !regions->n_warnings)
		warn_of_nothing(regions);
	warn_of_pairs(regions);
	return pmg_regions_follow_threads(regions) ? 0 : warn_of_sharing(regions);
}
