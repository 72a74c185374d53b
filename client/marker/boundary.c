/*
 * The begin and the end of a region. With core counters alone there is no system call, lock or
 * allocation here, and no loop: each number of counters has its own unrolled pair of functions.
 *
 * A thread finds that it was interrupted by pointing rseq at a critical section that it never
 * enters. The kernel clears that pointer when it pre-empts, migrates or signals the thread.
 */
#include "client/marker/names.h"

#ifdef __x86_64__
/* rdpmc is not ordered: without a fence it could overtake the code that it is to measure. */
#define FENCE() __asm__ volatile("lfence" ::: "memory")
#define RDPMC(index, low, high) __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(index))
/* Left to itself, gcc spends an instruction on the address of each second half. */
#define RDPMC_TO(index, halves)                                 \
	__asm__ volatile("rdpmc; mov %%eax, %0; mov %%edx, %1"  \
			 : "=m"((halves)[0]), "=m"((halves)[1]) \
			 : "c"(index)                           \
			 : "eax", "edx")
/* The sum grows by 1 if the word, which the kernel may change at any time, is 0. */
#define COUNT_IF_ZERO(sum, word) \
	__asm__ volatile("cmpq $1, %1; adcq $0, %0" : "+m"(sum) : "m"(word))
#else
#define FENCE() __asm__ volatile("" ::: "memory")
#define RDPMC(index, low, high) ((low) = (high) = (index)) /* never reached: no path allows it */
#define RDPMC_TO(index, halves) RDPMC(index, (halves)[0], (halves)[1])
#define COUNT_IF_ZERO(sum, word) ((sum) += (word) == 0)
#endif
/* Keeps the compiler from holding on to the parts of a value, for which registers are short. */
#define IN_REGISTER(value) __asm__("" : "+r"(value))
/* The bound is a constant, since clang unrolls before it inlines and so before it knows @n. */
#define for_each_column(i, n) \
	_Pragma("GCC unroll 12") for (size_t i = 0; i < PMG_AREA_MAX_RDPMC; i++) if (i < (n))

static ALWAYS_INLINE uint32_t key_now(const struct thread *thread)
{
	return thread->rseq->cpu_id + __atomic_load_n(thread->turn, __ATOMIC_RELAXED);
}

/* Call it first at a boundary, and arm() last: what lies between is not the region's. */
static ALWAYS_INLINE uint64_t count_interruption(struct thread *thread)
{
	COUNT_IF_ZERO(thread->interruptions, thread->rseq->critical_section);
	return thread->interruptions;
}

static ALWAYS_INLINE void arm(struct thread *thread)
{
	thread->rseq->critical_section = thread->armed;
}

static ALWAYS_INLINE void read_starts(struct place *place, size_t n)
{
	place->start_ticks = pmg_ticks();
	FENCE();
	for_each_column (i, n)
		RDPMC_TO(place->columns[i].rdpmc, place->columns[i].start_halves);
	FENCE();
}

/* Writes the spare half of the sums, which commit() makes the valid one. Returns the ticks. */
static ALWAYS_INLINE uint64_t read_ends(const struct place *place, struct pmg_record *record,
					size_t n)
{
	uint64_t *old = &record->sums[0][record->calls % 2];

	IN_REGISTER(old);
	uint64_t *new = (uint64_t *)((uintptr_t)old ^ sizeof(*old)); /* the sums are aligned */
	FENCE();
	for_each_column (i, n) {
		const struct column *column = &place->columns[i];
		uint64_t low, high;
		RDPMC(column->rdpmc, low, high);
		new[2 * i + 2] =
			old[2 * i + 2] + (((high << 32 | low) - column->start) & column->mask);
	}
	uint64_t ticks = pmg_ticks() - place->start_ticks;
	new[0] = old[0] + ticks;
	return ticks;
}

static ALWAYS_INLINE void commit(const struct place *place, const struct thread *thread,
				 uint64_t ticks)
{
	struct pmg_record *record = place->record;

	if (unlikely(ticks > record->longest))
		record->longest = ticks;
	record->preempted += place->interruptions < thread->interruptions;
	/* The count goes last: a crash before it leaves the old sums valid. */
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	record->calls++;
}

static COLD int leave_out(struct place *place, struct thread *thread)
{
	bool switched = place->turn != __atomic_load_n(thread->turn, __ATOMIC_RELAXED);

	*(switched ? &place->record->switched : &place->record->migrated) += 1;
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

/* The CPU is compared on both sides of each reading, so that none mixes two CPUs' counters. */
static ALWAYS_INLINE int begin_with_rdpmc(struct place *place, struct thread *thread, size_t n)
{
	volatile struct rseq_area *rseq = thread->rseq;
	uint32_t cpu = rseq->cpu_id;

	if (unlikely(cpu + __atomic_load_n(thread->turn, __ATOMIC_RELAXED) != place->key ||
		     place->record->open))
		return begin_anew(place->region);
	place->record->open = 1;
	place->interruptions = count_interruption(thread);
	read_starts(place, n);
	if (unlikely(rseq->cpu_id != cpu))
		place->key = NO_KEY;
	rseq->critical_section = thread->armed;
	return 0;
}

static ALWAYS_INLINE int end_with_rdpmc(struct place *place, struct thread *thread, size_t n)
{
	volatile struct rseq_area *rseq = thread->rseq;
	struct pmg_record *record = place->record;
	uint32_t cpu = rseq->cpu_id;

	if (unlikely(!record->open))
		return end_unmatched(place->region);
	record->open = 0;
	count_interruption(thread);
	uint64_t ticks = read_ends(place, record, n);
	if (unlikely(rseq->cpu_id != cpu ||
		     cpu + __atomic_load_n(thread->turn, __ATOMIC_RELAXED) != place->key))
		return leave_out(place, thread);
	commit(place, thread, ticks);
	rseq->critical_section = thread->armed;
	return 0;
}

/* The same steps, with room between them for the daemon and for a kernel without rseq. */
static int begin_slowly(struct place *place, struct thread *thread)
{
	int saved_errno = errno;

	pmg_thread_refresh(thread);
	if (key_now(thread) != place->key || place->record->open)
		return begin_anew(place->region);
	place->record->open = 1;
	place->interruptions = count_interruption(thread);
	pmg_remote_begin(pmg_area(), place);

	pmg_thread_refresh(thread);
	bool there = key_now(thread) == place->key;
	read_starts(place, place->n_rdpmc);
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
	count_interruption(thread);
	uint64_t ticks = read_ends(place, record, place->n_rdpmc);
	pmg_thread_refresh(thread);
	there &= key_now(thread) == place->key;

	there = there && pmg_remote_end(pmg_area(), place);
	if (!there)
		pmg_remote_abandon(pmg_area(), place);
	record->open = 0;
	pmg_thread_refresh(thread);
	errno = saved_errno;
	if (!there)
		return leave_out(place, thread);
	commit(place, thread, ticks);
	arm(thread);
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

void pmg_place_choose_functions(struct place *place, bool needs_more_than_rdpmc)
{
	static const struct {
		int (*begin)(struct place *, struct thread *);
		int (*end)(struct place *, struct thread *);
	} unrolled[PMG_AREA_MAX_RDPMC + 1] = { FOR_EACH_NUMBER(LIST) };

	place->begin = needs_more_than_rdpmc ? begin_slowly : unrolled[place->n_rdpmc].begin;
	place->end = needs_more_than_rdpmc ? end_slowly : unrolled[place->n_rdpmc].end;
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
	errno = saved_errno;
	return place ? 0 : pmg_dropped();
}

/* For a thread's first time in a region, after it has moved, and for a region that is open. */
static COLD int begin_anew(struct pmg_region *region)
{
	struct place *place = region ? pmg_self->places[region->index] : NULL;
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

static ALWAYS_INLINE int begin(struct pmg_region *region)
{
	struct thread *thread = pmg_self;
	struct place *place = likely(region) ? thread->places[region->index] : NULL;

	if (likely(place))
		return place->begin(place, thread);
	return is_unwrapped() ? -ENODEV : begin_anew(region);
}

static ALWAYS_INLINE int end(struct pmg_region *region)
{
	struct thread *thread = pmg_self;
	struct place *place = likely(region) ? thread->places[region->index] : NULL;

	if (likely(place))
		return place->end(place, thread);
	return is_unwrapped() ? -ENODEV : end_unmatched(region);
}

int pmg_region_begin(struct pmg_region *region)
{
	return begin(region);
}

int pmg_region_end(struct pmg_region *region)
{
	return end(region);
}

static COLD int no_region(const char *name)
{
	return !pmg_area() ? -ENODEV : name ? -ENOSPC : -EINVAL;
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

/* Apart, so that a program that is not measured saves no registers for strcmp(). */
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

	if (likely(region))
		return begin_if_named(name, region);
	return is_unwrapped() ? -ENODEV : begin_after_search(name);
}

int pmg_marker_end(const char *name)
{
	struct pmg_region *region = *recent_slot(name);

	if (likely(region))
		return end_if_named(name, region);
	return is_unwrapped() ? -ENODEV : end_after_search(name);
}
