/*
 * The batch jobs of this node, as its cgroup tree shows them. A job is a cgroup below a root, and a
 * root is one of job-cgroups, or Slurm's, which is found by its name.
 *
 *   Slurm, cgroup v2     /NAME.slice/slurmstepd.scope/job_ID, or .../SLUID from 26.05 on
 *   Slurm, cgroup v1     /slurm/uid_UID/job_ID
 *   job-cgroups          ROOT/ID, ROOT/job_ID or ROOT/uid_UID/job_ID
 *
 * A job has begun once it has had a process that is not root's, and it is that user's. Before
 * that, nothing of a user's has run in it, and its cpuset may still be its parent's.
 *
 * Such a process can come and go between two looks. So if a step of a job ends, or the job itself,
 * before a user was seen in it, the job counts as that of WIRE_UNKNOWN_USER: another user's to all
 * who are not in it.
 */
#pragma once

#include "accessd/policy/cgroup_tree.h"
#include "accessd/policy/policy.h"

#define MAX_JOB_ROOTS (2 * POLICY_MAX_PREFIXES)

struct job {
	char path[2 * WIRE_JOB_SIZE];
	char id[WIRE_JOB_SIZE];
	uint64_t inode;
	uid_t uid; /* 0 until it has begun */
	struct wire_cpuset cpus;
	uint32_t n_changes; /* see wire_job */
	size_t n_steps;	    /* the cgroups in it, while its user is not known */
	bool had_user;	    /* even if it has been disowned since */
	bool has_ended;	    /* with no user seen; the next refresh drops it */
};

struct jobs {
	const struct policy *policy;
	struct cgroup_tree tree; /* if that has an error, some jobs may be missing */
	bool current;		 /* the list is whole, and the watcher will tell of any change */

	char roots[MAX_JOB_ROOTS][WIRE_JOB_SIZE];
	size_t n_roots;
	struct job *list;
	size_t n;
};

void jobs_open(struct jobs *jobs, const struct policy *policy, const struct cgroup_mounts *mounts);

/*
 * Brings the list up to date, and returns whether it has changed. If so, act on it and call again.
 * While jobs_are_quiet(), it takes one system call.
 */
bool jobs_refresh(struct jobs *jobs);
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
