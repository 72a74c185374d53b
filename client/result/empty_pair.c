#include "client/result/empty_pair.h"

void pmg_empty_pair_add_time(struct pmg_result *result, double seconds)
{
	struct pmg_empty_pair *pair = &result->markers.empty_pair;

	pair->is_measured = true;
	if (seconds > pair->seconds)
		pair->seconds = seconds;
}

const struct pmg_number *pmg_empty_pair_count(const struct pmg_result *result, size_t event)
{
	const struct pmg_number *counts = result->markers.empty_pair.counts;

	return counts && pmg_has_number(&counts[event]) ? &counts[event] : NULL;
}

void pmg_empty_pair_add_count(struct pmg_result *result, size_t event, double count)
{
	struct pmg_empty_pair *pair = &result->markers.empty_pair;

	if (!pair->counts) {
		if (!PMG_ARENA_ARRAY(&result->arena, pair->counts, result->schema->n_events))
			return;
		for (size_t e = 0; e < result->schema->n_events; e++)
			pair->counts[e] =
				pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NO_PAIR, PMG_NO_PAIR);
	}
	if (!pmg_has_number(&pair->counts[event]) || count > pair->counts[event].value)
		pair->counts[event] = pmg_number_exact(count);
}

void pmg_empty_pair_join(struct pmg_result *result, const struct pmg_result *other)
{
	if (!other->markers.empty_pair.is_measured)
		return;
	pmg_empty_pair_add_time(result, other->markers.empty_pair.seconds);
	for (size_t e = 0; e < other->schema->n_events; e++) {
		const struct pmg_number *count = pmg_empty_pair_count(other, e);

		if (count)
			pmg_empty_pair_add_count(result, e, count->value);
	}
}
