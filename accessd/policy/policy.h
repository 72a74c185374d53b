/* The configuration file, with its names resolved. Plain data, so that it can cross a socket. */
#pragma once

#include "accessd/base.h"

#define POLICY_DEFAULT_PATH "/etc/pmugate/accessd.conf"
#define POLICY_MAX_RULES 1024
#define POLICY_MAX_PREFIXES 16

enum rule_kind {
	RULE_EVERYONE,
	RULE_GROUP,
	RULE_USER
};
enum priority {
	PRIORITY_UNSET,
	PRIORITY_NORMAL,
	PRIORITY_BACKGROUND
};

struct rule {
	enum rule_kind kind;
	uint32_t id;
	unsigned grants;
	enum priority priority;
	char name[WIRE_NAME_SIZE];
};

struct policy {
	struct refusal error; /* if its code is set, nothing else is valid */
	char user[WIRE_NAME_SIZE];
	uint32_t uid, gid; /* to run as */
	bool rdpmc_on_demand;
	uint32_t units;
	uint32_t poll_ms;
	uint32_t max_connections, max_leases, max_rate; /* for each uid */
	char job_cgroups[POLICY_MAX_PREFIXES][WIRE_JOB_SIZE];
	size_t n_job_cgroups;
	struct rule rules[POLICY_MAX_RULES];
	size_t n_rules;
};

/*
 * Calls NSS, so it cannot run in the sandbox. With a NULL @path it reads the default file if that
 * exists. At start a name that does not resolve is only logged, and is granted nothing; on a
 * reload it is an error, so that an outage of the directory service revokes nothing.
 */
void policy_read(struct policy *policy, const char *path, bool reloading);
