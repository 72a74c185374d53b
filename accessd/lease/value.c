#include "accessd/lease/value.h"

/* Some counters that a chip lacks can be read, and only their counts give them away. */
static bool reads_zero(const struct tally *tally)
{
	const struct pmg_bank *bank = tally_bank(tally);

	if (!tally->started || tally->totals[0])
		return false;
	return bank->must_move || (bank->zero_is_absent && !tally->last.count);
}

static enum fault why_no_count(const struct lease_event *event)
{
	if (event->fault)
		return event->fault;
	if (event->tally)
		return reads_zero(event->tally) ? FAULT_READS_ZERO : FAULT_NONE;
	return event->running_ns ? FAULT_NONE : event->claim->why_suspended;
}

static enum fault why_partial(const struct lease_event *event)
{
	if (event->claim->interrupted)
		return event->claim->why_suspended;
	if (event->jumped && event->claim->n_passes == 1)
		return FAULT_GAP;
	return FAULT_OTHER_PASS;
}

static uint16_t flags_of(const struct lease_event *event)
{
	uint16_t flags = 0;

	if (event->claim->interrupted || event->jumped)
		flags |= WIRE_VALUE_INTERRUPTED;
	if (event->tally && tally_bank(event->tally)->has_shares && !event->tally->with_shares)
		flags |= WIRE_VALUE_PLAIN_SLOTS;
	return flags;
}

struct cause event_report(const struct lease_event *event, struct wire_value *value)
{
	const struct claim *claim = event->claim;
	const struct box *box = claim->box;
	enum fault fault = why_no_count(event);

	*value = (struct wire_value){
		.enabled_ns = claim->read_ns - claim->since_ns,
		.read_ns = claim->read_ns,
		.domain = box->domain,
		.event = event->asked - claim->lease->request->events,
		.instance = box->instance,
		.counter = event->counter,
		.status = fault_status(fault),
		.flags = flags_of(event),
	};
	if (event->tally) {
		bool is_level = tally_bank(event->tally)->level.mask;
		value->tally = event->shown_id;
		value->total = is_level ? 0 : event->seen - event->origin;
		value->counter += event->share;
	}
	if (!fault) {
		value->count = event->count;
		value->running_ns = event->running_ns;
		if (value->running_ns < value->enabled_ns)
			fault = why_partial(event);
	}
	value->fault = fault_code(fault);
	return (struct cause){ box->unit, box->instance, fault, event->counter,
			       event->missing_grants };
}
