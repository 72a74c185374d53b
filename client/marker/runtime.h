/* The marker runtime's own state. It lives in users' programs, so it needs libc alone. */
#pragma once

#include <errno.h>

#include "client/marker/area.h"
#include "client/pmugate-marker.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define NONNULL __attribute__((nonnull))
#define COLD __attribute__((cold, noinline))

struct pmg_region {
	size_t index;
	size_t length;
	uint64_t head, tail; /* with @length, all of a name of up to 16 bytes */
	uint32_t in_area;    /* offset of its pmg_name, once it has one; under the area's mutex */
	uint32_t name_bits;  /* one for each byte of @name and for its end, as far as they fit */
	char name[];	     /* has room for at least SHORT_NAME_SIZE bytes */
};
#define SHORT_NAME_SIZE 16
#define EMPTY_REGION_INDEX PMG_MAX_REGIONS /* see empty_pair.c */

/* The start of the kernel's struct rseq, which old headers lack. */
struct rseq_area {
	_Alignas(32) uint32_t cpu_id_start;
	uint32_t cpu_id;
	uint64_t critical_section;
};

/* The compiler adds both with one instruction. */
typedef uint64_t two_numbers __attribute__((vector_size(16), may_alias));

#define MAX_ROW_LENGTH PMG_ROW_LENGTH(PMG_AREA_MAX_RDPMC)

/* As a record's row: the ticks, and then each column that an instruction reads. */
union row {
	uint64_t numbers[MAX_ROW_LENGTH];
	uint32_t halves[MAX_ROW_LENGTH][2];
	two_numbers twos[MAX_ROW_LENGTH / 2];
};

struct thread;

/* One thread in one region, on one CPU and in one pass. */
struct place {
	int (*begin)(struct place *place, struct thread *thread);
	int (*end)(struct place *place, struct thread *thread);
	struct pmg_record *record;
	/* The CPU plus pmg_area.turn. It is NO_KEY once the thread has been seen with another. */
	uint32_t key;
	uint32_t cpu;
	uint32_t turn;			      /* when it was last bound */
	uint64_t interruptions;		      /* the thread's, and its switches, at the begin */
	uint32_t indices[PMG_AREA_MAX_RDPMC]; /* by which instructions read the columns */
	union row starts, ends;
	union row masks; /* the bits that a pair can subtract; 0 past those columns */

	struct pmg_region *region;
	const struct pmg_area_view *view;
	size_t n_rdpmc; /* columns that an instruction reads */
	int (*plain_end)(struct place *place, struct thread *thread); /* @end may wrap it */
	uint32_t by_rdpru;					      /* a bit for each column */
	bool asks_for_switches, kernel_refused; /* by a system call at each boundary */
	bool is_remote;				/* it has columns that remote_columns.c reads */
	bool asks_daemon;			/* some of those through the daemon */
	bool asks_for_core;			/* and some of those are the core PMU's */
	struct pmg_record *shared[PMG_N_SCOPES];
	struct place *next_of_region, *next_of_thread;

	/* Used for those that the daemon or perf reads. */
	struct column {
		uint64_t start;
		uint64_t missed; /* see perf_source.c */
	} columns[];
};
#define NO_KEY UINT32_MAX

#define RECENT_SLOTS 32768

struct thread {
	volatile struct rseq_area *rseq; /* the kernel's, or @stand_in */
	const uint32_t *turn;
	uint64_t armed; /* what rseq->critical_section holds until the thread is interrupted */
	uint64_t interruptions;
	const volatile uint32_t *switches; /* changes with those that rseq misses, if it can */

	bool has_perf_events;		    /* so it is always on CPU 0, and watches nothing */
	bool sees_all_switches;		    /* without a system call */
	struct perf_event_mmap_page *event; /* that holds @switches, or NULL */
	uint64_t boundary_switches;	    /* while its boundaries waited for the daemon */
	uint32_t number;
	uint32_t key; /* of its places that have one */
	struct place *all;
	struct rseq_area stand_in;		      /* where the kernel has no rseq */
	struct place *places[EMPTY_REGION_INDEX + 1]; /* the last that it used in each region */
	struct pmg_region *recent[RECENT_SLOTS];      /* see names.h */
};

/* Until a thread has begun a region, this is a thread without places. */
extern __thread struct thread *pmg_self __attribute__((tls_model("initial-exec")));

/* process.c */

/* NULL if the program does not run under the wrapper. */
struct pmg_area *pmg_area(void);
/* Set once pmg_area() has found none. */
extern bool pmg_unwrapped __attribute__((visibility("hidden")));
/* How this process may read core counters. Hold the mutex. */
enum pmg_path pmg_process_path(void);
/* For a mutex of the area, whose holder may have died. */
void pmg_mutex_lock(pthread_mutex_t *mutex);
void pmg_lock(struct pmg_area *area);
void pmg_unlock(struct pmg_area *area);
/* Notes that a limit was met, and returns -ENOSPC. */
int pmg_dropped(void);

static inline void *pmg_at(struct pmg_area *area, uint32_t offset)
{
	return (char *)area + offset;
}

static inline uint32_t pmg_offset_of(const struct pmg_area *area, const void *block)
{
	return (uint32_t)((const char *)block - (const char *)area);
}

static inline uint64_t *pmg_valid_sums(struct pmg_record *record)
{
	return &record->rows[pmg_sums_index(record->n, record->calls)];
}

/* They become valid when the record counts one more call. */
static inline uint64_t *pmg_spare_sums(struct pmg_record *record)
{
	return &record->rows[pmg_sums_index(record->n, record->calls + 1)];
}

/* thread.c */

/* The caller's, made if need be; NULL if memory runs out or it may not read the TSC. */
struct thread *pmg_thread(struct pmg_area *area);
void pmg_thread_forget(void);
/* Without rseq, asks the kernel for the CPU. */
void pmg_thread_refresh(struct thread *thread);

/* switches.c */

/* Finds the cheapest way for the calling thread to see all its context switches. */
void pmg_switches_watch(struct thread *thread);
void pmg_switches_unwatch(struct thread *thread);
/* A number that grows with them. Only differences within one pair have a meaning. */
uint64_t pmg_switches_count(const struct thread *thread, struct place *place);

/* places.c */

/* Sets thread->places[] to the place for where the thread is now. NULL if there is no room. */
struct place *pmg_place_bind(struct pmg_area *area, struct thread *thread,
			     struct pmg_region *region);
/* Takes their keys from all places if the thread has moved or the group has changed. */
void pmg_places_follow(struct thread *thread);

/* boundary.c */

void pmg_place_choose_functions(struct place *place, const struct thread *thread);

/* empty_pair.c */

/* It has no name, and no place in the tables of names.h. */
extern struct pmg_region pmg_empty_region __attribute__((visibility("hidden")));
/* Unless that has been done for places like @place. */
void pmg_empty_pair_measure(struct pmg_area *area, const struct place *place);

/* perf_source.c */

/* Gives the calling thread the events of @view in place of any others. False without memory. */
bool pmg_perf_source_open(struct pmg_area *area, const struct pmg_area_view *view);
void pmg_perf_source_close(bool is_mapped);
/* The end fills the record's spare sums. */
void pmg_perf_source_begin(struct place *place);
void pmg_perf_source_end(struct place *place);

/* names.c */

/* For a child of fork, where another thread may have held the lock. */
void pmg_names_forked(void);

/* remote.c */

/* Markers use only the fields of a wire_value that every daemon sends. */
#define PMG_VALUE_START offsetof(struct wire_value, fault)

struct reading {
	struct connection *connection; /* which it holds, since that has the values */
	const char *values;
	size_t n, stride, next;
};

/*
 * Reads, in one round trip, the counters that see the place's CPU; with @core, its core counters
 * too. Release @reading in either case, and take no lock until then.
 */
bool pmg_remote_read(struct pmg_area *area, const struct place *place, bool core,
		     struct reading *reading);
void pmg_reading_release(const struct reading *reading);
/* The running total of a column. False if the reading lacks it. */
bool pmg_reading_count(struct reading *reading, const struct pmg_area_column *column,
		       uint64_t *count);
bool pmg_remote_switch(struct pmg_area *area, unsigned pass);
void pmg_remote_forked(void);

/* remote_columns.c */

/*
 * What a boundary needs from the daemon, and from shared counters. The end fills the record's
 * spare sums. False means that the thread has moved or the group has changed, and the pair
 * must be abandoned.
 */
bool pmg_remote_begin(struct pmg_area *area, struct place *place);
bool pmg_remote_end(struct pmg_area *area, struct place *place, uint64_t end_tick);
/* For a pair that is left out, or will never end. */
void pmg_remote_abandon(struct pmg_area *area, struct place *place);

/* The guards of the place's records of wider scopes. */
void pmg_shared_lock(const struct place *place);
void pmg_shared_unlock(const struct place *place);
/* Brings into their sums the pairs that ended while other threads stayed. Hold the guards. */
void pmg_shared_catch_up(struct pmg_area *area, const struct place *place);
