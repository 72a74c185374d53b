/* The result of one run, from its description and its readings. Its numbers are not read. */
#include <string.h>

#include "client/result/empty_pair.h"
#include "client/result/notes.h"
#include "client/stored/read/read.h"
#include "client/stored/stored.h"

#define MOST_NS ((uint64_t)1 << 62)

/* Readings */

/* Release 0.1.0 had only the sentence, and had it beside the count. */
static uint16_t read_notes(const json_t *count, const json_t *json)
{
	uint16_t notes = 0;

	for (enum pmg_note note = 0; note < PMG_N_READING_NOTES; note++)
		if (pmg_flag_of(json, pmg_note_name(note)) ||
		    strcmp(pmg_text_of(count, "note"), pmg_note_text(note)) == 0)
			notes |= PMG_NOTE_BIT(note);
	return notes;
}

static void read_reading(struct document *document, const json_t *json, struct pmg_reading *reading)
{
	reading->pass = (uint8_t)pmg_need_whole(document, json, "pass", WIRE_MAX_PASSES - 1);
	reading->fault = (uint8_t)pmg_fault_of(json);
	reading->wall_ns = pmg_need_whole(document, json, "enabled_ns", MOST_NS);
	reading->enabled_ns = reading->wall_ns;
	reading->end_ns = pmg_whole_of(json, "end_ns");
	if (reading->end_ns > MOST_NS || (reading->end_ns && reading->end_ns < reading->wall_ns))
		pmg_document_reject(document, "end_ns");
	if (!json_object_get(json, "raw")) {
		reading->status = pmg_flag_of(json, "disturbed") ? PMG_DISTURBED : PMG_UNAVAILABLE;
		return;
	}

	reading->raw = pmg_need_whole(document, json, "raw", INT64_MAX);
	reading->running_ns = pmg_need_whole(document, json, "running_ns", MOST_NS);
	if (json_object_get(json, "threads_enabled_ns")) {
		reading->enabled_ns = pmg_need_whole(document, json, "threads_enabled_ns", MOST_NS);
		reading->running_ns = pmg_need_whole(document, json, "threads_running_ns", MOST_NS);
	}
	/* A tool that rounds large numbers spoils these, and a merge then does without them. */
	reading->total = pmg_whole_of(json, "to");
	if (reading->total == pmg_whole_of(json, "from") + reading->raw)
		reading->tally = pmg_whole_of(json, "tally");
}

/* Release 0.1.0 stored no readings where there was no daemon, but only the count's reason. */
static void read_count(struct document *document, const json_t *count, struct pmg_reading box,
		       struct pmg_result *result, struct pmg_section *section)
{
	const json_t *readings = json_object_get(count, "readings");
	bool has_readings = json_array_size(readings) > 0;

	if (!has_readings && result->schema->columns[box.column].scope != PMG_SCOPE_ALL)
		pmg_document_reject(document, "readings");
	if (has_readings)
		box.instance = (uint16_t)pmg_need_whole(document, count, "instance", UINT16_MAX);
	box.is_lacking = pmg_flag_of(count, "lacking");
	box.scale = pmg_real_of(count, "scale");
	box.counter_name = pmg_kept_text(result, count, "counter");

	for (size_t i = 0; i < (json_array_size(readings) ?: 1); i++) {
		const json_t *json = has_readings ? json_array_get(readings, i) : count;
		struct pmg_reading *reading =
			PMG_RESULT_APPEND(result, section->readings, section->n_readings);

		if (!reading)
			return;
		*reading = box;
		reading->reason = pmg_kept_text(result, json, "reason");
		reading->notes = read_notes(count, json);
		if (has_readings)
			read_reading(document, json, reading);
		else
			reading->status = PMG_UNAVAILABLE;
	}
}

/* The first place in a domain. A CPU has only one, and that mostly follows the @last one. */
static uint32_t find_place(struct document *document, const struct pmg_section *run, unsigned scope,
			   uint64_t id, uint32_t last)
{
	size_t from = scope == PMG_SCOPE_CPU ? last : 0;

	for (size_t i = 0; i < run->n_places; i++) {
		size_t index = (from + i) % run->n_places;

		if (pmg_place_has_scope(&run->places[index], scope) &&
		    pmg_place_id(&run->places[index], scope) == id)
			return (uint32_t)index;
	}
	pmg_document_reject(document, "id");
	return 0;
}

static void check_section(struct document *document, const struct pmg_result *result,
			  const struct pmg_section *section, const char *key)
{
	int r = result->arena.out_of_memory ? -ENOMEM : 0;

	if (r == 0 && !document->code)
		r = pmg_section_check(result, section);
	if (r == -ENOMEM)
		pmg_document_lacks_memory(document);
	else if (r < 0)
		pmg_document_reject(document, key);
}

/* @box is the count before this one, which is the @n-th. */
static void read_next_count(struct document *document, const json_t *count, size_t n,
			    struct pmg_reading *box, struct pmg_result *result,
			    struct pmg_section *run)
{
	const struct pmg_schema *schema = result->schema;

	box->column = (uint32_t)n;
	if (json_object_get(count, "index") || n >= schema->n_events)
		box->column = (uint32_t)pmg_need_index(document, count, "index", schema->n_events);
	box->place = find_place(document, &result->run, schema->columns[box->column].scope,
				pmg_whole_of(count, "id"), box->place);
	read_count(document, count, *box, result, run);
}

void pmg_read_counts(struct document *document, struct pmg_result *result, struct pmg_section *run)
{
	struct pmg_reading box = { 0 };
	const json_t *item;

	for (size_t n = 0; (item = pmg_document_item(document, LIST_COUNTS)); n++) {
		if (!json_object_get(item, "n")) {
			read_next_count(document, item, n, &box, result, run);
			continue;
		}

		size_t n_boxes = pmg_need_n_boxes(document, item);
		for (size_t i = 0; i < n_boxes && !document->code; i++) {
			json_auto_t *count = pmg_box_of_column(document, item, i);

			read_next_count(document, count, n, &box, result, run);
		}
	}
	pmg_section_sort(run);
}

/* Regions */

static struct pmg_place read_thread(struct document *document, const json_t *entry,
				    const struct pmg_result *result)
{
	struct pmg_place place = {
		.kind = PMG_PLACE_ANY_CPU,
		.thread = (uint32_t)pmg_need_whole(document, entry, "thread", INT32_MAX),
		.pid = (uint32_t)pmg_whole_of(entry, "pid"),
		.pairs = {
			.calls = pmg_need_whole(document, entry, "calls", INT64_MAX),
			.migrated = pmg_whole_of(entry, "migrated"),
			.preempted = pmg_whole_of(entry, "preempted"),
			.is_unwatched = json_is_null(json_object_get(entry, "preempted")),
		},
		.seconds = pmg_need_seconds(document, entry, "seconds"),
	};

	if (json_object_get(entry, "last_ns")) {
		place.first_ns = (int64_t)pmg_need_whole(document, entry, "first_ns", MOST_NS / 4);
		place.last_ns = (int64_t)pmg_need_whole(document, entry, "last_ns", MOST_NS / 4);
	}
	if (pmg_result_follows_threads(result))
		return place;

	uint32_t number = (uint32_t)pmg_need_whole(document, entry, "cpu", INT32_MAX);
	const struct pmg_host_cpu *cpu = pmg_host_cpu(result->hosts, number);
	place.kind = cpu && cpu->is_measured ? PMG_PLACE_CPU : PMG_PLACE_UNMEASURED_CPU;
	place.cpu.domain[PMG_SCOPE_CPU] = number;
	if (place.kind == PMG_PLACE_CPU)
		place.cpu = cpu->cpu;
	return place;
}

/* The entries of a region are neighbours. NULL if memory runs out. */
static struct pmg_section *region_of(struct document *document, const json_t *entry,
				     struct pmg_result *result)
{
	const char *name = pmg_need_text(document, entry, "name");
	unsigned pass = (unsigned)pmg_need_index(document, entry, "pass", result->markers.n_passes);
	struct pmg_section *region =
		result->n_regions ? &result->regions[result->n_regions - 1] : NULL;

	if (region && region->pass == pass && strcmp(region->name, name) == 0)
		return region;
	region = PMG_RESULT_APPEND(result, result->regions, result->n_regions);
	if (region) {
		region->name = pmg_arena_text(&result->arena, name);
		region->pass = pass;
	}
	return region;
}

static void read_entry(struct document *document, const json_t *entry, struct pmg_result *result)
{
	const struct pmg_schema *schema = result->schema;
	const json_t *counts = pmg_need_list(document, entry, "counts");
	struct pmg_section *region = region_of(document, entry, result);
	struct pmg_place *place =
		region ? PMG_RESULT_APPEND(result, region->places, region->n_places) : NULL;

	if (!place)
		return;
	*place = read_thread(document, entry, result);

	/* Where groups take turns, a region numbers its events within its own. */
	size_t first = schema->groups[pmg_section_groups(result, region).first].events.first;
	for (size_t i = 0; i < json_array_size(counts); i++) {
		const json_t *count = json_array_get(counts, i);
		size_t index = pmg_need_index(document, count, "index", schema->n_events - first);
		const struct pmg_reading box = { (uint32_t)(first + index),
						 (uint32_t)(region->n_places - 1) };

		read_count(document, count, box, result, region);
	}
}

static void read_regions(struct document *document, struct pmg_result *result)
{
	const json_t *entry;

	while ((entry = pmg_document_item(document, LIST_REGIONS)))
		read_entry(document, entry, result);
	for (size_t i = 0; i < result->n_regions && !document->code; i++) {
		pmg_section_sort(&result->regions[i]);
		check_section(document, result, &result->regions[i], "regions");
		if (!document->code && pmg_region_sum_up(&result->regions[i], result->schema) < 0)
			pmg_document_lacks_memory(document);
	}
}

/* The run */

static void read_warnings(const json_t *list, bool are_of_markers, struct pmg_result *result)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *json = json_array_get(list, i);
		const struct pmg_warning warning = { pmg_text_of(json, "kind"),
						     pmg_whole_of(json, "count"),
						     pmg_text_of(json, "text"), are_of_markers };

		/* That one was about an earlier report of this run, and not about the run. */
		if (strcmp(warning.kind, PMG_OTHER_RANKS_WARNING) != 0)
			pmg_result_warn(result, warning);
	}
}

void pmg_read_empty_pair(struct document *document, const json_t *object, struct pmg_result *result)
{
	const json_t *pair = json_object_get(object, "empty_pair");

	if (!pair)
		return;
	pmg_empty_pair_add_time(result, pmg_need_seconds(document, pair, "seconds"));

	const json_t *counts = pmg_need_list(document, pair, "counts");
	for (size_t i = 0; i < json_array_size(counts); i++) {
		const json_t *count = json_array_get(counts, i);
		size_t event = pmg_need_index(document, count, "index", result->schema->n_events);

		if (!json_is_number(json_object_get(count, "value")))
			pmg_document_reject(document, "value");
		if (!document->code)
			pmg_empty_pair_add_count(result, event, pmg_real_of(count, "value"));
	}
}

static void read_markers(struct document *document, const json_t *json, struct pmg_result *result)
{
	struct pmg_markers *markers = &result->markers;

	markers->were_asked_for = true;
	markers->were_active = true;
	markers->path = pmg_kept_text(result, json, "path");
	markers->text = pmg_kept_text(result, json, "text");
	if (pmg_whole_of(json, "passes"))
		markers->n_passes =
			(unsigned)pmg_need_whole(document, json, "passes", result->schema->n_groups)
				?: 1;
	read_warnings(json_object_get(json, "warnings"), true, result);
	pmg_read_empty_pair(document, json, result);
}

static void read_work(struct document *document, const json_t *json, struct pmg_host *host)
{
	const json_t *busy = pmg_need_list(document, json, "busy_ms");

	host->work = (struct pmg_work){
		.is_known = true,
		.is_of_cpus = strcmp(pmg_text_of(json, "subject"), "cpus") == 0,
		.command_seconds = pmg_real_of(json, "command_seconds"),
	};
	if (json_array_size(busy) != host->n_cpus)
		pmg_document_reject(document, "busy_ms");
	for (size_t i = 0; i < host->n_cpus; i++) {
		host->cpus[i].least_busy = json_number_value(json_array_get(busy, i)) / 1e3;
		host->cpus[i].most_busy = host->cpus[i].least_busy;
	}
}

struct pmg_result *pmg_read_run(struct document *document)
{
	const json_t *root = document->root;
	struct pmg_result *result =
		pmg_read_setting(document, root, json_object_get(root, "totals"));

	if (!result)
		return NULL;
	struct pmg_host *host = result->hosts;
	result->exit_status = (int)pmg_need_whole(document, root, "exit_status", 255);
	result->run.seconds = pmg_need_seconds(document, root, "seconds");
	host->seconds = result->run.seconds;
	if (json_object_get(root, "end_ns"))
		host->end_ns = pmg_need_whole(document, root, "end_ns", MOST_NS);
	host->n_passes = (unsigned)pmg_need_whole(document, root, "passes", WIRE_MAX_PASSES);
	if (pmg_flag_of(root, "replayed"))
		host->n_runs = (unsigned)pmg_need_whole(document, root, "runs", WIRE_MAX_PASSES);
	if (json_object_get(root, "work"))
		read_work(document, json_object_get(root, "work"), host);
	if (json_object_get(root, "markers"))
		read_markers(document, json_object_get(root, "markers"), result);
	read_warnings(json_object_get(root, "warnings"), false, result);

	pmg_read_counts(document, result, &result->run);
	check_section(document, result, &result->run, "counts");
	read_regions(document, result);
	return pmg_unless_faulty(document, result);
}
