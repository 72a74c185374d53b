/* Checks a request's form, dispatches it, and serves it in slices; and the requests about rdpmc. */
#include "accessd/server/daemon.h"

/* A request costs as much as one more for each so many values. */
#define VALUES_PER_REQUEST 4

/* A token serves only the uid of its lease. */
static struct client *owner_of_token(const struct client *caller, const uint8_t token[16])
{
	for_each_client (client, caller->daemon)
		if (client->lease && client->lease->state == LEASE_GRANTED && !client->has_left &&
		    client->peer.uid == caller->peer.uid &&
		    !memcmp(client->lease->key.token, token, 16))
			return client;
	return NULL;
}

static bool has_token(const struct wire_read *request)
{
	if (!request || (request->header.code != WIRE_READ && request->header.code != WIRE_SWITCH))
		return false;
	return !all_zero(request->token, 16);
}

/* A program reads by token at every marker, so its owner's rights are checked only now and then. */
static enum wire_result find_lease(struct call *call)
{
	const struct wire_read *request = call->request;
	bool by_token = has_token(request);
	struct client *owner =
		by_token ? owner_of_token(call->client, request->token) : call->client;

	if (!owner || !owner->lease)
		return refuse(&call->why, by_token ? WIRE_E_DENIED : WIRE_E_REQUEST,
			      "you have no such lease");
	if (!owner->has_left && (!by_token || now_ns() > owner->checked_ns + SECOND))
		client_authorise(owner, &(struct refusal){ 0 });
	call->lease = owner->lease;
	return WIRE_OK;
}

static bool is_counting_core(const struct box *box)
{
	return box->unit->id == PMG_UNIT_CORE && !LIST_EMPTY(&box->tallies);
}

static enum wire_result announce_zeroing(struct call *call)
{
	const struct wire_expect_zeroing *request = call->request;
	const struct rights *rights = &call->client->rights;
	const struct node *node = &call->daemon->node;

	while (call->n_passed < node->n_boxes) {
		if (call_must_pause(call))
			return call_pause(call, announce_zeroing);
		struct box *box = &node->boxes[call->n_passed++];
		if (!is_counting_core(box) || !wire_cpuset_has(&request->cpus, box->domain) ||
		    !wire_cpuset_has(&rights->cpus, box->domain))
			continue;
		box_expect_zeroing(box, rights);
		call->n_touched += VALUES_PER_REQUEST;
	}
	return WIRE_OK;
}

static enum wire_result on_expect_zeroing(struct call *call)
{
	if (client_authorise(call->client, &call->why))
		return call->why.code;
	if (!(call->client->rights.grants & PMG_GRANT_CORE))
		return refuse(&call->why, WIRE_E_DENIED, "markers need the grant 'core'");
	return announce_zeroing(call);
}

/*
 * As the switch goes up, the kernel zeroes the counters that perf once used, on every CPU. This
 * never pauses, since the counts lose the time between the two samples.
 */
static void raise_switch(struct call *call)
{
	struct daemon *daemon = call->daemon;

	if (!rdpmc_can_raise(&daemon->rdpmc))
		return;
	for_each_box (box, &daemon->node)
		if (is_counting_core(box))
			box_expect_zeroing(box, NULL);
	rdpmc_raise(&daemon->rdpmc);
	for_each_box (box, &daemon->node) {
		if (!is_counting_core(box))
			continue;
		box_expect_no_zeroing(box);
		call->n_touched += 2 * VALUES_PER_REQUEST;
	}
}

static enum wire_result on_rdpmc(struct call *call)
{
	const struct wire_ask_rdpmc *request = call->request;
	struct rdpmc *rdpmc = &call->daemon->rdpmc;

	if (request->reserved)
		return refuse_too_new(&call->why);
	if (client_authorise(call->client, &call->why))
		return call->why.code;
	bool entitled = request->may_raise && (call->client->rights.grants & PMG_GRANT_CORE) &&
			call->daemon->authority.policy.rdpmc_on_demand;
	if (entitled)
		raise_switch(call);

	/* To anyone else, a switch that we may lower at any time is as good as lowered. */
	struct wire_permit permit = { rdpmc_setting(rdpmc) };
	bool ours = permit.setting == 2 && rdpmc->lock >= 0 && rdpmc->journal->raised;
	if (ours && entitled)
		memcpy(permit.lock, rdpmc->journal->lock, sizeof(permit.lock));
	else if (ours)
		permit.setting = 1;
	client_hold_rdpmc(call->client, ours && entitled);
	reply_only(&call->reply, WIRE_PERMIT, &permit);
	return WIRE_OK;
}

static const struct handler {
	call_step *serve;
	size_t size;
	bool on_lease;
	bool only_describes;
} handlers[] = {
	[WIRE_HELLO] = { on_hello, sizeof(struct wire_header), .only_describes = true },
	[WIRE_INFO] = { on_info, sizeof(struct wire_header), .only_describes = true },
	[WIRE_ACQUIRE] = { on_acquire, sizeof(struct wire_acquire) }, /* and its events */
	[WIRE_READ] = { on_read, sizeof(struct wire_read), .on_lease = true },
	[WIRE_RELEASE] = { on_release, sizeof(struct wire_header), .on_lease = true },
	[WIRE_STATUS] = { on_status, sizeof(struct wire_header), .only_describes = true },
	[WIRE_ADMIN] = { on_admin, sizeof(struct wire_admin) },
	[WIRE_SWITCH] = { on_switch, sizeof(struct wire_read), .on_lease = true },
	[WIRE_RDPMC] = { on_rdpmc, sizeof(struct wire_ask_rdpmc) },
	[WIRE_EXPECT_ZEROING] = { on_expect_zeroing, sizeof(struct wire_expect_zeroing) },
	[WIRE_LIST_JOBS] = { on_list_jobs, sizeof(struct wire_header), .only_describes = true },
	[WIRE_SUPPOSE_JOB] = { on_suppose_job, sizeof(struct wire_suppose_job) },
	[WIRE_SERIES] = { on_series, sizeof(struct wire_header) },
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
	if (size < handler->size || (size > handler->size && header->code != WIRE_ACQUIRE))
		return refuse(&call->why, WIRE_E_REQUEST, "the request has the wrong size");
	if (call->client->peer.supposed_job && !handler->only_describes)
		return refuse(&call->why, WIRE_E_REQUEST, "this connection only supposes a job");
	if (!handler->on_lease) /* a reading does that at the last moment */
		daemon_follow_jobs(call->daemon);
	if (handler->on_lease && find_lease(call))
		return call->why.code;
	return handler->serve(call);
}

static void charge(const struct call *call)
{
	struct account *account = call->client->account;
	uint64_t n_requests = 1 + call->n_touched / VALUES_PER_REQUEST;
	uint64_t cost = n_requests * SECOND / call->daemon->authority.policy.max_rate;

	account->spent_until = later(account->spent_until, now_ns()) + cost;
}

static struct buffer end_slice(struct call *call, enum wire_result result)
{
	struct client *client = call->client;

	if (call->next) {
		TAILQ_INSERT_TAIL(&call->daemon->paused, client, paused_link);
		return (struct buffer){ 0 };
	}
	charge(call);
	if (result == WIRE_OK && !client_waits(client))
		return reply_finish(&call->reply, WIRE_OK);
	reply_discard(&call->reply);
	if (client_waits(client))
		return (struct buffer){ 0 };
	log_within(&call->daemon->refusal_log, "refused %s: %s", client_name(client),
		   call->why.text);
	return reply_refusal(&call->why);
}

static struct call *begin_call(struct client *client, const void *request)
{
	struct daemon *daemon = client->daemon;

	client->call = (struct call){ daemon, client, request, .pause_at = end_of_slice(daemon) };
	return &client->call;
}

struct buffer request_serve(struct client *client, const void *request, size_t size)
{
	struct call *call = begin_call(client, request);
	enum wire_result result = dispatch(call, size);

	if (call->next)
		call->request = memcpy(&client->kept, request, earlier(size, sizeof(client->kept)));
	return end_slice(call, result);
}

struct buffer request_retry(struct client *client)
{
	if (client_is_patient(client) && account_overdrawn(client->account))
		return (struct buffer){ 0 };
	daemon_follow_jobs(client->daemon);

	struct call *call = begin_call(client, NULL);
	return end_slice(call, acquire_or_queue(call));
}

/* The pause may have ended the rights to the lease; or the lease itself, if it is a token's. */
struct buffer request_go_on(struct client *client)
{
	struct call *call = &client->call;
	call_step *step = call->next;

	TAILQ_REMOVE(&call->daemon->paused, client, paused_link);
	call->next = NULL;
	call->pause_at = end_of_slice(call->daemon);
	daemon_follow_jobs(call->daemon);
	if (call->lease && find_lease(call))
		return end_slice(call, call->why.code);
	return end_slice(call, step(call));
}

void request_clean_up(struct client *client)
{
	struct call *call = begin_call(client, NULL);

	call->lease = client->lease;
	free(end_slice(call, release_unread(call)).data);
}
