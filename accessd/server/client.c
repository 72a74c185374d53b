/* Clients, their accounts and their rights. */
#include "accessd/server/daemon.h"

#define STRANGERS ((uid_t)-1)
#define SPARE_FILES 8
/* An access takes some microseconds, so a slice of a call takes about a millisecond. */
#define SLICE_ACCESSES 250

void daemon_init(struct daemon *daemon)
{
	daemon->leases.node = &daemon->node;
	daemon->slice_accesses = SLICE_ACCESSES;
	daemon->max_files = getdtablesize();
	TAILQ_INIT(&daemon->leases.list);
	TAILQ_INIT(&daemon->clients);
	TAILQ_INIT(&daemon->paused);
}

/* An account goes to another uid only once it is out of debt, or reconnecting would clear that. */
static struct account *account_of(struct daemon *daemon, const struct peer *peer)
{
	uid_t uid = authority_knows(&daemon->authority, peer) ? peer->uid : STRANGERS;
	struct account **link, *idle = NULL;

	for (link = &daemon->accounts; *link; link = &(*link)->next) {
		if ((*link)->uid == uid)
			return *link;
		if (!(*link)->n_connections && (*link)->spent_until <= now_ns())
			idle = *link;
	}
	if (!idle) {
		idle = calloc(1, sizeof(*idle));
		*link = idle;
	}
	if (idle)
		idle->uid = uid;
	return idle;
}

/* One stranger gets half of the strangers' allowance, so that the others are still answered. */
static bool has_too_many(const struct daemon *daemon, const struct client *client, uint32_t limit)
{
	const struct account *account = client->account;
	size_t half = (limit + 1) / 2, n_own = 0;

	if (account->n_connections >= limit)
		return true;
	if (account->uid != STRANGERS || account->n_connections < half)
		return false;
	for_each_client (other, daemon)
		if (other->peer.uid == client->peer.uid)
			n_own++;
	return n_own >= half;
}

static enum wire_result admit(struct daemon *daemon, struct client *client, struct refusal *why)
{
	uint32_t limit = daemon->authority.policy.max_connections;

	if (!peer_identify(&client->peer, client->socket))
		return refuse(why, WIRE_E_DENIED, "the daemon cannot tell who you are: %m");
	client->account = account_of(daemon, &client->peer);
	if (!client->account)
		return refuse_no_memory(why);
	if (client->peer.uid != 0 && has_too_many(daemon, client, limit))
		return refuse(why, WIRE_E_BUSY,
			      "uid %u has reached its limit of connections (max-connections = %u); "
			      "close some",
			      client->peer.uid, limit);
	/* Checking a cpuset takes a descriptor. Each uid also leaves others one per connection. */
	size_t highest = later(client->socket, client->peer.process < 0 ? 0 : client->peer.process);
	if (highest + SPARE_FILES + client->account->n_connections >= daemon->max_files)
		return refuse(why, WIRE_E_BUSY,
			      "the daemon is near its limit of open files; close some connections");
	return WIRE_OK;
}

struct client *client_new(struct daemon *daemon, int socket, struct refusal *why)
{
	struct client *client = malloc(sizeof(*client));

	if (!client) {
		refuse_no_memory(why);
		return NULL;
	}
	*client = (struct client){ .daemon = daemon, .socket = socket };
	if (admit(daemon, client, why)) {
		log_within(&daemon->refusal_log, "refused a connection: %s", why->text);
		peer_free(&client->peer);
		free(client);
		return NULL;
	}
	client->account->n_connections++;
	TAILQ_INSERT_TAIL(&daemon->clients, client, link);
	return client;
}

void client_free(struct client *client)
{
	client_hold_rdpmc(client, false);
	client_withdraw(client);
	client->account->n_connections--;
	client->account->n_unsent -= client->unsent.size;
	TAILQ_REMOVE(&client->daemon->clients, client, link);
	peer_free(&client->peer);
	free(client->unsent.data);
	free(client);
}

void client_set_queued(struct client *client, bool queued)
{
	if (queued && !client->queued)
		client->daemon->n_queued++;
	else if (!queued && client->queued)
		client->daemon->n_queued--;
	client->queued = queued;
	if (!queued)
		client->retry_due_ns = 0;
}

void client_hold_rdpmc(struct client *client, bool hold)
{
	if (hold && !client->holds_rdpmc)
		client->daemon->rdpmc.n_clients++;
	else if (!hold && client->holds_rdpmc)
		client->daemon->rdpmc.n_clients--;
	client->holds_rdpmc = hold;
	rdpmc_lower(&client->daemon->rdpmc);
}

void client_free_lease(struct client *client)
{
	client->account->n_leases--;
	client->account->n_values -= client->lease->n_events;
	lease_free(client->lease);
	client->lease = NULL;
}

void client_withdraw(struct client *client)
{
	client_set_queued(client, false);
	free(client->request);
	client->request = NULL;
}

const char *client_name(const struct client *client)
{
	static char text[64 + WIRE_NAME_SIZE];
	const char *job = client->rights.job;

	snprintf(text, sizeof(text), "uid %u, pid %d%s%s", client->peer.uid, client->peer.pid,
		 job[0] ? ", job " : "", job);
	return text;
}

/* Adds what depends on the machine to the rights that the policy has given. */
static enum wire_result fit_to_node(const struct node *node, struct rights *rights,
				    struct refusal *why)
{
	if (!wire_cpusets_meet(&rights->taken, &node->served))
		return WIRE_OK;
	rights->shared_sockets = node_domains_of(node, &rights->taken).indexes[PMG_SCOPE_SOCKET];
	if (wire_cpusets_meet(&rights->cpus, &node->served))
		return WIRE_OK;
	return refuse(
		why, WIRE_E_DENIED,
		"every CPU of your cpuset belongs to another user's job; measure inside a job "
		"that has CPUs of its own");
}

static bool allow_the_same(const struct rights *a, const struct rights *b)
{
	return a->grants == b->grants && a->when_alone == b->when_alone &&
	       !memcmp(&a->cpus, &b->cpus, sizeof(a->cpus)) &&
	       !memcmp(&a->shared_sockets, &b->shared_sockets, sizeof(a->shared_sockets));
}

static enum wire_result renew_rights(struct client *client, struct refusal *why)
{
	struct daemon *daemon = client->daemon;
	struct rights *rights = &client->rights, before = *rights;
	enum wire_result result = authorise(&daemon->authority, &client->peer, rights, why);
	size_t n_ended = 0;

	if (result == WIRE_OK)
		result = fit_to_node(&daemon->node, rights, why);
	/* Any request may come here, and must not cost as much as the whole lease. */
	if (client->lease && !allow_the_same(rights, &before))
		n_ended = lease_confine(client->lease);

	client->checked_ns = now_ns();
	if (result || !(rights->grants & PMG_GRANT_CORE))
		client_hold_rdpmc(client, false);
	if (n_ended)
		log_within(&daemon->grant_log,
			   "revoked %zu values of lease %" PRIu64 ": %s may no longer measure them",
			   n_ended, client->lease->key.id, client_name(client));
	return result;
}

/* A revocation stops its first slice of counters at once, and the event loop stops the rest. */
static void begin_to_tidy(struct daemon *daemon, size_t n_untidy_before)
{
	if (daemon->leases.n_untidy > n_untidy_before)
		leases_drop_leftovers(&daemon->leases, end_of_slice(daemon));
}

enum wire_result client_authorise(struct client *client, struct refusal *why)
{
	size_t n_untidy = client->daemon->leases.n_untidy;
	enum wire_result result = renew_rights(client, why);

	begin_to_tidy(client->daemon, n_untidy);
	return result;
}

void daemon_recheck(struct daemon *daemon)
{
	size_t n_untidy = daemon->leases.n_untidy;

	for_each_client (client, daemon)
		if (!client->has_left && (client->lease || client->holds_rdpmc))
			renew_rights(client, &(struct refusal){ 0 });
	begin_to_tidy(daemon, n_untidy);
}

void daemon_follow_jobs(struct daemon *daemon)
{
	while (jobs_refresh(&daemon->authority.jobs))
		daemon_recheck(daemon);
}
