/* The batch jobs that the daemon sees on its node. */
#pragma once

#include "client/base/arena.h"
#include "client/source/daemon/reply.h"

struct pmg_batch_job {
	const char *id;	    /* Slurm's id or SLUID, or the name of its cgroup */
	const char *cgroup; /* as /proc/PID/cgroup shows it */
	const char *user;   /* the name, or else the uid in digits, or "unknown" */
	const char *cpu_list;
	struct wire_cpuset cpus;
	uint32_t uid;
	uint64_t serial;
	uint32_t n_changes; /* as in wire_job */
};

/* Starts as all zeros. */
struct pmg_batch_jobs {
	struct pmg_batch_job *items; /* in the order of their ids */
	size_t n;
	struct pmg_arena arena;
};

/* From a reply to WIRE_LIST_JOBS or WIRE_STATUS. Clear @jobs in any case. */
int pmg_batch_jobs_parse(const struct pmg_reply *reply, struct pmg_batch_jobs *jobs,
			 struct pmg_error *err);

void pmg_batch_jobs_clear(struct pmg_batch_jobs *jobs);

/* @name is an id or a cgroup. NULL if there is no such job. */
const struct pmg_batch_job *pmg_batch_job_named(const struct pmg_batch_jobs *jobs,
						const char *name);

/* A job that is requeued keeps its id, and is another job all the same. */
bool pmg_is_same_batch_job(const struct pmg_batch_job *a, const struct pmg_batch_job *b);
