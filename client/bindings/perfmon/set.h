/* One of LIKWID's event sets: a session with one group, its rows, and each thread's values. */
#pragma once

#include "client/bindings/perfmon/values.h"

#define PMG_ALL_THREADS SIZE_MAX

/* The numbers of the CPUs, in the caller's order. */
struct pmg_threads {
	int *cpus;
	size_t n;
};

struct pmg_set {
	const struct pmg_threads *threads;
	struct pmg_session *session;
	struct pmg_boxes *boxes; /* for @style; or NULL */
	struct sheet_style style;
	struct sheet rows; /* for their names; the numbers behind them are gone */
	struct pmg_values last, total;

	bool is_acquired, is_started;
	bool was_refused; /* the last time that it asked for its counters */
	/* The readings since the start, at which the last interval ended. */
	struct pmg_section baseline;
	struct pmg_section *own_baselines; /* of each thread that was read alone since then */
	struct pmg_result *earlier;	   /* the sum of all runs that were stopped; or NULL */
};

/* Which of a group's counts have a row. */
enum pmg_set_rows {
	PMG_ROWS_OF_LIKWID,
	PMG_ROWS_OF_MARKERS, /* one for each event, as pmg_region_read() gives them */
};

/* These give the codes of pmugate.h. The set borrows @threads. */
int pmg_set_open(const struct pmg_threads *threads, const char *events, enum pmg_set_rows rows,
		 struct pmg_set **set);
int pmg_set_acquire(struct pmg_set *set);
int pmg_set_start(struct pmg_set *set);
int pmg_set_read(struct pmg_set *set, size_t thread);
int pmg_set_stop(struct pmg_set *set);

void pmg_set_free(struct pmg_set *set);

static inline const struct pmg_group *pmg_set_group(const struct pmg_set *set)
{
	return pmg_session_lease(set->session)->groups[0];
}

/* The numbers of a section with their sheet. */
struct pmg_evaluated {
	struct pmg_numbers numbers;
	struct sheet sheet;
};

/* Of a result of the set's session. Returns 0 or -ENOMEM; clear @out in either case. */
int pmg_set_evaluate(const struct pmg_set *set, const struct pmg_result *result,
		     const struct pmg_section *section, struct pmg_evaluated *out);
void pmg_evaluated_clear(struct pmg_evaluated *evaluated);
