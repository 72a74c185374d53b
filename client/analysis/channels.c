#include "client/analysis/channels.h"

#include <stdlib.h>

#define MAX_CHANNELS 64 /* of one socket or die */

/* A fabric has an event for each channel. Where some are lacking, the others are the channels. */
static bool lacks_fabric_channels(const struct pmg_result *result, size_t group)
{
	for (size_t i = 0; i < result->run.n_readings; i++) {
		const struct pmg_reading *reading = &result->run.readings[i];
		const struct pmg_column *column = &result->schema->columns[reading->column];
		if (column->group == group && column->event.unit == PMG_UNIT_FABRIC &&
		    reading->is_lacking)
			return true;
	}
	return false;
}

/* @live has a word for each place, and gets a bit for each channel there. */
static size_t count_in_group(const struct pmg_result *result, size_t group, uint64_t *live)
{
	bool by_fabric = lacks_fabric_channels(result, group);
	size_t n = 0;

	for (size_t i = 0; i < result->run.n_readings; i++) {
		const struct pmg_reading *reading = &result->run.readings[i];
		const struct pmg_column *column = &result->schema->columns[reading->column];
		if (column->group != group || reading->is_lacking ||
		    column->event.unit != (by_fabric ? PMG_UNIT_FABRIC : PMG_UNIT_IMC))
			continue;
		if (reading->status != PMG_OK)
			return 0;
		unsigned channel = by_fabric ? reading->column : reading->instance;
		if (reading->raw)
			live[reading->place] |= PMG_BIT(channel % MAX_CHANNELS);
	}
	for (size_t place = 0; place < result->run.n_places; place++)
		n += __builtin_popcountll(live[place]);
	return n;
}

size_t pmg_live_channels(const struct pmg_result *result)
{
	size_t most = 0;

	for (size_t group = 0; group < result->schema->n_groups; group++) {
		uint64_t *live PMG_AUTO_FREE = calloc(result->run.n_places + 1, sizeof(*live));
		size_t n = live ? count_in_group(result, group, live) : 0;
		if (n > most)
			most = n;
	}
	return most;
}
