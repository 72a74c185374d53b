/* The perf source: counts of a command's own threads, through perf_event_open(). */
#pragma once

#include "client/base/perf_code.h"
#include "client/source/daemon/lease.h"

#define PMG_PERF_SOURCE "perf"

/* A hybrid CPU has a PMU for each kind of core, and an event must be opened on each. */
#define PMG_PERF_MAX_PMUS 3

/* One entry of the plan. */
struct pmg_perf_counter {
	struct pmg_perf_code code;
	const char *refusal; /* why perf was not even asked; or NULL */
	int error;	     /* the errno of opening or reading it; or 0 */
	int fds[PMG_PERF_MAX_PMUS];
	struct pmg_perf_reading start, counted;
	uint64_t wall_ns; /* over which it was counted; 0 if it has had no turn */
};

struct pmg_perf {
	/* It owns its groups. Its selection is one CPU, which stands for all the threads. */
	struct pmg_lease lease;
	struct pmg_machine *machine;	  /* has only that CPU, and every unit has its scope */
	bool is_known;			  /* a model of arch/ describes this CPU's events */
	uint32_t pmus[PMG_PERF_MAX_PMUS]; /* the types of a hybrid CPU's; else one 0 */
	size_t n_pmus;
	pid_t command;	/* it waits to exec; or 0 for the calling thread */
	pid_t attached; /* the command that the counters are open on */
	struct pmg_perf_counter *counters;
	unsigned n_runs;	      /* of a replay */
	uint64_t started_ns, read_ns; /* the latter counts from the former */
};

/* host.c */

/* This machine, as a daemon would describe it. Release it with free(). */
int pmg_perf_describe_host(struct pmg_machine **machine, struct pmg_error *err);
void pmg_perf_find_pmus(struct pmg_perf *perf);
/* Asks the CPUID instruction. Every MSR reads as 0. */
extern const struct pmg_machine_reader pmg_this_cpu;

/* events.c */

/* Returns NULL, or why perf cannot count the event for a command. */
const char *pmg_perf_encode(const struct pmg_perf *perf, const struct pmg_event *event,
			    struct pmg_perf_code *code);
/* The cause and the remedy for a counter with a refusal or an error. Returns the error's code. */
int pmg_perf_explain(const struct pmg_perf_counter *counter, struct pmg_error *why);
/* Whether the kernel lets us count instructions. */
bool pmg_perf_has_counters(void);
/* The kernel's software events, with the metrics that derive from them. */
int pmg_perf_software_group(const struct pmg_model *model, struct pmg_group **group,
			    struct pmg_error *err);

/* counters.c */

/* NULL if memory runs out. */
struct pmg_perf *pmg_perf_new(const struct pmg_machine *host);
void pmg_perf_free(struct pmg_perf *perf);

/* Plans and opens the events. It fails if none can be counted, unless @may_be_empty. */
int pmg_perf_acquire(struct pmg_perf *perf, enum pmg_plan_mode mode, bool may_be_empty,
		     struct pmg_error *err);
/* Takes the baseline. For a new command, it first opens the events of the run that is due. */
void pmg_perf_start(struct pmg_perf *perf);
/* Brings the open counters' @counted up to date. */
void pmg_perf_read(struct pmg_perf *perf);
void pmg_perf_close(struct pmg_perf *perf);

/* readings.c */

/* Gives the column of one of its events its scope and its unit. */
void pmg_perf_describe(const struct pmg_perf *perf, const struct pmg_event *event,
		       struct pmg_column *column);

/*
 * Adds a place for the command to the result's whole run, whose last columns of events are perf's.
 * It has the last readings or, with a @reason, readings that are unavailable for that.
 */
void pmg_perf_add_readings(const struct pmg_perf *perf, const char *reason,
			   struct pmg_result *result);

/* The time that was measured; of a replay, that of the average run. */
uint64_t pmg_perf_measured_ns(const struct pmg_perf *perf);
