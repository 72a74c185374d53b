/* The values of single CPUs and boxes, with the readings that they were made from. */
#include <math.h>

#include "client/report/json/json.h"
#include "client/report/syntax/json_columns.h"
#include "client/result/notes.h"

/* The boxes of one column. */
struct boxes {
	const struct pmg_numbers *numbers;
	size_t column;
	size_t index; /* where groups take turns, a region numbers its events within its own */
	size_t pass;  /* which of each box's readings is being written */
};

/* Perf extrapolates by its threads' times, and these are not the time that rates are over. */
static void put_times(struct pmg_json *json, const struct pmg_reading *reading)
{
	if (reading->enabled_ns == reading->wall_ns) {
		pmg_json_unsigned(json, "running_ns", reading->running_ns);
		return;
	}

	double share = (double)reading->running_ns / fmax((double)reading->enabled_ns, 1);
	pmg_json_unsigned(json, "running_ns", (uint64_t)(share * (double)reading->wall_ns));
	if (share != 1 || !reading->wall_ns) {
		pmg_json_unsigned(json, "threads_enabled_ns", reading->enabled_ns);
		pmg_json_unsigned(json, "threads_running_ns", reading->running_ns);
	}
}

static void put_reading(struct pmg_json *json, const void *context, size_t box)
{
	const struct boxes *boxes = context;
	const struct pmg_breakdown *parts = &boxes->numbers->parts[boxes->column];
	const struct pmg_reading *reading = &parts->boxes[box].readings[boxes->pass];

	pmg_json_unsigned(json, "pass", reading->pass);
	pmg_json_unsigned(json, "enabled_ns", reading->wall_ns);
	if (reading->end_ns)
		pmg_json_unsigned(json, "end_ns", reading->end_ns);
	if (reading->status == PMG_OK) {
		pmg_json_unsigned(json, "raw", reading->raw);
		put_times(json, reading);
	}
	pmg_json_flag(json, "disturbed", reading->status == PMG_DISTURBED);
	if (reading->status == PMG_OK && reading->tally) {
		pmg_json_unsigned(json, "tally", reading->tally);
		pmg_json_unsigned(json, "from", reading->total - reading->raw);
		pmg_json_unsigned(json, "to", reading->total);
	}
	pmg_json_optional(json, "reason", reading->reason);
	pmg_json_optional(json, "fault", pmg_fault_name(reading->fault));
	pmg_json_note_flags(json, reading->notes);
}

void pmg_json_part(struct pmg_json *json, const struct pmg_schema *schema, size_t column,
		   unsigned scope, const struct pmg_part *part)
{
	pmg_json_column(json, pmg_group_name(schema, column), &schema->columns[column]);
	if (!schema->columns[column].is_metric)
		pmg_json_string(json, "counter", part->counter);
	pmg_json_string(json, "scope", pmg_scope_name(scope));
	pmg_json_unsigned(json, "id", part->id);
	pmg_json_number(json, &part->number);
	pmg_json_topdown(json, schema, column, &part->number);
}

static void put_box(struct pmg_json *json, const void *context, size_t box)
{
	const struct boxes *boxes = context;
	const struct pmg_schema *schema = boxes->numbers->result->schema;
	const struct pmg_breakdown *parts = &boxes->numbers->parts[boxes->column];
	const struct pmg_part *part = &parts->boxes[box];

	pmg_json_part(json, schema, boxes->column, parts->scope, part);
	if (schema->columns[boxes->column].is_metric)
		return;
	pmg_json_unsigned(json, "index", boxes->index);
	pmg_json_unsigned(json, "instance", part->instance);
	pmg_json_flag(json, "lacking", part->is_lacking);
	if (part->n_readings && part->readings->scale != 0)
		pmg_json_real(json, "scale", part->readings->scale);
}

/* A metric has no readings. Nor has a mean of runs, or a socket's sum. */
static void put_row(struct pmg_json *json, struct boxes boxes, size_t box)
{
	size_t n_readings = boxes.numbers->parts[boxes.column].boxes[box].n_readings;

	pmg_json_row(json);
	put_box(json, &boxes, box);
	if (n_readings) {
		pmg_json_list(json, "readings");
		for (boxes.pass = 0; boxes.pass < n_readings; boxes.pass++) {
			pmg_json_object(json, NULL);
			put_reading(json, &boxes, box);
			pmg_json_end(json);
		}
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_rows(struct pmg_json *json, const char *key, const struct pmg_numbers *numbers,
		     struct pmg_span columns, uint32_t place)
{
	pmg_json_line(json);
	pmg_json_list(json, key);
	for (size_t c = columns.first; c < pmg_span_end(columns); c++) {
		struct pmg_span shown = { 0, numbers->parts[c].n_boxes };

		if (place != PMG_ALL_PLACES)
			shown = pmg_boxes_of_place(&numbers->parts[c], place);
		for (size_t i = shown.first; i < pmg_span_end(shown); i++)
			put_row(json, (struct boxes){ numbers, c, c - columns.first }, i);
	}
	pmg_json_end(json);
}

void pmg_json_boxes(struct pmg_json *json, const struct pmg_numbers *numbers, uint32_t place)
{
	put_rows(json, "counts", numbers, pmg_counted_events(numbers), place);
	put_rows(json, "metrics", numbers, pmg_counted_metrics(numbers), place);
}

/* On one host, all boxes of an event have readings of the same passes. */
static int put_column(struct pmg_json *json, struct boxes boxes)
{
	const struct pmg_breakdown *parts = &boxes.numbers->parts[boxes.column];
	size_t n_readings = parts->n_boxes ? parts->boxes->n_readings : 0;

	pmg_json_row(json);
	pmg_json_unsigned(json, "n", parts->n_boxes);
	int r = pmg_json_columns(json, put_box, &boxes, parts->n_boxes);
	if (n_readings) {
		pmg_json_list(json, "readings");
		for (boxes.pass = 0; boxes.pass < n_readings && r == 0; boxes.pass++) {
			pmg_json_object(json, NULL);
			r = pmg_json_columns(json, put_reading, &boxes, parts->n_boxes);
			pmg_json_end(json);
		}
		pmg_json_end(json);
	}
	pmg_json_end(json);
	return r;
}

static int put_columns(struct pmg_json *json, const char *key, const struct pmg_numbers *numbers,
		       struct pmg_span columns)
{
	int r = 0;

	pmg_json_list(json, key);
	for (size_t c = columns.first; c < pmg_span_end(columns) && r == 0; c++)
		r = put_column(json, (struct boxes){ numbers, c, c - columns.first });
	pmg_json_end(json);
	return r;
}

int pmg_json_boxes_in_columns(struct pmg_json *json, const struct pmg_numbers *numbers)
{
	return put_columns(json, "counts", numbers, pmg_counted_events(numbers))
		       ?: put_columns(json, "metrics", numbers, pmg_counted_metrics(numbers));
}
