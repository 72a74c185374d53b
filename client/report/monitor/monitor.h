/* One interval of the monitor, for a time-series database or a terminal; see docs/monitor.md. */
#pragma once

#include <stdio.h>
#include <time.h>

#include "client/result/numbers.h"
#include "client/source/daemon/jobs.h"

/* One batch job's part of an interval. */
struct pmg_interval_job {
	const struct pmg_batch_job *job;
	struct pmg_section section;
	struct pmg_numbers numbers;
};

struct pmg_interval {
	const struct pmg_numbers *numbers; /* NULL if nothing was measured, for @reason */
	const char *reason;
	struct timespec end;
	uint64_t number; /* from 1 */

	bool by_job; /* then the points are the totals of @jobs, and not the parts of @numbers */
	struct pmg_interval_job *jobs;
	size_t n_jobs;

	const char *host, *cluster; /* the latter may be NULL */
	bool is_simulated;
	bool has_own_groups; /* the user has named them, and so wants all that they have */
	bool redraws;	     /* the live view is on a terminal that can do that */
};

/* These return 0 or -ENOMEM. */
int pmg_monitor_influx(FILE *out, const struct pmg_interval *interval);
int pmg_monitor_prometheus(FILE *out, const struct pmg_interval *interval);
int pmg_monitor_live(FILE *out, const struct pmg_interval *interval);
