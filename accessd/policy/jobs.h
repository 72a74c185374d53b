/*
 * The batch jobs of this node, as its cgroup tree shows them. A job is a cgroup below a root, and a
 * root is one of job-cgroups, or Slurm's, which is found by its name.
 *
 *   Slurm, cgroup v2     /system.slice/slurmstepd.scope/job_ID, or .../SLUID from 26.05 on
 *   Slurm, cgroup v1     /slurm/uid_UID/job_ID
 *   job-cgroups          ROOT/ID, ROOT/job_ID or ROOT/uid_UID/job_ID
 *
 * A job has begun once it has had a process that is not root's, and it is that user's. Before
 * that, nothing of a user's has run in it, and its cpuset may still be its parent's.
 */
#pragma once

#include "accessd/policy/peer.h"
#include "accessd/policy/policy.h"

#define MAX_JOB_ROOTS (2 * POLICY_MAX_PREFIXES)

struct job {
	char path[2 * WIRE_JOB_SIZE];
	char id[WIRE_JOB_SIZE];
	uint64_t inode;
	uid_t uid; /* 0 until it has begun */
	struct wire_cpuset cpus;
};

struct jobs {
	const struct policy *policy;
	const struct cgroup_mounts *mounts;
	int watcher;
	bool current; /* the tree was read whole, and the watcher will tell of any change */
	int error;    /* if not 0, some jobs may be missing */

	char roots[MAX_JOB_ROOTS][WIRE_JOB_SIZE];
	size_t n_roots;
	struct job *list;
	size_t n;
	uint64_t version; /* it grows when any of those change */
};

void jobs_open(struct jobs *jobs, const struct policy *policy, const struct cgroup_mounts *mounts);

/* Brings the list up to date. While jobs_are_quiet(), that takes one system call. */
void jobs_refresh(struct jobs *jobs);
/* Whether the watcher will tell of the next change. It cannot tell that a job has begun. */
bool jobs_are_quiet(const struct jobs *jobs);

/* These give NULL if there is none. @name is an id, or the path of a cgroup. */
const struct job *job_named(const struct jobs *jobs, const char *name);
const struct job *job_around(const struct jobs *jobs, const struct confinement *confinement);

static inline bool job_has_begun(const struct job *job)
{
	return job->uid != 0;
}

#define for_each_job(j, jobs) \
	for (struct job *j = (jobs)->list; (jobs)->n && j < (jobs)->list + (jobs)->n; j++)
