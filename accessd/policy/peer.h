/* Who is at the other end of a connection, and which CPUs the kernel confines them to. */
#pragma once

#include <limits.h>

#include "accessd/base.h"

struct peer {
	uid_t uid;
	pid_t pid;
	gid_t *groups; /* the primary one included */
	size_t n_groups;
	int process;	    /* its directory in /proc, which stays with that process; or -errno */
	char *supposed_job; /* see wire_suppose_job; else NULL */
};

/* Where the hierarchies are mounted; empty if they are not. */
struct cgroup_mounts {
	char cpuset[256]; /* version 1 */
	char unified[256];
};

/* A peer's paths in those hierarchies, empty likewise. */
struct confinement {
	char cpuset[PATH_MAX], unified[PATH_MAX];
	struct wire_cpuset cpus;
};

void cgroup_find_mounts(struct cgroup_mounts *mounts);
bool cgroup_exists(const struct cgroup_mounts *mounts, const char *path);
/* The mount of the hierarchy that has the cpusets, and the CPUs of a cgroup in that. */
const char *cgroup_mount(const struct cgroup_mounts *mounts);
int cgroup_cpus(const struct cgroup_mounts *mounts, const char *path, struct wire_cpuset *cpus);
/* Whether @path is @prefix, or lies below it. */
bool cgroup_within(const char *path, const char *prefix);

/* The path that says most about the peer. */
const char *confinement_path(const struct confinement *confinement);
/* Whether the peer is in the cgroup @path or below it, in either hierarchy. */
bool confinement_within(const struct confinement *confinement, const char *path);

bool peer_identify(struct peer *peer, int socket);
void peer_free(struct peer *peer);

/* What cannot be read is a refusal. */
enum wire_result peer_confinement(const struct peer *peer, const struct cgroup_mounts *mounts,
				  struct confinement *confinement, struct refusal *why);
