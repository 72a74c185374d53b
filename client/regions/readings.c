/* Whether a sum that the program made is a true count. Only the lease can tell. */
#include <math.h>

#include "arch/counting/totals.h"
#include "client/regions/regions.h"
#include "client/result/notes.h"

#define NO_COUNTER                                                                                 \
	"the event had no counter for part of a pair, and a region cannot be scaled; count fewer " \
	"events, stop other users of perf, or on a hybrid CPU pin the threads to its large cores"
#define NOT_OPENED                                                                              \
	"the thread could not open or read the event; each takes a descriptor in each thread, " \
	"so raise 'ulimit -n', and keep the program from closing them"

#define STILL_INSIDE                                                                            \
	"shared counters are read when the last thread leaves a region, and one never did, or " \
	"not before the group changed; stop the region in every thread"

/* Why a sum is no count. Its reason is NULL if it is one. */
struct objection {
	enum pmg_status status;
	enum pmg_fault fault;
	const char *reason;
};

static struct objection unavailable(enum pmg_fault fault, const char *reason)
{
	return (struct objection){ PMG_UNAVAILABLE, fault, reason };
}

static struct objection disturbed(enum pmg_fault fault, const char *reason)
{
	return (struct objection){ PMG_DISTURBED, fault, reason };
}

/* Without a daemon, the last result has other readings than the first, all for one reason. */
static const struct pmg_reading *last_reading(const struct pmg_regions *regions, size_t index)
{
	const struct pmg_section *first = &regions->layout.first->run, *last = &regions->last->run;

	return &last->readings[last->n_readings == first->n_readings ? index : 0];
}

static uint64_t sum_of(const struct pmg_regions *regions, const struct pmg_region_record *record,
		       size_t index)
{
	return regions->records.sums[record->sums + (size_t)regions->layout.columns[index]];
}

/*
 * rdpmc sees a pair modulo the counter's width, and the daemon sees every wrap. None was missed if
 * the lease's count has no room for one, or if no pair lasted long enough at a rate that fits it.
 */
static bool may_have_wrapped(const struct pmg_reading *lease, const struct pmg_unit *unit,
			     uint64_t sum, double longest_seconds)
{
	double range = ldexp(1, (int)pmg_unbroken_bits(pmg_bank_of(unit, lease->counter)));
	double periods = (double)lease->running_ns / 1e6 / unit->wrap_ms;

	if ((double)(lease->raw - sum) < range)
		return false;
	return longest_seconds * 1e3 >= unit->wrap_ms || (double)lease->raw > range * periods;
}

/* What speaks against every region's count of this counter. */
static struct objection check_counter(const struct pmg_regions *regions, size_t index)
{
	const struct pmg_reading *first = &regions->layout.first->run.readings[index];
	const struct pmg_reading *last = last_reading(regions, index);
	bool has_column = regions->layout.columns[index] != PMG_NO_COLUMN;

	/* Perf's threads have counters of their own, for which the whole run's do not vouch. */
	if (last->status != PMG_OK && !(pmg_regions_follow_threads(regions) && has_column))
		return (struct objection){ last->status, last->fault, last->reason };
	if (regions->last->schema->columns[first->column].event.is_peak)
		return unavailable(
			PMG_FAULT_NO_PAIR,
			"a region is read only at its ends, so its peak is unknown; the whole run has one");
	if (regions->records.damage)
		return disturbed(PMG_FAULT_TAMPERED,
				 "the program overwrote the memory that holds its regions");
	if (!has_column)
		return unavailable(PMG_FAULT_HELD,
				   "the event had no counter when the command started");
	if (last->is_interrupted || last->counter != first->counter)
		return disturbed(PMG_FAULT_HELD,
				 "the event lost its counter for part of the run, to another lease "
				 "or to a pause; a region cannot be scaled");
	return (struct objection){ 0 };
}

static struct objection check_sum(const struct pmg_regions *regions,
				  const struct pmg_region_record *record, size_t index)
{
	const struct pmg_layout *layout = &regions->layout;
	const struct pmg_reading *last = last_reading(regions, index);
	uint64_t sum = sum_of(regions, record, index);
	bool by_rdpmc = record->scope == PMG_SCOPE_CPU && !record->by_socket &&
			(uint32_t)layout->columns[index] <
				pmg_layout_view(layout, record->pass, record->domain)->n_rdpmc;

	if (record->restless)
		return unavailable(PMG_FAULT_LOST,
				   "a process that outlived the command was still in the region");
	if (pmg_regions_follow_threads(regions) && sum == PMG_SUM_PARTIAL)
		return unavailable(PMG_FAULT_HELD, NO_COUNTER);
	if (pmg_regions_follow_threads(regions) && sum == PMG_SUM_UNREAD)
		return unavailable(PMG_FAULT_LOST, NOT_OPENED);
	if (record->lost && record->scope != PMG_SCOPE_CPU && !record->by_socket)
		return unavailable(PMG_FAULT_LOST, "one process of the region was denied rdpmc, "
						   "by which the others read this counter");
	if (record->lost && !by_rdpmc)
		return unavailable(PMG_FAULT_LOST,
				   "the program could not ask the daemon at a boundary");
	if (record->unread_ticks && !record->pairs[PMG_PAIRS_CALLS])
		return unavailable(PMG_FAULT_LOST, STILL_INSIDE);
	if (pmg_regions_follow_threads(regions))
		return (struct objection){ 0 };

	if (by_rdpmc && layout->first->run.readings[index].is_plain_slots && !last->is_plain_slots)
		return disturbed(PMG_FAULT_TAMPERED,
				 "another measurement began to count top-down shares on this "
				 "CPU, which resets the slots; measure again");
	if (sum > last->raw && !regions->last->schema->columns[last->column].event.is_level)
		return disturbed(PMG_FAULT_TAMPERED,
				 "the region's count is above that of the whole run");
	bool shared_by_rdpmc = record->scope != PMG_SCOPE_CPU && !record->by_socket;
	if ((by_rdpmc || shared_by_rdpmc) &&
	    may_have_wrapped(last, layout->events[last->column].unit, sum,
			     (double)record->longest * regions->records.seconds_per_tick))
		return unavailable(
			PMG_FAULT_LOST,
			"the counter may have wrapped around within one pair; mark shorter regions");
	return (struct objection){ 0 };
}

/* Makes the reading one that is scaled, unless the whole run shows that estimate to be too high. */
static void add_unread_time(const struct pmg_regions *regions,
			    const struct pmg_region_record *record, size_t index,
			    struct pmg_reading *reading)
{
	const struct pmg_column *column = &regions->last->schema->columns[reading->column];
	double seconds = (double)record->unread_ticks * regions->records.seconds_per_tick;

	reading->enabled_ns += (uint64_t)ceil(seconds * 1e9) ?: 1;
	reading->fault = PMG_FAULT_LOST;
	reading->reason = STILL_INSIDE;

	double factor = (double)reading->enabled_ns / (double)reading->running_ns;
	if (!column->event.is_level &&
	    (double)reading->raw * factor > (double)last_reading(regions, index)->raw)
		pmg_reading_withhold(reading, PMG_UNAVAILABLE, PMG_FAULT_LOST, STILL_INSIDE);
}

struct pmg_reading pmg_region_reading(const struct pmg_regions *regions,
				      const struct pmg_region_record *record, size_t index)
{
	const struct pmg_reading *first = &regions->layout.first->run.readings[index];
	double seconds = record ? (double)record->ticks * regions->records.seconds_per_tick : 0;
	struct objection objection = { first->status, first->fault, first->reason };
	struct pmg_reading reading = {
		.column = first->column,
		.instance = first->instance,
		.notes = first->notes & PMG_NOTE_BIT(PMG_NOTE_OTHER_CHANNEL),
		.is_lacking = first->is_lacking,
		.reason = "",
		.counter_name = first->counter_name,
		.scale = first->scale,
		.enabled_ns = (uint64_t)ceil(seconds * 1e9),
	};

	if (!first->is_lacking)
		objection = check_counter(regions, index);
	if (!objection.reason && !record)
		objection = unavailable(PMG_FAULT_LOST, "the program left no count for it");
	if (!objection.reason)
		objection = check_sum(regions, record, index);

	if (objection.reason) {
		pmg_reading_withhold(&reading, objection.status, objection.fault, objection.reason);
	} else {
		/* However short the time, it was counted throughout. */
		reading.raw = sum_of(regions, record, index);
		reading.enabled_ns = reading.enabled_ns ?: 1;
		reading.running_ns = reading.enabled_ns;
	}
	if (!objection.reason && record->unread_ticks)
		add_unread_time(regions, record, index, &reading);
	reading.wall_ns = reading.enabled_ns;
	return reading;
}
