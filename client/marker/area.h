/*
 * The memory that `pmugate stat -m` shares with the measured program. The wrapper says how to read
 * the counters; the program appends its totals, which therefore survive its crash. A program may
 * have been built with another release than the wrapper, so this layout changes only with VERSION.
 *
 * The program can overwrite anything here. The wrapper keeps its own copy of what it wrote, and
 * checks all else. Offsets count from the start of the area, and 0 means none.
 */
#pragma once

#include <pthread.h>
#include <time.h>

#include "accessd/protocol.h"
#include "client/base/clock.h"

/* Holds "NONCE:PATH": the nonce in hex, and the area's path, as /proc/PID/fd/N of the wrapper. */
#define PMG_AREA_VARIABLE "PMUGATE_MARKERS"
#define PMG_AREA_VERSION 6
#define PMG_AREA_SIZE (512U << 20) /* sparse */
#define PMG_AREA_BUCKETS 4096
#define PMG_AREA_MAX_RDPMC 12
#define PMG_AREA_MAX_SHARED_RDPMC 16 /* in a domain */

/* How core counters are read. */
enum pmg_path {
	PMG_PATH_SOCKET,
	PMG_PATH_ALLOWED, /* rdpmc, which the kernel allows to everyone */
	PMG_PATH_PERF,	  /* rdpmc, after mapping a perf event */
	PMG_PATH_RAISED,  /* rdpmc, while the daemon keeps the kernel's switch raised */
	PMG_PATH_THREAD,  /* no daemon: each thread's own perf events, all in the view of CPU 0 */
};

/* On that path, a sum that is no count. */
#define PMG_SUM_UNREAD UINT64_MAX	 /* the thread could not open or read the event */
#define PMG_SUM_PARTIAL (UINT64_MAX - 1) /* it had no counter for part of a pair */

/* One for each event of the lease, in its order. */
struct pmg_area_event {
	uint32_t name;	/* offset of a string */
	uint16_t group; /* index */
	uint16_t alias; /* the first event of this pass with the same unit, setting and instance */
	uint32_t is_estimate; /* what is counted for it is a neighbouring memory channel */
};

/* A counter that was counting when the lease began, for an event that is its own alias. */
struct pmg_area_column {
	double scale;	/* of one count; 0 for plain counts */
	uint32_t rdpmc; /* with PMG_PATH_THREAD, the offset of a struct pmg_perf_code */
	uint16_t event, instance;
	uint8_t bits;	     /* those that a pair can subtract: see pmg_unbroken_bits() */
	uint8_t level;	     /* its "sum" is the reading at the end of the last pair */
	uint8_t by_rdpru;    /* @rdpmc is an index of that instruction */
	uint8_t peak;	     /* the lease's, which says nothing of a region */
	uint8_t of_core;     /* the core PMU counts it */
	uint8_t plain_slots; /* rdpmc is right only while its value has WIRE_VALUE_PLAIN_SLOTS */
	uint8_t reserved[2];
};

/* What a thread on one CPU reads during one pass. */
struct pmg_area_view {
	uint32_t measured; /* if 0, all else is 0 too */
	uint32_t n_rdpmc;  /* the first of the CPU's columns, rdpru's too; the daemon reads the rest
			    */
	struct pmg_area_part {
		uint32_t columns; /* offset; the CPUs of a domain may share them */
		uint32_t n;
		uint32_t domain;
		uint32_t by_rdpmc; /* of a wider scope: rdpmc reaches all its columns */
	} parts[PMG_N_SCOPES];
};

struct pmg_area {
	/* These four stay where they are in every version. */
	uint64_t nonce;
	uint32_t version;
	uint32_t other_version; /* set by a program that does not speak @version */
	uint32_t n_processes;	/* that have found the area */

	/* From the wrapper. */
	uint32_t path; /* enum pmg_path */
	uint32_t wrapper_pid;
	uint32_t n_groups, n_events;
	uint32_t n_passes;		/* 1, or n_groups: then group i is counted in pass i */
	uint32_t n_cpus;		/* the highest measured CPU, plus 1 */
	uint32_t events;		/* offset */
	uint32_t views;			/* offset; that of a CPU is number pass * n_cpus + cpu */
	uint32_t first_block;		/* offset, a multiple of 64 */
	uint64_t start_ticks, start_ns; /* pmg_ticks() and CLOCK_MONOTONIC at one moment */
	uint8_t token[16];
	char socket[112]; /* an absolute path */
	char lock[WIRE_LOCK_SIZE];

	/* From the program. This line is read at every boundary, and hardly ever written. */
	_Alignas(64) uint32_t turn; /* PMG_TURN for each change of group so far */

	_Alignas(64) pthread_mutex_t mutex; /* robust and process-shared; guards the rest */
	uint32_t end;			    /* of the blocks; at first it is first_block */
	uint32_t group;			    /* the current one */
	uint32_t n_threads;
	uint32_t n_dropped; /* calls that met a limit; atomic */
	uint32_t names[PMG_AREA_BUCKETS];
	uint32_t empty_name; /* that of the empty pairs, which is in no bucket */

	/* Robust too. Take it before any other, to measure an empty pair. */
	pthread_mutex_t measuring;
	uint8_t has_empty_pair[WIRE_MAX_PASSES][2]; /* without PMG_PATH_SOCKET, and with it */
};
#define PMG_TURN (2 * WIRE_MAX_CPUS)

enum pmg_block_kind {
	PMG_BLOCK_NAME = 1,
	PMG_BLOCK_RECORD
};

/* Blocks follow each other from first_block to end. */
struct pmg_block {
	uint32_t size; /* a multiple of 64, so that no two threads share a cache line */
	uint32_t kind;
	uint32_t next; /* for the program's own look-ups */
};

/* Each name is there once, whichever processes use it. */
struct pmg_name {
	struct pmg_block block;
	uint32_t shared, threads;   /* lists of its records, for the program's own look-ups */
	uint32_t is_of_empty_pairs; /* its pairs are the markers' own, and measure their cost */
	char text[];
};

/*
 * With the scope PMG_SCOPE_CPU, the totals of one thread on one CPU. With a wider scope, those of
 * the domain over the time in which at least one of its threads was in the region, so that they
 * are counted once; only the fields up to @n, those from @calls to @last_in, @longest, @last_tick,
 * the sums and those that say so have a meaning there.
 */
struct pmg_record {
	struct pmg_block block;
	uint32_t name; /* offset */
	uint32_t scope, domain, pass;
	uint32_t n; /* columns: those of that part of the view */

	uint32_t thread; /* in the order of first use, over all processes */
	uint32_t pid;
	/* The socket, if the process could not take the wrapper's, or a wider scope has no use for
	 * it. */
	uint32_t path;
	uint32_t least_pair_ticks; /* of an empty pair, both calls included; or UINT32_MAX */
	uint64_t migrated;
	union {
		uint64_t switched; /* pairs left out because the group changed */
		/* Of a wider scope: the time of pairs that have ended, and are not in the sums. */
		uint64_t unread_ticks;
	};
	uint64_t restarted;  /* begins while it was open */
	uint64_t unmatched;  /* ends while it was not */
	uint64_t first_tick; /* the begin of the first pair in the sums */
	union {
		/*
		 * The thread holds this during a pair with a wider scope. It is robust, so the
		 * kernel releases it if the thread dies or execs, and others can tell without a
		 * system call.
		 */
		pthread_mutex_t inside;
		/* Guards a record of a wider scope. Take the widest first. */
		pthread_mutex_t guard;
	};

	/* What every pair touches lies together from here on. */
	uint64_t calls; /* with 0, the sums and the ticks mean nothing */
	uint64_t open;	/* of a wider scope: a thread is inside, or has died there */
	uint32_t lost;	/* the daemon could not be asked, so the columns that it reads are short */
	uint32_t last_in; /* of a wider scope: the offset of the record that entered it last */
	uint64_t preempted;
	uint64_t unwatched; /* pairs in the sums that may have been pre-empted unseen */
	uint64_t longest;   /* pair, in ticks */
	uint64_t last_tick; /* the end of the last pair in the sums */

	/*
	 * Each row has the ticks, and then each column. The first two are sums, of which number
	 * calls % 2 is valid. A pair writes the other and then counts itself, so a crash leaves no
	 * pair half added. A wider scope has a third row.
	 */
	_Alignas(16) uint64_t rows[];
};

/* It is even, since a boundary adds two numbers at a time. */
#define PMG_ROW_LENGTH(n_columns) (((size_t)(n_columns) + 2) / 2 * 2)

static inline size_t pmg_record_size(enum pmg_scope scope, size_t n_columns)
{
	size_t n_rows = scope == PMG_SCOPE_CPU ? 2 : 3;

	return sizeof(struct pmg_record) + n_rows * PMG_ROW_LENGTH(n_columns) * sizeof(uint64_t);
}

/* Where in its rows a record has the sums of so many @calls. */
static inline size_t pmg_sums_index(size_t n_columns, uint64_t calls)
{
	return calls % 2 * PMG_ROW_LENGTH(n_columns);
}

/* Makes a mutex of the area: robust, and shared by processes. */
static inline void pmg_mutex_init(pthread_mutex_t *mutex)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

/* A steady clock of unknown rate. */
static inline uint64_t pmg_ticks(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return pmg_clock_ns();
#endif
}

/*
 * A perf event that takes no counter, and lets the address space that maps it use rdpmc. In
 * client/marker/perf.c, which the wrapper links too.
 */
int pmg_rdpmc_event_open(pid_t parked);
/* Closes @event, which may be -1. Returns the page, whose unmapping ends the permission, or NULL.
 */
void *pmg_rdpmc_event_map(int event);
