/* Root's requests: grants, pausing, and the configuration. */
#include <stdlib.h>
#include <string.h>

#include "accessd/hardware/journal.h"
#include "accessd/policy/steward.h"
#include "accessd/server/daemon.h"

static enum wire_result grant(struct call *call, const struct wire_admin *request)
{
	char text[PMG_GRANTS_TEXT_SIZE];

	if (grant_add(&call->daemon->authority, request, &call->why))
		return call->why.code;
	log_line("granted '%s' to uid %u (%s)%s%s", pmg_grants_text(request->grants, text),
		 request->uid, request->name, request->job[0] ? " for job " : "", request->job);
	return WIRE_OK;
}

/* An epilog must not fail, so it is no error if there was nothing to revoke. */
static enum wire_result revoke_grants(struct call *call, const struct wire_admin *request)
{
	size_t n = grant_remove(&call->daemon->authority, request->uid, request->job);

	log_line("revoked %zu grants of uid %u (%s)%s%s", n, request->uid, request->name,
		 request->job[0] ? " for job " : "", request->job);
	if (!n)
		reply_print(&call->reply, "uid %u had no such grant from 'pmugate admin grant'\n",
			    request->uid);
	daemon_recheck(call->daemon);
	return WIRE_OK;
}

static enum wire_result pause_leases(struct call *call, const struct wire_admin *request)
{
	(void)request;
	call->daemon->authority.orders->paused = true;
	leases_pause(&call->daemon->leases);
	log_line("paused: every counter is free for other tools");
	return WIRE_OK;
}

static enum wire_result resume_leases(struct call *call, const struct wire_admin *request)
{
	(void)request;
	call->daemon->authority.orders->paused = call->daemon->leases.paused = false;
	call->daemon->leases.freed = true;
	leases_resume(&call->daemon->leases);
	log_line("resumed");
	return WIRE_OK;
}

/* A directory service may be slow, so the answer comes later, through daemon_reload(). */
static enum wire_result reload(struct call *call, const struct wire_admin *request)
{
	(void)request;
	if (!steward_send(call->daemon->steward, STEWARD_READ))
		return refuse(
			&call->why, WIRE_E_UNAVAILABLE,
			"the process that reads the configuration is gone; restart the daemon");
	call->client->awaits_reload = ++call->daemon->n_reloads_asked;
	return WIRE_OK;
}

static enum wire_result check_reloaded(const struct policy *old, const struct policy *new,
				       struct refusal *why)
{
	if (new->error[0])
		return refuse(why, WIRE_E_REQUEST, "%.500s; the old policy stays", new->error);
	if (new->uid != old->uid || new->units != old->units ||
	    new->rdpmc_on_demand != old->rdpmc_on_demand)
		return refuse(
			why, WIRE_E_REQUEST,
			"user, units and rdpmc change only with a restart; the old policy stays");
	return WIRE_OK;
}

enum wire_result daemon_reload(struct daemon *daemon, struct refusal *why)
{
	static struct policy policy;

	daemon->n_reloads_done++;
	if (!steward_receive(daemon->steward, &policy, sizeof(policy))) {
		daemon->n_reloads_done = UINT64_MAX;
		refuse(why, WIRE_E_UNAVAILABLE,
		       "the process that reads the configuration is gone; restart the daemon");
	} else if (check_reloaded(&daemon->authority.policy, &policy, why) == WIRE_OK) {
		daemon->authority.policy = policy;
		log_line("reloaded the configuration");
		daemon_recheck(daemon);
		return WIRE_OK;
	}
	log_line("%s", why->text);
	return why->code;
}

static void print_daemon_section(struct reply *reply, const struct policy *policy,
				 const struct node *node)
{
	reply_print(reply,
		    "[daemon]\nuser = %s\nrdpmc = %s\npoll-ms = %u\nmax-connections = %u\n"
		    "max-leases = %u\nmax-rate = %u\n",
		    policy->user, policy->rdpmc_on_demand ? "on-demand" : "never", policy->poll_ms,
		    policy->max_connections, policy->max_leases, policy->max_rate);
	for_each_unit (unit, &node->pmu)
		if (policy->units != UINT32_MAX && (policy->units & PMG_BIT(unit->id)))
			reply_print(reply, "units = %s\n", unit->name);
	for (size_t i = 0; i < policy->n_job_cgroups; i++)
		reply_print(reply, "job-cgroups = %s\n",
			    policy->job_cgroups[i][0] ? policy->job_cgroups[i] : "/");
}

/* In the form of a configuration file. */
void policy_print(struct reply *reply, const struct policy *policy, const struct node *node)
{
	static const char *const sections[] = { "everyone", "group ", "user " };
	static const char *const priorities[] = { "", "priority = normal\n",
						  "priority = background\n" };
	char text[PMG_GRANTS_TEXT_SIZE];

	print_daemon_section(reply, policy, node);
	for (const struct rule *rule = policy->rules; rule < policy->rules + policy->n_rules;
	     rule++)
		reply_print(reply, "\n[%s%s]\nallow = %s\n%s", sections[rule->kind], rule->name,
			    pmg_grants_text(rule->grants, text), priorities[rule->priority]);
}

static enum wire_result show_policy(struct call *call, const struct wire_admin *request)
{
	struct authority *authority = &call->daemon->authority;
	char text[PMG_GRANTS_TEXT_SIZE];

	(void)request;
	policy_print(&call->reply, &authority->policy, &call->daemon->node);
	reply_print(&call->reply, "\n");
	for_each_grant (entry, authority)
		if (grant_in_force(authority, entry))
			reply_print(
				&call->reply, "; granted to %s (uid %u)%s%s%s: %s\n", entry->name,
				entry->uid, entry->job[0] ? " for job " : "", entry->job,
				entry->job[0] && !entry->job_seen ? " (no cgroup seen yet)" : "",
				pmg_grants_text(entry->grants, text));
	if (call->daemon->leases.paused)
		reply_print(&call->reply, "; paused until 'pmugate admin resume'\n");
	return WIRE_OK;
}

static bool is_plain_text(const char *text, size_t size)
{
	for (size_t i = 0; i < size && (unsigned char)text[i] >= ' '; i++)
		if (i + 1 < size && !text[i + 1])
			return true;
	return !text[0];
}

enum wire_result on_admin(struct call *call)
{
	static enum wire_result (*const operations[])(struct call *, const struct wire_admin *) = {
		[WIRE_ADMIN_GRANT] = grant,	   [WIRE_ADMIN_REVOKE] = revoke_grants,
		[WIRE_ADMIN_PAUSE] = pause_leases, [WIRE_ADMIN_RESUME] = resume_leases,
		[WIRE_ADMIN_RELOAD] = reload,	   [WIRE_ADMIN_POLICY] = show_policy,
	};
	const struct wire_admin *request = call->request;

	if (call->client->peer.uid != 0)
		return refuse(&call->why, WIRE_E_DENIED, "only root may administer pmugate");
	if (request->op >= PMG_COUNT(operations) || !operations[request->op] || request->reserved)
		return refuse_too_new(&call->why);
	if (!is_plain_text(request->name, sizeof(request->name)) ||
	    !is_plain_text(request->job, sizeof(request->job)))
		return refuse(&call->why, WIRE_E_REQUEST,
			      "a name is too long or has control characters");

	enum wire_result result = operations[request->op](call, request);
	reply_end_text(&call->reply, 0);
	return result;
}
