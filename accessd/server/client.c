/* Clients, their accounts and their rights. */
#include <stdlib.h>
#include <unistd.h>

#include "accessd/server/daemon.h"

#define STRANGERS ((uid_t)-1)
#define SPARE_FILES 8

void daemon_init(struct daemon *daemon)
{
	daemon->leases.node = &daemon->node;
	daemon->steward = daemon->rdpmc.setting = daemon->rdpmc.lock = -1;
	daemon->max_files = getdtablesize();
	TAILQ_INIT(&daemon->leases.list);
	TAILQ_INIT(&daemon->clients);
	LIST_INIT(&daemon->accounts);
}

static struct account *account_of(struct daemon *daemon, const struct peer *peer)
{
	uid_t uid = authority_knows(&daemon->authority, peer) ? peer->uid : STRANGERS;
	struct account *account;

	LIST_FOREACH (account, &daemon->accounts, link)
		if (account->uid == uid)
			return account;
	account = calloc(1, sizeof(*account));
	if (account) {
		account->uid = uid;
		LIST_INSERT_HEAD(&daemon->accounts, account, link);
	}
	return account;
}

/* An account that is in debt outlives its connections, or reconnecting would clear the debt. */
static void forget_idle_accounts(struct daemon *daemon)
{
	uint64_t now = now_ns();

	for (struct account *account = LIST_FIRST(&daemon->accounts), *next; account;
	     account = next) {
		next = LIST_NEXT(account, link);
		if (!account->n_connections && account->spent_until <= now) {
			LIST_REMOVE(account, link);
			free(account);
		}
	}
}

static enum wire_result admit(struct daemon *daemon, struct client *client, struct refusal *why)
{
	uint32_t limit = daemon->authority.policy.max_connections;

	if (!peer_identify(&client->peer, client->socket))
		return refuse(why, WIRE_E_DENIED, "the daemon cannot tell who you are: %m");
	forget_idle_accounts(daemon);
	client->account = account_of(daemon, &client->peer);
	if (!client->account)
		return refuse_no_memory(why);
	if (client->account->n_connections >= limit && client->peer.uid != 0)
		return refuse(
			why, WIRE_E_BUSY,
			"uid %u has reached the limit of %u connections (max-connections); close "
			"some",
			client->peer.uid, limit);
	/* Checking a cpuset takes a descriptor. Each uid also leaves others one per connection. */
	size_t highest =
		client->peer.process > client->socket ? client->peer.process : client->socket;
	if (highest + SPARE_FILES + client->account->n_connections >= daemon->max_files)
		return refuse(why, WIRE_E_BUSY,
			      "the daemon is near its limit of open files; close some connections");
	return WIRE_OK;
}

struct client *client_new(struct daemon *daemon, int socket, struct refusal *why)
{
	struct client *client = calloc(1, sizeof(*client));

	if (!client) {
		refuse_no_memory(why);
		return NULL;
	}
	client->socket = socket;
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

void client_free(struct daemon *daemon, struct client *client)
{
	client_release(daemon, client);
	client_dequeue(daemon, client);
	client->account->n_connections--;
	client->account->n_unsent -= client->unsent.size;
	TAILQ_REMOVE(&daemon->clients, client, link);
	peer_free(&client->peer);
	free(client->unsent.data);
	free(client);
}

void client_hold_rdpmc(struct daemon *daemon, struct client *client, bool hold)
{
	daemon->rdpmc.n_clients += hold - client->holds_rdpmc;
	client->holds_rdpmc = hold;
	rdpmc_lower(&daemon->rdpmc);
}

void client_release(struct daemon *daemon, struct client *client)
{
	client_hold_rdpmc(daemon, client, false);
	if (!client->lease)
		return;
	client->account->n_leases--;
	client->account->n_values -= client->lease->n_slots;
	lease_free(client->lease);
	client->lease = NULL;
}

void client_dequeue(struct daemon *daemon, struct client *client)
{
	daemon->n_queued -= client->queued != NULL;
	free(client->queued);
	client->queued = NULL;
}

enum wire_result client_rights(struct daemon *daemon, struct client *client, struct rights *rights,
			       struct refusal *why)
{
	struct confinement confinement;

	return authorise(&daemon->authority, &client->peer, &confinement, rights, why);
}

void client_recheck(struct daemon *daemon, struct client *client)
{
	struct rights rights;
	struct refusal why;

	if (!client->lease && !client->holds_rdpmc)
		return;
	client->checked_ns = now_ns();
	if (client_rights(daemon, client, &rights, &why) || !(rights.grants & PMG_GRANT_CORE))
		client_hold_rdpmc(daemon, client, false);
	size_t n_ended = client->lease ? lease_confine(client->lease, &rights) : 0;
	if (n_ended)
		log_within(
			&daemon->grant_log,
			"revoked %zu values of lease %llu: uid %u, pid %d may no longer measure them",
			n_ended, (unsigned long long)client->lease->id, rights.uid, rights.pid);
}

void daemon_recheck(struct daemon *daemon)
{
	struct client *client;

	TAILQ_FOREACH (client, &daemon->clients, link)
		client_recheck(daemon, client);
}
