/* The daemon's state, and the requests that act on it. Only loop.c touches a client's socket. */
#pragma once

#include "accessd/hardware/rdpmc.h"
#include "accessd/lease/leases.h"
#include "accessd/policy/grants.h"
#include "accessd/server/log_budget.h"
#include "accessd/server/reply.h"

/* How long a request waits, of itself, for leases that are beginning or closing. */
#define SETTLING_PATIENCE SECOND

/* What one uid uses. All uids without a grant share one account, since uids can be had cheaply. */
struct account {
	struct account *next;
	uid_t uid;
	size_t n_connections, n_leases, n_values, n_unsent;
	uint64_t spent_until; /* see max-rate */
};

/* Each uid may be a second ahead of its rate; past that, its requests are delayed. */
static inline bool account_overdrawn(const struct account *account)
{
	return account->spent_until > now_ns() + SECOND;
}

struct call;
typedef enum wire_result call_step(struct call *call);

/*
 * One request being served. That is done in slices, between which other clients are served: a step
 * that finds its slice over returns call_pause(), and so names the step that goes on.
 */
struct call {
	struct daemon *daemon;
	struct client *client;
	const void *request; /* of the right size for its kind; NULL if the daemon began the call */
	struct lease *lease; /* for the kinds that have one */
	struct reply reply;
	struct refusal why;
	size_t n_touched; /* values or boxes, for the rate limit */

	uint64_t pause_at; /* the node's n_accesses at which the slice is over */
	call_step *next;   /* while it is paused */
	size_t n_passed;   /* boxes, for a step that goes through them all */
	struct sweep sweep;
	call_step *after_sweep;
	bool met_unsettled; /* another lease was beginning or closing when this one was refused */
};

struct client {
	TAILQ_ENTRY(client) link;
	struct daemon *daemon;
	struct peer peer;
	struct account *account;
	struct rights rights;
	uint64_t checked_ns;	      /* when those were last worked out */
	struct wire_acquire *request; /* while it has a lease, or queues for one */
	struct lease *lease;
	uint64_t retry_due_ns; /* since when it has been due another try in the queue; or 0 */
	uint64_t since_ns;     /* when it got its lease, or began to queue */
	bool queued, holds_rdpmc;
	bool holds_series;	/* see WIRE_SERIES */
	uint64_t awaits_reload; /* the number of the reload, or 0 */
	bool has_left; /* it is kept only until its call has ended and its lease is released */

	struct call call;
	TAILQ_ENTRY(client) paused_link;
	union {
		struct wire_read read;
		struct wire_expect_zeroing zeroing;
	} kept; /* the request of a paused call, as far as its later steps look at it */

	/* These belong to the event loop. */
	int socket;
	uint32_t watched; /* epoll events */
	struct buffer unsent;
	size_t sent;
	uint64_t delayed_until;
	bool awaits_names; /* that is why it is delayed */
	bool broken;
};

static inline bool client_waits(const struct client *client)
{
	return client->queued || client->awaits_reload || client->call.next;
}

struct daemon {
	struct node node;
	struct leases leases;
	struct authority authority;
	struct rdpmc rdpmc;
	TAILQ_HEAD(, client) clients; /* those that are queued are in the order of the queue */
	TAILQ_HEAD(, client)
	paused; /* those with a paused call, in the order of their next slices */
	struct account *accounts;
	size_t n_queued, max_files;
	unsigned slice_accesses; /* after so many register accesses, a call pauses where it can */
	uint64_t n_reloads_asked, n_reloads_done;
	uint64_t looked_up_ns; /* when the helper was last asked for the names */
	bool draining;
	struct log_budget grant_log, refusal_log;

	/* These belong to the event loop. */
	int epoll, listener, signals, helper;
	uint64_t polled_ns, next_retry, next_undelay, next_job_check;
	bool stopping, failed;
};

#define for_each_client(c, daemon) \
	for (struct client *c = TAILQ_FIRST(&(daemon)->clients); c; c = TAILQ_NEXT(c, link))

void daemon_init(struct daemon *daemon);

/* Returns NULL if the peer cannot be identified or is past its limit; @why says which. */
struct client *client_new(struct daemon *daemon, int socket, struct refusal *why);
/* Releases all that the client holds, but for its socket. It has no lease and no paused call. */
void client_free(struct client *client);
/* Frees its lease, whose claims have been released. */
void client_free_lease(struct client *client);
/* Forgets what it has asked for, and ends its place in the queue. */
void client_withdraw(struct client *client);
void client_set_queued(struct client *client, bool queued);
void client_hold_rdpmc(struct client *client, bool hold);

/* Asks the kernel and the policy for its rights anew, and ends what those no longer cover. */
enum wire_result client_authorise(struct client *client, struct refusal *why);
/* The same for every client that holds something. */
void daemon_recheck(struct daemon *daemon);
/* Looks for jobs that have come or gone, and rechecks if there are any. */
void daemon_follow_jobs(struct daemon *daemon);

/* "uid 1000, pid 42, job 7", for the log. The text lasts until the next call. */
const char *client_name(const struct client *client);

/* Returns the reply. It has no data if the client now waits for one, or if memory ran out. */
struct buffer request_serve(struct client *client, const void *request, size_t size);
/* Tries a queued acquire again, likewise. */
struct buffer request_retry(struct client *client);
/* Does the next slice of a paused call, likewise. */
struct buffer request_go_on(struct client *client);
/* Begins a call that releases the lease of a client that has left. */
void request_clean_up(struct client *client);

/* The node's n_accesses at which a slice that begins now is over. */
static inline uint64_t end_of_slice(const struct daemon *daemon)
{
	return daemon->node.n_accesses + daemon->slice_accesses;
}

static inline bool call_must_pause(const struct call *call)
{
	return call->daemon->node.n_accesses >= call->pause_at;
}

static inline enum wire_result call_pause(struct call *call, call_step *next)
{
	call->next = next;
	return WIRE_OK;
}

/* Takes the helper's answer to a reload, and fills @outcome if that fails. */
void daemon_reload(struct daemon *daemon, struct refusal *outcome);

/* Asks the helper to look up the policy's names, if that is due. Returns whether it has asked. */
bool daemon_look_up_names(struct daemon *daemon);

/* Refuses a new measurement during a drain. The next run of a series is not a new one. */
enum wire_result drain_check(const struct client *client, struct refusal *why);
/* Ends every series of the client's process. */
void series_end(const struct client *client);
/* The pid of one process that is in a series; or 0. */
pid_t series_running(const struct daemon *daemon);

void policy_print(struct reply *reply, const struct policy *policy, const struct node *node);

/* In measure.c. */
enum wire_result on_acquire(struct call *call);
enum wire_result on_read(struct call *call);
enum wire_result on_switch(struct call *call);
enum wire_result on_release(struct call *call);
enum wire_result acquire_or_queue(struct call *call);
enum wire_result release_unread(struct call *call);
/* Whether a client that queues is still willing to. */
bool client_is_patient(const struct client *client);

enum wire_result on_hello(struct call *call);
enum wire_result on_info(struct call *call);
enum wire_result on_status(struct call *call);
enum wire_result on_list_jobs(struct call *call);
enum wire_result on_suppose_job(struct call *call);
enum wire_result on_series(struct call *call);
enum wire_result on_admin(struct call *call);

/* Serves until SIGTERM or SIGINT arrives or waiting fails, then releases every lease. */
void server_run(struct daemon *daemon);
