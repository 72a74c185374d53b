#include "accessd/lease/acquire.h"

#include <sys/random.h>

#include "accessd/hardware/probe.h"
#include "accessd/lease/pace.h"
#include "accessd/lease/placement.h"
#include "accessd/lease/value.h"
#include "arch/extra.h"

static enum wire_result check_event(const struct node *node, const struct wire_event *event,
				    struct refusal *why)
{
	const struct pmg_unit *unit = pmg_pmu_unit(&node->pmu, event->unit);

	if (!node->pmu.model)
		return refuse(why, WIRE_E_UNAVAILABLE, "pmugate does not know this CPU (%s)",
			      node->pmu.brand);
	if (!all_zero(event->reserved, sizeof(event->reserved)) || event->pass >= WIRE_MAX_PASSES)
		return refuse(why, WIRE_E_EVENT, "an event needs a newer daemon than " PMG_VERSION);
	if (!unit ||
	    (event->instance != WIRE_ALL_INSTANCES && event->instance >= pmg_unit_instances(unit)))
		return refuse(why, WIRE_E_EVENT,
			      "%s has no such unit or instance; see 'pmugate info'",
			      node->pmu.model->title);
	if (!pmg_setting_fault(unit, &event->setting))
		return WIRE_OK;

	/* What only this machine cannot count is no mistake of the caller's, and ends alone. */
	struct pmg_unit nominal = pmg_unit_nominal(node->pmu.model, unit->id);
	nominal.counters |= node->pmu.model->lacks[unit->id];
	const char *fault = pmg_setting_fault(&nominal, &event->setting);
	if (fault)
		return refuse(why, WIRE_E_EVENT,
			      "the unit '%s' of this machine cannot count the encoding %#llx: %s",
			      unit->name, (unsigned long long)event->setting.config, fault);
	return WIRE_OK;
}

static enum wire_result check_cpus(const struct node *node, const struct wire_cpuset *cpus,
				   const struct rights *rights, struct refusal *why)
{
	for (size_t i = 0; i < PMG_COUNT(cpus->words); i++) {
		uint64_t unknown = cpus->words[i] & ~node->served.words[i];
		uint64_t foreign = cpus->words[i] & ~rights->cpus.words[i];
		if (unknown)
			return refuse(why, WIRE_E_CPU,
				      "CPU %zu does not exist, or was offline when the daemon "
				      "started",
				      64 * i + __builtin_ctzll(unknown));
		if (foreign & rights->taken.words[i])
			return refuse(
				why, WIRE_E_DENIED,
				"CPU %zu belongs to another user's job; measure your own CPUs, "
				"or ask the administrator for the grant 'any-cpu'",
				64 * i + __builtin_ctzll(foreign & rights->taken.words[i]));
		if (foreign)
			return refuse(why, WIRE_E_DENIED,
				      "CPU %zu is not in your cpuset; measure your own CPUs, or "
				      "ask the administrator for the grant 'any-cpu'",
				      64 * i + __builtin_ctzll(foreign));
	}
	return WIRE_OK;
}

/* Whether the chip has no instance of the box's unit in the box's domain. */
static bool lacks_all_instances(const struct box *box)
{
	const struct box *first = box - box->instance;

	for (size_t i = 0; i < pmg_unit_instances(box->unit); i++)
		if (fault_status(first[i].fault) != WIRE_LACKING)
			return false;
	return true;
}

/*
 * An instance that the chip lacks is reported only to those who name it. If it lacks them all,
 * the first one says so, since every event has a value in every domain.
 */
static bool box_answers(const struct box *box, const struct wire_event *asked)
{
	if (asked->instance != WIRE_ALL_INSTANCES)
		return asked->instance == box->instance;
	if (fault_status(box->fault) != WIRE_LACKING)
		return true;
	return box->instance == 0 && lacks_all_instances(box);
}

static void add_claim(struct lease *lease, struct box *box)
{
	struct claim *claim = &lease->claims[lease->n_claims];

	*claim = (struct claim){ .lease = lease, .box = box };
	claim->events = lease->events + lease->n_events;
	for_each_asked (asked, lease->request) {
		if (asked->unit != box->unit->id)
			continue;
		claim->n_passes = later(claim->n_passes, asked->pass + 1);
		if (!box_answers(box, asked))
			continue;
		struct lease_event *event = &claim->events[claim->n_events++];
		*event = (struct lease_event){ claim, asked, .counter = WIRE_NO_COUNTER,
					       .wanted = true };
		event->share = pmg_share_of(box->unit, asked->setting.config);
		enum fault denial = event_check_grants(event, FAULT_NO_GRANT);
		if (denial)
			event_end(event, denial);
	}
	if (!claim->n_events)
		return;
	lease->n_claims++;
	lease->n_events += claim->n_events;
	claim_join_box(claim);
}

static void add_claims(struct lease *lease, const struct pmg_unit *unit,
		       const struct domains *domains)
{
	const struct node *node = lease->all->node;
	struct box *boxes = node->first_box[unit->id];
	size_t n_boxes = node->n_domains[unit->scope] * pmg_unit_instances(unit);

	for (size_t i = 0; i < n_boxes; i++)
		if (box_among(&boxes[i], domains))
			add_claim(lease, &boxes[i]);
}

/* A lease without claims. It has room for @n_values events, and for a claim that stays empty. */
static struct lease *lease_new(struct leases *all, const struct wire_acquire *request,
			       const struct rights *rights, size_t n_values)
{
	struct lease *lease = malloc(sizeof(*lease));

	if (!lease)
		return NULL;
	*lease = (struct lease){
		.all = all,
		.request = request,
		.rights = rights,
		.serial = ++all->n_begun_ever,
		.state = LEASE_BEGINNING,
		.background = rights->background || (request->flags & WIRE_ACQUIRE_BACKGROUND),
		.manual = request->flags & WIRE_ACQUIRE_MANUAL,
		.claims = calloc(earlier(n_values, all->node->n_boxes) + 1, sizeof(struct claim)),
		.events = calloc(n_values, sizeof(*lease->events)),
	};
	TAILQ_INSERT_TAIL(&all->list, lease, link);
	all->n_unsettled++;
	if (lease->claims && lease->events && getrandom(lease->key.token, 16, 0) == 16)
		return lease;
	lease_free(lease);
	return NULL;
}

/* A box that has failed gets another chance when someone who may use it asks for it. */
static void probe_again(struct lease *lease)
{
	struct box *last = NULL;
	bool probing = false;

	for_each_event (event, lease) {
		struct box *first = event->claim->box - event->claim->box->instance;
		if (!event->wanted || first == last || lease->all->paused)
			continue;
		if (probe_begin(first))
			probing = true;
		last = first;
	}
	if (!probing)
		return;
	probes_finish(lease->all->node);
	claims_check_clocks(lease->claims, lease->n_claims);
}

/* Why this machine cannot count the event, if it cannot. */
static enum fault fault_of_machine(const struct lease_event *event)
{
	const struct box *box = event->claim->box;

	if (event->asked->instance == WIRE_ALL_INSTANCES && lacks_all_instances(box))
		return FAULT_NO_INSTANCE;
	if (box->fault)
		return box->fault;
	if (pmg_channel_is_lacking(box->unit, event->asked->setting.config))
		return FAULT_NO_CHANNEL;
	if (pmg_setting_fault(box->unit, &event->asked->setting))
		return fault_of_doubt(box->unit->doubt);
	return FAULT_NONE;
}

static void end_uncountable(struct lease *lease)
{
	for_each_event (event, lease) {
		enum fault fault = event->wanted ? fault_of_machine(event) : FAULT_NONE;
		if (fault)
			event_end(event, fault);
	}
}

/* A lease is granted while it has one event left. */
static enum wire_result refuse_if_all_ended(const struct lease *lease, struct refusal *why)
{
	struct cause worst = { 0 };

	for_each_event (event, lease) {
		if (event->wanted)
			return WIRE_OK;
		struct cause cause = event_report(event, &(struct wire_value){ 0 });
		if (!worst.fault || fault_rank(cause.fault) > fault_rank(worst.fault))
			worst = cause;
	}
	if (!worst.fault)
		return refuse(why, WIRE_E_UNAVAILABLE, "this machine has none of these counters");
	return refuse_for(why, &worst);
}

/* A stage can end events, and the first after which none is left gives the refusal. */
static void go_on_if_any_left(struct sweep *sweep)
{
	sweep->result = refuse_if_all_ended(sweep->lease, sweep->why);
}

/* A probe or a start clears any freeze, so the other leases must learn of it first. */
static void check_clock(struct claim *claim, struct sweep *sweep)
{
	claim_check_clock(claim, &sweep->checked);
}

static void find_uncountable(struct sweep *sweep)
{
	probe_again(sweep->lease);
	end_uncountable(sweep->lease);
	go_on_if_any_left(sweep);
}

static void place(struct claim *claim, struct sweep *sweep)
{
	const struct lease *lease = claim->lease;

	if (lease->all->paused && !lease->background) {
		sweep->result =
			refuse(sweep->why, WIRE_E_BUSY,
			       "the administrator has paused pmugate, to leave the counters "
			       "to another tool; wait until it resumes");
		sweep->why->waiting_helps = true;
	} else if (lease->all->paused) {
		claim_suspend(claim, FAULT_PAUSED);
	} else if (!claim->suspended) { /* else there was a pause, and it resumes like any other */
		enum wire_result result = claim_place(claim, sweep->why);
		if (result != WIRE_E_BUSY || !lease->background)
			sweep->result = result;
	}
}

static void start(struct claim *claim, struct sweep *sweep)
{
	claim_check_clock(claim, &sweep->checked);
	pace_join(claim);
	claim_make_room(claim);
	if (claim->suspended)
		claim_sample(claim);
	else
		claim_start(claim);
	claim->since_ns = claim->read_ns;
}

static void grant(struct sweep *sweep)
{
	struct lease *lease = sweep->lease;

	go_on_if_any_left(sweep);
	if (sweep->result != WIRE_OK)
		return;
	lease->key.id = ++lease->all->n_granted_ever;
	lease_set_state(lease, LEASE_GRANTED);
	pace_hurry(lease);
}

const struct stage stages_of_acquire[] = {
	/* Events end that are not permitted, or that the machine cannot count. */
	{ check_clock, ALL_CLAIMS, find_uncountable },
	/* Then those for which outsiders hold the only counters that fit. */
	{ place, ALL_CLAIMS, go_on_if_any_left },
	/* Then those whose registers do not take their settings. */
	{ start, ALL_CLAIMS, grant },
	{ 0 },
};

enum wire_result lease_begin(struct leases *all, const struct wire_acquire *request,
			     const struct rights *rights, size_t max_values, struct lease **out,
			     struct refusal *why)
{
	struct domains domains = node_domains_of(all->node, &request->cpus);
	uint32_t units = 0;
	size_t n_values = 0;

	for_each_asked (asked, request) {
		if (check_event(all->node, asked, why))
			return why->code;
		const struct pmg_unit *unit = &all->node->pmu.units[asked->unit];
		size_t n = asked->instance == WIRE_ALL_INSTANCES ? pmg_unit_instances(unit) : 1;
		n_values += n * wire_cpuset_count(&domains.indexes[unit->scope]);
		units |= PMG_BIT(unit->id);
	}
	if (check_cpus(all->node, &request->cpus, rights, why))
		return why->code;
	if (!n_values)
		return refuse(why, WIRE_E_REQUEST, "the request has no event or no CPU");
	if (n_values > WIRE_MAX_VALUES)
		return refuse(why, WIRE_E_EVENT, "a lease may have %u values; this one needs %zu",
			      WIRE_MAX_VALUES, n_values);
	if (n_values > max_values)
		return refuse(why, WIRE_E_BUSY,
			      "your leases have too many values; end some of them");

	struct lease *lease = lease_new(all, request, rights, n_values);
	if (!lease)
		return refuse_no_memory(why);
	for_each_unit (unit, &all->node->pmu)
		if (units & PMG_BIT(unit->id))
			add_claims(lease, unit, &domains);
	lease_choose_cpus(lease, &request->cpus);
	*out = lease;
	return WIRE_OK;
}
