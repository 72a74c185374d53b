/* A socket's number is the total of the section's places in that socket, as if it were alone. */
#include "client/analysis/analysis.h"
#include "client/base/error.h"

static bool lies_in(const struct pmg_place *place, uint32_t socket)
{
	return place->kind == PMG_PLACE_CPU && place->cpu.domain[PMG_SCOPE_SOCKET] == socket;
}

/* Fills @part, which starts as all zeros. False if memory runs out. */
static bool take_socket(const struct pmg_section *whole, uint32_t socket, struct pmg_section *part)
{
	uint32_t *new_place PMG_AUTO_FREE = calloc(whole->n_places, sizeof(*new_place));

	if (!new_place)
		return false;
	part->seconds = whole->seconds;
	for (size_t i = 0; i < whole->n_places; i++) {
		if (!lies_in(&whole->places[i], socket))
			continue;
		new_place[i] = (uint32_t)part->n_places;
		if (!PMG_APPEND(part->places, part->n_places))
			return false;
		part->places[new_place[i]] = whole->places[i];
	}
	for (size_t i = 0; i < whole->n_readings; i++) {
		const struct pmg_reading *reading = &whole->readings[i];

		if (!lies_in(&whole->places[reading->place], socket))
			continue;
		struct pmg_reading *copy = PMG_APPEND(part->readings, part->n_readings);
		if (!copy)
			return false;
		*copy = *reading;
		copy->place = new_place[reading->place];
	}
	return true;
}

/* Adds the socket of the place @first to each breakdown of @by_socket. */
static int add_socket(struct pmg_numbers *numbers, uint32_t first, struct pmg_breakdown *by_socket)
{
	uint32_t socket = numbers->section->places[first].cpu.domain[PMG_SCOPE_SOCKET];
	struct pmg_section section PMG_CLEANUP(pmg_section_clear) = { 0 };
	struct pmg_numbers alone PMG_CLEANUP(pmg_numbers_clear) = { 0 };

	if (!take_socket(numbers->section, socket, &section) ||
	    pmg_analyse(numbers->result, &section, &alone) < 0)
		return -ENOMEM;
	for (size_t c = 0; c < numbers->result->schema->n_columns; c++) {
		struct pmg_part *part = &by_socket[c].domains[by_socket[c].n_domains++];

		*part = (struct pmg_part){ alone.totals[c], .place = first, .id = socket };
		part->number.reason = pmg_arena_text(&numbers->arena, part->number.reason);
		part->number.note = pmg_arena_text(&numbers->arena, part->number.note);
		part->counter = "";
		part->is_lacking = alone.parts[c].min && alone.parts[c].min->is_lacking;
	}
	return 0;
}

/* The first place of each socket. @firsts has room for all places. Returns how many there are. */
static size_t find_sockets(const struct pmg_section *section, uint32_t *firsts)
{
	struct wire_cpuset seen = { 0 };
	size_t n = 0;

	for (uint32_t i = 0; i < section->n_places; i++) {
		uint32_t socket = section->places[i].cpu.domain[PMG_SCOPE_SOCKET];

		if (section->places[i].kind != PMG_PLACE_CPU || wire_cpuset_has(&seen, socket))
			continue;
		wire_cpuset_add(&seen, socket);
		firsts[n++] = i;
	}
	return n;
}

static int break_down_by_socket(struct pmg_numbers *numbers)
{
	size_t n_columns = numbers->result->schema->n_columns;
	struct pmg_breakdown *by_socket;
	uint32_t *firsts;

	if (!PMG_ARENA_ARRAY(&numbers->arena, firsts, numbers->section->n_places) ||
	    !PMG_ARENA_ARRAY(&numbers->arena, by_socket, n_columns))
		return -ENOMEM;

	size_t n_sockets = find_sockets(numbers->section, firsts);
	for (size_t c = 0; c < n_columns; c++)
		if (!PMG_ARENA_ARRAY(&numbers->arena, by_socket[c].domains, n_sockets))
			return -ENOMEM;
	for (size_t i = 0; i < n_sockets; i++)
		if (add_socket(numbers, firsts[i], by_socket) < 0)
			return -ENOMEM;

	for (size_t c = 0; c < n_columns; c++) {
		struct pmg_breakdown *parts = &by_socket[c];

		if (!pmg_is_hardware_scope(numbers->parts[c].scope))
			continue;
		parts->is_counted = true;
		parts->scope = PMG_SCOPE_SOCKET;
		parts->boxes = parts->domains;
		parts->n_boxes = parts->n_domains;
		pmg_find_extremes(parts);
		numbers->parts[c] = *parts;
	}
	return numbers->arena.out_of_memory ? -ENOMEM : 0;
}

int pmg_analyse_in_form(const struct pmg_result *result, const struct pmg_section *section,
			enum pmg_sample_form form, struct pmg_numbers *numbers)
{
	int r = pmg_analyse(result, section, numbers);

	return r == 0 && form == PMG_SAMPLE_SOCKETS ? break_down_by_socket(numbers) : r;
}
