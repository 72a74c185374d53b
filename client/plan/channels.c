#include "client/plan/channels.h"

/* The number of the channel that @event counts, or -1. */
static int channel_of(const struct pmg_unit *unit, const struct pmg_event *event)
{
	for (size_t i = 0; event->unit == unit->id && i < unit->n_probes; i++)
		if (((event->setting.config ^ unit->probes[i]) & unit->client_bits) == 0)
			return (int)i;
	return -1;
}

/*
 * Channels 0, 3, 4 and 7 are counted. If only the first or only the second of each two has memory,
 * some of these are silent, and that shows.
 */
static bool stands_for_both(int channel)
{
	return channel % 2 == channel / 2 % 2;
}

const struct pmg_event *pmg_neighbouring_channel(const struct pmg_pmu *pmu,
						 const struct pmg_group *group,
						 const struct pmg_event *event)
{
	const struct pmg_unit *unit = &pmu->units[event->unit];
	int channel = unit->pairs_channels ? channel_of(unit, event) : -1;

	if (channel < 0 || stands_for_both(channel))
		return NULL;
	for (size_t i = 0; i < group->events.count; i++)
		if (channel_of(unit, &group->events.items[i]) == (channel ^ 1))
			return &group->events.items[i];
	return NULL;
}
