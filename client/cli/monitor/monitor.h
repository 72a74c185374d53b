/* What the files of `pmugate monitor` share. */
#pragma once

#include "client/cli/cli.h"
#include "client/report/monitor/monitor.h"
#include "client/session/watch.h"

struct monitor_request {
	const struct monitor_format *format;
	const char *cpus, *output, *host, *cluster;
	const char **groups; /* with none, the defaults */
	size_t n_groups;
	bool by_job;
	uint64_t interval_ms;
	uint64_t n_samples; /* 0 for no end */
};

struct monitor_format {
	int (*print)(FILE *out, const struct pmg_interval *interval);
	bool replaces; /* a sample is the whole file */
	bool by_socket;
};

/*
 * Connects, chooses CPUs and groups, and takes the lease. @lacks tells whether a missing grant
 * left something out, which is said on stderr if @tell.
 */
int monitor_connect(const struct monitor_request *request, bool tell, struct pmg_session **session,
		    bool *lacks, struct pmg_error *err);

/*
 * Gives @interval the numbers of each job in @after. The two lists are from the interval's start
 * and end. Returns 0 or -ENOMEM; call monitor_forget_jobs() in either case.
 */
int monitor_divide(const struct pmg_result *result, const struct pmg_batch_jobs *before,
		   const struct pmg_batch_jobs *after, struct pmg_interval *interval);
void monitor_forget_jobs(struct pmg_interval *interval);

/* These return an exit status: 0 to go on. A signal that ends the process tidies up by itself. */
int sink_open(const struct monitor_request *request);
int sink_write(const char *text, size_t size);
/* After the last sample: a failure if that one was dropped. */
int sink_finish(void);
/* Removes a file that would go on showing old numbers. */
void sink_withdraw(void);

/* Samples until the request's end. Returns the exit status. */
int monitor_run(const struct monitor_request *request);
