/* Checks a request's form and dispatches it; and the requests that concern a lease. */
#include "accessd/server/daemon.h"

/* For each uid: a 512-rank job in which every rank measures 16 events on 512 CPUs. */
#define MAX_VALUES (1U << 22)
/* A request costs as much as one more for each so many values. */
#define VALUES_PER_REQUEST 4

static void report_claim(struct call *call, const struct claim *claim, uint32_t flags)
{
	struct wire_value value;

	call->n_touched += claim->n_slots;
	for (size_t i = 0; i < claim->n_slots && !(flags & WIRE_READ_QUIET); i++) {
		struct cause cause = slot_report(claim, &claim->slots[i], &value);
		value.reason = reply_reason(&call->reply, &cause);
		reply_record(&call->reply, &value);
	}
}

static void begin_values(struct call *call)
{
	reply_text(&call->reply, "");
	reply_section(&call->reply, WIRE_VALUES, sizeof(struct wire_value));
}

static enum wire_result acquire(struct call *call)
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

	if (lease_acquire(&daemon->leases, client->request, &rights, MAX_VALUES - account->n_values,
			  &client->lease, &call->why)) {
		call->n_touched = wire_cpuset_count(&client->request->cpus);
		return call->why.code;
	}
	client->since_ns = now_ns();
	account->n_leases++;
	account->n_values += client->lease->n_slots;
	log_within(&daemon->grant_log, "granted lease %llu to uid %u, pid %d: %zu values",
		   (unsigned long long)client->lease->id, rights.uid, rights.pid,
		   client->lease->n_slots);

	struct wire_lease record = { client->lease->id };
	memcpy(record.token, client->lease->token, sizeof(record.token));
	reply_section(&call->reply, WIRE_LEASE, sizeof(record));
	reply_record(&call->reply, &record);
	begin_values(call);
	for_each_claim (claim, client->lease)
		report_claim(call, claim, 0);
	return WIRE_OK;
}

static bool is_patient(const struct client *client)
{
	return now_ns() < client->since_ns + client->request->wait_ms * MILLISECOND;
}

static enum wire_result acquire_or_queue(struct call *call)
{
	struct client *client = call->client;
	bool patient = is_patient(client);
	enum wire_result result = acquire(call);
	bool queued = result == WIRE_E_BUSY && patient;

	call->daemon->n_queued += queued - client->queued;
	client->queued = queued;
	if (result && !queued)
		client_release(call->daemon, client);
	return result;
}

static enum wire_result on_acquire(struct call *call)
{
	const struct wire_acquire *request = call->request;
	struct client *client = call->client;
	size_t size = sizeof(*request) + request->n_events * sizeof(struct wire_event);

	if (request->n_events > WIRE_MAX_EVENTS || request->header.size != size)
		return refuse(&call->why, WIRE_E_REQUEST,
			      "the request's size does not match its events");
	if ((request->flags & ~(WIRE_ACQUIRE_BACKGROUND | WIRE_ACQUIRE_MANUAL)) ||
	    !all_zero(request->reserved, sizeof(request->reserved)))
		return refuse_too_new(&call->why);
	if (client->request)
		return refuse(&call->why, WIRE_E_REQUEST, "this connection has a lease already");

	client->request = malloc(size);
	if (!client->request)
		return refuse_no_memory(&call->why);
	memcpy(client->request, request, size);
	client->since_ns = now_ns();
	TAILQ_REMOVE(&call->daemon->clients, client, link);
	TAILQ_INSERT_TAIL(&call->daemon->clients, client, link);
	return acquire_or_queue(call);
}

/* A program reads by token at every marker, so its owner's rights are checked only now and then. */
static struct lease *find_lease(struct call *call, const uint8_t token[16])
{
	struct client *owner = call->client;
	bool by_token = token && !all_zero(token, 16);

	if (by_token)
		TAILQ_FOREACH (owner, &call->daemon->clients, link)
			if (owner->lease && owner->peer.uid == call->client->peer.uid &&
			    !memcmp(owner->lease->token, token, 16))
				break;
	if (!owner || !owner->lease) {
		refuse(&call->why, by_token ? WIRE_E_DENIED : WIRE_E_REQUEST,
		       "you have no such lease");
		return NULL;
	}
	if (!by_token || now_ns() > owner->checked_ns + SECOND)
		client_recheck(call->daemon, owner);
	return owner->lease;
}

static void read_whole(struct call *call, struct lease *lease, uint32_t flags)
{
	lease_sample(lease);
	for_each_claim (claim, lease)
		report_claim(call, claim, flags);
}

static int compare_box_to_claim(const void *box, const void *claim)
{
	const void *claimed = ((const struct claim *)claim)->box;

	return (box > claimed) - (box < claimed);
}

static int compare_id_to_cpu(const void *id, const void *cpu)
{
	return (int)(*(const uint32_t *)id - ((const struct cpu *)cpu)->at.cpu);
}

/* Its cost does not grow with the lease. */
static void read_one_cpu(struct call *call, struct lease *lease, const struct wire_read *request)
{
	const struct node *node = &call->daemon->node;
	const struct cpu *cpu =
		bsearch(&request->cpu, node->cpus, node->n_cpus, sizeof(*cpu), compare_id_to_cpu);

	for_each_unit (unit, &node->pmu) {
		if (!cpu || (unit->id == PMG_UNIT_CORE && (request->flags & WIRE_READ_NO_CORE)))
			continue;
		for (size_t i = 0; i < pmg_unit_instances(unit); i++) {
			struct claim *claim =
				bsearch(node_boxes_at(node, unit, cpu) + i, lease->claims,
					lease->n_claims, sizeof(*claim), compare_box_to_claim);
			if (!claim)
				continue;
			claim_sample(claim);
			report_claim(call, claim, request->flags);
		}
	}
}

static enum wire_result on_read(struct call *call)
{
	const struct wire_read *request = call->request;
	struct lease *lease = find_lease(call, request->token);
	bool one_cpu = request->flags & WIRE_READ_ONE_CPU,
	     restart = request->flags & WIRE_READ_RESTART;

	if (request->flags >= 2 * WIRE_READ_NO_CORE ||
	    request->cpu >= (one_cpu ? WIRE_MAX_CPUS : 1))
		return refuse_too_new(&call->why);
	if (!lease)
		return call->why.code;
	if (restart && (one_cpu || lease != call->client->lease))
		return refuse(&call->why, WIRE_E_REQUEST,
			      "only a lease's owner can restart it, and only whole");

	if (!(request->flags & WIRE_READ_QUIET))
		begin_values(call);
	if (one_cpu)
		read_one_cpu(call, lease, request);
	else
		read_whole(call, lease, request->flags);
	if (restart)
		lease_restart(lease);
	return WIRE_OK;
}

static enum wire_result on_switch(struct call *call)
{
	const struct wire_read *request = call->request;
	struct lease *lease = find_lease(call, request->token);

	if (!lease)
		return call->why.code;
	if (request->flags || !lease->manual)
		return refuse(&call->why, WIRE_E_REQUEST, "only a manual lease can be switched");
	lease_switch(lease, request->pass);
	call->n_touched = lease->n_slots;
	return WIRE_OK;
}

static enum wire_result on_release(struct call *call)
{
	struct lease *lease = find_lease(call, NULL);

	if (!lease)
		return call->why.code;
	begin_values(call);
	read_whole(call, lease, 0);
	client_hold_rdpmc(call->daemon, call->client, false);
	client_release(call->daemon, call->client);
	return WIRE_OK;
}

static enum wire_result on_rdpmc(struct call *call)
{
	const struct wire_ask_rdpmc *request = call->request;
	struct rdpmc *rdpmc = &call->daemon->rdpmc;
	struct rights rights;

	if (request->reserved)
		return refuse_too_new(&call->why);
	if (client_rights(call->daemon, call->client, &rights, &call->why))
		return call->why.code;
	bool entitled = request->may_raise && (rights.grants & PMG_GRANT_CORE) &&
			call->daemon->authority.policy.rdpmc_on_demand;
	if (entitled)
		rdpmc_raise(rdpmc);

	/* To anyone else, a switch that we may lower at any time is as good as lowered. */
	struct wire_permit permit = { rdpmc_setting(rdpmc) };
	bool ours = permit.setting == 2 && rdpmc->lock >= 0 && rdpmc->journal->raised;
	if (ours && entitled)
		memcpy(permit.lock, rdpmc->journal->lock, sizeof(permit.lock));
	else if (ours)
		permit.setting = 1;
	client_hold_rdpmc(call->daemon, call->client, ours && entitled);
	reply_section(&call->reply, WIRE_PERMIT, sizeof(permit));
	reply_record(&call->reply, &permit);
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
	[WIRE_SWITCH] = { on_switch, sizeof(struct wire_read) },
	[WIRE_RDPMC] = { on_rdpmc, sizeof(struct wire_ask_rdpmc) },
};

static enum wire_result dispatch(struct call *call, size_t size)
{
	const struct wire_header *header = call->request;

	if (size < sizeof(*header) || size > WIRE_PACKET || header->size != size)
		return refuse(&call->why, WIRE_E_REQUEST, "this is not a request of pmugate's");
	if (header->version < 1 || header->version > WIRE_VERSION)
		return refuse(&call->why, WIRE_E_VERSION,
			      "the daemon (%s) speaks protocol %d and the client %u; use the "
			      "site's client, or have the daemon upgraded",
			      PMG_VERSION, WIRE_VERSION, header->version);
	if (header->code >= PMG_COUNT(handlers) || !handlers[header->code].serve)
		return refuse_too_new(&call->why);

	const struct handler *handler = &handlers[header->code];
	if (size < handler->size || (size > handler->size && !handler->has_tail))
		return refuse(&call->why, WIRE_E_REQUEST, "the request has the wrong size");
	return handler->serve(call);
}

/* A handler that refuses, or leaves its client waiting, has added nothing to the reply. */
static struct buffer conclude(struct call *call, enum wire_result result)
{
	struct client *client = call->client;
	uint64_t n_requests = 1 + call->n_touched / VALUES_PER_REQUEST;
	uint64_t cost = n_requests * SECOND / call->daemon->authority.policy.max_rate;

	client->account->spent_until = later(client->account->spent_until, now_ns()) + cost;
	if (client_waits(client))
		return (struct buffer){ 0 };
	if (result != WIRE_OK) {
		log_within(&call->daemon->refusal_log, "refused uid %u, pid %d: %s",
			   client->peer.uid, client->peer.pid, call->why.text);
		reply_print(&call->reply, "%s", call->why.text);
	}
	return reply_finish(&call->reply, result);
}

struct buffer request_serve(struct daemon *daemon, struct client *client, const void *request,
			    size_t size)
{
	struct call call = { daemon, client, request };

	return conclude(&call, dispatch(&call, size));
}

struct buffer request_retry(struct daemon *daemon, struct client *client)
{
	struct call call = { daemon, client };

	if (is_patient(client) && account_overdrawn(client->account))
		return (struct buffer){ 0 };
	return conclude(&call, acquire_or_queue(&call));
}
