/* Root's requests: grants, pausing, draining, and the configuration. */
#include "accessd/policy/helper.h"
#include "accessd/server/daemon.h"

#define HELPER_GONE "the process that reads the configuration is gone; restart the daemon"
/* How long the answers of the directory service are taken to hold. */
#define MEMBERS_LAST (60 * SECOND)
#define UNKNOWN_NAMES_LAST (5 * SECOND)

static enum wire_result on_grant(struct call *call)
{
	return grant_add(&call->daemon->authority, call->request, &call->why);
}

/* The next job may use the counters as soon as the order has been answered. */
static enum wire_result answer_when_stopped(struct call *call)
{
	if (!leases_drop_leftovers(&call->daemon->leases, call->pause_at))
		return call_pause(call, answer_when_stopped);
	return WIRE_OK;
}

/* An epilog must not fail, so it is no error if there was nothing to revoke. */
static enum wire_result on_revoke(struct call *call)
{
	const struct wire_admin *request = call->request;

	if (!grant_remove(&call->daemon->authority, request))
		reply_print(&call->reply, "uid %u had no such grant from 'pmugate admin grant'\n",
			    request->uid);
	daemon_recheck(call->daemon);
	return answer_when_stopped(call);
}

static void set_paused(struct daemon *daemon, bool paused)
{
	daemon->leases.paused = paused;
	daemon->authority.orders->paused = paused;
	daemon->leases.freed = true;
}

static enum wire_result take_all_counters(struct call *call)
{
	if (!leases_poll_from(&call->daemon->leases, &call->n_passed))
		return call_pause(call, take_all_counters);
	if (!call->daemon->leases.paused)
		return refuse(
			&call->why, WIRE_E_BUSY,
			"'pmugate admin resume' came before the pause was complete; pause again");
	log_line("paused: every counter is free for other tools");
	return WIRE_OK;
}

static enum wire_result on_pause(struct call *call)
{
	set_paused(call->daemon, true);
	return take_all_counters(call);
}

/* This takes no slices, so that no new lease gets the counters of one that was paused. */
static enum wire_result on_resume(struct call *call)
{
	call->daemon->draining = false;
	set_paused(call->daemon, false);
	leases_poll(&call->daemon->leases);
	leases_resume(&call->daemon->leases);
	log_line("resumed");
	return WIRE_OK;
}

/* The client does the waiting. A restart or a resume ends the drain. */
static enum wire_result on_drain(struct call *call)
{
	call->daemon->draining = true;
	log_line("draining: only background leases are granted");
	return WIRE_OK;
}

static enum wire_result on_end(struct call *call)
{
	const struct wire_admin *request = call->request;
	uint64_t id = strtoull(request->name, NULL, 10);

	for_each_client (client, call->daemon) {
		if (!client->lease || client->lease->state != LEASE_GRANTED ||
		    client->lease->key.id != id || client->lease->ended)
			continue;
		lease_end(client->lease);
		series_end(client);
		log_line("ended lease %" PRIu64 " of %s", id, client_name(client));
		return answer_when_stopped(call);
	}
	return refuse(&call->why, WIRE_E_REQUEST,
		      "there is no lease %s; 'pmugate status' lists them", request->name);
}

static uint64_t how_long_names_last(const struct policy *policy)
{
	uint64_t time = NEVER;

	for (const struct rule *it = policy->rules; it < policy->rules + policy->n_rules; it++) {
		if (it->unresolved)
			return UNKNOWN_NAMES_LAST;
		if (it->kind == RULE_GROUP)
			time = MEMBERS_LAST;
	}
	return time;
}

bool daemon_look_up_names(struct daemon *daemon)
{
	bool is_busy = daemon->n_reloads_asked != daemon->n_reloads_done;

	if (is_busy ||
	    now_ns() - daemon->looked_up_ns < how_long_names_last(&daemon->authority.policy) ||
	    !helper_send(daemon->helper, HELPER_LOOK_UP))
		return false;
	daemon->n_reloads_asked++;
	return true;
}

/* A directory service may be slow, so the answer comes later, through daemon_reload(). */
static enum wire_result on_reload(struct call *call)
{
	if (!helper_send(call->daemon->helper, HELPER_READ))
		return refuse(&call->why, WIRE_E_UNAVAILABLE, HELPER_GONE);
	call->client->awaits_reload = ++call->daemon->n_reloads_asked;
	return WIRE_OK;
}

void daemon_reload(struct daemon *daemon, struct refusal *outcome)
{
	static struct policy new;

	daemon->n_reloads_done++;
	if (!helper_receive(daemon->helper, &new, sizeof(new))) {
		daemon->n_reloads_done = UINT64_MAX;
		refuse(outcome, WIRE_E_UNAVAILABLE, HELPER_GONE);
	} else if (new.error.code) {
		refuse(outcome, WIRE_E_REQUEST, "%.600s; the old policy stays", new.error.text);
	} else {
		daemon->authority.policy = new;
		daemon->authority.jobs.current = false; /* job-cgroups may have changed */
		daemon->looked_up_ns = now_ns();
	}
	if (outcome->code)
		log_line("%s", outcome->text);
	else if (!new.only_names_are_new)
		log_line("reloaded the configuration");
	daemon_follow_jobs(daemon);
	daemon_recheck(daemon);
}

static void print_rule(struct reply *reply, const struct rule *rule)
{
	static const char *const sections[] = { "everyone", "group ", "user " };
	static const char *const priorities[] = { "", "priority = normal\n",
						  "priority = background\n" };
	char text[PMG_GRANTS_TEXT_SIZE];

	if (rule->unresolved) {
		reply_print(reply, "\n; there is no %s'%s' yet\n", sections[rule->kind],
			    rule->name);
		return;
	}
	reply_print(reply, "\n[%s%s]\nallow = %s\n", sections[rule->kind], rule->name,
		    pmg_grants_text(rule->grants, text));
	if (rule->when_alone)
		reply_print(reply, "when-alone = %s\n", pmg_grants_text(rule->when_alone, text));
	reply_print(reply, "%s", priorities[rule->priority]);
}

/* Writes the policy in the form of a configuration file. */
void policy_print(struct reply *reply, const struct policy *policy, const struct node *node)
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
	for (const struct rule *it = policy->rules; it < policy->rules + policy->n_rules; it++)
		print_rule(reply, it);
}

static enum wire_result on_policy(struct call *call)
{
	struct authority *authority = &call->daemon->authority;
	struct reply *reply = &call->reply;
	char text[PMG_GRANTS_TEXT_SIZE];

	policy_print(reply, &authority->policy, &call->daemon->node);
	reply_print(reply, "\n");
	for_each_grant (it, authority)
		if (grant_in_force(authority, it))
			reply_print(reply, "; granted to %s (uid %u)%s%s%s: %s\n", it->name,
				    it->uid, it->job[0] ? " for job " : "", it->job,
				    it->job[0] && !it->job_seen ? " (no cgroup seen yet)" : "",
				    pmg_grants_text(it->grants, text));
	if (call->daemon->leases.paused)
		reply_print(reply, "; paused until 'pmugate admin resume'\n");
	if (call->daemon->draining)
		reply_print(reply, "; draining until a restart or 'pmugate admin resume'\n");
	return WIRE_OK;
}

static bool is_plain_text(const char *text, size_t size)
{
	size_t length = 0;

	while (length < size - 1 && (unsigned char)text[length] >= ' ')
		length++;
	return text[length] == '\0';
}

enum wire_result on_admin(struct call *call)
{
	static enum wire_result (*const operations[])(struct call *) = {
		[WIRE_ADMIN_GRANT] = on_grant,	 [WIRE_ADMIN_REVOKE] = on_revoke,
		[WIRE_ADMIN_PAUSE] = on_pause,	 [WIRE_ADMIN_RESUME] = on_resume,
		[WIRE_ADMIN_RELOAD] = on_reload, [WIRE_ADMIN_POLICY] = on_policy,
		[WIRE_ADMIN_DRAIN] = on_drain,	 [WIRE_ADMIN_END] = on_end,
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

	return operations[request->op](call);
}
