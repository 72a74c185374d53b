/* The result of a measurement: plain data that owns its strings. Every report is made from it. */
#pragma once

#include "arch/unit.h"
#include "client/base/array.h"
#include "client/base/error.h"

#define PMG_SCOPE_ALL_NAME "all"
/* Of values that come from perf_event_open(): in a whole run, and in a region. */
#define PMG_SCOPE_COMMAND_NAME "command"
#define PMG_SCOPE_THREAD_NAME "thread"

/* One event on one counter of one box. */
struct pmg_count {
	struct pmg_value value;
	/* What @value was made from, for computing metrics and for merging results. */
	uint32_t event; /* index into its group */
	enum pmg_unit_id unit;
	enum pmg_scope scope;
	uint32_t instance;
	bool level;	  /* a reading, not a count: never extrapolated, nor added up over time */
	bool averaged;	  /* and not over boxes either */
	bool peak;	  /* a level that is the highest reading, and not the last */
	bool lacking;	  /* the chip lacks this instance: unavailable, but it adds 0 to a sum */
	bool was_read;	  /* the daemon vouches for @raw, even if it is no number by itself */
	bool interrupted; /* WIRE_VALUE_INTERRUPTED */
	bool plain_slots; /* WIRE_VALUE_PLAIN_SLOTS */
	bool is_instructions; /* retired ones, by which the runs of a replay are compared */
	bool overlaps; /* its copies may have counted at the same time, so they do not add up */
	uint8_t counter;
	uint64_t raw; /* neither extrapolated nor turned into joules */
	double scale; /* of one raw count; 0 for plain counts */
	uint64_t enabled_ns, running_ns;
	uint64_t tally, total, read_ns; /* as in struct wire_value */
	/* Where passes rotate or are replayed: a copy for each of @passes, @copy_step apart. */
	uint64_t passes;
	const struct pmg_count *copies;
	size_t copy_step;
};

/* One event or metric over all that was measured. */
struct pmg_total {
	/*
	 * If any part was not measured this has no number, but the reason of the worst part. A part
	 * that is only undefined, like the CPI of an idle CPU, is in @n_missing and spoils nothing.
	 */
	struct pmg_value value;
	const char *part_scope; /* "cpu", "socket"...: what the parts are */
	size_t n_parts, n_missing;
	/* The least and greatest of the parts that have a number; unavailable if none has. */
	struct pmg_value min, max;
};

struct pmg_result_group {
	const char *name;
	struct pmg_span counts;	 /* by event, then domain, then instance */
	struct pmg_span metrics; /* by metric, then domain */
	struct pmg_span count_totals, metric_totals;
};

struct pmg_result {
	const char *source;
	double seconds; /* of a replay: those of the average run */
	unsigned n_passes;
	bool is_sample;	 /* of a timeline */
	unsigned n_runs; /* that a replay has counted; 0 if it is none */

	/* With no daemon, all but @host are empty or 0. */
	const char *host, *arch, *brand;
	size_t machine_sockets, machine_cpus;

	unsigned *cpus; /* those measured, in the order given; domains come in this order too */
	size_t n_cpus;

	struct pmg_result_group *groups;
	size_t n_groups;
	struct pmg_count *counts;
	size_t n_counts;
	size_t n_own_counts;	  /* the last so many come from perf_event_open() */
	uint64_t own_ns;	  /* and cover this wall time */
	struct pmg_count *copies; /* see copies.h */
	struct pmg_value *metrics;
	size_t n_metrics;
	struct pmg_total *count_totals;
	size_t n_count_totals;
	struct pmg_total *metric_totals;
	size_t n_metric_totals;
	struct pmg_mark *marks; /* NULL but in a top-down result */

	struct pmg_observer *observer; /* or NULL; see evaluate.h */

	struct pmg_strings *strings;
	bool out_of_memory; /* a string was lost, so the result must not be handed out */
};

static inline bool pmg_value_has_number(const struct pmg_value *value)
{
	return value->status <= PMG_SCALED;
}

static inline void pmg_result_freep(struct pmg_result **result)
{
	pmg_result_free(*result);
}

/* The argument of one -g or -e. */
struct pmg_asked {
	const char *text;
	bool is_group;
	bool is_metrics;
};

/*
 * For going on with no daemon. Without a machine no group can be opened, so each of @asked gets
 * one count of scope "all", unavailable for @reason. The caller sets the result's seconds.
 */
int pmg_result_unmeasured(const struct pmg_asked *asked, size_t n, const char *reason,
			  struct pmg_result **result, struct pmg_error *err);

/* Building a result */

/* An empty one for this host, or NULL. */
struct pmg_result *pmg_result_new(void);

/* A copy that lives as long as the result. On failure it is "", and out_of_memory is set. */
const char *pmg_result_keep(struct pmg_result *result, const char *text);

/* A value with no number and every other string empty. */
struct pmg_value pmg_value_missing(enum pmg_status status, const char *reason);

/* Gives a count that was read its number and status, from @raw, @scale and the times. */
void pmg_count_settle(struct pmg_count *count);
