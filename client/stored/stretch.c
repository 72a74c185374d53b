#include "client/stored/stretch.h"

#include <math.h>
#include <stdlib.h>

static uint64_t least(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static uint64_t most(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

bool pmg_stretch_absorb(struct pmg_stretch *stretch, const struct pmg_stretch *other)
{
	if (!stretch->tally || stretch->tally != other->tally || stretch->daemon != other->daemon ||
	    other->start_ns > stretch->end_ns || stretch->start_ns > other->end_ns)
		return false;

	uint64_t from = least(stretch->to - stretch->raw, other->to - other->raw);
	stretch->to = most(stretch->to, other->to);
	stretch->raw = stretch->to - from;
	stretch->start_ns = least(stretch->start_ns, other->start_ns);
	stretch->end_ns = most(stretch->end_ns, other->end_ns);
	stretch->enabled_ns = stretch->running_ns = stretch->end_ns - stretch->start_ns;
	return true;
}

/* The earliest first and, of those, the longest. */
static int compare_starts(const void *left, const void *right)
{
	const struct pmg_stretch *a = left, *b = right;

	if (a->daemon != b->daemon)
		return a->daemon < b->daemon ? -1 : 1;
	if (a->start_ns != b->start_ns)
		return a->start_ns < b->start_ns ? -1 : 1;
	if (a->end_ns != b->end_ns)
		return a->end_ns > b->end_ns ? -1 : 1;
	return (a->raw < b->raw) - (a->raw > b->raw);
}

static uint64_t share_of(uint64_t whole, long double share)
{
	return (uint64_t)roundl(whole * share);
}

static void add(struct pmg_joined *sum, const struct pmg_stretch *stretch, long double share)
{
	sum->overflows |=
		__builtin_add_overflow(sum->raw, share_of(stretch->raw, share), &sum->raw);
	sum->enabled_ns += share_of(stretch->enabled_ns, share);
	sum->running_ns += share_of(stretch->running_ns, share);
}

/* Keeps the estimate, but lets only @share of the time vouch for it. */
static void doubt(struct pmg_joined *sum, long double share)
{
	share = fmaxl(fminl(share, 0.999L), 0.001L);
	sum->is_estimate = true;
	sum->raw = share_of(sum->raw, share);
	sum->running_ns = (uint64_t)(sum->running_ns * share);
}

/* Each of these takes a chain of stretches that overlap, and returns the time that is in doubt. */

static uint64_t add_union(struct pmg_joined *sum, const struct pmg_stretch *chain, size_t n)
{
	uint64_t covered = chain->end_ns, guessed = 0;

	add(sum, chain, 1);
	for (const struct pmg_stretch *next = chain + 1; next < chain + n; next++) {
		if (next->end_ns <= covered)
			continue;
		uint64_t fresh = next->end_ns - covered;
		add(sum, next, (long double)fresh / (next->end_ns - next->start_ns));
		guessed += fresh;
		covered = next->end_ns;
	}
	return guessed;
}

/* The ranks are taken to have been in the region together; at worst they took turns. */
static uint64_t add_longest(struct pmg_joined *sum, const struct pmg_stretch *chain, size_t n)
{
	const struct pmg_stretch *longest = chain;
	uint64_t in_turns = 0, end = 0;

	for (const struct pmg_stretch *next = chain; next < chain + n; next++) {
		longest = next->enabled_ns > longest->enabled_ns ? next : longest;
		in_turns += next->enabled_ns;
		end = most(end, next->end_ns);
	}
	add(sum, longest, 1);
	in_turns = least(in_turns, end - chain->start_ns);
	return n == 1 ? 0 : most(in_turns, longest->enabled_ns + 1) - longest->enabled_ns;
}

static struct pmg_joined pick_level(const struct pmg_stretch *stretches, size_t n, bool highest)
{
	const struct pmg_stretch *best = stretches;

	for (const struct pmg_stretch *next = best + 1; next < stretches + n; next++)
		if (next->running_ns &&
		    (!best->running_ns ||
		     (highest ? next->raw > best->raw : next->end_ns > best->end_ns)))
			best = next;
	return (struct pmg_joined){ best->raw, best->enabled_ns, best->running_ns };
}

struct pmg_joined pmg_stretches_join(struct pmg_stretch *stretches, size_t n, enum pmg_joining how)
{
	struct pmg_joined sum = { 0 };
	uint64_t doubtful = 0;
	size_t kept = 1;

	if (!n)
		return sum;
	qsort(stretches, n, sizeof(*stretches), compare_starts);
	if (how == PMG_JOIN_LAST || how == PMG_JOIN_HIGHEST)
		return pick_level(stretches, n, how == PMG_JOIN_HIGHEST);
	for (size_t i = 1; i < n; i++)
		if (!pmg_stretch_absorb(&stretches[kept - 1], &stretches[i]))
			stretches[kept++] = stretches[i];

	for (size_t first = 0, end; first < kept; first = end) {
		const struct pmg_stretch *chain = &stretches[first];
		uint64_t covered = chain->end_ns;

		for (end = first + 1; end < kept && stretches[end].daemon == chain->daemon &&
				      stretches[end].start_ns < covered;
		     end++)
			covered = most(covered, stretches[end].end_ns);
		sum.overlaps |= end - first > 1;
		if (how == PMG_JOIN_UNION)
			doubtful += add_union(&sum, chain, end - first);
		else if (how == PMG_JOIN_LONGEST)
			doubtful += add_longest(&sum, chain, end - first);
		for (size_t i = first; how == PMG_JOIN_SUM && i < end; i++)
			add(&sum, &stretches[i], 1);
	}
	if (doubtful && how == PMG_JOIN_UNION)
		doubt(&sum, 1 - (long double)doubtful / most(sum.enabled_ns, 1));
	else if (doubtful)
		doubt(&sum, (long double)sum.enabled_ns / (sum.enabled_ns + doubtful));
	return sum;
}
