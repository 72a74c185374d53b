/*
 * The begin and the end of a region. With core counters alone there is no system call, lock or
 * allocation here, and no loop: each number of counters has its own unrolled pair of functions.
 *
 * A thread finds that it was interrupted by pointing rseq at a critical section that it never
 * enters. The kernel clears that pointer when it pre-empts, migrates or signals the thread. Some
 * kernels do not within a system call, and switches.c makes up for that.
 */
#include "client/marker/names.h"

/* About 0.1 ms, of which two system calls are under 1 %. */
#define LONG_PAIR_TICKS (1 << 18)

/* The bound is a constant, since clang unrolls before it inlines and so before it knows @n. */
#define for_each_column(i, n) \
	_Pragma("GCC unroll 12") for (size_t i = 0; i < PMG_AREA_MAX_RDPMC; i++) if (i < (n))

static ALWAYS_INLINE uint32_t key_on(const struct thread *thread, uint32_t cpu)
{
	ADD_WORD(cpu, *thread->turn);
	return cpu;
}

static ALWAYS_INLINE uint32_t key_now(const struct thread *thread)
{
	return key_on(thread, thread->rseq->cpu_id);
}

/* Call it first at a boundary, and arm() last: what lies between is not the region's. */
static ALWAYS_INLINE uint64_t count_interruption(struct thread *thread,
						 const volatile struct rseq_area *rseq)
{
	COUNT_IF_ZERO(thread->interruptions, rseq->critical_section);
	return thread->interruptions;
}

static ALWAYS_INLINE void arm(struct thread *thread)
{
	thread->rseq->critical_section = thread->armed;
}

/* What lies between a counter's two readings is counted in the region, so these two only store. */
static ALWAYS_INLINE void read_starts(struct place *place, size_t n, uint32_t by_rdpru)
{
	RDTSC_TO(place->starts.halves[0]);
	FENCE();
	for_each_column (i, n) {
		if (by_rdpru & PMG_BIT(i))
			place->starts.numbers[i + 1] = pmg_rdpru(place->indices[i]);
		else
			RDPMC_TO(place->indices[i], place->starts.halves[i + 1]);
	}
	FENCE();
}

static ALWAYS_INLINE void read_ends(struct place *place, size_t n, uint32_t by_rdpru)
{
	FENCE();
	for_each_column (i, n) {
		if (by_rdpru & PMG_BIT(i))
			place->ends.numbers[i + 1] = pmg_rdpru(place->indices[i]);
		else
			RDPMC_TO(place->indices[i], place->ends.halves[i + 1]);
	}
	RDTSC_TO(place->ends.halves[0]);
}

/* Puts the ticks and @n of the record's @n_columns in its spare sums, for commit(). */
static ALWAYS_INLINE void add_gains(const struct place *place, struct pmg_record *record, size_t n,
				    size_t n_columns)
{
	const size_t row_size = PMG_ROW_LENGTH(n_columns) * sizeof(uint64_t);
	size_t valid = record->calls % 2 * row_size;
	const two_numbers *old = (two_numbers *)((char *)record->rows + valid);
	two_numbers *new = (two_numbers *)((char *)record->rows + (valid ^ row_size));

#pragma GCC unroll 7
	for (size_t i = 0; i < MAX_ROW_LENGTH / 2; i++) {
		two_numbers gain = place->ends.twos[i] - place->starts.twos[i];

		if (i < PMG_ROW_LENGTH(n) / 2)
			new[i] = old[i] + (gain & place->masks.twos[i]);
	}
}

static ALWAYS_INLINE void commit(const struct place *place, struct pmg_record *record,
				 uint64_t interruptions)
{
	record->last_tick = place->ends.numbers[0];
	uint64_t ticks = record->last_tick - place->starts.numbers[0];
	/* A first pair always takes this branch. */
	if (unlikely(ticks >= record->longest)) {
		record->longest = ticks;
		if (!record->calls)
			record->first_tick = place->starts.numbers[0];
	}
	if (interruptions != place->interruptions)
		record->preempted++;
	/* The count goes last: a crash before it leaves the old sums valid. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	record->calls++;
}

static COLD int leave_out(struct place *place, struct thread *thread)
{
	bool switched = place->turn != __atomic_load_n(thread->turn, __ATOMIC_RELAXED);

	if (switched)
		place->record->switched++;
	else
		place->record->migrated++;
	pmg_places_follow(thread);
	arm(thread);
	return 0;
}

static COLD int begin_anew(struct pmg_region *region);

static COLD int end_unmatched(struct pmg_region *region)
{
	int error = pmg_region_prepare(region);

	if (error)
		return error;
	pmg_self->places[region->index]->record->unmatched++;
	return -ENOENT;
}

static COLD int end_without_pair(struct place *place, struct thread *thread)
{
	if (!place->record->open) {
		arm(thread);
		return end_unmatched(place->region);
	}
	place->record->open = 0;
	return leave_out(place, thread);
}

/* The CPU is compared on both sides of each reading, so that none mixes two CPUs' counters. */
static ALWAYS_INLINE int begin_with_rdpmc(struct place *place, struct thread *thread, size_t n)
{
	volatile struct rseq_area *rseq = thread->rseq;

	if (unlikely(key_now(thread) != place->key || place->record->open))
		return begin_anew(place->region);
	place->record->open = 1;
	place->interruptions = count_interruption(thread, rseq) + *thread->switches;
	read_starts(place, n, 0);
	if (unlikely(rseq->cpu_id != place->cpu))
		place->key = NO_KEY;
	rseq->critical_section = thread->armed;
	return 0;
}

static ALWAYS_INLINE int end_with_rdpmc(struct place *place, struct thread *thread, size_t n)
{
	volatile struct rseq_area *rseq = thread->rseq;
	uint32_t cpu = rseq->cpu_id;

	count_interruption(thread, rseq);
	read_ends(place, n, 0);

	struct pmg_record *record = place->record;
	if (unlikely(!record->open || cpu != place->cpu ||
		     key_on(thread, rseq->cpu_id) != place->key))
		return end_without_pair(place, thread);
	record->open = 0;
	add_gains(place, record, n, n);
	commit(place, record, thread->interruptions + *thread->switches);
	rseq->critical_section = thread->armed;
	return 0;
}

/* Waiting for the daemon is a switch too, but of the boundary and not of any region. */
static void excuse_switches(struct place *place, struct thread *thread, uint64_t before)
{
	if (place->is_remote)
		thread->boundary_switches += pmg_switches_count(thread, place) - before;
}

/* The same steps, with room between them for the daemon, for rdpru and for asking the kernel. */
static int begin_slowly(struct place *place, struct thread *thread)
{
	int saved_errno = errno;

	pmg_thread_refresh(thread);
	if (key_now(thread) != place->key || place->record->open)
		return begin_anew(place->region);
	place->record->open = 1;
	uint64_t switches = pmg_switches_count(thread, place);
	place->interruptions =
		count_interruption(thread, thread->rseq) + switches - thread->boundary_switches;
	bool there = pmg_remote_begin(pmg_area(), place);
	excuse_switches(place, thread, switches);

	pmg_thread_refresh(thread);
	there = there && key_now(thread) == place->key;
	read_starts(place, place->n_rdpmc, place->by_rdpru);
	pmg_thread_refresh(thread);
	if (!there || key_now(thread) != place->key)
		place->key = NO_KEY;
	arm(thread);
	errno = saved_errno;
	return 0;
}

static int end_slowly(struct place *place, struct thread *thread)
{
	struct pmg_record *record = place->record;
	int saved_errno = errno;

	if (!record->open)
		return end_unmatched(place->region);
	pmg_thread_refresh(thread);
	bool there = key_now(thread) == place->key;
	uint64_t interruptions =
		count_interruption(thread, thread->rseq) - thread->boundary_switches;
	read_ends(place, place->n_rdpmc, place->by_rdpru);
	uint64_t switches = pmg_switches_count(thread, place);
	pmg_thread_refresh(thread);

	there = there && key_now(thread) == place->key;
	add_gains(place, record, place->n_rdpmc, record->n);
	there = there && pmg_remote_end(pmg_area(), place, place->ends.numbers[0]);
	if (!there)
		pmg_remote_abandon(pmg_area(), place);
	record->open = 0;
	excuse_switches(place, thread, switches);
	errno = saved_errno;
	if (!there)
		return leave_out(place, thread);
	if (place->kernel_refused)
		record->unwatched++;
	commit(place, record, interruptions + switches);
	arm(thread);
	return 0;
}

/* The key is the turn alone, since the thread's own events go with it from CPU to CPU. */
static int begin_perf_source(struct place *place, struct thread *thread)
{
	int saved_errno = errno;

	if (key_now(thread) != place->key || place->record->open)
		return begin_anew(place->region);
	place->record->open = 1;
	place->starts.numbers[0] = pmg_ticks();
	pmg_perf_source_begin(place);
	errno = saved_errno;
	return 0;
}

static int end_perf_source(struct place *place, struct thread *thread)
{
	struct pmg_record *record = place->record;
	int saved_errno = errno;

	if (!record->open)
		return end_unmatched(place->region);
	record->open = 0;
	if (key_now(thread) != place->key)
		return leave_out(place, thread);
	pmg_perf_source_end(place);
	place->ends.numbers[0] = pmg_ticks();
	uint64_t ticks = place->ends.numbers[0] - place->starts.numbers[0];
	pmg_spare_sums(record)[0] = pmg_valid_sums(record)[0] + ticks;
	record->unwatched++;
	commit(place, record, place->interruptions);
	errno = saved_errno;
	return 0;
}

#define FOR_EACH_NUMBER(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12)
#define DEFINE(n)                                                        \
	static int begin_##n(struct place *place, struct thread *thread) \
	{                                                                \
		return begin_with_rdpmc(place, thread, n);               \
	}                                                                \
	static int end_##n(struct place *place, struct thread *thread)   \
	{                                                                \
		return end_with_rdpmc(place, thread, n);                 \
	}
#define LIST(n) { begin_##n, end_##n },

FOR_EACH_NUMBER(DEFINE)

static void choose_functions(struct place *place)
{
	static const struct {
		int (*begin)(struct place *, struct thread *);
		int (*end)(struct place *, struct thread *);
	} unrolled[PMG_AREA_MAX_RDPMC + 1] = { FOR_EACH_NUMBER(LIST) };
	bool slowly = place->is_remote || place->by_rdpru || place->asks_for_switches;

	place->begin = slowly ? begin_slowly : unrolled[place->n_rdpmc].begin;
	place->plain_end = slowly ? end_slowly : unrolled[place->n_rdpmc].end;
}

/*
 * Where only a system call tells of every switch, a pair makes it if the one before was long. Of
 * the others, those that were not seen to be interrupted are counted as unwatched.
 */
static int end_and_adapt(struct place *place, struct thread *thread)
{
	struct pmg_record *record = place->record;
	uint64_t calls = record->calls, preempted = record->preempted;
	int error = place->plain_end(place, thread);

	if (record->calls == calls)
		return error;
	if (!place->asks_for_switches && record->preempted == preempted)
		record->unwatched++;
	bool was_long = record->last_tick - place->starts.numbers[0] > LONG_PAIR_TICKS;
	if (unlikely(was_long != place->asks_for_switches)) {
		place->asks_for_switches = was_long;
		place->kernel_refused = false;
		choose_functions(place);
	}
	return error;
}

void pmg_place_choose_functions(struct place *place, const struct thread *thread)
{
	bool makes_calls_anyway = place->asks_daemon || thread->rseq == &thread->stand_in;

	if (thread->has_perf_events) {
		place->begin = begin_perf_source;
		place->end = end_perf_source;
		return;
	}
	place->asks_for_switches = !thread->sees_all_switches;
	choose_functions(place);
	place->end =
		thread->sees_all_switches || makes_calls_anyway ? place->plain_end : end_and_adapt;
}

int pmg_region_prepare(struct pmg_region *region)
{
	struct pmg_area *area = pmg_area();
	int saved_errno = errno;

	if (!area || !region)
		return area ? -EINVAL : -ENODEV;
	struct thread *thread = pmg_thread(area);
	struct place *place = thread ? thread->places[region->index] : NULL;
	if (thread && !(place && place->record->open))
		place = pmg_place_bind(area, thread, region);
	if (place)
		pmg_empty_pair_measure(area, place);
	errno = saved_errno;
	return place ? 0 : pmg_dropped();
}

/* For a thread's first time in a region, after it has moved, and for a region that is open. */
static COLD int begin_anew(struct pmg_region *region)
{
	struct place *place = pmg_self->places[region->index];
	bool was_open = place && place->record->open;

	if (was_open) {
		pmg_remote_abandon(pmg_area(), place);
		place->record->open = 0;
		place->record->restarted++;
	}
	int error = pmg_region_prepare(region);
	if (error)
		return error;
	place = pmg_self->places[region->index];
	error = place->begin(place, pmg_self);
	return was_open ? -EALREADY : error;
}

static ALWAYS_INLINE bool is_unwrapped(void)
{
	return __atomic_load_n(&pmg_unwrapped, __ATOMIC_RELAXED);
}

/* These two keep only the index, so that the place can take over the register of the handle. */
static ALWAYS_INLINE int begin(const struct pmg_region *region)
{
	struct thread *thread = pmg_self;
	size_t index = region->index;
	struct place *place = thread->places[index];

	if (likely(place))
		return place->begin(place, thread);
	return is_unwrapped() ? -ENODEV : begin_anew(pmg_regions_by_index[index]);
}

static ALWAYS_INLINE int end(const struct pmg_region *region)
{
	struct thread *thread = pmg_self;
	size_t index = region->index;
	struct place *place = thread->places[index];

	if (likely(place))
		return place->end(place, thread);
	return is_unwrapped() ? -ENODEV : end_unmatched(pmg_regions_by_index[index]);
}

static COLD int no_handle(void)
{
	return pmg_area() ? -EINVAL : -ENODEV;
}

int pmg_region_begin(struct pmg_region *region)
{
	return likely(region) ? begin(region) : no_handle();
}

int pmg_region_end(struct pmg_region *region)
{
	return likely(region) ? end(region) : no_handle();
}

static COLD int no_region(const char *name)
{
	if (!pmg_area())
		return -ENODEV;
	return name ? -ENOSPC : -EINVAL;
}

static NOINLINE int begin_after_search(const char *name)
{
	struct pmg_region *region = region_to_remember(name);

	return likely(region) ? begin(region) : no_region(name);
}

static NOINLINE int end_after_search(const char *name)
{
	struct pmg_region *region = region_to_remember(name);

	return likely(region) ? end(region) : no_region(name);
}

/* Apart, so that only a long name saves registers for strcmp(). */
static NOINLINE NONNULL int begin_if_named(const char *name, struct pmg_region *region)
{
	return likely(strcmp(name, region->name) == 0) ? begin(region) : begin_after_search(name);
}

static NOINLINE NONNULL int end_if_named(const char *name, struct pmg_region *region)
{
	return likely(strcmp(name, region->name) == 0) ? end(region) : end_after_search(name);
}

int pmg_marker_begin(const char *name)
{
	struct pmg_region *region = *recent_slot(name);

	if (unlikely(!region))
		return is_unwrapped() ? -ENODEV : begin_after_search(name);
	return likely(has_short_name(region, name)) ? begin(region) : begin_if_named(name, region);
}

int pmg_marker_end(const char *name)
{
	struct pmg_region *region = *recent_slot(name);

	if (unlikely(!region))
		return is_unwrapped() ? -ENODEV : end_after_search(name);
	return likely(has_short_name(region, name)) ? end(region) : end_if_named(name, region);
}
