/* From the records of the pairs that had nothing in them to what the markers themselves cost. */
#include "client/result/empty_pair.h"
#include "client/regions/regions.h"
#include "client/result/sum.h"

static struct pmg_number count_of_one_pair(const struct pmg_regions *regions,
					   const struct pmg_region_record *record, size_t event)
{
	const struct pmg_column *column = &regions->last->schema->columns[event];
	struct pmg_span boxes = pmg_layout_readings(&regions->layout, event, record->domain_index);
	struct pmg_sum sum = { 0 };

	for (size_t i = boxes.first; i < pmg_span_end(boxes); i++) {
		struct pmg_reading reading = pmg_region_reading(regions, record, i);
		struct pmg_sum term = pmg_sum_of(pmg_reading_number(&reading, column));

		if (!reading.is_lacking)
			pmg_sum_add(&sum, &term, PMG_COMBINE_SUM);
	}
	return pmg_number_times(pmg_sum_number(&sum, PMG_COMBINE_SUM),
				1 / (double)record->pairs[PMG_PAIRS_CALLS]);
}

static void add_counts(const struct pmg_regions *regions, const struct pmg_region_record *record,
		       struct pmg_result *result)
{
	const struct pmg_layout *layout = &regions->layout;

	for (size_t e = 0; e < layout->n_events; e++) {
		const struct pmg_layout_event *event = &layout->events[e];

		if (event->unit->scope != record->scope ||
		    result->schema->columns[e].event.is_level ||
		    !pmg_layout_in_pass(layout, event->group, record->pass))
			continue;

		struct pmg_number count = count_of_one_pair(regions, record, e);
		if (count.status == PMG_OK)
			pmg_empty_pair_add_count(result, e, count.value);
	}
}

static bool has_time(const struct pmg_region_record *record)
{
	return record->scope == PMG_SCOPE_CPU && record->measured &&
	       record->least_pair_ticks < UINT32_MAX;
}

void pmg_regions_add_empty_pair(const struct pmg_regions *regions, struct pmg_result *result)
{
	const struct pmg_region_records *records = &regions->records;

	for (size_t i = 0; i < records->n_empty && !records->damage; i++) {
		const struct pmg_region_record *record = &records->empty[i];

		if (has_time(record))
			pmg_empty_pair_add_time(result, (double)record->least_pair_ticks *
								records->seconds_per_tick);
		if (record->measured && record->pairs[PMG_PAIRS_CALLS])
			add_counts(regions, record, result);
	}
}

uint64_t pmg_regions_pair_ticks(const struct pmg_regions *regions,
				const struct pmg_region_record *like)
{
	const struct pmg_region_records *records = &regions->records;
	uint32_t least = UINT32_MAX;

	for (size_t i = 0; i < records->n_empty; i++) {
		const struct pmg_region_record *record = &records->empty[i];

		if (has_time(record) && record->pass == like->pass &&
		    record->by_socket == like->by_socket && record->least_pair_ticks < least)
			least = record->least_pair_ticks;
	}
	return least < UINT32_MAX ? least : 0;
}
