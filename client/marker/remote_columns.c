/*
 * The columns that the daemon reads. Those that see more than one CPU are added up once for all
 * threads of their domain: from when the first enters the region until the last leaves it. Only
 * those two ask the daemon, and the time that they wait for it is no part of the domain's.
 *
 * A value that is no longer counted comes as 0. That is harmless: the lease's last reading says
 * so too, and then the wrapper gives its reason in place of the sum.
 */
#include "client/marker/runtime.h"

/* About 0.1 s. A domain that is never empty is read this often, so that a crash loses little. */
#define LONGEST_UNREAD_TICKS (1 << 28)

#define for_each_shared(record, place)                                        \
	for (int scope_ = PMG_N_SCOPES - 1; scope_ > PMG_SCOPE_CPU; scope_--) \
		for (struct pmg_record *record = (place)->shared[scope_]; record; record = NULL)

/* A domain's ticks and totals when it was entered, or when it was last read. */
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

/* Hold the area's mutex, for as long as the reading is in use. */
static void ask(struct pmg_area *area, const struct place *place, struct reading *reading)
{
	pmg_remote_read(area, place->record->domain, place->asks_for_core, reading);
}

static bool has_own_columns(const struct place *place)
{
	return place->n_rdpmc < place->record->n;
}

static bool group_has_changed(const struct pmg_area *area, const struct place *place)
{
	return place->turn != __atomic_load_n(&area->turn, __ATOMIC_RELAXED);
}

/* Who is inside */

void pmg_shared_lock(const struct place *place)
{
	for_each_shared (shared, place)
		if (pthread_mutex_lock(&shared->guard) == EOWNERDEAD)
			pthread_mutex_consistent(&shared->guard);
}

void pmg_shared_unlock(const struct place *place)
{
	for_each_shared (shared, place)
		pthread_mutex_unlock(&shared->guard);
}

/* Whether the thread of @record is alive and in a pair. Hold a guard that it takes too. */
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

/* Whether another thread is in the domain. One that has died there must not keep it open. */
static bool has_company(struct pmg_area *area, const struct pmg_record *shared,
			const struct pmg_record *own)
{
	const struct pmg_name *name = pmg_at(area, shared->name);
	struct pmg_record *record = pmg_at(area, shared->last_in);

	if (!shared->open)
		return false;
	if (record != own && is_inside(record))
		return true;
	/* Pairs with the release in publish(). */
	uint32_t at = __atomic_load_n(&name->threads, __ATOMIC_ACQUIRE);
	for (; at; at = record->block.next) {
		record = pmg_at(area, at);
		if (record != own && adds_to(area, record, shared) && is_inside(record))
			return true;
	}
	return false;
}

/* The sums of a domain */

/* Sum 0 is the ticks, and the columns follow. */
static void add_to_sum(struct pmg_area *area, struct pmg_record *record, const struct place *place,
		       size_t i, uint64_t from, uint64_t to)
{
	const struct pmg_area_column *columns =
		pmg_at(area, place->view->parts[record->scope].columns);

	record->sums[i][~record->calls % 2] =
		i && columns[i - 1].level ? to : record->sums[i][record->calls % 2] + (to - from);
}

static void set_marks(struct pmg_area *area, struct pmg_record *shared, const struct place *place,
		      struct reading *reading)
{
	uint64_t *marks = marks_of(shared);

	for (size_t i = 0; i < shared->n; i++)
		marks[i + 1] = total_of(area, shared, place, reading, i);
	marks[0] = pmg_ticks();
	shared->last_tick = marks[0];
}

static bool has_unread_pairs(struct pmg_record *shared)
{
	return shared->open && shared->last_tick > marks_of(shared)[0];
}

/* The domain was in the region until @tick. However short that was, it shows as unread. */
static void extend(struct pmg_record *shared, uint64_t tick)
{
	if (tick <= marks_of(shared)[0])
		tick = marks_of(shared)[0] + 1;
	if (tick <= shared->last_tick)
		return;
	shared->unread_ticks += tick - shared->last_tick;
	shared->last_tick = tick;
}

static void add_unread(struct pmg_area *area, struct pmg_record *shared, const struct place *place,
		       struct reading *reading)
{
	uint64_t *marks = marks_of(shared);
	uint64_t ticks = shared->last_tick - marks[0];

	for (size_t i = 0; i <= shared->n; i++) {
		uint64_t total =
			i ? total_of(area, shared, place, reading, i - 1) : shared->last_tick;
		add_to_sum(area, shared, place, i, marks[i], total);
		marks[i] = total;
	}
	__atomic_store_n(&shared->calls, shared->calls + 1, __ATOMIC_RELEASE);
	shared->unread_ticks -= ticks;
}

/* Reads the domains of @scopes, which are in the region until now. */
static void read_now(struct pmg_area *area, const struct place *place, unsigned scopes)
{
	uint64_t tick = pmg_ticks();
	struct reading reading;

	if (!scopes)
		return;
	pmg_lock(area);
	if (!group_has_changed(area, place)) {
		ask(area, place, &reading);
		for_each_shared (shared, place) {
			if (!(scopes & PMG_BIT(shared->scope)))
				continue;
			extend(shared, tick);
			add_unread(area, shared, place, &reading);
		}
	}
	pmg_unlock(area);
}

/* If all who stayed have died, it is too late: the counters have run on since. */
void pmg_shared_catch_up(struct pmg_area *area, const struct place *place)
{
	unsigned scopes = 0;

	for_each_shared (shared, place) {
		if (!place->record->open && !has_company(area, shared, place->record))
			shared->open = 0;
		if (has_unread_pairs(shared))
			scopes |= PMG_BIT(shared->scope);
	}
	read_now(area, place, scopes);
}

/* The boundaries */

static void read_starts(struct pmg_area *area, struct place *place)
{
	struct reading reading;

	pmg_lock(area);
	ask(area, place, &reading);
	for (size_t i = place->n_rdpmc; i < place->record->n; i++)
		place->columns[i].start = total_of(area, place->record, place, &reading, i);
	for_each_shared (shared, place)
		if (!shared->open)
			set_marks(area, shared, place, &reading);
	pmg_unlock(area);
}

void pmg_remote_begin(struct pmg_area *area, struct place *place)
{
	bool must_ask = has_own_columns(place);

	if (!place->is_remote)
		return;
	pmg_shared_lock(place);
	for_each_shared (shared, place) {
		if (has_company(area, shared, place->record))
			continue;
		shared->open = 0;
		must_ask = true;
	}
	if (must_ask)
		read_starts(area, place);
	for_each_shared (shared, place) {
		shared->last_in = pmg_offset_of(area, place->record);
		/* This goes last, since it makes others follow @last_in, even if we are killed. */
		__atomic_store_n(&shared->open, 1, __ATOMIC_RELEASE);
	}
	/* It is free: others take it only under a guard that we hold, or have died holding both. */
	if (pthread_mutex_trylock(&place->record->inside) == EOWNERDEAD)
		pthread_mutex_consistent(&place->record->inside);
	pmg_shared_unlock(place);
}

/* The scopes in which the thread is the last one inside. */
static unsigned scopes_to_close(struct pmg_area *area, const struct place *place)
{
	unsigned scopes = 0;

	for_each_shared (shared, place)
		if (!has_company(area, shared, place->record))
			scopes |= PMG_BIT(shared->scope);
	return scopes;
}

static void leave(struct place *place, unsigned closing)
{
	for_each_shared (shared, place)
		if (closing & PMG_BIT(shared->scope))
			shared->open = 0;
	pthread_mutex_unlock(&place->record->inside);
}

static bool read_ends(struct pmg_area *area, struct place *place, uint64_t end_tick)
{
	struct pmg_record *record = place->record;
	struct reading reading;

	pmg_lock(area);
	if (group_has_changed(area, place)) {
		pmg_unlock(area);
		return false;
	}
	ask(area, place, &reading);
	for (size_t i = place->n_rdpmc; i < record->n; i++)
		add_to_sum(area, record, place, i + 1, place->columns[i].start,
			   total_of(area, record, place, &reading, i));
	for_each_shared (shared, place) {
		extend(shared, end_tick);
		add_unread(area, shared, place, &reading);
	}
	pmg_unlock(area);
	return true;
}

bool pmg_remote_end(struct pmg_area *area, struct place *place, uint64_t end_tick)
{
	bool counts = true;

	if (!place->is_remote)
		return true;
	pmg_shared_lock(place);
	unsigned closing = scopes_to_close(area, place);
	bool must_ask = closing || has_own_columns(place);
	for_each_shared (shared, place)
		if (end_tick > marks_of(shared)[0] + LONGEST_UNREAD_TICKS)
			must_ask = true;

	if (must_ask) {
		counts = read_ends(area, place, end_tick);
	} else {
		for_each_shared (shared, place)
			extend(shared, end_tick);
	}
	if (counts)
		leave(place, closing);
	pmg_shared_unlock(place);
	return counts;
}

void pmg_remote_abandon(struct pmg_area *area, struct place *place)
{
	unsigned unread = 0;

	if (!place->is_remote)
		return;
	pmg_shared_lock(place);
	unsigned closing = scopes_to_close(area, place);
	for_each_shared (shared, place)
		if (has_unread_pairs(shared))
			unread |= PMG_BIT(shared->scope);
	read_now(area, place, closing & unread);
	leave(place, closing);
	pmg_shared_unlock(place);
}
