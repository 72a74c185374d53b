/*
 * The columns that the daemon reads. Those that see more than one CPU are added up once for all
 * threads of their domain: from when the first enters the region until the last leaves it.
 *
 * A value that is no longer counted comes as 0. That is harmless: the lease's last reading says
 * so too, and then the wrapper gives its reason in place of the sum.
 */
#include "client/marker/runtime.h"

/* A domain's ticks and totals when it was entered, or when a thread last left it. */
static uint64_t *marks_of(struct pmg_record *record)
{
	return record->sums[record->n + 1];
}

static uint64_t total_of(struct pmg_area *area, struct pmg_record *record,
			 const struct place *place, struct reading *reading, size_t column)
{
	const struct pmg_area_column *columns =
		pmg_at(area, place->view->parts[record->scope].columns);
	uint64_t total = 0;

	if (!pmg_reading_count(reading, &columns[column], &total))
		record->lost = 1;
	return total;
}

static void ask(struct pmg_area *area, const struct place *place, struct reading *reading)
{
	pmg_remote_read(area, place->record->domain, place->asks_for_core, reading);
}

/* Whether the thread of @record is alive and in a pair. Hold the area's mutex. */
static bool is_inside(struct pmg_record *record)
{
	int error = pthread_mutex_trylock(&record->inside);

	if (error == EBUSY)
		return true;
	if (error == EOWNERDEAD)
		pthread_mutex_consistent(&record->inside);
	pthread_mutex_unlock(&record->inside);
	return false;
}

static bool adds_to(struct pmg_area *area, const struct pmg_record *record,
		    const struct pmg_record *shared)
{
	const struct pmg_area_view *views = pmg_at(area, area->views);

	if (record->pass != shared->pass || record->domain >= area->n_cpus)
		return false;

	const struct pmg_area_part *part =
		&views[record->pass * area->n_cpus + record->domain].parts[shared->scope];
	return part->n && part->domain == shared->domain;
}

/* Threads that have died in the region must not keep their domain's totals running. */
static void close_if_deserted(struct pmg_area *area, struct pmg_record *shared)
{
	const struct pmg_name *name = pmg_at(area, shared->name);
	struct pmg_record *record;

	if (!shared->open || is_inside(pmg_at(area, shared->last_in)))
		return;
	for (uint32_t at = name->threads; at; at = record->block.next) {
		record = pmg_at(area, at);
		if (adds_to(area, record, shared) && is_inside(record))
			return;
	}
	shared->open = 0;
}

static void enter(struct pmg_area *area, struct pmg_record *shared, const struct place *place,
		  struct reading *reading)
{
	if (!shared->open) {
		marks_of(shared)[0] = pmg_ticks();
		for (size_t i = 0; i < shared->n; i++)
			marks_of(shared)[i + 1] = total_of(area, shared, place, reading, i);
	}
	shared->last_in = pmg_offset_of(area, place->record);
	/* The count goes last, since it makes others follow @last_in, even if we are killed here.
	 */
	__atomic_store_n(&shared->open, shared->open + 1, __ATOMIC_RELEASE);
}

void pmg_remote_begin(struct pmg_area *area, struct place *place)
{
	struct reading reading;
	bool needed = place->n_rdpmc < place->record->n;

	if (!place->is_remote)
		return;
	pmg_lock(area);
	for (int scope = 0; scope < PMG_N_SCOPES; scope++) {
		if (!place->shared[scope])
			continue;
		close_if_deserted(area, place->shared[scope]);
		needed |= !place->shared[scope]->open;
	}
	if (needed)
		ask(area, place, &reading);

	for (size_t i = place->n_rdpmc; i < place->record->n; i++)
		place->columns[i].start = total_of(area, place->record, place, &reading, i);
	for (int scope = 0; scope < PMG_N_SCOPES; scope++)
		if (place->shared[scope])
			enter(area, place->shared[scope], place, &reading);
	/* It is free: others take it only under the area's mutex, or have died holding both. */
	if (pthread_mutex_trylock(&place->record->inside) == EOWNERDEAD)
		pthread_mutex_consistent(&place->record->inside);
	pmg_unlock(area);
}

/* Sum 0 is the ticks, and the columns follow. */
static void add_to_sum(struct pmg_area *area, struct pmg_record *record, const struct place *place,
		       size_t i, uint64_t from, uint64_t to)
{
	const struct pmg_area_column *columns =
		pmg_at(area, place->view->parts[record->scope].columns);

	record->sums[i][~record->calls % 2] =
		i && columns[i - 1].level ? to : record->sums[i][record->calls % 2] + (to - from);
}

/* Every end adds what has happened so far, so that a crash loses no pair that was complete. */
static void leave(struct pmg_area *area, struct pmg_record *shared, const struct place *place,
		  struct reading *reading, uint64_t ticks)
{
	uint64_t *marks = marks_of(shared);

	for (size_t i = 0; i <= shared->n; i++) {
		uint64_t total = i ? total_of(area, shared, place, reading, i - 1) : ticks;
		add_to_sum(area, shared, place, i, marks[i], total);
		marks[i] = total;
	}
	__atomic_store_n(&shared->calls, shared->calls + 1, __ATOMIC_RELEASE);
	shared->open--;
}

bool pmg_remote_end(struct pmg_area *area, struct place *place)
{
	struct pmg_record *record = place->record;
	struct reading reading;

	if (!place->is_remote)
		return true;
	pmg_lock(area);
	if (place->turn != __atomic_load_n(&area->turn, __ATOMIC_RELAXED)) {
		pmg_unlock(area);
		return false;
	}
	ask(area, place, &reading);
	uint64_t ticks = pmg_ticks();
	for (size_t i = place->n_rdpmc; i < record->n; i++)
		add_to_sum(area, record, place, i + 1, place->columns[i].start,
			   total_of(area, record, place, &reading, i));
	for (int scope = 0; scope < PMG_N_SCOPES; scope++)
		if (place->shared[scope])
			leave(area, place->shared[scope], place, &reading, ticks);
	pthread_mutex_unlock(&record->inside);
	pmg_unlock(area);
	return true;
}

void pmg_remote_abandon(struct pmg_area *area, struct place *place)
{
	if (!place->is_remote)
		return;
	pmg_lock(area);
	for (int scope = 0; scope < PMG_N_SCOPES; scope++)
		if (place->shared[scope])
			place->shared[scope]->open--;
	pthread_mutex_unlock(&place->record->inside);
	pmg_unlock(area);
}
