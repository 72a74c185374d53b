/* The requests that acquire, read, switch and release a lease. */
#include "accessd/lease/acquire.h"
#include "accessd/lease/value.h"
#include "accessd/machine/kernel.h"
#include "accessd/server/daemon.h"

/* For each uid: a 512-rank job in which every rank measures 16 events on 512 CPUs. */
#define MAX_VALUES (1U << 22)
#define KNOWN_READ_FLAGS \
	(WIRE_READ_RESTART | WIRE_READ_QUIET | WIRE_READ_ONE_CPU | WIRE_READ_NO_CORE)

static enum wire_result go_on_sweeping(struct call *call)
{
	if (!sweep_go_on(&call->sweep, call->pause_at))
		return call_pause(call, go_on_sweeping);
	return call->after_sweep(call);
}

/* No pause comes between the end of the sweep and @after. */
static enum wire_result sweep_then(struct call *call, const struct stage *stages, call_step *after)
{
	call->sweep = (struct sweep){ call->lease, stages, &call->why };
	call->after_sweep = after;
	return go_on_sweeping(call);
}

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

/* Acquiring */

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

bool client_is_patient(const struct client *client)
{
	return now_ns() < client->since_ns + client->request->wait_ms * MILLISECOND;
}

/* Counters that a lease holds only because its sweep is under way are no reason to refuse. */
static enum wire_result refuse_or_queue(struct call *call)
{
	struct client *client = call->client;
	bool may_settle = call->met_unsettled && now_ns() < client->since_ns + SETTLING_PATIENCE;

	if (call->why.code != WIRE_E_BUSY || !(client_is_patient(client) || may_settle)) {
		client_withdraw(client);
		return call->why.code;
	}
	client_set_queued(client, true);
	if (may_settle)
		client->retry_due_ns = now_ns();
	return WIRE_E_BUSY;
}

static enum wire_result free_refused(struct call *call)
{
	client_free_lease(call->client);
	return refuse_or_queue(call);
}

static enum wire_result answer_acquire(struct call *call)
{
	struct client *client = call->client;
	struct lease *lease = call->lease;

	if (call->sweep.result != WIRE_OK) {
		call->n_touched = wire_cpuset_count(&client->request->cpus);
		call->met_unsettled = lease->all->n_unsettled > 1;
		lease_set_state(lease, LEASE_CLOSING);
		return sweep_then(call, stages_of_release, free_refused);
	}
	client_set_queued(client, false);
	client->since_ns = now_ns();
	log_lease(client);
	reply_only(&call->reply, WIRE_LEASE, &lease->key);
	reply_section(&call->reply, WIRE_VALUES, sizeof(struct wire_value));
	add_values(call, lease->events, lease->n_events, 0);
	return WIRE_OK;
}

static enum wire_result begin_lease(struct client *client, struct refusal *why)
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
	if (lease_begin(&daemon->leases, client->request, rights, MAX_VALUES - account->n_values,
			&client->lease, why))
		return why->code;
	account->n_leases++;
	account->n_values += client->lease->n_events;
	return WIRE_OK;
}

enum wire_result acquire_or_queue(struct call *call)
{
	if (begin_lease(call->client, &call->why))
		return refuse_or_queue(call);
	call->lease = call->client->lease;
	return sweep_then(call, stages_of_acquire, answer_acquire);
}

enum wire_result on_acquire(struct call *call)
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

/* Reading */

static int compare_box(const void *box, const void *claim)
{
	return (const struct box *)box - ((const struct claim *)claim)->box;
}

/* Some claims of a lease that follow each other. */
struct claims {
	struct claim *first;
	size_t n;
};

/* Those on the unit's boxes that see @cpu. */
static struct claims find_claims(const struct lease *lease, const struct pmg_unit *unit,
				 const struct cpu *cpu)
{
	const struct box *boxes = node_boxes_at(lease->all->node, unit, cpu);
	struct claims claims = { 0 };

	for (size_t i = 0; i < pmg_unit_instances(unit); i++) {
		struct claim *claim = bsearch(&boxes[i], lease->claims, lease->n_claims,
					      sizeof(*claim), compare_box);
		if (!claim)
			continue;
		if (claims.n == 0)
			claims.first = claim;
		claims.n++;
	}
	return claims;
}

static struct claims read_boxes_at(struct lease *lease, const struct pmg_unit *unit,
				   const struct cpu *cpu, uint32_t flags)
{
	/* The polls and the lease's last reading check the controls for a region's boundary. */
	bool is_boundary = flags & WIRE_READ_NO_CORE;

	if (is_boundary && unit->id == PMG_UNIT_CORE)
		return (struct claims){ 0 };

	struct claims claims = find_claims(lease, unit, cpu);
	if (!is_boundary)
		claims_check_clocks(claims.first, claims.n);
	for (size_t i = 0; i < claims.n; i++) {
		if (is_boundary)
			claim_read_counts(&claims.first[i]);
		else
			claim_sample(&claims.first[i]);
	}
	return claims;
}

/* Call it after the last sample, so that no job has come unseen before any of them. */
static void begin_values(struct call *call, uint32_t flags)
{
	daemon_follow_jobs(call->daemon);
	if (!(flags & WIRE_READ_QUIET))
		reply_section(&call->reply, WIRE_VALUES, sizeof(struct wire_value));
}

/* Its cost does not grow with the lease. A CPU that is not served has no values. */
static void read_one_cpu(struct call *call, const struct cpu *cpu, uint32_t flags)
{
	struct claims of_units[PMG_MAX_UNITS];
	size_t n_units = 0;

	if (cpu)
		for_each_unit (unit, &call->daemon->node.pmu)
			of_units[n_units++] = read_boxes_at(call->lease, unit, cpu, flags);
	begin_values(call, flags);
	for (const struct claims *claims = of_units; claims < of_units + n_units; claims++)
		for (size_t i = 0; i < claims->n; i++)
			add_values(call, claims->first[i].events, claims->first[i].n_events, flags);
}

static void add_all_values(struct call *call, uint32_t flags)
{
	begin_values(call, flags);
	add_values(call, call->lease->events, call->lease->n_events, flags);
}

static enum wire_result answer_read(struct call *call)
{
	uint32_t flags = ((const struct wire_read *)call->request)->flags;

	add_all_values(call, flags);
	if (flags & WIRE_READ_RESTART)
		lease_restart(call->lease);
	return WIRE_OK;
}

enum wire_result on_read(struct call *call)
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

	if (one_cpu) {
		read_one_cpu(call, call->daemon->node.numbered[request->cpu], flags);
		return WIRE_OK;
	}
	if (flags & WIRE_READ_RESTART)
		add_busy(call);
	bool is_baseline = (flags & WIRE_READ_RESTART) && (flags & WIRE_READ_QUIET);
	return sweep_then(call, is_baseline ? stages_of_baseline : stages_of_reading, answer_read);
}

static enum wire_result answer_switch(struct call *call)
{
	call->n_touched = call->lease->n_events;
	return WIRE_OK;
}

enum wire_result on_switch(struct call *call)
{
	const struct wire_read *request = call->request;

	if (request->flags || !call->lease->manual)
		return refuse(&call->why, WIRE_E_REQUEST, "only a manual lease can be switched");
	call->lease->pass = request->pass;
	return sweep_then(call, stages_of_switch, answer_switch);
}

/* Releasing */

static enum wire_result free_released(struct call *call)
{
	client_free_lease(call->client);
	client_withdraw(call->client);
	return WIRE_OK;
}

enum wire_result release_unread(struct call *call)
{
	lease_set_state(call->lease, LEASE_CLOSING);
	client_hold_rdpmc(call->client, false);
	return sweep_then(call, stages_of_release, free_released);
}

static enum wire_result answer_release(struct call *call)
{
	add_all_values(call, 0);
	if (call->lease->was_restarted) /* or the client has no earlier times to subtract */
		add_busy(call);
	return release_unread(call);
}

enum wire_result on_release(struct call *call)
{
	lease_set_state(call->lease, LEASE_CLOSING);
	return sweep_then(call, stages_of_last_reading, answer_release);
}
