/* From the values in the daemon's replies to the readings of a result. */
#include "client/source/daemon/lease.h"

#include "client/result/notes.h"

_Static_assert((int)WIRE_FAULT_ABSENT == PMG_FAULT_ABSENT &&
		       (int)WIRE_FAULT_DENIED == PMG_FAULT_DENIED,
	       "a fault has the same number on the wire");

/* Why a pass has no counts. */
static const char *const never_ran[] = {
	[PMG_PLAN_ROTATE] =
		"the events take turns, and the measurement ended before this event's turn; "
		"measure for longer, or use 'pmugate stat --replay'",
	[PMG_PLAN_BY_TIMER] =
		"the groups take turns, and the measurement ended before this group's turn; "
		"give -T a shorter time, or leave it out",
	[PMG_PLAN_REPLAY] = "the replay stopped before the run that counts it was complete",
	[PMG_PLAN_BY_GROUP] =
		"the groups do not fit the counters together, and this one never became "
		"current; call pmg_marker_next_group() or LIKWID_MARKER_SWITCH, or "
		"measure it in a run of its own",
};

void pmg_lease_describe(const struct pmg_lease *lease, const struct pmg_event *event,
			struct pmg_column *column)
{
	const struct pmg_unit *unit = pmg_lease_unit(lease, event);
	uint32_t counters = pmg_counters_for(unit, event->setting.config);
	const struct pmg_bank *bank =
		counters ? pmg_bank_of(unit, (unsigned)__builtin_ctz(counters)) : NULL;
	const struct pmg_level *level = &(bank ?: unit->banks)->level;

	column->scope = unit->scope;
	column->unit = unit->quantity ?: "";
	column->event.is_of_all_slices =
		event->unit == PMG_UNIT_SLICE && event->instance == PMG_ALL_INSTANCES;
	column->event.is_level = level->mask != 0;
	column->event.is_peak = level->keep != PMG_KEEP_LAST;
	if (column->event.is_level && !level->adds_up)
		column->combine = column->event.is_peak ? PMG_COMBINE_HIGHEST : PMG_COMBINE_MEAN;
}

void pmg_lease_add_places(const struct pmg_lease *lease, struct pmg_result *result)
{
	const struct pmg_selection *selection = lease->selection;

	for (size_t i = 0; i < selection->n_domains[PMG_SCOPE_CPU]; i++) {
		const struct pmg_cpu *cpu = selection->domains[PMG_SCOPE_CPU][i].cpu;
		struct pmg_place *place =
			PMG_RESULT_APPEND(result, result->run.places, result->run.n_places);

		if (!place)
			return;
		place->cpu = *cpu;
		pmg_host_cpu(result->hosts, cpu->domain[PMG_SCOPE_CPU])->is_measured = true;
	}
}

/* The first measured CPU of a domain shows its values. */
static uint32_t place_of(const struct pmg_selection *selection, enum pmg_scope scope, size_t domain)
{
	uint32_t cpu = selection->domains[scope][domain].cpu->domain[PMG_SCOPE_CPU];

	return (uint32_t)pmg_selection_find(selection, PMG_SCOPE_CPU, cpu);
}

static void add_reading(struct pmg_result *result, const struct pmg_reading *reading)
{
	struct pmg_reading *added =
		PMG_RESULT_APPEND(result, result->run.readings, result->run.n_readings);

	if (added)
		*added = *reading;
}

void pmg_lease_add_missing(const struct pmg_lease *lease, enum pmg_fault fault, const char *reason,
			   struct pmg_result *result)
{
	struct pmg_reading reading = { .counter_name = "" };

	pmg_reading_withhold(&reading, PMG_UNAVAILABLE, fault,
			     pmg_arena_text(&result->arena, reason));
	for (; reading.column < lease->n_events; reading.column++) {
		enum pmg_scope scope = result->schema->columns[reading.column].scope;

		for (size_t i = 0; i < lease->selection->n_domains[scope]; i++) {
			reading.place = place_of(lease->selection, scope, i);
			add_reading(result, &reading);
		}
	}
}

/* A newer daemon may know more kinds. */
static enum pmg_fault fault_of(unsigned wire_fault)
{
	return wire_fault <= WIRE_FAULT_DENIED ? (enum pmg_fault)wire_fault : PMG_FAULT_NONE;
}

static struct wire_cause cause_of(const struct pmg_reply *refusal)
{
	struct wire_cause cause = { 0 };

	if (refusal->sections[WIRE_CAUSE].count)
		pmg_reply_record(refusal, WIRE_CAUSE, 0, &cause);
	return cause;
}

enum pmg_fault pmg_reply_fault(const struct pmg_reply *refusal)
{
	return fault_of(cause_of(refusal).fault);
}

bool pmg_reply_waiting_helps(const struct pmg_reply *refusal)
{
	return cause_of(refusal).flags & WIRE_CAUSE_WAITING_HELPS;
}

/* One value */

/* Takes the count away if the daemon does not vouch for it, or we cannot tell what it means. */
static void judge(struct pmg_reading *reading, const struct wire_value *value,
		  const struct pmg_unit *unit)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, value->counter);

	if (value->status != WIRE_COUNTED) {
		const char *no_reason = reading->is_lacking ? "this chip lacks that instance"
							    : "the daemon gave no reason";

		pmg_reading_withhold(
			reading, value->status == WIRE_DISTURBED ? PMG_DISTURBED : PMG_UNAVAILABLE,
			reading->fault, *reading->reason ? reading->reason : no_reason);
	} else if (!bank || (unit->quantity && bank->scale == 0)) {
		pmg_reading_withhold(reading, PMG_UNAVAILABLE, PMG_FAULT_LOST,
				     "the daemon did not describe the counter that it used");
	} else if (bank->level.mask && reading->is_interrupted && unit->rmids.count) {
		pmg_reading_withhold(
			reading, PMG_DISTURBED, PMG_FAULT_LOST,
			"monitoring was interrupted, and lost sight of the lines that were in the cache");
	}
}

static struct pmg_reading convert(const struct pmg_lease *lease, const struct wire_value *value,
				  const char *reason, struct pmg_arena *arena)
{
	const struct pmg_plan_entry *entry = &lease->plan.entries[value->event];
	const struct pmg_unit *unit = pmg_lease_unit(lease, entry->event);
	const struct pmg_bank *bank = pmg_bank_of(unit, value->counter);
	char name[PMG_COUNTER_NAME_SIZE];
	struct pmg_reading reading = {
		.instance = value->instance,
		.pass = (uint8_t)entry->pass,
		.counter = value->counter,
		.fault = (uint8_t)fault_of(value->fault),
		.is_lacking = value->status == WIRE_LACKING,
		.is_interrupted = value->flags & WIRE_VALUE_INTERRUPTED,
		.is_plain_slots = value->flags & WIRE_VALUE_PLAIN_SLOTS,
		.reason = pmg_arena_text(arena, reason),
		.counter_name = "",
		.raw = value->count,
		.enabled_ns = value->enabled_ns,
		.running_ns = value->running_ns,
		.wall_ns = value->enabled_ns,
		.end_ns = value->read_ns,
		.tally = value->tally,
		.total = value->total,
	};

	if (bank) {
		reading.scale = bank->scale;
		reading.counter_name = pmg_arena_text(
			arena, pmg_counter_name(unit, value->instance, value->counter, name));
	}
	judge(&reading, value, unit);
	if (reading.is_interrupted || reading.running_ns < reading.enabled_ns ||
	    reading.total < reading.raw || (bank && bank->level.mask))
		reading.tally = 0;
	if (lease->plan.n_passes > 1 && reading.status == PMG_OK && !reading.running_ns &&
	    !reading.is_interrupted) {
		reading.fault = PMG_FAULT_OTHER_PASS;
		reading.reason = never_ran[lease->plan.mode];
	}
	return reading;
}

/* Each reply of a replay lists all values in one order, but has the counts of its own run only. */
static int take_value(const struct pmg_lease *lease, const struct pmg_reply *replies, size_t index,
		      struct pmg_result *result, struct pmg_reading *reading, struct pmg_error *err)
{
	struct wire_value listed, value;

	pmg_reply_record(replies, WIRE_VALUES, index, &listed);
	if (listed.event >= lease->plan.n_entries)
		return pmg_malformed(err, "a value that was not asked for");

	const struct pmg_plan_entry *entry = &lease->plan.entries[listed.event];
	const struct pmg_reply *reply =
		&replies[entry->pass < result->hosts->n_runs ? entry->pass : 0];
	if (index >= reply->sections[WIRE_VALUES].count)
		return pmg_malformed(err, "a value is missing");
	pmg_reply_record(reply, WIRE_VALUES, index, &value);

	enum pmg_scope scope = pmg_lease_unit(lease, entry->event)->scope;
	int domain = pmg_selection_find(lease->selection, scope, value.domain);
	const char *reason = pmg_reply_text(reply, value.reason);
	if (domain < 0)
		return pmg_malformed(err, "a value that was not asked for");
	if (value.event != listed.event || value.domain != listed.domain)
		return pmg_malformed(err, "the values have changed their order");
	if (!reason)
		return pmg_malformed(err, "a reason lies outside the text");
	if (value.status == WIRE_COUNTED && value.counter >= PMG_MAX_COUNTERS)
		return pmg_malformed(err, "a count without a counter");

	*reading = convert(lease, &value, reason, &result->arena);
	reading->place = place_of(lease->selection, scope, (size_t)domain);
	/* For now the column is the entry of the plan. */
	reading->column = value.event;
	return 0;
}

/* A silent channel may have no memory, and then says nothing of its neighbour. */
static void mark_estimate(struct pmg_reading *reading)
{
	reading->notes |= PMG_NOTE_BIT(PMG_NOTE_OTHER_CHANNEL);
	if (reading->status == PMG_OK && reading->running_ns && !reading->raw)
		pmg_reading_withhold(
			reading, PMG_UNAVAILABLE, PMG_FAULT_OTHER_CHANNEL,
			"with -m only half of the memory channels fit the counters, and one of those "
			"had no traffic, so they say nothing of the others; add --replay");
}

/* Equal events share their entries, so each event takes a copy of those that the plan names. */
static int share_out(const struct pmg_lease *lease, const struct pmg_section *of_entries,
		     struct pmg_result *result, struct pmg_error *err)
{
	size_t *starts PMG_AUTO_FREE = calloc(lease->plan.n_entries + 1, sizeof(*starts));

	if (!starts)
		return pmg_no_memory(err);
	for (size_t i = 0; i < of_entries->n_readings; i++)
		starts[of_entries->readings[i].column + 1]++;
	for (size_t entry = 0; entry < lease->plan.n_entries; entry++) {
		if (!starts[entry + 1])
			return pmg_malformed(err, "a value is missing");
		starts[entry + 1] += starts[entry];
	}

	for (uint32_t column = 0; column < lease->n_events; column++) {
		const struct pmg_plan_event *event = &lease->plan.events[column];
		size_t end = event->first + (size_t)__builtin_popcountll(event->passes);

		for (size_t i = starts[event->first]; i < starts[end]; i++) {
			struct pmg_reading reading = of_entries->readings[i];

			reading.column = column;
			if (event->is_estimate)
				mark_estimate(&reading);
			add_reading(result, &reading);
		}
	}
	return 0;
}

int pmg_lease_add_readings(const struct pmg_lease *lease, const struct pmg_reply *replies,
			   struct pmg_result *result, struct pmg_error *err)
{
	struct pmg_section of_entries PMG_CLEANUP(pmg_section_clear) = { 0 };
	size_t n = replies->sections[WIRE_VALUES].count;

	if (n > WIRE_MAX_VALUES)
		return pmg_malformed(err, "a value that was not asked for");
	if (!PMG_EXTEND(of_entries.readings, of_entries.n_readings, n))
		return pmg_no_memory(err);
	for (size_t i = 0; i < n; i++) {
		int r = take_value(lease, replies, i, result, &of_entries.readings[i], err);
		if (r < 0)
			return r;
	}
	pmg_section_sort(&of_entries);
	return share_out(lease, &of_entries, result, err);
}

uint64_t pmg_reply_longest_ns(const struct pmg_reply *reply)
{
	uint64_t longest = 0;

	for (size_t i = 0; i < reply->sections[WIRE_VALUES].count; i++) {
		struct wire_value value;

		pmg_reply_record(reply, WIRE_VALUES, i, &value);
		if (value.enabled_ns > longest)
			longest = value.enabled_ns;
	}
	return longest;
}
