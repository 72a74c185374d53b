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
	pmg_remote_read(area, place->record->domain,
			place->n_rdpmc < place->view->n_rdpmc || place->view->n_rdpmc == 0,
			reading);
}

void pmg_remote_begin(struct pmg_area *area, struct place *place)
{
	struct reading reading;
	bool needed = place->n_rdpmc < place->record->n;

	if (!place->is_remote)
		return;
	pmg_lock(area);
	for (int scope = 0; scope < PMG_N_SCOPES; scope++)
		needed |= place->shared[scope] && !place->shared[scope]->open;
	if (needed)
		ask(area, place, &reading);

	for (size_t i = place->n_rdpmc; i < place->record->n; i++)
		place->columns[i].start = total_of(area, place->record, place, &reading, i);
	for (int scope = 0; scope < PMG_N_SCOPES; scope++) {
		struct pmg_record *shared = place->shared[scope];
		if (!shared || shared->open++)
			continue;
		marks_of(shared)[0] = pmg_ticks();
		for (size_t i = 0; i < shared->n; i++)
			marks_of(shared)[i + 1] = total_of(area, shared, place, &reading, i);
	}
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
	pmg_unlock(area);
	return true;
}

void pmg_remote_abandon(struct pmg_area *area, struct place *place)
{
	pmg_lock(area);
	for (int scope = 0; scope < PMG_N_SCOPES; scope++)
		if (place->shared[scope])
			place->shared[scope]->open--;
	pmg_unlock(area);
}
