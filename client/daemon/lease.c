#include "client/daemon/lease.h"

#include <string.h>

/* Far above any unit; it bounds the work of putting a domain's instances in order. */
#define MAX_INSTANCES 1024

#define NEVER_CURRENT                                                                           \
	"the groups do not fit the counters together, and this one never became current; call " \
	"pmg_marker_next_group() or LIKWID_MARKER_SWITCH, or measure it in a run of its own"

/* An event of the request. Each of its domains is a cell, and cells are numbered through too. */
struct slot {
	const struct pmg_unit *unit;
	struct pmg_count blank; /* what all of its counts have in common */
	size_t first_cell;
};

struct layout {
	const struct pmg_lease *lease;
	struct slot *slots;
	size_t n_cells;
	size_t *starts; /* the first count of each cell, and the end of the last */
};

struct wire_acquire *pmg_lease_request(const struct pmg_lease *lease, size_t *size)
{
	*size = sizeof(struct wire_acquire) + lease->n_events * sizeof(struct wire_event);
	struct wire_acquire *request = calloc(1, *size);
	if (!request)
		return NULL;

	request->flags = lease->has_passes ? WIRE_ACQUIRE_MANUAL : 0;
	for (size_t i = 0; i < lease->selection->n_domains[PMG_SCOPE_CPU]; i++)
		wire_cpuset_add(&request->cpus,
				pmg_selection_id(lease->selection, PMG_SCOPE_CPU, i));

	for (size_t g = 0; g < lease->n_groups; g++) {
		const struct pmg_event_list *events = &lease->groups[g]->events;
		for (const struct pmg_event *e = events->items; e < events->items + events->count;
		     e++)
			request->events[request->n_events++] = (struct wire_event){
				.setting = e->setting,
				.unit = e->unit,
				.counter = e->counter == PMG_ANY_COUNTER ? WIRE_NO_COUNTER
									 : e->counter,
				.instance = e->instance == PMG_ALL_INSTANCES ? WIRE_ALL_INSTANCES
									     : e->instance,
				.pass = lease->has_passes ? g : 0,
			};
	}
	return request;
}

static void layout_clear(struct layout *layout)
{
	free(layout->slots);
	free(layout->starts);
}

static int layout_init(struct layout *layout, const struct pmg_lease *lease,
		       struct pmg_result *result)
{
	layout->lease = lease;
	layout->slots = calloc(lease->n_events + 1, sizeof(*layout->slots));
	result->groups = calloc(lease->n_groups + 1, sizeof(*result->groups));
	if (!layout->slots || !result->groups)
		return -ENOMEM;
	result->n_groups = lease->n_groups;

	struct slot *slot = layout->slots;
	for (size_t g = 0; g < lease->n_groups; g++) {
		const struct pmg_event_list *events = &lease->groups[g]->events;
		result->groups[g].name = pmg_result_keep(result, lease->groups[g]->name);

		for (size_t e = 0; e < events->count; e++, slot++) {
			const struct pmg_unit *unit =
				&lease->selection->machine->pmu.units[events->items[e].unit];
			struct pmg_value value = pmg_value_missing(PMG_UNAVAILABLE, "");
			value.group = result->groups[g].name;
			value.name = pmg_result_keep(result, events->items[e].name);
			value.unit = unit->quantity ? unit->quantity : "";
			value.scope = pmg_scope_names[unit->scope];

			*slot = (struct slot){
				.unit = unit,
				.blank = { .value = value, .event = e, .scope = unit->scope },
				.first_cell = layout->n_cells,
			};
			layout->n_cells += lease->selection->n_domains[unit->scope];
		}
	}
	layout->slots[lease->n_events].first_cell = layout->n_cells;
	layout->starts = calloc(layout->n_cells + 1, sizeof(*layout->starts));
	return layout->starts ? 0 : -ENOMEM;
}

/* Call it once @starts is known. */
static int make_counts(const struct layout *layout, struct pmg_result *result)
{
	const struct slot *slot = layout->slots;

	for (size_t g = 0; g < result->n_groups; g++) {
		size_t first = layout->starts[slot->first_cell];
		slot += layout->lease->groups[g]->events.count;
		result->groups[g].counts =
			(struct pmg_span){ first, layout->starts[slot->first_cell] - first };
	}
	result->n_counts = layout->starts[layout->n_cells];
	result->counts = calloc(result->n_counts + 1, sizeof(*result->counts));
	return result->counts ? 0 : -ENOMEM;
}

int pmg_lease_no_counts(const struct pmg_lease *lease, const char *reason,
			struct pmg_result *result, struct pmg_error *err)
{
	struct layout layout PMG_CLEANUP(layout_clear) = { 0 };
	if (layout_init(&layout, lease, result) < 0)
		return pmg_no_memory(err);
	for (size_t cell = 0; cell <= layout.n_cells; cell++)
		layout.starts[cell] = cell;
	if (make_counts(&layout, result) < 0)
		return pmg_no_memory(err);

	reason = pmg_result_keep(result, reason);
	for (const struct slot *slot = layout.slots; slot < layout.slots + lease->n_events;
	     slot++) {
		enum pmg_scope scope = slot->blank.scope;
		for (size_t i = 0; i < lease->selection->n_domains[scope]; i++) {
			struct pmg_count *count = &result->counts[slot->first_cell + i];
			*count = slot->blank;
			count->value.id = pmg_selection_id(lease->selection, scope, i);
			count->value.reason = reason;
		}
	}
	return 0;
}

/* -1 if the value was not asked for. */
static ptrdiff_t cell_of(const struct layout *layout, const struct wire_value *record)
{
	if (record->event >= layout->lease->n_events)
		return -1;

	const struct slot *slot = &layout->slots[record->event];
	int index = pmg_selection_find(layout->lease->selection, slot->blank.scope, record->domain);
	return index < 0 ? -1 : (ptrdiff_t)(slot->first_cell + index);
}

static int size_cells(struct layout *layout, const struct pmg_reply *reading, struct pmg_error *err)
{
	for (size_t i = 0; i < reading->sections[WIRE_VALUES].count; i++) {
		struct wire_value record;
		pmg_reply_record(reading, WIRE_VALUES, i, &record);

		ptrdiff_t cell = cell_of(layout, &record);
		if (cell < 0 || ++layout->starts[cell + 1] > MAX_INSTANCES)
			return pmg_malformed(err, "a value that was not asked for");
		if (!pmg_reply_text(reading, record.reason))
			return pmg_malformed(err, "a reason lies outside the text");
		if (record.status == WIRE_COUNTED && record.counter >= PMG_MAX_COUNTERS)
			return pmg_malformed(err, "a count without a counter");
	}
	for (size_t cell = 0; cell < layout->n_cells; cell++) {
		if (!layout->starts[cell + 1])
			return pmg_malformed(err, "a value is missing");
		layout->starts[cell + 1] += layout->starts[cell];
	}
	return 0;
}

static struct pmg_count convert(const struct slot *slot, const struct wire_value *record,
				const char *reason, struct pmg_result *result)
{
	const struct pmg_bank *bank = pmg_bank_of(slot->unit, record->counter);
	struct pmg_count count = slot->blank;
	char name[PMG_COUNTER_NAME_SIZE];

	count.instance = record->instance;
	count.lacking = record->status == WIRE_LACKING;
	count.interrupted = record->flags & WIRE_VALUE_INTERRUPTED;
	count.counter = record->counter;
	count.enabled_ns = record->enabled_ns;
	count.running_ns = record->running_ns;
	count.tally = record->tally;
	count.total = record->total;
	count.value.id = record->domain;
	if (bank) {
		count.scale = bank->scale;
		count.value.counter =
			pmg_result_keep(result, pmg_counter_name(slot->unit, record->instance,
								 record->counter, name));
	}

	if (record->status != WIRE_COUNTED) {
		count.value.status =
			record->status == WIRE_DISTURBED ? PMG_DISTURBED : PMG_UNAVAILABLE;
		count.value.reason = *reason	     ? pmg_result_keep(result, reason)
				     : count.lacking ? "this chip lacks that instance"
						     : "the daemon gave no reason";
	} else if (!bank || (slot->unit->quantity && bank->scale == 0)) {
		count.value.reason = "the daemon did not describe the counter that it used";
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

int pmg_lease_counts(const struct pmg_lease *lease, const struct pmg_reply *reading,
		     struct pmg_result *result, struct pmg_error *err)
{
	struct layout layout PMG_CLEANUP(layout_clear) = { 0 };
	if (layout_init(&layout, lease, result) < 0)
		return pmg_no_memory(err);
	int r = size_cells(&layout, reading, err);
	if (r < 0)
		return r;

	uint16_t *fill PMG_AUTO_FREE = calloc(layout.n_cells + 1, sizeof(*fill));
	if (!fill || make_counts(&layout, result) < 0)
		return pmg_no_memory(err);

	for (size_t i = 0; i < result->n_counts; i++) {
		struct wire_value record;
		pmg_reply_record(reading, WIRE_VALUES, i, &record);

		ptrdiff_t cell = cell_of(&layout, &record);
		struct pmg_count count = convert(&layout.slots[record.event], &record,
						 pmg_reply_text(reading, record.reason), result);
		if (lease->has_passes && count.was_read && !count.running_ns && !count.interrupted)
			count.value.reason = NEVER_CURRENT;
		if (!insert(&result->counts[layout.starts[cell]], fill[cell]++, &count))
			return pmg_malformed(err, "a value comes twice");
	}
	return 0;
}
