/* What the policy allows one caller. */
#pragma once

#include "accessd/base.h"

struct rights {
	uid_t uid;
	pid_t pid;
	unsigned grants;
	bool background;
	bool gone; /* ended, or outside every job: no CPU is theirs */
	struct wire_cpuset cpus;
	char cgroup[512]; /* only to show; it may be cut short */
};
