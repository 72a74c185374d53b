/* What the daemon is doing: its health, its leases, and which counters are free. */
#pragma once

#include "client/machine/machine.h"
#include "client/source/daemon/jobs.h"

/* A lease, or a request that waits for one. */
struct pmg_holder {
	struct wire_holder wire;
	const char *cpus; /* a valid list, such as "0-3,8" */
	const char *user; /* the name, or else the uid in digits */
	const char *job;  /* its id; or empty */
};

struct pmg_activity {
	unsigned flags;	     /* WIRE_HEALTH_* */
	int rdpmc;	     /* the kernel's switch, or -1 if it is not known */
	const char *refusal; /* why the caller may measure nothing; or empty */
	const char *cgroup;  /* the caller's */
	const char *job;     /* the id of the caller's; or empty */
	unsigned when_alone; /* the grants that hold only on a socket without other users' jobs */
	uint32_t series;     /* the pid of one process that makes a series of runs; or 0 */
	struct pmg_batch_jobs jobs;
	size_t n_holders, n_boxes;
	struct pmg_holder *holders; /* by uid, and then the oldest first */
	struct wire_usage *boxes;   /* less those of units that we do not know */
	char (*users)[WIRE_NAME_SIZE];
	struct pmg_reply reply; /* holds the strings */
};

/* From the reply to WIRE_STATUS, which it takes over. It looks each user's name up once. */
int pmg_activity_parse(struct pmg_reply *reply, const struct pmg_machine *machine,
		       struct pmg_activity **activity, struct pmg_error *err);

void pmg_activity_free(struct pmg_activity *activity);

/* Adds the CPUs of a holder's @list to @cpus. False if it is not such a list. */
bool pmg_holder_cpus(const char *list, struct wire_cpuset *cpus);

/* "waiting", "yielded", "paused" or "counting". */
const char *pmg_holder_state(const struct pmg_activity *activity, const struct pmg_holder *holder);

/* Writes the name of a user, or else the number, and returns @name. It may ask NSS. */
char *pmg_user_name(uint32_t uid, char name[WIRE_NAME_SIZE]);

static inline void pmg_activity_freep(struct pmg_activity **activity)
{
	pmg_activity_free(*activity);
}
