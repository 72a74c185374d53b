/* From a request to a lease: check, authorise, lay out, place, and only then program. */
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "accessd/hardware/probe.h"
#include "accessd/lease/lease.h"
#include "arch/extra.h"

/* The request, sorted by unit. */
struct survey {
	size_t n_general[PMG_MAX_UNITS]; /* events for every instance */
	size_t n_specific[PMG_MAX_UNITS];
	unsigned n_passes[PMG_MAX_UNITS];
	struct wire_cpuset domains[PMG_N_SCOPES]; /* by index */
	size_t n_claims, n_slots;
};

/* What the model has and this machine lacks is unavailable, and no fault of the request. */
static bool offered(const struct pmg_unit *unit, const struct wire_event *event)
{
	if (!pmg_unit_programmable(unit) && event->setting.config < PMG_MAX_COUNTERS &&
	    pmg_bank_of(unit, event->setting.config))
		return pmg_counters_for(unit, event->setting.config);
	return unit->counters;
}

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
	const char *fault = offered(unit, event) ? pmg_setting_fault(unit, &event->setting) : NULL;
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
			return refuse(
				why, WIRE_E_CPU,
				"CPU %zu does not exist, or was offline when the daemon started",
				64 * i + __builtin_ctzll(unknown));
		if (foreign)
			return refuse(
				why, WIRE_E_DENIED,
				"CPU %zu is not in your cpuset; measure your own CPUs, or ask the "
				"administrator for the grant 'any-cpu'",
				64 * i + __builtin_ctzll(foreign));
	}
	return WIRE_OK;
}

static void take_survey(struct survey *survey, const struct node *node,
			const struct wire_acquire *request)
{
	for (size_t i = 0; i < request->n_events; i++) {
		const struct wire_event *event = &request->events[i];
		bool general = event->instance == WIRE_ALL_INSTANCES;
		(general ? survey->n_general : survey->n_specific)[event->unit]++;
		if (event->pass >= survey->n_passes[event->unit])
			survey->n_passes[event->unit] = event->pass + 1;
	}
	node_domains_of(node, &request->cpus, survey->domains);
	for (unsigned id = 0; id < PMG_MAX_UNITS; id++) {
		if (!survey->n_passes[id])
			continue;
		const struct pmg_unit *unit = &node->pmu.units[id];
		size_t n = pmg_unit_instances(unit),
		       n_domains = wire_cpuset_count(&survey->domains[unit->scope]);
		survey->n_claims += n_domains * n;
		survey->n_slots += n_domains * (n * survey->n_general[id] + survey->n_specific[id]);
	}
}

static void add_claim(struct lease *lease, struct box *box, unsigned n_passes, unsigned grants)
{
	struct claim *claim = &lease->claims[lease->n_claims];

	*claim = (struct claim){ .lease = lease,
				 .box = box,
				 .n_passes = n_passes,
				 .slots = lease->slots + lease->n_slots };
	for (size_t i = 0; i < lease->n_events; i++) {
		const struct wire_event *event = &lease->events[i];
		if (event->unit != box->unit->id ||
		    (event->instance == WIRE_ALL_INSTANCES
			     ? fault_status(box->fault) == WIRE_LACKING
			     : event->instance != box->instance))
			continue;
		unsigned missing = pmg_grants_for(box->unit, event->setting.config) & ~grants;
		claim->slots[claim->n_slots++] =
			(struct slot){ .event = i,
				       .counter = WIRE_NO_COUNTER,
				       .share = pmg_share_of(box->unit, event->setting.config),
				       .missing_grants = missing,
				       .fault = missing ? FAULT_NO_GRANT : FAULT_NONE,
				       .wanted = !missing };
	}
	if (!claim->n_slots)
		return;
	lease->n_claims++;
	lease->all->n_claims[box->unit->id]++;
	lease->all->n_rotating += claim_rotates(claim);
	lease->n_slots += claim->n_slots;

	claim->next = box->claims;
	claim->link = &box->claims;
	if (claim->next)
		claim->next->link = &claim->next;
	box->claims = claim;
}

static struct lease *lay_out(struct leases *all, const struct wire_acquire *request,
			     const struct rights *rights, const struct survey *survey)
{
	struct lease *lease = malloc(sizeof(*lease));

	if (!lease)
		return NULL;
	*lease = (struct lease){
		.all = all,
		.id = all->n_ever + 1,
		.manual = request->flags & WIRE_ACQUIRE_MANUAL,
		.since_ns = now_ns(),
		.uid = rights->uid,
		.pid = rights->pid,
		.background = rights->background || (request->flags & WIRE_ACQUIRE_BACKGROUND),
		.cpus = request->cpus,
		.n_events = request->n_events,
		.events = calloc(request->n_events, sizeof(*lease->events)),
		.claims = calloc(survey->n_claims, sizeof(*lease->claims)),
		.slots = calloc(survey->n_slots, sizeof(*lease->slots)),
	};
	TAILQ_INSERT_TAIL(&all->list, lease, link);
	if (!lease->events || !lease->claims || !lease->slots ||
	    getrandom(lease->token, sizeof(lease->token), 0) < 0) {
		lease_free(lease);
		return NULL;
	}
	memcpy(lease->events, request->events, lease->n_events * sizeof(*lease->events));

	for_each_box (box, all->node)
		if (survey->n_passes[box->unit->id] && box_among(box, survey->domains))
			add_claim(lease, box, survey->n_passes[box->unit->id], rights->grants);
	return lease;
}

static bool claim_wanted(const struct claim *claim)
{
	for_each_slot (slot, claim)
		if (slot->wanted)
			return true;
	return false;
}

/* A box that has failed gets another chance when someone who may use it asks for it. */
static void probe_again(struct lease *lease)
{
	struct box **boxes = calloc(lease->n_claims + 1, sizeof(*boxes));
	size_t n = 0;

	for_each_claim (claim, lease)
		if (boxes && claim_wanted(claim))
			boxes[n++] = claim->box;
	if (boxes && !lease->all->paused)
		probe_boxes(lease->all->node, boxes, n);
	free(boxes);

	for_each_claim (claim, lease)
		for_each_slot (slot, claim)
			if (slot->wanted && (claim->box->fault ||
					     !offered(claim->box->unit, slot_event(claim, slot))))
				slot_end(claim, slot,
					 claim->box->fault ? claim->box->fault : FAULT_NOT_OFFERED);
}

/* Of several causes, the one that the caller can most easily mend decides the answer. */
static enum wire_result check_measurable(const struct lease *lease, struct refusal *why)
{
	struct cause cause, worst = { 0 };
	struct wire_value value;
	char text[CAUSE_TEXT_SIZE];

	for_each_claim (claim, lease) {
		for_each_slot (slot, claim) {
			if (slot->wanted)
				return WIRE_OK;
			slot_report(claim, slot, &value, &cause);
			if (!worst.fault || fault_result(cause.fault) > fault_result(worst.fault))
				worst = cause;
		}
	}
	if (!worst.fault)
		return refuse(why, WIRE_E_UNAVAILABLE, "this machine has none of these counters");
	return refuse(why, fault_result(worst.fault), "%s", cause_text(&worst, text));
}

static enum wire_result place(struct lease *lease, struct refusal *why)
{
	bool paused = lease->all->paused;

	if (paused && !lease->background)
		return refuse(
			why, WIRE_E_BUSY,
			"the administrator has paused pmugate, to leave the counters to another "
			"tool; try again later, or queue with --wait");
	for_each_claim (claim, lease) {
		enum wire_result result = paused ? WIRE_E_BUSY : claim_place(claim, why);
		if (result == WIRE_E_BUSY && lease->background)
			claim_suspend(claim, paused ? FAULT_PAUSED : FAULT_NO_ROOM);
		else if (result != WIRE_OK)
			return result;
	}
	return WIRE_OK;
}

static enum wire_result start(struct lease *lease, struct refusal *why)
{
	probe_again(lease);
	if (check_measurable(lease, why) || place(lease, why) || check_measurable(lease, why))
		return why->code;

	for_each_claim (claim, lease)
		claim_make_room(claim);
	for_each_claim (claim, lease) {
		if (claim->suspended)
			box_sample(claim->box);
		else
			claim_start(claim);
		claim->since_ns = claim->box->read_ns;
	}
	return check_measurable(lease, why);
}

enum wire_result lease_acquire(struct leases *all, const struct wire_acquire *request,
			       const struct rights *rights, size_t max_values, struct lease **out,
			       struct refusal *why)
{
	struct survey survey = { 0 };

	for (size_t i = 0; i < request->n_events; i++)
		if (check_event(all->node, &request->events[i], why))
			return why->code;
	if (check_cpus(all->node, &request->cpus, rights, why))
		return why->code;

	take_survey(&survey, all->node, request);
	if (!request->n_events || !survey.n_slots)
		return refuse(why, WIRE_E_REQUEST, "the request has no event or no CPU");
	if (survey.n_slots > WIRE_MAX_VALUES)
		return refuse(why, WIRE_E_EVENT, "a lease may have %u values; this one needs %zu",
			      WIRE_MAX_VALUES, survey.n_slots);
	if (survey.n_slots > max_values)
		return refuse(why, WIRE_E_BUSY,
			      "your leases have too many values; end some of them");

	struct lease *lease = lay_out(all, request, rights, &survey);
	if (!lease)
		return refuse_no_memory(why);
	if (start(lease, why)) {
		lease_free(lease);
		return why->code;
	}
	all->n_ever++;
	*out = lease;
	return WIRE_OK;
}
