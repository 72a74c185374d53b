/* Whether a sum that the program made is a true count. Only the lease can tell. */
#include <math.h>

#include "arch/counting/totals.h"
#include "client/regions/regions.h"

#define NO_COUNTER                                                                                 \
	"the event had no counter for part of a pair, and a region cannot be scaled; count fewer " \
	"events, stop other users of perf, or on a hybrid CPU pin the threads to its large cores"
#define NOT_OPENED                                                                              \
	"the thread could not open or read the event; each takes a descriptor in each thread, " \
	"so raise 'ulimit -n', and keep the program from closing them"

static struct pmg_count without_number(struct pmg_count count, enum pmg_status status,
				       const char *reason)
{
	count.value.status = status;
	count.value.reason = reason;
	return count;
}

/* Without a daemon, the last result has other counts than the first, all for one reason. */
static const struct pmg_count *last_count(const struct pmg_regions *regions, size_t index)
{
	const struct pmg_result *first = regions->layout.first, *last = regions->last;
	size_t n_leased = last->n_counts - last->n_own_counts;

	return &last->counts[n_leased == first->n_counts - first->n_own_counts ? index : 0];
}

/*
 * rdpmc sees a pair modulo the counter's width, and the daemon sees every wrap. None was missed if
 * the lease's count has no room for one, or if no pair lasted long enough at a rate that fits it.
 */
static bool may_have_wrapped(const struct pmg_count *lease, const struct pmg_unit *unit,
			     uint64_t sum, double longest_seconds)
{
	double range = ldexp(1, (int)pmg_unbroken_bits(pmg_bank_of(unit, lease->counter)));
	double periods = (double)lease->running_ns / 1e6 / unit->wrap_ms;

	if ((double)(lease->raw - sum) < range)
		return false;
	return longest_seconds * 1e3 >= unit->wrap_ms || (double)lease->raw > range * periods;
}

static struct pmg_count with_sum(const struct pmg_regions *regions, const struct pmg_tally *tally,
				 size_t event, size_t index, struct pmg_count count)
{
	const struct pmg_harvest *harvest = &regions->harvest;
	const struct pmg_layout *layout = &regions->layout;
	const struct pmg_count *last = last_count(regions, index);
	size_t column = (size_t)layout->columns[index];
	uint64_t sum = harvest->sums[tally->sums + column];
	bool by_rdpmc = tally->scope == PMG_SCOPE_CPU && !tally->by_socket &&
			column < pmg_layout_view(layout, tally->pass, tally->domain)->n_rdpmc;

	if (tally->restless)
		return without_number(
			count, PMG_UNAVAILABLE,
			"a process that outlived the command was still in the region");
	if (pmg_regions_follow_threads(regions) && sum >= PMG_SUM_PARTIAL)
		return without_number(count, PMG_UNAVAILABLE,
				      sum == PMG_SUM_PARTIAL ? NO_COUNTER : NOT_OPENED);
	if (tally->lost && !by_rdpmc)
		return without_number(count, PMG_UNAVAILABLE,
				      "the program could not ask the daemon at a boundary");
	if (by_rdpmc && count.plain_slots && !last->plain_slots)
		return without_number(count, PMG_DISTURBED,
				      "another measurement began to count top-down shares on this "
				      "CPU, which resets the slots; measure again");
	if (sum > last->raw && !count.level && !pmg_regions_follow_threads(regions))
		return without_number(count, PMG_DISTURBED,
				      "the region's count is above that of the whole run");
	if (by_rdpmc && may_have_wrapped(last, layout->events[event].unit, sum,
					 (double)tally->longest * harvest->seconds_per_tick))
		return without_number(count, PMG_UNAVAILABLE,
				      "the counter may have wrapped around within one pair; mark "
				      "shorter regions");

	/* However short the time, it was counted throughout. */
	count.raw = sum;
	count.running_ns = count.enabled_ns ? count.enabled_ns : 1;
	pmg_count_settle(&count);
	return count;
}

struct pmg_count pmg_region_count(const struct pmg_regions *regions, const struct pmg_tally *tally,
				  size_t event, size_t index)
{
	const struct pmg_count *first = &regions->layout.first->counts[index];
	const struct pmg_count *last = last_count(regions, index);
	struct pmg_count count = *first;

	count.value.value = NAN;
	count.value.is_count = false;
	count.value.count = count.raw = count.running_ns = 0;
	count.value.coverage = 0;
	count.enabled_ns = tally ? (uint64_t)ceil((double)tally->ticks *
						  regions->harvest.seconds_per_tick * 1e9)
				 : 0;

	if (first->lacking)
		return count;
	if (!last->was_read)
		return without_number(count, last->value.status, last->value.reason);
	if (count.peak)
		return without_number(
			count, PMG_UNAVAILABLE,
			"a region is read only at its ends, so its peak is unknown; the whole run has one");
	if (regions->harvest.damage)
		return without_number(count, PMG_DISTURBED,
				      "the program overwrote the memory that holds its regions");
	if (regions->layout.columns[index] == PMG_NO_COLUMN)
		return without_number(count, PMG_UNAVAILABLE,
				      "the event had no counter when the command started");
	if (last->interrupted || last->counter != first->counter)
		return without_number(count, PMG_DISTURBED,
				      "the event lost its counter for part of the run, to another "
				      "lease or to a pause; a region cannot be scaled");
	if (!tally)
		return without_number(count, PMG_UNAVAILABLE, "the program left no count for it");
	return with_sum(regions, tally, event, index, count);
}
