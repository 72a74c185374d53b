/* What a program can do between regions: read and reset its totals, and change the group. */
#include <math.h>
#include <string.h>

#include "client/marker/runtime.h"

/* Above what any core event reaches. */
#define MAX_COUNTS_PER_TICK 256

/* The events of the current group, and the caller's array for their values. */
struct query {
	struct pmg_area *area;
	const struct pmg_area_event *events;
	size_t n_events;
	double *values;
	size_t n_values;
};

static struct query current_group(struct pmg_area *area)
{
	const struct pmg_area_event *events = pmg_at(area, area->events);
	uint32_t group = __atomic_load_n(&area->group, __ATOMIC_RELAXED);
	struct query query = { area, events };

	for (size_t i = 0; i < area->n_events; i++) {
		if (events[i].group < group)
			query.events++;
		else if (events[i].group == group)
			query.n_events++;
	}
	return query;
}

const char *pmg_marker_event(size_t index)
{
	struct query query = pmg_area() ? current_group(pmg_area()) : (struct query){ 0 };

	return index < query.n_events ? pmg_at(query.area, query.events[index].name) : NULL;
}

/* Of the levels that a thread has met on several CPUs, the highest stands. */
static void add_to_event(const struct query *query, unsigned event, double amount, bool level)
{
	for (size_t i = 0; i < query->n_values; i++) {
		if (query->events[i].alias != event)
			continue;
		if (!level || isnan(amount))
			query->values[i] += amount;
		else if (amount > query->values[i])
			query->values[i] = amount;
	}
}

static void add_record(const struct query *query, const struct place *place,
		       struct pmg_record *record)
{
	const struct pmg_area_column *columns =
		pmg_at(query->area, place->view->parts[record->scope].columns);
	bool is_short = record->scope != PMG_SCOPE_CPU && record->unread_ticks;

	for (size_t i = 0; i < record->n && (record->calls || is_short); i++) {
		uint64_t count = pmg_valid_sums(record)[i + 1];
		bool is_void =
			record->lost || is_short || columns[i].peak || count >= PMG_SUM_PARTIAL;
		double sum = is_void ? NAN : (double)count;
		add_to_event(query, columns[i].event,
			     columns[i].scale ? sum * columns[i].scale : sum, columns[i].level);
	}
}

/* Whether the value's column is read by rdpmc, and the daemon's value casts doubt on its sum. */
static bool rdpmc_was_misled(const struct query *query, const struct place *place,
			     const struct wire_value *value)
{
	struct pmg_record *record = place->record;
	const struct pmg_area_column *columns =
		pmg_at(query->area, place->view->parts[PMG_SCOPE_CPU].columns);

	for (size_t i = 0; i < place->n_rdpmc; i++) {
		if (columns[i].event != value->event)
			continue;
		if (columns[i].plain_slots && !(value->flags & WIRE_VALUE_PLAIN_SLOTS))
			return true;
		/* rdpmc sees a pair modulo the mask, while the daemon's count has every wrap. */
		uint64_t mask = place->masks.numbers[i + 1];
		uint64_t sum = pmg_valid_sums(record)[i + 1];
		return value->count - sum > mask && record->longest > mask / MAX_COUNTS_PER_TICK;
	}
	return false;
}

/* The same for the columns of wider scopes. */
static bool shared_may_have_wrapped(const struct query *query, const struct place *place,
				    const struct wire_value *value)
{
	for (int scope = 0; scope < PMG_N_SCOPES; scope++) {
		struct pmg_record *record = place->shared[scope];
		if (!record || record->path == PMG_PATH_SOCKET)
			continue;
		const struct pmg_area_column *columns =
			pmg_at(query->area, place->view->parts[scope].columns);
		for (size_t i = 0; i < record->n; i++) {
			uint64_t mask = PMG_BITS(columns[i].bits - 1, 0);
			if (columns[i].event == value->event &&
			    value->count - pmg_valid_sums(record)[i + 1] > mask &&
			    record->longest > mask / MAX_COUNTS_PER_TICK)
				return true;
		}
	}
	return false;
}

static void void_all(const struct query *query)
{
	for (size_t i = 0; i < query->n_values; i++)
		query->values[i] = NAN;
}

/* Only the daemon knows whether the counters were ours all the time. */
static void void_doubtful(const struct query *query, const struct place *place)
{
	struct reading reading;
	struct wire_value value;

	if (!place->view->measured) {
		void_all(query);
		return;
	}
	if (!pmg_remote_read(query->area, place, true, &reading))
		void_all(query);
	for (size_t i = 0; i < reading.n; i++) {
		memcpy(&value, reading.values + i * reading.stride, PMG_VALUE_START);
		if (value.status != WIRE_LACKING &&
		    (value.status != WIRE_COUNTED || (value.flags & WIRE_VALUE_INTERRUPTED) ||
		     rdpmc_was_misled(query, place, &value) ||
		     shared_may_have_wrapped(query, place, &value)))
			add_to_event(query, value.event, NAN, false);
	}
	pmg_reading_release(&reading);
}

/* Under the perf source, an event that the kernel has refused has no column. */
static void void_absent(const struct query *query, const struct place *place)
{
	const struct pmg_area_column *columns =
		pmg_at(query->area, place->view->parts[PMG_SCOPE_CPU].columns);

	for (size_t i = 0; i < query->n_values; i++) {
		size_t column = 0;
		while (column < place->record->n && columns[column].event != query->events[i].alias)
			column++;
		if (column == place->record->n)
			query->values[i] = NAN;
	}
}

static bool seen_before(const struct place *first, const struct place *place, int scope)
{
	for (; first != place; first = first->next_of_region)
		if (first->shared[scope] == place->shared[scope] && first->record->calls)
			return true;
	return false;
}

static void add_place(const struct query *query, const struct place *first,
		      const struct place *place)
{
	pmg_shared_lock(place);
	pmg_shared_catch_up(query->area, place);
	add_record(query, place, place->record);
	for (int scope = 0; scope < PMG_N_SCOPES; scope++)
		if (place->shared[scope] && !seen_before(first, place, scope))
			add_record(query, place, place->shared[scope]);
	if (query->area->path == PMG_PATH_THREAD)
		void_absent(query, place);
	else
		void_doubtful(query, place);
	pmg_shared_unlock(place);
}

static double seconds_of(const struct pmg_area *area, uint64_t ticks)
{
	double ns = (double)(pmg_clock_ns() - area->start_ns);

	return (double)ticks * ns / (double)(pmg_ticks() - area->start_ticks) / 1e9;
}

#define for_each_place(place, first)               \
	for (struct place *place = (first); place; \
	     place = place->next_of_region == (first) ? NULL : place->next_of_region)

int pmg_region_read(struct pmg_region *region, struct pmg_region_totals *totals, double *values,
		    size_t n)
{
	struct pmg_area *area = pmg_area();
	struct pmg_region_totals sum = { 0 };

	if (totals)
		*totals = sum;
	if (!area || !region)
		return area ? -EINVAL : -ENODEV;

	struct query query = current_group(area);
	uint32_t pass = __atomic_load_n(&area->group, __ATOMIC_RELAXED) % area->n_passes;
	query.values = values;
	if (values)
		query.n_values = n < query.n_events ? n : query.n_events;
	for (size_t i = 0; i < query.n_values; i++)
		values[i] = query.events[i].is_estimate ? NAN : 0;

	struct place *first = pmg_self->places[region->index];
	for_each_place (place, first) {
		struct pmg_record *record = place->record;
		if (record->pass != pass)
			continue;
		sum.calls += record->calls;
		sum.migrated += record->migrated;
		sum.preempted += record->preempted;
		sum.seconds += seconds_of(area, pmg_valid_sums(record)[0]);
		if (record->calls && query.n_values)
			add_place(&query, first, place);
	}
	if (totals)
		*totals = sum;
	return (int)query.n_events;
}

/* The count of calls goes first: without one, a reader ignores the sums. */
static void reset_record(struct pmg_record *record)
{
	__atomic_store_n(&record->calls, 0, __ATOMIC_SEQ_CST);
	memset(record->rows, 0, 2 * PMG_ROW_LENGTH(record->n) * sizeof(record->rows[0]));
	record->migrated = record->preempted = record->unwatched = 0;
	record->switched = record->longest = 0;
	/* Other threads may be in a wider scope, whose time goes on from its last tick. */
	if (record->scope == PMG_SCOPE_CPU)
		record->first_tick = record->last_tick = 0;
}

int pmg_region_reset(struct pmg_region *region)
{
	struct pmg_area *area = pmg_area();

	if (!area || !region)
		return area ? -EINVAL : -ENODEV;
	struct place *first = pmg_self->places[region->index];
	if (first && first->record->open)
		return -EBUSY;

	for_each_place (place, first) {
		reset_record(place->record);
		pmg_shared_lock(place);
		pmg_shared_catch_up(area, place);
		for (int scope = 0; scope < PMG_N_SCOPES; scope++)
			if (place->shared[scope])
				reset_record(place->shared[scope]);
		pmg_shared_unlock(place);
	}
	return 0;
}

/* The turn changes on both sides, so that no pair that overlaps the switch keeps its key. */
int pmg_marker_next_group(void)
{
	struct pmg_area *area = pmg_area();

	if (!area)
		return -ENODEV;
	pmg_lock(area);
	uint32_t turn = area->n_passes > 1 ? PMG_TURN : 0,
		 group = (area->group + 1) % area->n_groups;
	__atomic_fetch_add(&area->turn, turn, __ATOMIC_SEQ_CST);
	bool switched = !turn || area->path == PMG_PATH_THREAD || pmg_remote_switch(area, group);
	if (switched)
		__atomic_store_n(&area->group, group, __ATOMIC_RELAXED);
	__atomic_fetch_add(&area->turn, turn, __ATOMIC_SEQ_CST);
	pmg_unlock(area);
	return switched ? 0 : -ENODEV;
}
