/*
 * The columns that the daemon reads, and those of AMD's L3 and fabric, which rdpmc reaches. Those
 * that see more than one CPU are added up once for all threads of their domain: from when the first
 * enters the region until the last leaves it. Only those two read them, and the time that they wait
 * for the daemon is no part of the domain's.
 *
 * A value that is no longer counted comes as 0. That is harmless: the lease's last reading says
 * so too, and then the wrapper gives its reason in place of the sum.
 */
#include <string.h>

#include "client/marker/instructions.h"
#include "client/marker/runtime.h"

/* About 0.1 s. A domain that is never empty is read this often, so that a crash loses little. */
#define LONGEST_UNREAD_TICKS (1 << 28)

#define for_each_shared(record, place)                                        \
	for (int scope_ = PMG_N_SCOPES - 1; scope_ > PMG_SCOPE_CPU; scope_--) \
		for (struct pmg_record *record = (place)->shared[scope_]; record; record = NULL)

/* A domain's ticks and totals when it was entered, or when it was last read. */
static uint64_t *marks_of(struct pmg_record *record)
{
	return &record->rows[2 * PMG_ROW_LENGTH(record->n)];
}

static bool has_own_columns(const struct place *place)
{
	return place->n_rdpmc < place->record->n;
}

static bool group_has_changed(const struct pmg_area *area, const struct place *place)
{
	return place->turn != __atomic_load_n(&area->turn, __ATOMIC_RELAXED);
}

/* Reading */

struct snapshot {
	unsigned scopes; /* the wider ones that were read */
	bool has_asked;	 /* the daemon, so it has a @reading */
	struct reading reading;
	uint64_t by_rdpmc[PMG_N_SCOPES][PMG_AREA_MAX_SHARED_RDPMC];
};

static bool is_read_by_rdpmc(const struct pmg_record *record)
{
	return record->scope != PMG_SCOPE_CPU && record->path != PMG_PATH_SOCKET;
}

static const struct pmg_area_column *columns_of(struct pmg_area *area, const struct place *place,
						const struct pmg_record *record)
{
	return pmg_at(area, place->view->parts[record->scope].columns);
}

static bool is_on_its_cpu(const struct place *place)
{
	pmg_thread_refresh(pmg_self);
	return pmg_self->rseq->cpu_id == place->cpu;
}

/* The CPU that executes rdpmc chooses the domain. Returns false if that may have been another. */
static bool read_by_rdpmc(struct pmg_area *area, const struct place *place,
			  struct pmg_record *shared, uint64_t *counts)
{
	const struct pmg_area_column *columns = columns_of(area, place, shared);

	/* This process may not use rdpmc, and the daemon's totals are not the raw counts. */
	if (place->record->path == PMG_PATH_SOCKET) {
		memset(counts, 0, shared->n * sizeof(*counts));
		shared->lost = 1;
		return true;
	}
	if (!is_on_its_cpu(place))
		return false;
	FENCE();
	for (size_t i = 0; i < shared->n; i++) {
		uint64_t low, high;
		RDPMC(columns[i].rdpmc, low, high);
		counts[i] = high << 32 | low;
	}
	FENCE();
	return is_on_its_cpu(place);
}

static bool read_scopes_by_rdpmc(struct pmg_area *area, const struct place *place, unsigned scopes,
				 struct snapshot *snapshot)
{
	bool is_there = true;

	for_each_shared (shared, place)
		if (is_read_by_rdpmc(shared) && (scopes & PMG_BIT(shared->scope)) &&
		    !read_by_rdpmc(area, place, shared, snapshot->by_rdpmc[shared->scope]))
			is_there = false;
	return is_there;
}

enum boundary {
	AT_BEGIN,
	AT_END
};

/*
 * Reads the wider @scopes, and with @own the CPU's columns. A reply has all that the daemon reads,
 * so other scopes may come with it. Returns false if the counts are not those of the place. Call
 * snapshot_end() in either case.
 */
static bool snapshot_take(struct pmg_area *area, const struct place *place, unsigned scopes,
			  bool own, enum boundary boundary, struct snapshot *snapshot)
{
	unsigned remote = 0;
	bool is_there = true;

	for_each_shared (shared, place)
		if (!is_read_by_rdpmc(shared))
			remote |= PMG_BIT(shared->scope);
	snapshot->has_asked = own || (scopes & remote);
	snapshot->scopes = snapshot->has_asked ? scopes | remote : scopes;

	/* rdpmc comes nearest to the region, so that its counts leave out the wait for the daemon.
	 */
	if (boundary == AT_END)
		is_there = read_scopes_by_rdpmc(area, place, scopes, snapshot);
	if (snapshot->has_asked)
		pmg_remote_read(area, place, place->asks_for_core, &snapshot->reading);
	if (boundary == AT_BEGIN)
		is_there = read_scopes_by_rdpmc(area, place, scopes, snapshot);
	return is_there && !group_has_changed(area, place);
}

static void snapshot_end(const struct snapshot *snapshot)
{
	if (snapshot->has_asked)
		pmg_reading_release(&snapshot->reading);
}

static bool snapshot_has(const struct snapshot *snapshot, const struct pmg_record *shared)
{
	return snapshot->scopes & PMG_BIT(shared->scope);
}

static uint64_t total_of(struct pmg_area *area, struct pmg_record *record,
			 const struct place *place, struct snapshot *snapshot, size_t column)
{
	uint64_t total = 0;

	if (is_read_by_rdpmc(record))
		return snapshot->by_rdpmc[record->scope][column];
	if (!pmg_reading_count(&snapshot->reading, &columns_of(area, place, record)[column],
			       &total))
		record->lost = 1;
	return total;
}

/* Who is inside */

void pmg_shared_lock(const struct place *place)
{
	for_each_shared (shared, place)
		pmg_mutex_lock(&shared->guard);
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
	const struct pmg_area_column *columns = columns_of(area, place, record);
	uint64_t gain = to - from;

	if (i && is_read_by_rdpmc(record))
		gain &= PMG_BITS(columns[i - 1].bits - 1, 0);
	pmg_spare_sums(record)[i] =
		i && columns[i - 1].level ? to : pmg_valid_sums(record)[i] + gain;
}

static void set_marks(struct pmg_area *area, struct pmg_record *shared, const struct place *place,
		      struct snapshot *snapshot)
{
	uint64_t *marks = marks_of(shared);

	for (size_t i = 0; i < shared->n; i++)
		marks[i + 1] = total_of(area, shared, place, snapshot, i);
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
		       struct snapshot *snapshot)
{
	uint64_t *marks = marks_of(shared);
	uint64_t ticks = shared->last_tick - marks[0];

	for (size_t i = 0; i <= shared->n; i++) {
		uint64_t total =
			i ? total_of(area, shared, place, snapshot, i - 1) : shared->last_tick;
		add_to_sum(area, shared, place, i, marks[i], total);
		marks[i] = total;
	}
	if (ticks > shared->longest)
		shared->longest = ticks;
	__atomic_store_n(&shared->calls, shared->calls + 1, __ATOMIC_RELEASE);
	shared->unread_ticks -= ticks;
}

/* The domains that were read were in the region until @tick. */
static void add_snapshot(struct pmg_area *area, const struct place *place,
			 struct snapshot *snapshot, uint64_t tick)
{
	for_each_shared (shared, place) {
		if (!snapshot_has(snapshot, shared) || !shared->open)
			continue;
		extend(shared, tick);
		add_unread(area, shared, place, snapshot);
	}
}

/* Reads the domains of @scopes, which are in the region until now. */
static void read_now(struct pmg_area *area, const struct place *place, unsigned scopes)
{
	uint64_t tick = pmg_ticks();
	struct snapshot snapshot;

	if (snapshot_take(area, place, scopes, false, AT_END, &snapshot)) {
		snapshot.scopes = scopes;
		add_snapshot(area, place, &snapshot, tick);
	}
	snapshot_end(&snapshot);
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

static void enter(struct pmg_area *area, struct place *place, struct snapshot *snapshot)
{
	for (size_t i = place->n_rdpmc; i < place->record->n; i++)
		place->columns[i].start = total_of(area, place->record, place, snapshot, i);
	for_each_shared (shared, place) {
		if (!shared->open)
			set_marks(area, shared, place, snapshot);
		shared->last_in = pmg_offset_of(area, place->record);
		/* This goes last, since it makes others follow @last_in, even if we are killed. */
		__atomic_store_n(&shared->open, 1, __ATOMIC_RELEASE);
	}
}

bool pmg_remote_begin(struct pmg_area *area, struct place *place)
{
	struct snapshot snapshot;
	unsigned opening = 0;

	if (!place->is_remote)
		return true;
	pmg_shared_lock(place);
	for_each_shared (shared, place) {
		if (has_company(area, shared, place->record))
			continue;
		shared->open = 0;
		opening |= PMG_BIT(shared->scope);
	}
	bool counts =
		snapshot_take(area, place, opening, has_own_columns(place), AT_BEGIN, &snapshot);
	if (counts)
		enter(area, place, &snapshot);
	snapshot_end(&snapshot);
	/* It is free: others take it only under a guard that we hold, or have died holding both. */
	if (pthread_mutex_trylock(&place->record->inside) == EOWNERDEAD)
		pthread_mutex_consistent(&place->record->inside);
	pmg_shared_unlock(place);
	return counts;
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

bool pmg_remote_end(struct pmg_area *area, struct place *place, uint64_t end_tick)
{
	struct pmg_record *record = place->record;
	struct snapshot snapshot;

	if (!place->is_remote)
		return true;
	pmg_shared_lock(place);
	unsigned closing = scopes_to_close(area, place), due = closing;
	for_each_shared (shared, place)
		if (end_tick > marks_of(shared)[0] + LONGEST_UNREAD_TICKS)
			due |= PMG_BIT(shared->scope);

	bool counts = snapshot_take(area, place, due, has_own_columns(place), AT_END, &snapshot);
	if (counts) {
		for (size_t i = place->n_rdpmc; i < record->n; i++)
			add_to_sum(area, record, place, i + 1, place->columns[i].start,
				   total_of(area, record, place, &snapshot, i));
		for_each_shared (shared, place)
			if (!snapshot_has(&snapshot, shared))
				extend(shared, end_tick);
		add_snapshot(area, place, &snapshot, end_tick);
		leave(place, closing);
	}
	snapshot_end(&snapshot);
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
