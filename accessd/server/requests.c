/* Checks a request's form and dispatches it; and the requests that concern a lease. */
#include "accessd/lease/acquire.h"
#include "accessd/lease/value.h"
#include "accessd/machine/kernel.h"
#include "accessd/server/daemon.h"

/* For each uid: a 512-rank job in which every rank measures 16 events on 512 CPUs. */
#define MAX_VALUES (1U << 22)
/* A request costs as much as one more for each so many values. */
#define VALUES_PER_REQUEST 4
#define KNOWN_READ_FLAGS \
	(WIRE_READ_RESTART | WIRE_READ_QUIET | WIRE_READ_ONE_CPU | WIRE_READ_NO_CORE)

static void add_values(struct call *call, const struct lease_event *events, size_t n,
		       uint32_t flags)
{
	struct wire_value value;

	call->n_touched += n;
	for (size_t i = 0; i < n && !(flags & WIRE_READ_QUIET); i++) {
		struct cause cause = event_report(&events[i], &value);
		value.reason = reply_reason(&call->reply, &cause);
		reply_record(&call->reply, &value);
	}
}

/* The kernel takes long to write these times, so they are read outside the measured interval. */
static void add_busy(struct call *call)
{
	const struct node *node = &call->daemon->node;
	char *text = kernel_cpu_times();
	struct wire_busy busy;

	if (!text)
		return;
	reply_section(&call->reply, WIRE_BUSY, sizeof(busy));
	while (parse_next_busy(&busy, &text))
		if (wire_cpuset_has(&node->served, busy.cpu))
			reply_record(&call->reply, &busy);
	call->n_touched += node->n_cpus / 4;
}

/* A lease is granted even if some of its events are not. */
static void log_lease(const struct client *client)
{
	const struct lease *lease = client->lease;
	char text[PMG_GRANTS_TEXT_SIZE];
	unsigned missing = 0;

	for_each_event (event, lease)
		missing |= event->missing_grants;
	log_within(&client->daemon->grant_log, "granted lease %" PRIu64 " to %s: %zu values",
		   lease->key.id, client_name(client), lease->n_events);
	if (missing)
		log_within(&client->daemon->refusal_log, "denied '%s' in lease %" PRIu64 " to %s",
			   pmg_grants_text(missing, text), lease->key.id, client_name(client));
}

static enum wire_result acquire(struct call *call, struct client *client, struct refusal *why)
{
	struct daemon *daemon = client->daemon;
	struct account *account = client->account;
	const struct rights *rights = &client->rights;

	if (client_authorise(client, why))
		return why->code;
	bool background = rights->background || (client->request->flags & WIRE_ACQUIRE_BACKGROUND);
	if (!background && drain_check(client, why))
		return why->code;
	if (account->n_leases >= daemon->authority.policy.max_leases)
		return refuse(why, WIRE_E_BUSY,
			      "uid %u has reached the limit of %u leases (max-leases); end some",
			      rights->uid, daemon->authority.policy.max_leases);
	if (lease_acquire(&daemon->leases, client->request, rights, MAX_VALUES - account->n_values,
			  &client->lease, why)) {
		call->n_touched = wire_cpuset_count(&client->request->cpus);
		return why->code;
	}

	const struct lease *lease = client->lease;
	client->since_ns = now_ns();
	account->n_leases++;
	account->n_values += lease->n_events;
	log_lease(client);
	reply_only(&call->reply, WIRE_LEASE, &lease->key);
	reply_section(&call->reply, WIRE_VALUES, sizeof(struct wire_value));
	add_values(call, lease->events, lease->n_events, 0);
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
	enum wire_result result = acquire(call, client, &call->why);
	bool queued = result == WIRE_E_BUSY && patient;

	client_set_queued(client, queued);
	if (result && !queued)
		client_release(client);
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

/* A token serves only the uid of its lease. */
static struct client *owner_of_token(const struct client *caller, const uint8_t token[16])
{
	for_each_client (client, caller->daemon)
		if (client->lease && client->peer.uid == caller->peer.uid &&
		    !memcmp(client->lease->key.token, token, 16))
			return client;
	return NULL;
}

/* A program reads by token at every marker, so its owner's rights are checked only now and then. */
static enum wire_result find_lease(struct call *call)
{
	const struct wire_read *request = call->request; /* a release is the header alone */
	bool by_token = request->header.code != WIRE_RELEASE && !all_zero(request->token, 16);
	struct client *owner =
		by_token ? owner_of_token(call->client, request->token) : call->client;

	if (!owner || !owner->lease)
		return refuse(&call->why, by_token ? WIRE_E_DENIED : WIRE_E_REQUEST,
			      "you have no such lease");
	if (!by_token || now_ns() > owner->checked_ns + SECOND)
		client_authorise(owner, &call->why);
	call->lease = owner->lease;
	return WIRE_OK;
}

static int compare_box(const void *box, const void *claim)
{
	return (const struct box *)box - ((const struct claim *)claim)->box;
}

/* The claims on the unit's boxes that see @cpu follow each other. Returns how many they are. */
static size_t find_claims(const struct lease *lease, const struct pmg_unit *unit,
			  const struct cpu *cpu, struct claim **first)
{
	const struct box *boxes = node_boxes_at(lease->all->node, unit, cpu);
	size_t n = 0;

	for (size_t i = 0; i < pmg_unit_instances(unit); i++) {
		struct claim *claim = bsearch(&boxes[i], lease->claims, lease->n_claims,
					      sizeof(*claim), compare_box);
		if (!claim)
			continue;
		if (n == 0)
			*first = claim;
		n++;
	}
	return n;
}

/* Its cost does not grow with the lease. A CPU that is not served has no values. */
static void read_one_cpu(struct call *call, const struct cpu *cpu, uint32_t flags)
{
	/* The polls and the lease's last reading check the controls for a region's boundary. */
	bool is_boundary = flags & WIRE_READ_NO_CORE;

	if (!cpu)
		return;
	daemon_follow_jobs(call->daemon);
	for_each_unit (unit, &call->daemon->node.pmu) {
		if (unit->id == PMG_UNIT_CORE && (flags & WIRE_READ_NO_CORE))
			continue;
		struct claim *claims = NULL;
		size_t n = find_claims(call->lease, unit, cpu, &claims);
		if (!is_boundary)
			claims_check_clocks(claims, n);
		for (size_t i = 0; i < n; i++) {
			if (is_boundary)
				claim_read_counts(&claims[i]);
			else
				claim_sample(&claims[i]);
			add_values(call, claims[i].events, claims[i].n_events, flags);
		}
	}
}

static void read_whole(struct call *call, uint32_t flags)
{
	if ((flags & WIRE_READ_RESTART) && (flags & WIRE_READ_QUIET))
		lease_read_baseline(call->lease);
	else
		lease_sample(call->lease);
	/* This comes afterwards, so that no job has come unseen before the sample. */
	daemon_follow_jobs(call->daemon);
	add_values(call, call->lease->events, call->lease->n_events, flags);
	if (flags & WIRE_READ_RESTART)
		lease_restart(call->lease);
}

static enum wire_result on_read(struct call *call)
{
	const struct wire_read *request = call->request;
	uint32_t flags = request->flags;
	bool one_cpu = flags & WIRE_READ_ONE_CPU;

	if ((flags & ~KNOWN_READ_FLAGS) || request->cpu >= WIRE_MAX_CPUS ||
	    (request->cpu && !one_cpu))
		return refuse_too_new(&call->why);
	if ((flags & WIRE_READ_RESTART) && (one_cpu || call->lease != call->client->lease))
		return refuse(&call->why, WIRE_E_REQUEST,
			      "only a lease's owner can restart it, and only whole");

	if (flags & WIRE_READ_RESTART)
		add_busy(call);
	if (!(flags & WIRE_READ_QUIET))
		reply_section(&call->reply, WIRE_VALUES, sizeof(struct wire_value));
	if (one_cpu)
		read_one_cpu(call, call->daemon->node.numbered[request->cpu], flags);
	else
		read_whole(call, flags);
	return WIRE_OK;
}

static enum wire_result on_switch(struct call *call)
{
	const struct wire_read *request = call->request;

	if (request->flags || !call->lease->manual)
		return refuse(&call->why, WIRE_E_REQUEST, "only a manual lease can be switched");
	call->lease->pass = request->pass;
	lease_switch(call->lease);
	call->n_touched = call->lease->n_events;
	return WIRE_OK;
}

static enum wire_result on_release(struct call *call)
{
	reply_section(&call->reply, WIRE_VALUES, sizeof(struct wire_value));
	read_whole(call, 0);
	add_busy(call);
	client_hold_rdpmc(call->client, false);
	client_release(call->client);
	return WIRE_OK;
}

/* Calls @visit for the core PMU of each of @cpus that is counting. */
static void visit_cores(struct call *call, const struct wire_cpuset *cpus,
			void (*visit)(struct box *box))
{
	const struct node *node = &call->daemon->node;

	for_each_box (box, node) {
		if (box->unit->id != PMG_UNIT_CORE || LIST_EMPTY(&box->tallies) ||
		    !wire_cpuset_has(cpus, box->domain))
			continue;
		visit(box);
		call->n_touched += VALUES_PER_REQUEST;
	}
}

static enum wire_result on_expect_zeroing(struct call *call)
{
	struct wire_cpuset cpus = ((const struct wire_expect_zeroing *)call->request)->cpus;
	const struct rights *rights = &call->client->rights;

	if (client_authorise(call->client, &call->why))
		return call->why.code;
	if (!(rights->grants & PMG_GRANT_CORE))
		return refuse(&call->why, WIRE_E_DENIED, "markers need the grant 'core'");
	for (size_t i = 0; i < PMG_COUNT(cpus.words); i++)
		cpus.words[i] &= rights->cpus.words[i];
	visit_cores(call, &cpus, box_expect_zeroing);
	return WIRE_OK;
}

/* As the switch goes up, the kernel zeroes the counters that perf once used, on every CPU. */
static void raise_switch(struct call *call)
{
	struct daemon *daemon = call->daemon;

	if (!rdpmc_can_raise(&daemon->rdpmc))
		return;
	visit_cores(call, &daemon->node.served, box_expect_zeroing);
	rdpmc_raise(&daemon->rdpmc);
	visit_cores(call, &daemon->node.served, box_expect_no_zeroing);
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
	enum wire_result (*serve)(struct call *call);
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

/* A handler that refuses, or leaves its client waiting, has added nothing to the reply. */
static struct buffer conclude(struct call *call, enum wire_result result)
{
	struct client *client = call->client;
	uint64_t n_requests = 1 + call->n_touched / VALUES_PER_REQUEST;
	uint64_t cost = n_requests * SECOND / call->daemon->authority.policy.max_rate;

	client->account->spent_until = later(client->account->spent_until, now_ns()) + cost;
	if (client_waits(client))
		return (struct buffer){ 0 };
	if (result == WIRE_OK)
		return reply_finish(&call->reply, WIRE_OK);
	log_within(&call->daemon->refusal_log, "refused %s: %s", client_name(client),
		   call->why.text);
	return reply_refusal(&call->why);
}

struct buffer request_serve(struct client *client, const void *request, size_t size)
{
	struct call call = { client->daemon, client, request };

	return conclude(&call, dispatch(&call, size));
}

struct buffer request_retry(struct client *client)
{
	struct call call = { client->daemon, client };

	if (is_patient(client) && account_overdrawn(client->account))
		return (struct buffer){ 0 };
	daemon_follow_jobs(client->daemon);
	return conclude(&call, acquire_or_queue(&call));
}
