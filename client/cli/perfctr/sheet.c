#include "client/cli/perfctr/sheet.h"

#define ANY_INSTANCE UINT32_MAX

/* The sheet has a column for each place of the section. */
struct builder {
	struct sheet *sheet;
	const struct pmg_selection *selection;
	const struct pmg_model *model;
	const struct pmg_group *group;
	const struct pmg_numbers *numbers;
	const struct pmg_breakdown *events; /* for each of the group's */
};

/* NULL if memory runs out. */
static struct sheet_row *add_row(const struct sheet *sheet, struct sheet_rows *rows,
				 const char *name, const char *counter)
{
	struct sheet_row *row = PMG_APPEND(rows->items, rows->n);

	if (!row)
		return NULL;
	*row = (struct sheet_row){ strdup(name), counter ? strdup(counter) : NULL,
				   calloc(sheet->n_columns + 1, sizeof(struct pmg_number *)) };
	return row->name && row->cells && (row->counter || !counter) ? row : NULL;
}

static bool has_label(const struct pmg_event *event)
{
	return strcmp(event->label, event->name) != 0;
}

/* Whether the event stands for every box of its unit, and so gets a row for each. */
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
	return instance == ANY_INSTANCE || box->instance == instance;
}

static const char *real_counter(const struct pmg_breakdown *event, uint32_t instance)
{
	for (size_t i = 0; i < event->n_boxes; i++)
		if (is_in(&event->boxes[i], instance) && *event->boxes[i].counter)
			return event->boxes[i].counter;
	return "-";
}

static void fill_event(struct sheet_row *row, const struct pmg_breakdown *event, uint32_t instance)
{
	static const struct pmg_number no_box = { .status = PMG_UNAVAILABLE,
						  .reason = "this chip lacks some of the boxes",
						  .note = "" };
	const struct pmg_part *end = event->boxes + event->n_boxes;

	/* A socket without this box must not show 0. One count for all its boxes has the reason. */
	for (const struct pmg_part *box = event->boxes; box < end; box++) {
		bool tells_why = !row->cells[box->place] && !pmg_has_number(&box->number);

		row->cells[box->place] = tells_why ? &box->number : &no_box;
	}
	for (const struct pmg_part *box = event->boxes; box < end; box++)
		if (is_in(box, instance))
			row->cells[box->place] = &box->number;
}

/* @counter is the row's label, or NULL for the one that the event has. */
static int add_event(const struct builder *b, size_t index, uint32_t instance, const char *counter)
{
	const struct pmg_event *event = &b->group->events.items[index];
	char name[PERFCTR_NAME_SIZE];

	if (has_label(event)) {
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(event->name, ":"), event->name);
		counter = event->label;
	} else {
		perfctr_event_name(b->model, event->name, name);
		counter = counter ?: fixed_counter(name) ?: real_counter(&b->events[index], instance);
	}

	struct sheet_row *row = add_row(b->sheet, &b->sheet->events, name, counter);
	if (!row)
		return -ENOMEM;
	fill_event(row, &b->events[index], instance);
	return 0;
}

/* The events from @first to before @end are of one unit, and are listed box by box. */
static int add_boxes(const struct builder *b, size_t first, size_t end)
{
	enum pmg_unit_id id = b->group->events.items[first].unit;
	const struct pmg_unit *unit = &b->selection->machine->pmu.units[id];
	const struct pmg_part *boxes = b->events[first].boxes;
	uint32_t n_boxes = (id == PMG_UNIT_IMC ? perfctr_channels(b->model) : 0) ?: 1;
	int r = 0;

	for (size_t i = 0; i < b->events[first].n_boxes; i++)
		if (boxes[i].instance >= n_boxes && !boxes[i].is_lacking)
			n_boxes = boxes[i].instance + 1U;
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

	for (size_t i = 0; i < events->n_merges; i++)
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
		if (!is_spread(b, i)) {
			r = add_event(b, i, ANY_INSTANCE, NULL) ?: add_merges(b, end);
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
	const struct pmg_breakdown *parts = &b->numbers->parts[index];
	char *name;

	if (asprintf(&name, *column->unit ? "%s [%s]" : "%s", column->name, column->unit) < 0)
		return -ENOMEM;
	struct sheet_row *row = add_row(b->sheet, &b->sheet->metrics, name, NULL);
	free(name);
	if (!row)
		return -ENOMEM;

	for (size_t i = 0; i < parts->n_domains; i++)
		row->cells[parts->domains[i].place] = &parts->domains[i].number;
	if (is_rate(column))
		row->total = &b->numbers->totals[index];
	return 0;
}

int sheet_make(struct sheet *sheet, const struct pmg_lease *lease,
	       const struct pmg_numbers *numbers, size_t index)
{
	const struct pmg_schema_group *group = &numbers->result->schema->groups[index];
	const struct pmg_section *section = numbers->section;
	const struct builder b = {
		.sheet = sheet,
		.selection = lease->selection,
		.model = lease->selection->machine->pmu.model,
		.group = lease->groups[index],
		.numbers = numbers,
		.events = &numbers->parts[group->events.first],
	};

	*sheet = (struct sheet){ group->name, index + 1, section->n_places,
				 calloc(section->n_places + 1, sizeof(*sheet->cpus)) };
	if (!sheet->cpus)
		return -ENOMEM;
	for (size_t i = 0; i < section->n_places; i++)
		sheet->cpus[i] = section->places[i].cpu.domain[PMG_SCOPE_CPU];

	int r = add_events(&b);
	for (size_t c = group->metrics.first; r == 0 && c < pmg_span_end(group->metrics); c++)
		r = add_metric(&b, c);
	return r;
}

static void clear_rows(struct sheet_rows *rows)
{
	for (size_t i = 0; i < rows->n; i++) {
		free(rows->items[i].name);
		free(rows->items[i].counter);
		free(rows->items[i].cells);
	}
	free(rows->items);
}

void sheet_clear(struct sheet *sheet)
{
	clear_rows(&sheet->events);
	clear_rows(&sheet->metrics);
	free(sheet->cpus);
	*sheet = (struct sheet){ 0 };
}
