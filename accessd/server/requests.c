/* Checks a request's form and dispatches it; and the requests that concern a lease. */
#include <stdlib.h>
#include <string.h>

#include "accessd/server/daemon.h"

/* For each uid: a 512-rank job in which every rank measures 16 events on 512 CPUs. */
#define MAX_VALUES (1U << 22)
/* A request costs as much as one more for each so many values. */
#define VALUES_PER_REQUEST 4

static void add_values(struct call *call, const struct lease *lease)
{
	struct wire_value value;
	struct cause cause;

	reply_text(&call->reply, "");
	reply_section(&call->reply, WIRE_VALUES, sizeof(value));
	for_each_claim (claim, lease) {
		for_each_slot (slot, claim) {
			slot_report(claim, slot, &value, &cause);
			value.reason = reply_reason(&call->reply, &cause);
			reply_record(&call->reply, &value);
		}
	}
}

static bool all_zero(const void *data, size_t size)
{
	return ((const char *)data)[0] == 0 && !memcmp(data, (const char *)data + 1, size - 1);
}

static enum wire_result acquire(struct call *call, const struct wire_acquire *request)
{
	struct daemon *daemon = call->daemon;
	struct client *client = call->client;
	struct account *account = client->account;
	struct rights rights;

	if (client_rights(daemon, client, &rights, &call->why))
		return call->why.code;
	if (account->n_leases >= daemon->authority.policy.max_leases)
		return refuse(&call->why, WIRE_E_BUSY,
			      "uid %u has reached the limit of %u leases (max-leases); end some",
			      rights.uid, daemon->authority.policy.max_leases);

	call->n_touched = wire_cpuset_count(&request->cpus);
	if (lease_acquire(&daemon->leases, request, &rights, MAX_VALUES - account->n_values,
			  &client->lease, &call->why))
		return call->why.code;

	account->n_leases++;
	account->n_values += client->lease->n_slots;
	call->n_touched = client->lease->n_slots;
	log_within(&daemon->grant_log, "granted lease %llu to uid %u, pid %d: %zu values",
		   (unsigned long long)client->lease->id, rights.uid, rights.pid, call->n_touched);

	reply_section(&call->reply, WIRE_LEASE, sizeof(struct wire_lease));
	reply_record(&call->reply, &(struct wire_lease){ client->lease->id });
	add_values(call, client->lease);
	return WIRE_OK;
}

static void enqueue(struct daemon *daemon, struct client *client,
		    const struct wire_acquire *request)
{
	client->queued = malloc(request->header.size);
	if (!client->queued)
		return;
	memcpy(client->queued, request, request->header.size);
	client->queued_ns = now_ns();
	daemon->n_queued++;
	TAILQ_REMOVE(&daemon->clients, client, link);
	TAILQ_INSERT_TAIL(&daemon->clients, client, link);
}

static enum wire_result on_acquire(struct call *call)
{
	const struct wire_acquire *request = call->request;

	if (request->n_events > WIRE_MAX_EVENTS ||
	    request->header.size !=
		    sizeof(*request) + request->n_events * sizeof(struct wire_event))
		return refuse(&call->why, WIRE_E_REQUEST,
			      "the request's size does not match its events");
	if ((request->flags & ~WIRE_ACQUIRE_BACKGROUND) ||
	    !all_zero(request->reserved, sizeof(request->reserved)))
		return refuse(&call->why, WIRE_E_REQUEST,
			      "this needs a newer daemon than " PMG_VERSION);
	if (call->client->lease)
		return refuse(&call->why, WIRE_E_REQUEST, "this connection has a lease already");

	enum wire_result result = acquire(call, request);
	if (result == WIRE_E_BUSY && request->wait_ms)
		enqueue(call->daemon, call->client, request);
	return result;
}

static enum wire_result sample(struct call *call)
{
	struct lease *lease = call->client->lease;

	if (!lease)
		return refuse(&call->why, WIRE_E_REQUEST, "this connection has no lease");
	call->n_touched = lease->n_slots;
	client_recheck(call->daemon, call->client);
	lease_sample(lease);
	return WIRE_OK;
}

static enum wire_result on_read(struct call *call)
{
	const struct wire_read *request = call->request;

	if ((request->flags & ~(WIRE_READ_RESTART | WIRE_READ_QUIET)) || request->cpu ||
	    !all_zero(request->token, sizeof(request->token)))
		return refuse(&call->why, WIRE_E_REQUEST,
			      "this needs a newer daemon than " PMG_VERSION);
	if (sample(call))
		return call->why.code;
	if (!(request->flags & WIRE_READ_QUIET))
		add_values(call, call->client->lease);
	if (request->flags & WIRE_READ_RESTART)
		lease_restart(call->client->lease);
	return WIRE_OK;
}

static enum wire_result on_release(struct call *call)
{
	if (sample(call))
		return call->why.code;
	add_values(call, call->client->lease);
	client_release(call->client);
	return WIRE_OK;
}

static const struct handler {
	enum wire_result (*serve)(struct call *call);
	size_t size;
	bool has_tail;
} handlers[] = {
	[WIRE_HELLO] = { on_hello, sizeof(struct wire_header) },
	[WIRE_INFO] = { on_info, sizeof(struct wire_header) },
	[WIRE_ACQUIRE] = { on_acquire, sizeof(struct wire_acquire), .has_tail = true },
	[WIRE_READ] = { on_read, sizeof(struct wire_read) },
	[WIRE_RELEASE] = { on_release, sizeof(struct wire_header) },
	[WIRE_STATUS] = { on_status, sizeof(struct wire_header) },
	[WIRE_ADMIN] = { on_admin, sizeof(struct wire_admin) },
};

static enum wire_result dispatch(struct call *call, size_t size)
{
	const struct wire_header *header = call->request;

	if (size < sizeof(*header) || size > WIRE_PACKET || header->size != size)
		return refuse(&call->why, WIRE_E_REQUEST, "this is not a request of pmugate's");
	if (header->version < 1 || header->version > WIRE_VERSION)
		return refuse(&call->why, WIRE_E_VERSION,
			      "the daemon (" PMG_VERSION
			      ") speaks protocol %d and the client %u; use the "
			      "site's client, or have the daemon upgraded",
			      WIRE_VERSION, header->version);
	if (header->code >= PMG_COUNT(handlers) || !handlers[header->code].serve)
		return refuse(&call->why, WIRE_E_REQUEST,
			      "this needs a newer daemon than " PMG_VERSION);

	const struct handler *handler = &handlers[header->code];
	if (size < handler->size || (size > handler->size && !handler->has_tail))
		return refuse(&call->why, WIRE_E_REQUEST, "the request has the wrong size");
	return handler->serve(call);
}

/* Each uid may be a second ahead of its rate; past that, the event loop delays it. */
static void charge(struct call *call)
{
	struct account *account = call->client->account;
	uint64_t now = now_ns(), n_requests = 1 + call->n_touched / VALUES_PER_REQUEST;

	if (account->spent_until < now)
		account->spent_until = now;
	account->spent_until += n_requests * SECOND / call->daemon->authority.policy.max_rate;
}

static struct buffer conclude(struct call *call, enum wire_result result)
{
	const struct peer *peer = &call->client->peer;

	charge(call);
	if (result == WIRE_OK && !client_waits(call->client))
		return reply_finish(&call->reply);
	reply_discard(&call->reply);
	if (client_waits(call->client))
		return (struct buffer){ 0 };
	log_within(&call->daemon->refusal_log, "refused uid %u, pid %d: %s", peer->uid, peer->pid,
		   call->why.text);
	return reply_refusal(&call->why);
}

struct buffer request_serve(struct daemon *daemon, struct client *client, const void *request,
			    size_t size)
{
	struct call call = { daemon, client, request };

	reply_begin(&call.reply);
	return conclude(&call, dispatch(&call, size));
}

struct buffer request_retry(struct daemon *daemon, struct client *client)
{
	struct call call = { daemon, client };
	bool patient = now_ns() < client->queued_ns + client->queued->wait_ms * MILLISECOND;

	if (patient && client->account->spent_until > now_ns() + SECOND)
		return (struct buffer){ 0 };
	reply_begin(&call.reply);
	enum wire_result result = acquire(&call, client->queued);
	if (result != WIRE_E_BUSY || !patient)
		client_dequeue(daemon, client);
	return conclude(&call, result);
}
