/* What a peer may do: the configuration's rules, and what root has granted since. */
#pragma once

#include "accessd/policy/jobs.h"
#include "accessd/policy/rights.h"

#define MAX_GRANTS 1024

/* These two are the format of the file "grants". */
struct grant {
	uint64_t since_ns;
	uint32_t uid, grants;
	char name[WIRE_NAME_SIZE], job[WIRE_JOB_SIZE];
	uint32_t checksum; /* of all the above; 0 in an entry that is not in use */
	uint32_t job_seen; /* its cgroup has existed, so when it does not, the job is over */
};

struct orders {
	uint64_t paused;
	struct grant grants[MAX_GRANTS];
};

struct authority {
	struct policy policy;
	struct cgroup_mounts mounts;
	struct jobs jobs;
	struct orders *orders;
};

void authority_open(struct authority *authority, int directory);

/*
 * Fills @rights in any case, but for their shared sockets. A refusal says why they allow nothing.
 * The caller has refreshed the jobs.
 */
enum wire_result authorise(struct authority *authority, const struct peer *peer,
			   struct rights *rights, struct refusal *why);

/* Whether anything could be granted to the peer, wherever it runs. It reads no file. */
bool authority_knows(const struct authority *authority, const struct peer *peer);

enum wire_result grant_add(struct authority *authority, const struct wire_admin *request,
			   struct refusal *why);
/* Removes the user's grants, or those for one job, and returns how many there were. */
size_t grant_remove(struct authority *authority, const struct wire_admin *request);

/* Whether the entry is in use. One whose job has ended is removed on the way. */
bool grant_in_force(struct authority *authority, struct grant *grant);

#define for_each_grant(g, authority)                        \
	for (struct grant *g = (authority)->orders->grants; \
	     g < (authority)->orders->grants + MAX_GRANTS; g++)
