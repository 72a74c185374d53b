/* The daemon's state, and the requests that act on it. Nothing here touches a client's socket. */
#pragma once

#include "accessd/hardware/rdpmc.h"
#include "accessd/policy/grants.h"
#include "accessd/server/reply.h"

/* What one uid uses. All uids without a grant share one account, since uids can be had cheaply. */
struct account {
	LIST_ENTRY(account) link;
	uid_t uid;
	size_t n_connections, n_leases, n_values, n_unsent;
	uint64_t spent_until; /* see max-rate */
};

struct client {
	TAILQ_ENTRY(client) link;
	struct peer peer;
	struct account *account;
	struct lease *lease;
	uint64_t checked_ns; /* its rights */
	bool holds_rdpmc;

	struct wire_acquire *queued; /* while it waits for counters */
	uint64_t queued_ns;
	uint64_t awaits_reload; /* the number of the reload, or 0 */

	/* The event loop's. */
	int socket;
	uint32_t watched; /* epoll events */
	struct buffer unsent;
	size_t sent;
	uint64_t delayed_until;
	bool broken;
};

struct daemon {
	struct node node;
	struct leases leases;
	struct authority authority;
	TAILQ_HEAD(, client) clients; /* those that are queued are in the order of the queue */
	LIST_HEAD(, account) accounts;
	size_t n_queued, max_files;
	int steward;
	uint64_t n_reloads_asked, n_reloads_done;
	struct rdpmc rdpmc;
	struct log_budget grant_log, refusal_log;
};

/* One request being served. */
struct call {
	struct daemon *daemon;
	struct client *client;
	const void *request; /* of the right size for its kind */
	struct reply reply;
	struct refusal why;
	size_t n_touched; /* values or boxes, for the rate limit */
};

void daemon_init(struct daemon *daemon);

/* Returns NULL if the peer cannot be identified or is past its limit; @why says which. */
struct client *client_new(struct daemon *daemon, int socket, struct refusal *why);
/* Releases all that the client holds, but for its socket. */
void client_free(struct daemon *daemon, struct client *client);
void client_release(struct daemon *daemon, struct client *client);
void client_hold_rdpmc(struct daemon *daemon, struct client *client, bool hold);
void client_dequeue(struct daemon *daemon, struct client *client);

/* Returns the reply. It has no data if the client now waits for one, or if memory ran out. */
struct buffer request_serve(struct daemon *daemon, struct client *client, const void *request,
			    size_t size);
/* Tries a queued acquire again, likewise. */
struct buffer request_retry(struct daemon *daemon, struct client *client);

static inline bool client_waits(const struct client *client)
{
	return client->queued || client->awaits_reload;
}

/* Asks the kernel and the policy anew. */
enum wire_result client_rights(struct daemon *daemon, struct client *client, struct rights *rights,
			       struct refusal *why);
/* Ends what the client may no longer measure; or what any client may not. */
void client_recheck(struct daemon *daemon, struct client *client);
void daemon_recheck(struct daemon *daemon);

/* Takes the steward's answer to a reload, and returns its verdict. */
enum wire_result daemon_reload(struct daemon *daemon, struct refusal *why);

void policy_print(struct reply *reply, const struct policy *policy, const struct node *node);

enum wire_result on_hello(struct call *call);
enum wire_result on_info(struct call *call);
enum wire_result on_status(struct call *call);
enum wire_result on_admin(struct call *call);

/* Serves until SIGTERM or SIGINT arrives on @signals, then releases every lease. */
bool server_run(struct daemon *daemon, int epoll, int listener, int signals);
