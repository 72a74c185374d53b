/* What the policy allows one caller. */
#pragma once

#include "accessd/base.h"

struct rights {
	uid_t uid;
	pid_t pid;
	unsigned grants;
	unsigned when_alone; /* more grants, which hold on a socket that has none of @taken */
	bool background;
	bool gone;			   /* ended, or outside every job: no CPU is theirs */
	struct wire_cpuset cpus;	   /* their cpuset, less @taken */
	struct wire_cpuset taken;	   /* the CPUs of other users' jobs */
	struct wire_cpuset shared_sockets; /* the indexes of those that have one of @taken */

	/* These are only to show, and may be cut short. */
	char cgroup[512];
	char job[WIRE_NAME_SIZE]; /* empty outside a job */
};

/* The grants that hold on the socket with this index. */
static inline unsigned rights_on_socket(const struct rights *rights, unsigned socket)
{
	if (wire_cpuset_has(&rights->shared_sockets, socket))
		return rights->grants;
	return rights->grants | rights->when_alone;
}
