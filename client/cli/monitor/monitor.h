/* What the files of `pmugate monitor` share. */
#pragma once

#include <stdio.h>
#include <time.h>

#include "client/cli/cli.h"
#include "client/session/watch.h"

struct monitor_request {
	const struct monitor_format *format;
	const char *cpus, *output, *host, *cluster;
	const char **groups; /* with none, the defaults */
	size_t n_groups;
	uint64_t interval_ms;
	uint64_t n_samples; /* 0 for no end */
};

/* One interval. */
struct sample {
	const struct monitor_request *request;
	const struct pmg_lease *lease;
	const struct pmg_result *result; /* NULL if nothing was measured, for @reason */
	const char *reason;
	struct timespec end;
	uint64_t number; /* from 1 */
	bool simulated;
};

struct monitor_format {
	int (*print)(FILE *out, const struct sample *sample); /* 0 or -ENOMEM */
	bool replaces;					      /* a sample is the whole file */
	bool by_socket;
};

extern const struct monitor_format monitor_influx, monitor_prometheus, monitor_live;

/* A metric of the shipped groups, and what a format calls it. */
struct known_metric {
	const char *metric, *unit; /* in a group file */
	double factor;
	const char *name, *detail; /* the format's name; and its unit or help */
	const char *label;
	bool adds_up; /* over time */
};

/* The values of one metric, one for each domain. */
struct values {
	const struct pmg_value *first;
	size_t n;
};

/* Those of the first group that has the metric; none if no group has. */
struct values sample_find(const struct sample *sample, const struct known_metric *known);

/*
 * Steps through the metrics that the user's groups have beyond @table, starting from { 0 }.
 * False after the last.
 */
bool sample_next_other(const struct sample *sample, const struct known_metric *table, size_t n,
		       struct values *values);

/* Whether the CPU counts both precisions together, so that neither name would be true. */
bool sample_mixes_precisions(struct values flops);

/*
 * Connects, chooses CPUs and groups, and takes the lease. @lacks tells whether a missing grant
 * left something out, which is said on stderr if @tell.
 */
int monitor_connect(const struct monitor_request *request, bool tell, struct pmg_session **session,
		    bool *lacks, struct pmg_error *err);

/* These return an exit status: 0 to go on. A signal that ends the process tidies up by itself. */
int sink_open(const struct monitor_request *request);
int sink_write(const char *text, size_t size);
/* After the last sample: a failure if that one was dropped. */
int sink_finish(void);
/* Removes a file that would go on showing old numbers. */
void sink_withdraw(void);

/* Samples until the request's end. Returns the exit status. */
int monitor_run(const struct monitor_request *request);
