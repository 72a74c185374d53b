#include "client/source/daemon/lease.h"

#include <string.h>

#include "client/result/copies.h"

/* Far above any unit; it bounds the work of putting a domain's instances in order. */
#define MAX_INSTANCES 1024

/* Why a pass has no counts. */
static const char *const never_ran[] = {
	[PMG_PLAN_ROTATE] =
		"the events do not fit the counters together, and the measurement ended "
		"before this one's pass came; measure for longer, or use --replay",
	[PMG_PLAN_REPLAY] = "the replay stopped before the run that counts it was complete",
	[PMG_PLAN_BY_GROUP] =
		"the groups do not fit the counters together, and this one never became "
		"current; call pmg_marker_next_group() or LIKWID_MARKER_SWITCH, or "
		"measure it in a run of its own",
};

#define NOT_IN_SAMPLE "the events take turns, and this one had none in this sample"

/* The entries of the request. Each domain of an entry is a cell, and cells are numbered through. */
struct layout {
	const struct pmg_lease *lease;
	size_t *first_cells; /* of each entry, and the end of the last */
	size_t n_cells;
	size_t *starts; /* the first count of each cell, and the end of the last */
};

/* From a reading to a count for each entry and box */

/* Even with no reading, a stored result must tell whether the event is a level, and of what kind.
 */
static struct pmg_count blank_count(const struct pmg_unit *unit, const struct pmg_event *event)
{
	uint32_t counters = pmg_counters_for(unit, event->setting.config);
	const struct pmg_bank *bank =
		counters ? pmg_bank_of(unit, (unsigned)__builtin_ctz(counters)) : NULL;
	const struct pmg_level *level = &(bank ? bank : unit->banks)->level;
	struct pmg_count count = { pmg_value_missing(PMG_UNAVAILABLE, ""), .unit = unit->id,
				   .scope = unit->scope };

	count.value.unit = unit->quantity ? unit->quantity : "";
	count.value.scope = pmg_scope_names[unit->scope];
	count.level = level->mask;
	count.averaged = count.level && !level->adds_up;
	count.peak = level->keep != PMG_KEEP_LAST;
	return count;
}

static void layout_clear(struct layout *layout)
{
	free(layout->first_cells);
	free(layout->starts);
}

static int layout_init(struct layout *layout, const struct pmg_lease *lease)
{
	const struct pmg_plan *plan = &lease->plan;

	layout->lease = lease;
	layout->first_cells = calloc(plan->n_entries + 1, sizeof(*layout->first_cells));
	if (!layout->first_cells)
		return -ENOMEM;
	for (size_t i = 0; i < plan->n_entries; i++) {
		enum pmg_scope scope = pmg_lease_unit(lease, plan->entries[i].event)->scope;
		layout->n_cells += lease->selection->n_domains[scope];
		layout->first_cells[i + 1] = layout->n_cells;
	}
	layout->starts = calloc(layout->n_cells + 1, sizeof(*layout->starts));
	return layout->starts ? 0 : -ENOMEM;
}

static struct pmg_span counts_of(const struct layout *layout, size_t entry)
{
	size_t first = layout->starts[layout->first_cells[entry]];

	return (struct pmg_span){ first, layout->starts[layout->first_cells[entry + 1]] - first };
}

/* -1 if the value was not asked for. */
static ptrdiff_t cell_of(const struct layout *layout, const struct wire_value *record)
{
	const struct pmg_lease *lease = layout->lease;

	if (record->event >= lease->plan.n_entries)
		return -1;

	enum pmg_scope scope =
		pmg_lease_unit(lease, lease->plan.entries[record->event].event)->scope;
	int index = pmg_selection_find(lease->selection, scope, record->domain);
	return index < 0 ? -1 : (ptrdiff_t)(layout->first_cells[record->event] + index);
}

static int size_cells(struct layout *layout, const struct pmg_reply *reading, struct pmg_error *err)
{
	for (size_t i = 0; i < reading->sections[WIRE_VALUES].count; i++) {
		struct wire_value record;
		pmg_reply_record(reading, WIRE_VALUES, i, &record);

		ptrdiff_t cell = cell_of(layout, &record);
		if (cell < 0 || ++layout->starts[cell + 1] > MAX_INSTANCES)
			return pmg_malformed(err, "a value that was not asked for");
	}
	for (size_t cell = 0; cell < layout->n_cells; cell++) {
		if (!layout->starts[cell + 1])
			return pmg_malformed(err, "a value is missing");
		layout->starts[cell + 1] += layout->starts[cell];
	}
	return 0;
}

static struct pmg_count convert(const struct pmg_unit *unit, const struct pmg_event *event,
				const struct wire_value *record, const char *reason,
				struct pmg_result *result)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, record->counter);
	struct pmg_count count = blank_count(unit, event);
	char name[PMG_COUNTER_NAME_SIZE];

	count.instance = record->instance;
	count.lacking = record->status == WIRE_LACKING;
	count.interrupted = record->flags & WIRE_VALUE_INTERRUPTED;
	count.plain_slots = record->flags & WIRE_VALUE_PLAIN_SLOTS;
	count.counter = record->counter;
	count.enabled_ns = record->enabled_ns;
	count.running_ns = record->running_ns;
	count.tally = record->tally;
	count.total = record->total;
	count.read_ns = record->read_ns;
	count.value.id = record->domain;
	if (bank) {
		count.scale = bank->scale;
		count.value.counter = pmg_result_keep(
			result, pmg_counter_name(unit, record->instance, record->counter, name));
	}

	if (record->status != WIRE_COUNTED) {
		count.value.status =
			record->status == WIRE_DISTURBED ? PMG_DISTURBED : PMG_UNAVAILABLE;
		count.value.reason = *reason	     ? pmg_result_keep(result, reason)
				     : count.lacking ? "this chip lacks that instance"
						     : "the daemon gave no reason";
	} else if (!bank || (unit->quantity && bank->scale == 0)) {
		count.value.reason = "the daemon did not describe the counter that it used";
	} else if (count.level && count.interrupted && unit->rmids.count) {
		count.value.status = PMG_DISTURBED;
		count.value.reason =
			"monitoring was interrupted, and lost sight of the lines that were in the cache";
	} else {
		count.was_read = true;
		count.raw = record->count;
		pmg_count_settle(&count);
		if (count.value.status != PMG_OK && *reason)
			count.value.reason = pmg_result_keep(result, reason);
	}
	return count;
}

/* Keeps the @n counts of a cell in the order of their instances. False if it has that one. */
static bool insert(struct pmg_count *cell, size_t n, const struct pmg_count *count)
{
	for (; n > 0 && cell[n - 1].instance >= count->instance; n--) {
		if (cell[n - 1].instance == count->instance)
			return false;
		cell[n] = cell[n - 1];
	}
	cell[n] = *count;
	return true;
}

/* The record of a replay comes from the run that had its pass. */
static int read_count(const struct pmg_lease *lease, const struct pmg_reply *reading, size_t index,
		      const struct wire_value *listed, struct pmg_result *result,
		      struct pmg_count *count, struct pmg_error *err)
{
	const struct pmg_plan_entry *entry = &lease->plan.entries[listed->event];
	struct wire_value record;

	if (entry->pass < result->n_runs)
		reading += entry->pass;
	if (index >= reading->sections[WIRE_VALUES].count)
		return pmg_malformed(err, "a value is missing");
	pmg_reply_record(reading, WIRE_VALUES, index, &record);

	const char *reason = pmg_reply_text(reading, record.reason);
	if (record.event != listed->event || record.domain != listed->domain)
		return pmg_malformed(err, "the values have changed their order");
	if (!reason)
		return pmg_malformed(err, "a reason lies outside the text");
	if (record.status == WIRE_COUNTED && record.counter >= PMG_MAX_COUNTERS)
		return pmg_malformed(err, "a count without a counter");

	*count =
		convert(pmg_lease_unit(lease, entry->event), entry->event, &record, reason, result);
	if (lease->plan.n_passes > 1 && count->was_read && !count->running_ns &&
	    !count->interrupted)
		count->value.reason =
			result->is_sample ? NOT_IN_SAMPLE : never_ran[lease->plan.mode];
	return 0;
}

static int read_copies(struct layout *layout, const struct pmg_reply *reading,
		       struct pmg_result *result, struct pmg_error *err)
{
	int r = size_cells(layout, reading, err);
	if (r < 0)
		return r;

	size_t n = layout->starts[layout->n_cells];
	uint16_t *fill PMG_AUTO_FREE = calloc(layout->n_cells + 1, sizeof(*fill));
	result->copies = calloc(n + 1, sizeof(*result->copies));
	if (!fill || !result->copies)
		return pmg_no_memory(err);

	for (size_t i = 0; i < n; i++) {
		struct wire_value record;
		struct pmg_count count;

		pmg_reply_record(reading, WIRE_VALUES, i, &record);
		r = read_count(layout->lease, reading, i, &record, result, &count, err);
		if (r < 0)
			return r;
		ptrdiff_t cell = cell_of(layout, &record);
		if (!insert(&result->copies[layout->starts[cell]], fill[cell]++, &count))
			return pmg_malformed(err, "a value comes twice");
	}
	return 0;
}

/* From those to the counts of the groups */

/* Makes the groups, and room for @sizes[i] counts of event i, which get its names. */
static int make_groups(const struct pmg_lease *lease, const size_t *sizes,
		       struct pmg_result *result)
{
	size_t n = 0;

	for (size_t i = 0; i < lease->n_events; i++)
		n += sizes[i];
	result->groups = calloc(lease->n_groups + 1, sizeof(*result->groups));
	result->counts = calloc(n + 1, sizeof(*result->counts));
	if (!result->groups || !result->counts)
		return -ENOMEM;
	result->n_groups = lease->n_groups;

	for (size_t g = 0; g < lease->n_groups; g++) {
		const struct pmg_event_list *events = &lease->groups[g]->events;
		struct pmg_result_group *group = &result->groups[g];

		group->name = pmg_result_keep(result, lease->groups[g]->name);
		group->counts.first = result->n_counts;
		for (size_t e = 0; e < events->count; e++, sizes++) {
			const struct pmg_unit *unit = pmg_lease_unit(lease, &events->items[e]);
			struct pmg_count count = blank_count(unit, &events->items[e]);
			count.event = e;
			count.is_instructions = pmg_counts_instructions(&events->items[e]);
			count.value.group = group->name;
			count.value.name = pmg_result_keep(result, events->items[e].name);
			for (size_t i = 0; i < *sizes; i++)
				result->counts[result->n_counts++] = count;
		}
		group->counts.n = result->n_counts - group->counts.first;
	}
	return 0;
}

static int join_copies(const struct layout *layout, struct pmg_result *result,
		       struct pmg_error *err)
{
	const struct pmg_lease *lease = layout->lease;
	const struct pmg_plan_event *events = lease->plan.events;
	size_t *sizes PMG_AUTO_FREE = calloc(lease->n_events + 1, sizeof(*sizes));
	if (!sizes)
		return pmg_no_memory(err);

	for (size_t e = 0; e < lease->n_events; e++) {
		sizes[e] = counts_of(layout, events[e].first).n;
		for (int i = 1; i < __builtin_popcountll(events[e].passes); i++)
			if (counts_of(layout, events[e].first + i).n != sizes[e])
				return pmg_malformed(err, "a value is missing");
	}
	if (make_groups(lease, sizes, result) < 0)
		return pmg_no_memory(err);

	struct pmg_count *count = result->counts;
	for (size_t e = 0; e < lease->n_events; e++) {
		for (size_t i = 0; i < sizes[e]; i++, count++) {
			count->passes = events[e].passes;
			count->copies =
				&result->copies[counts_of(layout, events[e].first).first + i];
			count->copy_step = sizes[e];
			*count = pmg_count_in_passes(result, count, count->passes);
		}
	}
	return 0;
}

int pmg_lease_counts(const struct pmg_lease *lease, const struct pmg_reply *reading,
		     struct pmg_result *result, struct pmg_error *err)
{
	struct layout layout PMG_CLEANUP(layout_clear) = { 0 };

	if (layout_init(&layout, lease) < 0)
		return pmg_no_memory(err);
	result->n_passes = lease->plan.n_passes;
	return read_copies(&layout, reading, result, err) ?: join_copies(&layout, result, err);
}

static double seconds_of(const struct pmg_reply *reading)
{
	struct wire_value record;
	uint64_t longest = 0;

	for (size_t i = 0; i < reading->sections[WIRE_VALUES].count; i++) {
		pmg_reply_record(reading, WIRE_VALUES, i, &record);
		longest = record.enabled_ns > longest ? record.enabled_ns : longest;
	}
	return (double)longest / 1e9;
}

int pmg_lease_replayed_counts(const struct pmg_lease *lease, const struct pmg_reply *runs,
			      unsigned n_runs, struct pmg_result *result, struct pmg_error *err)
{
	result->n_runs = n_runs;
	for (unsigned run = 0; run < n_runs; run++)
		result->seconds += seconds_of(&runs[run]) / n_runs;

	int r = pmg_lease_counts(lease, runs, result, err);
	if (r == 0)
		pmg_compare_runs(result);
	return r;
}

int pmg_lease_no_counts(const struct pmg_lease *lease, const char *reason,
			struct pmg_result *result, struct pmg_error *err)
{
	size_t *sizes PMG_AUTO_FREE = calloc(lease->n_events + 1, sizeof(*sizes)), n = 0;

	for (size_t g = 0; sizes && g < lease->n_groups; g++)
		for (size_t e = 0; e < lease->groups[g]->events.count; e++)
			sizes[n++] =
				lease->selection->n_domains
					[pmg_lease_unit(lease, &lease->groups[g]->events.items[e])
						 ->scope];
	if (!sizes || make_groups(lease, sizes, result) < 0)
		return pmg_no_memory(err);

	reason = pmg_result_keep(result, reason);
	struct pmg_count *count = result->counts;
	for (size_t e = 0; e < n; e++) {
		for (size_t i = 0; i < sizes[e]; i++, count++) {
			count->value.id = pmg_selection_id(lease->selection, count->scope, i);
			count->value.reason = reason;
		}
	}
	return 0;
}
