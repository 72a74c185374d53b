/* Root's requests: grants, pausing, and the configuration. */
#include "accessd/policy/steward.h"
#include "accessd/server/daemon.h"

#define STEWARD_GONE "the process that reads the configuration is gone; restart the daemon"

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

static enum wire_result pause_or_resume(struct call *call, const struct wire_admin *request)
{
	struct leases *leases = &call->daemon->leases;

	call->daemon->authority.orders->paused = leases->paused = request->op == WIRE_ADMIN_PAUSE;
	if (leases->paused)
		leases_pause(leases);
	leases_resume(leases);
	leases->freed = true;
	log_line(leases->paused ? "paused: every counter is free for other tools" : "resumed");
	return WIRE_OK;
}

/* A directory service may be slow, so the answer comes later, through daemon_reload(). */
static enum wire_result reload(struct call *call, const struct wire_admin *request)
{
	(void)request;
	if (!steward_send(call->daemon->steward, STEWARD_READ))
		return refuse(&call->why, WIRE_E_UNAVAILABLE, STEWARD_GONE);
	call->client->awaits_reload = ++call->daemon->n_reloads_asked;
	return WIRE_OK;
}

void daemon_reload(struct daemon *daemon, struct refusal *verdict)
{
	static struct policy new;
	struct policy *old = &daemon->authority.policy;

	daemon->n_reloads_done++;
	if (!steward_receive(daemon->steward, &new, sizeof(new))) {
		daemon->n_reloads_done = UINT64_MAX;
		refuse(verdict, WIRE_E_UNAVAILABLE, STEWARD_GONE);
	} else if (new.error.code) {
		refuse(verdict, WIRE_E_REQUEST, "%.600s; the old policy stays", new.error.text);
	} else if (new.uid != old->uid || new.units != old->units ||
		   new.rdpmc_on_demand != old->rdpmc_on_demand) {
		refuse(verdict, WIRE_E_REQUEST,
		       "user, units and rdpmc change only with a restart; the old policy stays");
	} else {
		*old = new;
	}
	log_line("%s", verdict->code ? verdict->text : "reloaded the configuration");
	daemon_recheck(daemon);
}

/* In the form of a configuration file. */
void policy_print(struct reply *reply, const struct policy *policy, const struct node *node)
{
	static const char *const sections[] = { "everyone", "group ", "user " };
	static const char *const priorities[] = { "", "priority = normal\n",
						  "priority = background\n" };
	char text[PMG_GRANTS_TEXT_SIZE];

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
	for (const struct rule *it = policy->rules; it < policy->rules + policy->n_rules; it++)
		reply_print(reply, "\n[%s%s]\nallow = %s\n%s", sections[it->kind], it->name,
			    pmg_grants_text(it->grants, text), priorities[it->priority]);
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
		[WIRE_ADMIN_GRANT] = grant,	      [WIRE_ADMIN_REVOKE] = revoke_grants,
		[WIRE_ADMIN_PAUSE] = pause_or_resume, [WIRE_ADMIN_RESUME] = pause_or_resume,
		[WIRE_ADMIN_RELOAD] = reload,	      [WIRE_ADMIN_POLICY] = show_policy,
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

	return operations[request->op](call, request);
}
