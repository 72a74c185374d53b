/* From an event's readings to its number on each box, in each domain, on each host and in all. */
#include "client/result/evaluate/evaluation.h"
#include "client/result/overlap.h"

static const char *disagreement_at(const struct evaluation *ev, const struct pmg_part *box)
{
	const struct pmg_place *place = &ev->section->places[box->place];

	if (ev->doubts[box->host].disagreement || !ev->result->job || pmg_is_region(ev->section))
		return ev->doubts[box->host].disagreement;
	return pmg_host_cpu(&ev->result->hosts[box->host], pmg_place_id(place, PMG_SCOPE_CPU))
		->disagreement;
}

static struct pmg_number box_number(struct evaluation *ev, const struct pmg_column *column,
				    const struct pmg_part *box, uint64_t passes)
{
	const struct host_doubts *doubts = &ev->doubts[box->host];
	bool is_replay = ev->result->hosts[box->host].n_runs > 0;
	struct pmg_reading reading =
		pmg_add_passes(box->readings, box->n_readings, passes, column, is_replay);
	struct pmg_number number = pmg_reading_number(&reading, column);

	if (!pmg_has_number(&number) || box->is_lacking)
		return number;

	if (pmg_is_counted_twice(&ev->section->places[box->place], column))
		return pmg_number_missing(PMG_DISTURBED, PMG_FAULT_OTHERS_WORK, PMG_OVERLAP);

	bool is_of_core = column->scope <= PMG_SCOPE_CORE;
	const char *disagreement = is_of_core ? disagreement_at(ev, box) : NULL;
	if (disagreement)
		return pmg_number_missing(PMG_DISTURBED, PMG_FAULT_OTHERS_WORK, disagreement);
	if (is_of_core && doubts->n_outside)
		number.notes |= PMG_NOTE_BIT(PMG_NOTE_FEW_CPUS);

	size_t domain = ev->domains[column->scope].of_place[box->place];
	if (pmg_bystanders_of(ev, column->scope, domain, PMG_SCOPE_CPU).n_busy)
		number.notes |= PMG_NOTE_BIT(PMG_NOTE_OTHERS_BUSY);
	return number;
}

struct pmg_sum pmg_box_term(struct evaluation *ev, size_t column, const struct pmg_part *box,
			    uint64_t passes)
{
	/* A thread with no pair has counted a true 0, but has no part in a mean or a rate. */
	if (box->is_lacking && pmg_has_number(&box->number))
		return pmg_sum_of_nothing(PMG_FAULT_NO_PAIR, PMG_NO_PAIR);
	if (box->is_lacking)
		return pmg_sum_of_nothing(box->number.fault, box->number.reason);
	if (box->n_readings == 1 || passes == UINT64_MAX)
		return pmg_sum_of(box->number);
	return pmg_sum_of(box_number(ev, &ev->schema->columns[column], box, passes));
}

static bool is_same_box(const struct pmg_reading *a, const struct pmg_reading *b)
{
	return a->place == b->place && a->instance == b->instance;
}

static void make_boxes(struct evaluation *ev, size_t index, const struct pmg_reading *readings,
		       size_t n)
{
	const struct pmg_column *column = &ev->schema->columns[index];
	struct pmg_breakdown *parts = &ev->numbers->parts[index];
	size_t n_boxes = 0;

	for (size_t i = 0; i < n; i++)
		if (i == 0 || !is_same_box(&readings[i - 1], &readings[i]))
			n_boxes++;
	if (!PMG_ARENA_ARRAY(ev->arena, parts->boxes, n_boxes))
		return;

	for (size_t first = 0, end = 0; first < n; first = end) {
		const struct pmg_place *place = &ev->section->places[readings[first].place];
		struct pmg_part *box = &parts->boxes[parts->n_boxes++];

		*box = (struct pmg_part){
			.host = place->host,
			.place = readings[first].place,
			.id = pmg_place_id(place, column->scope),
			.is_lacking = readings[first].is_lacking,
			.instance = readings[first].instance,
			.counter = "",
			.readings = &readings[first],
		};
		for (; end < n && is_same_box(&readings[first], &readings[end]); end++)
			if (!*box->counter)
				box->counter = readings[end].counter_name;
		box->n_readings = end - first;
		box->number = box_number(ev, column, box, UINT64_MAX);
	}
}

static struct pmg_number total_of(const struct pmg_sum *sum, const struct pmg_column *column)
{
	struct pmg_number total = pmg_sum_number(sum, column->combine);

	if (sum->n_terms < 2 || !pmg_has_number(&total))
		return total;
	if (column->combine == PMG_COMBINE_MEAN)
		total.notes |= PMG_NOTE_BIT(PMG_NOTE_MEAN_LEVEL);
	if (column->combine == PMG_COMBINE_HIGHEST)
		total.notes |= PMG_NOTE_BIT(PMG_NOTE_HIGHEST_PEAK);
	return total;
}

void pmg_evaluate_event(struct evaluation *ev, size_t index, const struct pmg_reading *readings,
			size_t n)
{
	const struct pmg_column *column = &ev->schema->columns[index];
	const struct domains *domains = pmg_make_parts(ev, index);
	struct pmg_breakdown *parts = &ev->numbers->parts[index];
	struct pmg_sum of_domain = { 0 }, of_host = { 0 }, of_all = { 0 };

	if (!domains)
		return;
	make_boxes(ev, index, readings, n);

	for (size_t i = 0; i < parts->n_boxes; i++) {
		const struct pmg_part *box = &parts->boxes[i];
		struct pmg_sum term = pmg_box_term(ev, index, box, UINT64_MAX);
		bool is_last = i + 1 == parts->n_boxes;

		pmg_sum_add(&of_domain, &term, column->combine);
		if (!is_last && box[1].place == box->place)
			continue;

		struct pmg_part *part = &parts->domains[domains->of_place[box->place]];
		part->number = pmg_sum_number(&of_domain, column->combine);
		part->is_lacking = !of_domain.n_terms;
		pmg_sum_add(&of_host, &of_domain, column->combine);
		of_domain = (struct pmg_sum){ 0 };
		if (!is_last && box[1].host == box->host)
			continue;

		if (ev->numbers->host_totals)
			pmg_totals_of_host(ev->numbers, box->host)[index] =
				total_of(&of_host, column);
		pmg_sum_add(&of_all, &of_host, column->combine);
		of_host = (struct pmg_sum){ 0 };
	}
	if (!parts->n_boxes)
		of_all = pmg_no_terms(ev);
	ev->numbers->totals[index] = total_of(&of_all, column);
}
