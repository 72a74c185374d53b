/* How much of an event a workload causes. */
#include "tests/sim/model/model.h"

static uint64_t mix(uint64_t value)
{
	value *= UINT64_C(0x9e3779b97f4a7c15);
	return (value ^ value >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
}

/* From 1 to 1031, a prime above the most CPUs: no two instances have the same rate. */
static uint64_t tick_rate(unsigned instance, const struct sim_event *event)
{
	uint64_t hash = mix(event->encoding + 1 + mix(event->extra[0] + mix(event->extra[1])));

	return 1 + ((hash >> 32) + instance * UINT64_C(37)) % 1031;
}

uint64_t events_of_profile(const struct event *events, uint64_t encoding,
			   const struct sim_profile *profile)
{
	__int128_t count = 0;

	for (const struct event *event = events; event && event->mask; event++)
		if ((encoding & event->mask) == event->value)
			count += (__int128_t)profile->amount[event->quantity] * (event->times ?: 1);
	return count > 0 ? count : 0;
}

uint64_t events_count(const struct event *events, unsigned instance, const struct sim_event *event,
		      const struct sim_profile *profile)
{
	return profile->amount[SIM_TICKS] * tick_rate(instance, event) +
	       events_of_profile(events, event->encoding, profile);
}

bool events_fit(const struct constraint *constraints, uint64_t encoding, unsigned counter)
{
	for (const struct constraint *row = constraints; row && row->mask; row++)
		if ((encoding & row->mask) - row->value <= row->further)
			return row->counters & BIT(counter);
	return true;
}

void profile_add(struct sim_profile *total, const struct sim_profile *more)
{
	for (unsigned i = 0; i < SIM_QUANTITIES; i++)
		total->amount[i] += more->amount[i];
}

bool events_filter(const struct filter *filters, uint32_t second, struct sim_event *event)
{
	struct sim_event kept = { event->encoding };

	for (const struct filter *row = filters; row && row->mask; row++) {
		unsigned which = row->address == second;

		if ((event->encoding & row->mask) != row->value)
			continue;
		if (row->needed && !(event->extra[which] & row->field))
			return false;
		kept.extra[which] |= event->extra[which] & row->field;
		if (row->counts)
			kept.encoding = (kept.encoding & ~UINT64_C(0xffff)) | row->counts;
	}
	*event = kept;
	return true;
}
