/* Finding one's way among the numbers of a section. */
#include "client/result/numbers.h"

/* The columns of neighbouring groups are neighbours too. */
static struct pmg_span counted_columns(const struct pmg_numbers *numbers, bool are_metrics)
{
	const struct pmg_schema_group *all = numbers->result->schema->groups;
	struct pmg_span groups = pmg_section_groups(numbers->result, numbers->section);
	struct pmg_span columns = { 0 };

	for (size_t g = groups.first; g < pmg_span_end(groups); g++) {
		struct pmg_span of_group = are_metrics ? all[g].metrics : all[g].events;

		if (g == groups.first)
			columns.first = of_group.first;
		columns.n += of_group.n;
	}
	return columns;
}

struct pmg_span pmg_counted_events(const struct pmg_numbers *numbers)
{
	return counted_columns(numbers, false);
}

struct pmg_span pmg_counted_metrics(const struct pmg_numbers *numbers)
{
	return counted_columns(numbers, true);
}

static uint32_t host_of(const struct pmg_part *box)
{
	return box->host;
}

static uint32_t place_of(const struct pmg_part *box)
{
	return box->place;
}

/* The first box whose key is not below @wanted. The boxes are in the order of that key. */
static size_t find_box(const struct pmg_breakdown *parts,
		       uint32_t (*key_of)(const struct pmg_part *), uint32_t wanted)
{
	size_t low = 0, high = parts->n_boxes;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (key_of(&parts->boxes[middle]) < wanted)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct pmg_span pmg_boxes_of_host(const struct pmg_breakdown *parts, uint32_t host)
{
	size_t first = find_box(parts, host_of, host);

	return (struct pmg_span){ first, find_box(parts, host_of, host + 1) - first };
}

struct pmg_span pmg_boxes_of_place(const struct pmg_breakdown *parts, uint32_t place)
{
	struct pmg_span boxes = { 0 };

	/* A shared domain is shown by its first place with a pair, so these are in no order. */
	if (!pmg_is_shared_scope(parts->scope))
		boxes.first = find_box(parts, place_of, place);
	while (boxes.first < parts->n_boxes && parts->boxes[boxes.first].place != place)
		boxes.first++;
	while (pmg_span_end(boxes) < parts->n_boxes &&
	       parts->boxes[pmg_span_end(boxes)].place == place)
		boxes.n++;
	return boxes;
}
