/* The configuration file, with its names resolved. Plain data, so that it can cross a socket. */
#pragma once

#include "accessd/base.h"

#define POLICY_DEFAULT_PATH "/etc/pmugate/accessd.conf"
#define POLICY_MAX_RULES 1024
#define POLICY_MAX_PREFIXES 16
#define POLICY_MAX_MEMBERS 8192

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
	unsigned grants, when_alone;
	enum priority priority;
	char name[WIRE_NAME_SIZE];
	bool unresolved; /* the name is not known yet, so the rule applies to nobody */
};

/* A user whom this node lists in the group of a rule. */
struct member {
	uint32_t gid, uid;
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
	struct member members[POLICY_MAX_MEMBERS];
	size_t n_members;
	bool only_names_are_new; /* the files were not read again */
};

enum policy_occasion {
	POLICY_AT_START,  /* a name that does not resolve is logged, and is tried again later */
	POLICY_AT_RELOAD, /* it is an error, so that an outage of the directory revokes nothing */
	POLICY_AT_CHECK,  /* as at the start, and every faulty line is logged */
};

/* These two call NSS, so they cannot run in the sandbox. */

/*
 * Reads the file, and then each NAME.conf in PATH.d. A NULL @path is the default one.
 * The groups have no members yet.
 */
void policy_read(struct policy *policy, const char *path, enum policy_occasion occasion);
/* Tries the unresolved names again, and lists the members of the groups anew. */
void policy_look_up_names(struct policy *policy);

/* Starts a new policy with what was known of its groups, in case the directory service is down. */
void policy_take_members(struct policy *policy, const struct policy *earlier);
bool policy_has_member(const struct policy *policy, uint32_t gid, uint32_t uid);
