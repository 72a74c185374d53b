/* From the records of a region to a section: a place for each thread's, and their readings. */
#include <string.h>

#include "client/regions/regions.h"
#include "client/result/notes.h"

/* What the threads of a region did in one of the lease's domains. */
struct domain {
	bool is_entered, has_pairs, has_left_out;
	uint32_t place;				/* that shows its values */
	const struct pmg_region_record *record; /* NULL if there is none */
};

struct builder {
	const struct pmg_regions *regions;
	const struct pmg_selection *measured;
	struct pmg_result *result;
	struct pmg_section *section;
	const struct pmg_region_record *threads; /* one for each place */
	struct domain *domains[PMG_N_SCOPES];	 /* by their index in @measured */
};

static int64_t since_start_ns(const struct pmg_regions *regions, uint64_t tick)
{
	const struct pmg_area *image = regions->layout.image;
	double seconds = (double)(tick - image->start_ticks) * regions->records.seconds_per_tick;

	int64_t ns =
		(int64_t)(seconds * 1e9) + (int64_t)(image->start_ns - regions->run_started_ns);

	return ns > 0 ? ns : 0;
}

static struct pmg_place place_of(const struct builder *b, const struct pmg_region_record *record)
{
	const uint64_t *pairs = record->pairs;
	struct pmg_place place = {
		.thread = record->thread,
		.pid = record->pid,
		.pairs = { pairs[PMG_PAIRS_CALLS], pairs[PMG_PAIRS_MIGRATED],
			   pairs[PMG_PAIRS_PREEMPTED], pairs[PMG_PAIRS_UNWATCHED] > 0 },
		.seconds = (double)record->ticks * b->regions->records.seconds_per_tick,
	};

	if (record->last_tick) {
		place.first_ns = since_start_ns(b->regions, record->first_tick);
		place.last_ns = since_start_ns(b->regions, record->last_tick);
	}
	if (pmg_regions_follow_threads(b->regions)) {
		place.kind = PMG_PLACE_ANY_CPU;
	} else if (record->measured) {
		place.cpu = *b->measured->domains[PMG_SCOPE_CPU][record->domain_index].cpu;
	} else {
		place.kind = PMG_PLACE_UNMEASURED_CPU;
		place.cpu.domain[PMG_SCOPE_CPU] = record->domain;
	}
	return place;
}

static void enter_domains(struct builder *b, uint32_t index)
{
	const struct pmg_place *place = &b->section->places[index];
	const uint64_t *pairs = b->threads[index].pairs;

	for (enum pmg_scope scope = PMG_SCOPE_CPU + 1; scope < PMG_N_SCOPES; scope++) {
		struct domain *domain = &b->domains[scope][pmg_selection_find(
			b->measured, scope, place->cpu.domain[scope])];

		if (!domain->is_entered || (!domain->has_pairs && pmg_has_pairs(place)))
			domain->place = index;
		domain->is_entered = true;
		domain->has_pairs |= pmg_has_pairs(place);
		domain->has_left_out |= pairs[PMG_PAIRS_MIGRATED] || pairs[PMG_PAIRS_RESTARTED] ||
					pairs[PMG_PAIRS_OPEN];
	}
}

/* A domain without a pair is no part of the totals, and has no metrics, like a lacking box. */
static struct pmg_reading reading_in(const struct builder *b, const struct domain *domain,
				     size_t index)
{
	struct pmg_reading reading = pmg_region_reading(b->regions, domain->record, index);
	bool is_level = b->result->schema->columns[reading.column].event.is_level;

	reading.place = domain->place;
	reading.is_lacking |= !domain->has_pairs;
	if (b->section->places[domain->place].kind == PMG_PLACE_UNMEASURED_CPU) {
		pmg_reading_withhold(&reading, PMG_UNAVAILABLE, PMG_FAULT_NO_PAIR,
				     PMG_NOT_MEASURED);
		reading.counter_name = "";
	}
	if (reading.status != PMG_OK)
		return reading;

	if (!domain->has_pairs && is_level)
		pmg_reading_withhold(&reading, PMG_UNAVAILABLE, PMG_FAULT_NO_PAIR, PMG_NO_PAIR);
	else if (!domain->has_pairs)
		reading.raw = 0;
	else if (domain->has_left_out && !is_level)
		reading.notes |= PMG_NOTE_BIT(PMG_NOTE_LEFT_OUT_PAIRS);
	return reading;
}

static void add_readings(struct builder *b, const struct domain *domain, size_t event,
			 size_t domain_index)
{
	struct pmg_span boxes = pmg_layout_readings(&b->regions->layout, event, domain_index);
	struct pmg_section *section = b->section;

	for (size_t i = boxes.first; i < pmg_span_end(boxes); i++) {
		struct pmg_reading *reading =
			PMG_RESULT_APPEND(b->result, section->readings, section->n_readings);

		if (reading)
			*reading = pmg_result_keep_reading(b->result, reading_in(b, domain, i));
	}
}

static void add_event(struct builder *b, size_t event)
{
	enum pmg_scope scope = b->regions->layout.events[event].unit->scope;

	if (scope != PMG_SCOPE_CPU) {
		for (size_t i = 0; i < b->measured->n_domains[scope]; i++)
			if (b->domains[scope][i].is_entered)
				add_readings(b, &b->domains[scope][i], event, i);
		return;
	}
	for (uint32_t i = 0; i < b->section->n_places; i++) {
		const struct pmg_region_record *record = &b->threads[i];
		const struct domain thread = {
			.has_pairs = pmg_has_pairs(&b->section->places[i]),
			.place = i,
			.record = record->measured ? record : NULL,
		};

		add_readings(b, &thread, event, record->measured ? record->domain_index : 0);
	}
}

static int add_section(struct builder *b, size_t index)
{
	const struct pmg_region_records *records = &b->regions->records;
	struct pmg_span threads = pmg_thread_records(records, index);
	struct pmg_section *section = PMG_APPEND(b->result->regions, b->result->n_regions);

	if (!section || !PMG_EXTEND(section->places, section->n_places, threads.n))
		return -ENOMEM;
	b->section = section;
	b->threads = &records->items[threads.first];
	section->name = pmg_arena_text(&b->result->arena, records->names[b->threads->name].text);
	section->pass = b->threads->pass;

	for (enum pmg_scope scope = PMG_SCOPE_CPU + 1; scope < PMG_N_SCOPES; scope++)
		memset(b->domains[scope], 0, b->measured->n_domains[scope] * sizeof(struct domain));
	for (uint32_t i = 0; i < threads.n; i++) {
		section->places[i] = place_of(b, &b->threads[i]);
		if (section->places[i].kind == PMG_PLACE_CPU)
			enter_domains(b, i);
	}
	for (size_t i = pmg_span_end(threads); i < pmg_span_end(records->regions[index]); i++)
		b->domains[records->items[i].scope][records->items[i].domain_index].record =
			&records->items[i];

	for (size_t e = 0; e < b->regions->layout.n_events; e++)
		if (pmg_layout_in_pass(&b->regions->layout, b->regions->layout.events[e].group,
				       section->pass))
			add_event(b, e);
	return pmg_region_sum_up(section, b->result->schema);
}

int pmg_regions_add_sections(const struct pmg_regions *regions, struct pmg_result *result)
{
	struct pmg_arena arena PMG_CLEANUP(pmg_arena_clear) = { 0 };
	struct builder b = { regions, regions->layout.lease->selection, result };
	int r = 0;

	for (enum pmg_scope scope = PMG_SCOPE_CPU + 1; scope < PMG_N_SCOPES; scope++)
		if (!PMG_ARENA_ARRAY(&arena, b.domains[scope], b.measured->n_domains[scope]))
			return -ENOMEM;
	for (size_t i = 0; i < regions->records.n_regions && r == 0; i++)
		r = add_section(&b, i);
	return r;
}
