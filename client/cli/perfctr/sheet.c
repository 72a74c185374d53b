#include "client/cli/perfctr/sheet.h"

#include "client/source/daemon/lease.h"

#define NO_COLUMN SIZE_MAX
#define ANY_INSTANCE UINT32_MAX

struct builder {
	struct sheet *sheet;
	const struct pmg_selection *selection;
	const struct pmg_model *model;
	const struct pmg_group *group;
	const struct pmg_result *result;
	const struct pmg_result_group *spans;
	size_t *count_columns, *metric_columns; /* for each value of the result */
	struct pmg_span *counts;		/* for each event */
};

/* Columns */

/* A socket's value stands with the first of its CPUs. */
static size_t column_of(const struct pmg_selection *selection, const struct pmg_value *value)
{
	const struct pmg_domain *cpus = selection->domains[PMG_SCOPE_CPU];
	size_t scope = 0;

	while (scope < PMG_N_SCOPES && strcmp(value->scope, pmg_scope_names[scope]) != 0)
		scope++;
	if (scope == PMG_SCOPE_CPU)
		return (size_t)pmg_selection_find(selection, PMG_SCOPE_CPU, value->id);
	for (size_t i = 0; scope < PMG_N_SCOPES && i < selection->n_domains[PMG_SCOPE_CPU]; i++)
		if (cpus[i].cpu->domain[scope] == value->id)
			return i;
	return NO_COLUMN;
}

static void place_run(struct builder *b)
{
	const struct pmg_result *result = b->result;

	for (size_t i = 0; i < b->sheet->n_columns; i++)
		b->sheet->cpus[i] = pmg_selection_id(b->selection, PMG_SCOPE_CPU, i);
	for (size_t i = 0; i < result->n_counts; i++)
		b->count_columns[i] = column_of(b->selection, &result->counts[i].value);
	for (size_t i = 0; i < result->n_metrics; i++)
		b->metric_columns[i] = column_of(b->selection, &result->metrics[i]);
}

static void place_region(struct builder *b, const struct pmg_region_view *region)
{
	const struct pmg_result *result = b->result;

	memset(b->count_columns, 0xff, result->n_counts * sizeof(size_t));
	memset(b->metric_columns, 0xff, result->n_metrics * sizeof(size_t));
	for (size_t column = 0; column < b->sheet->n_columns; column++) {
		const struct pmg_entry *entry = &region->entries[column];

		b->sheet->cpus[column] = entry->tally->domain;
		/* A count begins with its value. */
		for (size_t i = 0; i < entry->counts.n; i++)
			b->count_columns[(struct pmg_count *)entry->counts.items[i] -
					 result->counts] = column;
		for (size_t i = 0; i < entry->metrics.n; i++)
			b->metric_columns[entry->metrics.items[i] - result->metrics] = column;
	}
}

/* Rows */

/* NULL if memory runs out. */
static struct sheet_row *add_row(const struct sheet *sheet, struct sheet_rows *rows,
				 const char *name, const char *counter)
{
	struct sheet_row *items = reallocarray(rows->items, rows->n + 1, sizeof(*items));
	if (!items)
		return NULL;

	struct sheet_row *row = &items[rows->n++];
	rows->items = items;
	*row = (struct sheet_row){ strdup(name), counter ? strdup(counter) : NULL,
				   calloc(sheet->n_columns + 1, sizeof(struct pmg_value *)) };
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

static bool is_in(const struct pmg_count *count, uint32_t instance)
{
	return instance == ANY_INSTANCE || count->instance == instance;
}

static const char *real_counter(const struct builder *b, size_t index, uint32_t instance)
{
	const struct pmg_count *counts = &b->result->counts[b->counts[index].first];

	for (size_t i = 0; i < b->counts[index].n; i++)
		if (is_in(&counts[i], instance) && *counts[i].value.counter)
			return counts[i].value.counter;
	return "-";
}

static void fill_event(const struct builder *b, struct sheet_row *row, size_t index,
		       uint32_t instance)
{
	static const struct pmg_value no_box = { .status = PMG_UNAVAILABLE,
						 .reason = "this chip lacks some of the boxes",
						 .note = "" };
	struct pmg_span span = b->counts[index];

	/* A socket without this box must not show 0. One count for all of its boxes has the reason.
	 */
	for (size_t i = span.first; i < span.first + span.n; i++) {
		const struct pmg_value *value = &b->result->counts[i].value;
		size_t column = b->count_columns[i];

		if (column != NO_COLUMN)
			row->cells[column] =
				row->cells[column] || pmg_value_has_number(value) ? &no_box : value;
	}
	for (size_t i = span.first; i < span.first + span.n; i++)
		if (is_in(&b->result->counts[i], instance) && b->count_columns[i] != NO_COLUMN)
			row->cells[b->count_columns[i]] = &b->result->counts[i].value;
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
		counter = counter ?: fixed_counter(name) ?: real_counter(b, index, instance);
	}

	struct sheet_row *row = add_row(b->sheet, &b->sheet->events, name, counter);
	if (!row)
		return -ENOMEM;
	fill_event(b, row, index, instance);
	return 0;
}

/* The events from @first to before @end are of one unit, and are listed box by box. */
static int add_boxes(const struct builder *b, size_t first, size_t end)
{
	enum pmg_unit_id id = b->group->events.items[first].unit;
	const struct pmg_unit *unit = &b->selection->machine->pmu.units[id];
	const struct pmg_count *counts = &b->result->counts[b->counts[first].first];
	uint32_t n_boxes = (id == PMG_UNIT_IMC ? perfctr_channels(b->model) : 0) ?: 1;
	int r = 0;

	for (size_t i = 0; i < b->counts[first].n; i++)
		if (counts[i].instance >= n_boxes && !counts[i].lacking)
			n_boxes = counts[i].instance + 1;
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
static int add_merge(const struct builder *b)
{
	const char *counter = perfctr_merge_at(b->model, b->group, b->sheet->events.n);

	return !counter || add_row(b->sheet, &b->sheet->events, "MERGE", counter) ? 0 : -ENOMEM;
}

static int add_events(const struct builder *b)
{
	const struct pmg_event_list *events = &b->group->events;
	struct pmg_span all = b->spans->counts;
	int r = 0;

	for (size_t i = all.first; i < all.first + all.n; i++) {
		struct pmg_span *span = &b->counts[b->result->counts[i].event];
		if (!span->n++)
			span->first = i;
	}
	for (size_t i = 0, end; r == 0 && i < events->count; i = end) {
		end = i + 1;
		if (!is_spread(b, i)) {
			r = add_event(b, i, ANY_INSTANCE, NULL) ?: add_merge(b);
			continue;
		}
		while (end < events->count && is_spread(b, end) &&
		       events->items[end].unit == events->items[i].unit)
			end++;
		r = add_boxes(b, i, end);
	}
	return r;
}

static int add_metrics(const struct builder *b)
{
	const struct pmg_value *values = b->result->metrics;
	size_t at = b->spans->metrics.first, end = at + b->spans->metrics.n;

	for (size_t i = 0; i < b->group->n_metrics; i++) {
		const struct pmg_group_metric *metric = &b->group->metrics[i];
		char *name PMG_AUTO_FREE = NULL;

		if (asprintf(&name, *metric->unit ? "%s [%s]" : "%s", metric->name, metric->unit) <
		    0) {
			name = NULL;
			return -ENOMEM;
		}
		struct sheet_row *row = add_row(b->sheet, &b->sheet->metrics, name, NULL);
		if (!row)
			return -ENOMEM;
		for (; at < end && strcmp(values[at].name, metric->name) == 0 &&
		       strcmp(values[at].unit, metric->unit) == 0;
		     at++) {
			size_t column = b->metric_columns[at];
			if (column != NO_COLUMN && row->cells[column])
				break; /* the next metric has the same name */
			if (column != NO_COLUMN)
				row->cells[column] = &values[at];
		}
	}
	return 0;
}

int sheet_make(struct sheet *sheet, const struct pmg_report *report,
	       const struct pmg_region_view *region, size_t index)
{
	const struct pmg_selection *selection = report->lease->selection;
	const struct pmg_result *result = region ? region->result : report->result;
	size_t number = index + (region ? region->sum.pass : 0);
	const struct pmg_group *group = report->lease->groups[number];
	size_t n_columns = region ? region->sum.n_entries : selection->n_domains[PMG_SCOPE_CPU];

	*sheet = (struct sheet){ group->name, number + 1, n_columns,
				 calloc(n_columns + 1, sizeof(*sheet->cpus)) };
	size_t *columns PMG_AUTO_FREE =
		calloc(result->n_counts + result->n_metrics + 1, sizeof(*columns));
	struct pmg_span *counts PMG_AUTO_FREE = calloc(group->events.count + 1, sizeof(*counts));
	if (!sheet->cpus || !columns || !counts)
		return -ENOMEM;

	struct builder b = {
		.sheet = sheet,
		.selection = selection,
		.model = selection->machine->pmu.model,
		.group = group,
		.result = result,
		.spans = &result->groups[index],
		.count_columns = columns,
		.metric_columns = columns + result->n_counts,
		.counts = counts,
	};
	if (region)
		place_region(&b, region);
	else
		place_run(&b);
	return add_events(&b) ?: add_metrics(&b);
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
