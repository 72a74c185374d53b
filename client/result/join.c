#include "client/result/join.h"

#include <math.h>
#include <stdlib.h>

#define OTHER_COUNTERS                                                                         \
	"ranks saw it in windows that overlap, but not on one counter throughout, so part of " \
	"the time is an estimate"
#define IN_REGION_TOGETHER                                                                    \
	"several ranks share this counter and were in the region at about the same time; it " \
	"is that of the rank that stayed longest"

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static uint64_t most(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static int compare_counters(const struct pmg_sighting *a, const struct pmg_sighting *b)
{
	if (a->section != b->section)
		return PMG_COMPARE(a->section, b->section);
	if (a->reading.column != b->reading.column)
		return PMG_COMPARE(a->reading.column, b->reading.column);
	if (a->domain != b->domain)
		return PMG_COMPARE(a->domain, b->domain);
	if (a->reading.instance != b->reading.instance)
		return PMG_COMPARE(a->reading.instance, b->reading.instance);
	return PMG_COMPARE(a->reading.pass, b->reading.pass);
}

bool pmg_is_same_counter(const struct pmg_sighting *a, const struct pmg_sighting *b)
{
	return compare_counters(a, b) == 0;
}

/* Of those that start together, the longest comes first. */
int pmg_compare_sightings(const void *left, const void *right)
{
	const struct pmg_sighting *a = left, *b = right;
	int order = compare_counters(a, b);

	if (order)
		return order;
	if (a->start_ns != b->start_ns)
		return PMG_COMPARE(a->start_ns, b->start_ns);
	if (a->reading.end_ns != b->reading.end_ns)
		return PMG_COMPARE(b->reading.end_ns, a->reading.end_ns);
	return PMG_COMPARE(b->reading.raw, a->reading.raw);
}

/* @later starts no earlier than @sighting. Returns whether it has become a part of that. */
static bool absorb(struct pmg_sighting *sighting, const struct pmg_sighting *later)
{
	struct pmg_reading *a = &sighting->reading;
	const struct pmg_reading *b = &later->reading;

	if (!a->tally || a->tally != b->tally || sighting->daemon != later->daemon)
		return false;
	/* A reading's time is its command's, so the totals can show an overlap that it does not. */
	if (later->start_ns > a->end_ns && b->total - b->raw >= a->total)
		return false;

	uint64_t from = least(a->total - a->raw, b->total - b->raw);
	a->total = most(a->total, b->total);
	a->raw = a->total - from;
	a->end_ns = most(a->end_ns, b->end_ns);
	a->wall_ns = a->end_ns - sighting->start_ns;
	a->enabled_ns = a->wall_ns;
	a->running_ns = a->wall_ns;
	a->notes |= b->notes;
	return true;
}

size_t pmg_compact_sightings(struct pmg_sighting *sightings, size_t n,
			     const struct pmg_schema *schema, unsigned *shared_scopes)
{
	size_t n_kept = 1;

	if (!n)
		return 0;
	qsort(sightings, n, sizeof(*sightings), pmg_compare_sightings);
	for (const struct pmg_sighting *next = sightings + 1; next < sightings + n; next++) {
		struct pmg_sighting *last = &sightings[n_kept - 1];
		bool is_same = pmg_is_same_counter(last, next);

		/* A rank that has no pair in a socket has seen nothing of it. */
		if (is_same && (last->reading.is_lacking || next->reading.is_lacking)) {
			if (last->reading.is_lacking)
				*last = *next;
			continue;
		}
		if (is_same && next->start_ns < last->reading.end_ns)
			*shared_scopes |= 1U << schema->columns[next->reading.column].scope;
		if (!is_same || !absorb(last, next))
			sightings[n_kept++] = *next;
	}
	return n_kept;
}

/* Joining */

struct joining {
	struct pmg_reading sum;
	uint64_t doubtful_ns;
	bool overflows;
};

static uint64_t share_of(uint64_t whole, long double share)
{
	return (uint64_t)roundl(whole * share);
}

static void add_share(struct joining *joining, const struct pmg_reading *reading, long double share)
{
	struct pmg_reading *sum = &joining->sum;

	joining->overflows |=
		__builtin_add_overflow(sum->raw, share_of(reading->raw, share), &sum->raw);
	sum->enabled_ns += share_of(reading->enabled_ns, share);
	sum->running_ns += share_of(reading->running_ns, share);
}

/* Each later rank adds the share of its count that lies past the others' time. */
static void add_union(struct joining *joining, const struct pmg_sighting *chain, size_t n)
{
	uint64_t covered = chain->reading.end_ns;

	add_share(joining, &chain->reading, 1);
	for (const struct pmg_sighting *next = chain + 1; next < chain + n; next++) {
		uint64_t end = next->reading.end_ns;

		if (end <= covered)
			continue;
		add_share(joining, &next->reading,
			  (long double)(end - covered) / (end - next->start_ns));
		joining->doubtful_ns += end - covered;
		covered = end;
	}
}

/* The ranks are taken to have been in the region together; at worst they took turns. */
static void add_longest(struct joining *joining, const struct pmg_sighting *chain, size_t n)
{
	const struct pmg_reading *longest = &chain->reading;
	uint64_t in_turns = 0, end = 0;

	for (const struct pmg_sighting *next = chain; next < chain + n; next++) {
		if (next->reading.enabled_ns > longest->enabled_ns)
			longest = &next->reading;
		in_turns += next->reading.enabled_ns;
		end = most(end, next->reading.end_ns);
	}
	add_share(joining, longest, 1);
	in_turns = least(in_turns, end - chain->start_ns);
	if (n > 1)
		joining->doubtful_ns +=
			most(in_turns, longest->enabled_ns + 1) - longest->enabled_ns;
}

/* How many of the @n sightings overlap the first, directly or through others. */
static size_t chain_length(const struct pmg_sighting *sightings, size_t n)
{
	uint64_t covered = sightings->reading.end_ns;
	size_t length = 1;

	for (; length < n && sightings[length].start_ns < covered; length++)
		covered = most(covered, sightings[length].reading.end_ns);
	return length;
}

/* The estimate stays, but only the time that is beyond doubt vouches for it. */
static void lower_coverage(struct joining *joining, bool is_region)
{
	struct pmg_reading *sum = &joining->sum;
	long double doubtful = joining->doubtful_ns;
	long double share = 1 - doubtful / most(sum->enabled_ns, 1);

	if (is_region)
		share = sum->enabled_ns / (sum->enabled_ns + doubtful);
	share = fmaxl(fminl(share, 0.999L), 0.001L);
	sum->raw = share_of(sum->raw, share);
	sum->running_ns = (uint64_t)(sum->running_ns * share);
	if (!*sum->reason)
		sum->reason = is_region ? IN_REGION_TOGETHER : OTHER_COUNTERS;
}

static const struct pmg_reading *choose_level(const struct pmg_sighting *sightings, size_t n,
					      bool is_peak)
{
	const struct pmg_reading *best = &sightings->reading;

	for (size_t i = 1; i < n; i++) {
		const struct pmg_reading *next = &sightings[i].reading;
		bool is_better = is_peak ? next->raw > best->raw : next->end_ns > best->end_ns;

		if (next->running_ns && (is_better || !best->running_ns))
			best = next;
	}
	return best;
}

/* The worst reading, with no count or time yet, and with what any of them knows of the counter. */
static struct pmg_reading describe(const struct pmg_sighting *sightings, size_t n)
{
	struct pmg_reading sum = sightings->reading;

	for (size_t i = 1; i < n; i++) {
		const struct pmg_reading *next = &sightings[i].reading;

		if (next->status > sum.status || (!*sum.reason && next->status == sum.status)) {
			sum.status = next->status;
			sum.fault = next->fault;
			sum.reason = next->reason;
		}
		if (!*sum.counter_name)
			sum.counter_name = next->counter_name;
		if (sum.scale == 0)
			sum.scale = next->scale;
		sum.notes |= next->notes;
	}
	sum.raw = 0;
	sum.enabled_ns = 0;
	sum.running_ns = 0;
	sum.tally = 0;
	return sum;
}

/* A software event counts each rank's own command, so none is seen twice. */
static void add_commands(struct joining *joining, const struct pmg_sighting *sightings, size_t n)
{
	joining->sum.wall_ns = 0;
	for (size_t i = 0; i < n; i++) {
		add_share(joining, &sightings[i].reading, 1);
		joining->sum.wall_ns = most(joining->sum.wall_ns, sightings[i].reading.wall_ns);
	}
}

static void add_counts(struct joining *joining, const struct pmg_sighting *sightings, size_t n,
		       bool is_region)
{
	for (size_t first = 0, length; first < n; first += length) {
		length = chain_length(&sightings[first], n - first);
		if (is_region)
			add_longest(joining, &sightings[first], length);
		else
			add_union(joining, &sightings[first], length);
	}
	joining->sum.wall_ns = joining->sum.enabled_ns;
	if (joining->doubtful_ns)
		lower_coverage(joining, is_region);
}

struct pmg_reading pmg_join_sightings(const struct pmg_sighting *sightings, size_t n,
				      const struct pmg_column *column, bool is_region)
{
	if (n == 1)
		return sightings->reading;

	struct joining joining = { describe(sightings, n) };
	struct pmg_reading *sum = &joining.sum;
	if (column->event.is_level) {
		const struct pmg_reading *level = choose_level(sightings, n, column->event.is_peak);

		add_share(&joining, level, 1);
		sum->wall_ns = level->wall_ns;
	} else if (column->scope == PMG_SCOPE_COMMAND) {
		add_commands(&joining, sightings, n);
	} else {
		add_counts(&joining, sightings, n, is_region);
	}

	if (sum->status != PMG_OK)
		pmg_reading_withhold(sum, sum->status, sum->fault, sum->reason);
	else if (joining.overflows)
		pmg_reading_withhold(sum, PMG_UNAVAILABLE, PMG_FAULT_LOST,
				     "the sum does not fit in 64 bits");
	return *sum;
}
