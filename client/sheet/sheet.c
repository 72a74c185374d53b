#include "client/sheet/sheet.h"

#include <stdio.h>

#include "client/groups/keys.h"
#include "client/sheet/names.h"

int sheet_add_group(struct pmg_session *session, const char *argument, struct pmg_error *err)
{
	const struct pmg_machine *machine = pmg_session_machine(session);
	struct pmg_group *group PMG_CLEANUP(pmg_group_freep) = NULL;

	if (!machine->arch[0]) /* the session has the words for that */
		return pmg_session_add_group(session, argument, err);

	int r = pmg_group_open_likwid(machine->pmu.model, argument, &group, err);
	if (r < 0)
		return r;
	for (size_t i = 0; i < group->events.count; i++)
		if (group->events.items[i].unit == PMG_UNIT_OF_KERNEL)
			return pmg_fail(
				err, -EINVAL,
				"'%s' is on no counter of a CPU; count it with `pmugate stat`",
				group->events.items[i].name);
	return pmg_session_adopt_group(session, PMG_TAKE(group), err);
}

/* The sheet has a column for each place of the section. */
struct builder {
	struct sheet *sheet;
	struct sheet_style style;
	const struct pmg_selection *selection;
	const struct pmg_model *model;
	const struct pmg_group *group;
	const struct pmg_numbers *numbers;
	const struct pmg_breakdown *events; /* for each of the group's */
};

/* NULL if memory runs out. */
static struct sheet_row *add_row(struct sheet *sheet, struct sheet_rows *rows, const char *name,
				 const char *counter)
{
	struct sheet_row *row = PMG_APPEND(rows->items, rows->n);

	if (!row)
		return NULL;
	*row = (struct sheet_row){
		.name = pmg_arena_text(&sheet->arena, name),
		.counter = counter ? pmg_arena_text(&sheet->arena, counter) : NULL,
		.cells =
			pmg_arena_alloc(&sheet->arena, sheet->n_columns, sizeof(struct pmg_part *)),
		.event = SHEET_NO_EVENT,
		.whole = SHEET_NO_EVENT,
	};
	return sheet->arena.out_of_memory ? NULL : row;
}

static bool has_label(const struct pmg_event *event)
{
	return strcmp(event->label, event->name) != 0;
}

/* Whether the event stands for every box of its unit. */
static bool is_spread(const struct builder *b, size_t index)
{
	const struct pmg_event *event = &b->group->events.items[index];

	return event->instance == PMG_ALL_INSTANCES && !has_label(event) &&
	       b->selection->machine->pmu.units[event->unit].n_instances > 1;
}

/* LIKWID knows these on their fixed counters only, wherever they have had to go here. */
static const char *fixed_counter(const char *name)
{
	static const char *const fixed[][2] = { { "INSTR_RETIRED_ANY", "FIXC0" },
						{ "CPU_CLK_UNHALTED_CORE", "FIXC1" },
						{ "CPU_CLK_UNHALTED_REF", "FIXC2" } };

	for (size_t i = 0; i < PMG_COUNT(fixed); i++)
		if (strcmp(name, fixed[i][0]) == 0)
			return fixed[i][1];
	return NULL;
}

static bool is_in(const struct pmg_part *box, uint32_t instance)
{
	return instance == SHEET_ALL_BOXES || box->instance == instance;
}

static const char *real_counter(const struct pmg_breakdown *event, uint32_t instance)
{
	for (size_t i = 0; i < event->n_boxes; i++)
		if (is_in(&event->boxes[i], instance) && *event->boxes[i].counter)
			return event->boxes[i].counter;
	return "-";
}

static void fill_boxes(struct sheet_row *row, uint32_t instance)
{
	static const struct pmg_part no_box = {
		.number = { .status = PMG_UNAVAILABLE,
			    .reason = "this chip lacks some of the boxes",
			    .note = "" },
		.is_lacking = true,
	};
	const struct pmg_breakdown *event = row->parts;
	const struct pmg_part *end = event->boxes + event->n_boxes;

	/* A socket without this box must not show 0. One count for all its boxes has the reason. */
	for (const struct pmg_part *box = event->boxes; box < end; box++) {
		bool tells_why = !row->cells[box->place] && !pmg_has_number(&box->number);

		row->cells[box->place] = tells_why ? box : &no_box;
	}
	for (const struct pmg_part *box = event->boxes; box < end; box++)
		if (is_in(box, instance))
			row->cells[box->place] = box;
}

static void fill_domains(struct sheet_row *row)
{
	const struct pmg_breakdown *parts = row->parts;

	for (size_t i = 0; i < parts->n_domains; i++)
		row->cells[parts->domains[i].place] = &parts->domains[i];
}

static struct pmg_number fraction(struct pmg_number share, const struct pmg_number *whole)
{
	pmg_number_inherit(&share, whole);
	if (pmg_has_number(&share) && whole->value == 0)
		return pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_UNDEFINED,
					  "the CPU had no slots to share out");
	share.value /= whole->value;
	share.is_count = false;
	return share;
}

/* To LIKWID, the counters TMA0 to TMA7 show fractions of the slots. */
static int fill_shares(const struct builder *b, struct sheet_row *row)
{
	const struct pmg_event_list *events = &b->group->events;
	const struct pmg_breakdown *shares = row->parts;
	int slots = pmg_find_slots(events, &events->items[row->event]);
	struct pmg_part *cells;

	if (!PMG_ARENA_ARRAY(&b->sheet->arena, cells, shares->n_domains))
		return -ENOMEM;
	if (slots >= 0)
		row->whole = slots;
	for (size_t i = 0; i < shares->n_domains; i++) {
		cells[i] = shares->domains[i];
		if (slots >= 0)
			cells[i].number =
				fraction(cells[i].number, &b->events[slots].domains[i].number);
		else
			cells[i].number = pmg_number_missing(
				PMG_UNAVAILABLE, PMG_FAULT_UNDEFINED,
				"it is a fraction of the slots, so add TOPDOWN_SLOTS:FIXC3");
		row->cells[cells[i].place] = &cells[i];
	}
	return 0;
}

/* @counter is the row's label, or NULL for the one that the event has. */
static int add_event(const struct builder *b, size_t index, uint32_t instance, const char *counter)
{
	const struct pmg_event *event = &b->group->events.items[index];
	char name[SHEET_NAME_SIZE];

	if (has_label(event)) {
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(event->name, ":"), event->name);
		counter = event->label;
	} else {
		sheet_event_name(b->model, event->name, name);
		counter = counter ?: fixed_counter(name) ?: real_counter(&b->events[index], instance);
	}

	struct sheet_row *row = add_row(b->sheet, &b->sheet->events, name, counter);
	if (!row)
		return -ENOMEM;
	row->parts = &b->events[index];
	row->event = (int)index;
	row->instance = instance;
	if (pmg_is_named_share(event))
		return fill_shares(b, row);
	if (b->style.adds_boxes)
		fill_domains(row);
	else
		fill_boxes(row, instance);
	return 0;
}

/* The number of rows that the @index-th event has, if it is spread. */
static uint32_t count_boxes(const struct builder *b, size_t index)
{
	enum pmg_unit_id id = b->group->events.items[index].unit;
	const struct pmg_breakdown *read = &b->events[index];
	const struct pmg_boxes *known = b->style.boxes;
	uint32_t n = 1;

	if (id == PMG_UNIT_IMC && sheet_channels(b->model))
		n = sheet_channels(b->model);
	for (size_t i = 0; !known && i < read->n_boxes; i++)
		if (read->boxes[i].instance >= n && !read->boxes[i].is_lacking)
			n = read->boxes[i].instance + 1U;
	for (size_t i = 0; known && i < known->n; i++) {
		const struct pmg_box_info *box = &known->box[i];
		bool exists = box->state != WIRE_BOX_LACKING && box->state != WIRE_BOX_PHANTOM;

		if (exists && box->unit->id == id && box->instance >= n)
			n = box->instance + 1;
	}
	return n;
}

/* The events from @first to before @end are of one unit, and are listed box by box. */
static int add_boxes(const struct builder *b, size_t first, size_t end)
{
	enum pmg_unit_id id = b->group->events.items[first].unit;
	const struct pmg_unit *unit = &b->selection->machine->pmu.units[id];
	uint32_t n_boxes = count_boxes(b, first);
	int r = 0;

	for (uint32_t box = 0; box < n_boxes; box++) {
		for (size_t i = first; r == 0 && i < end; i++) {
			/* Labels in the group's order stay the same whoever else measures. */
			unsigned counter = (unsigned)(i - first);
			bool exists = counter < PMG_FIXED(0) && unit->counters & 1U << counter;
			char name[PMG_COUNTER_NAME_SIZE];

			r = add_event(b, i, box,
				      exists ? pmg_counter_name(unit, box, counter, name) : NULL);
		}
	}
	return r;
}

/* The second half of a pair of AMD's counters has a row in LIKWID, and counts nothing. */
static int add_merges(const struct builder *b, size_t n_before)
{
	const struct pmg_event_list *events = &b->group->events;

	for (size_t i = 0; !b->style.omits_merges && i < events->n_merges; i++)
		if (events->merges[i].n_before == n_before &&
		    !add_row(b->sheet, &b->sheet->events, "MERGE", events->merges[i].counter))
			return -ENOMEM;
	return 0;
}

static int add_events(const struct builder *b)
{
	const struct pmg_event_list *events = &b->group->events;
	int r = add_merges(b, 0);

	for (size_t i = 0, end; r == 0 && i < events->count; i = end) {
		end = i + 1;
		if (b->style.adds_boxes || !is_spread(b, i)) {
			r = add_event(b, i, SHEET_ALL_BOXES, NULL) ?: add_merges(b, end);
			continue;
		}
		while (end < events->count && is_spread(b, end) &&
		       events->items[end].unit == events->items[i].unit)
			end++;
		r = add_boxes(b, i, end) ?: add_merges(b, end);
	}
	return r;
}

static bool is_rate(const struct pmg_column *column)
{
	return column->combine == PMG_COMBINE_FORMULA && column->metric.formula &&
	       !column->metric.is_timer &&
	       pmg_formula_uses_variable(column->metric.formula, PMG_VAR_TIME);
}

static int add_metric(const struct builder *b, size_t index)
{
	const struct pmg_column *column = &b->numbers->result->schema->columns[index];
	const char *name = column->name;

	if (*column->unit)
		name = pmg_arena_format(&b->sheet->arena, "%s [%s]", name, column->unit);
	struct sheet_row *row = add_row(b->sheet, &b->sheet->metrics, name, NULL);
	if (!row)
		return -ENOMEM;

	row->parts = &b->numbers->parts[index];
	fill_domains(row);
	row->joins_scopes = column->metric.narrowest_scope != column->metric.widest_scope;
	if (is_rate(column))
		row->total = &b->numbers->totals[index];
	return 0;
}

int sheet_make(struct sheet *sheet, const struct pmg_lease *lease,
	       const struct pmg_numbers *numbers, size_t index, struct sheet_style style)
{
	const struct pmg_schema_group *group = &numbers->result->schema->groups[index];
	const struct pmg_section *section = numbers->section;
	const struct builder b = {
		.sheet = sheet,
		.style = style,
		.selection = lease->selection,
		.model = lease->selection->machine->pmu.model,
		.group = lease->groups[index],
		.numbers = numbers,
		.events = &numbers->parts[group->events.first],
	};

	*sheet = (struct sheet){ group->name, index + 1, section->n_places, section->places };
	if (!PMG_ARENA_ARRAY(&sheet->arena, sheet->cpus, section->n_places))
		return -ENOMEM;
	for (size_t i = 0; i < section->n_places; i++)
		sheet->cpus[i] = section->places[i].cpu.domain[PMG_SCOPE_CPU];

	int r = add_events(&b);
	for (size_t c = group->metrics.first; r == 0 && c < pmg_span_end(group->metrics); c++)
		r = add_metric(&b, c);
	return r;
}

const struct pmg_part *sheet_covering_cell(const struct sheet *sheet, const struct sheet_row *row,
					   size_t column)
{
	const struct pmg_breakdown *parts = row->parts;

	if (row->cells[column] || !parts)
		return row->cells[column];
	for (size_t i = 0; i < parts->n_domains; i++)
		if (parts->domains[i].id == pmg_place_id(&sheet->places[column], parts->scope))
			return row->cells[parts->domains[i].place];
	return NULL;
}

void sheet_clear(struct sheet *sheet)
{
	free(sheet->events.items);
	free(sheet->metrics.items);
	pmg_arena_clear(&sheet->arena);
	*sheet = (struct sheet){ 0 };
}
