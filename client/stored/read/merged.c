/* A merged result. It has no readings and no formulas, so its numbers are taken as they are. */
#include <string.h>

#include "client/stored/read/read.h"

#define OLD_RULE                                                                                      \
	"release 0.1.0 merged this job, and took its rates over the mean time of hosts and threads; " \
	"merge the ranks' own files again for the true ones"

static const char *kept_text(struct pmg_result *result, const json_t *object, const char *key)
{
	return pmg_arena_text(&result->arena, pmg_text_of(object, key));
}

struct pmg_numbers *pmg_read_totals(struct document *document, const json_t *totals,
				    struct pmg_result *result, struct pmg_section *section)
{
	const struct pmg_schema *schema = result->schema;
	struct pmg_numbers *numbers;

	if (!PMG_ARENA_ARRAY(&result->arena, numbers, 1) ||
	    !PMG_ARENA_ARRAY(&result->arena, numbers->totals, schema->n_columns) ||
	    !PMG_ARENA_ARRAY(&result->arena, numbers->parts, schema->n_columns)) {
		pmg_document_lacks_memory(document);
		return NULL;
	}
	for (size_t i = 0; i < schema->n_columns; i++) {
		const struct pmg_column *column = &schema->columns[i];
		const json_t *total = pmg_total_at(totals, i);
		const char *name = pmg_text_of(total, column->is_metric ? "name" : "event");

		if (strcmp(name, column->name) != 0)
			pmg_document_reject(document, "totals");
		numbers->totals[i] = pmg_need_number(document, total, column, result);
		numbers->parts[i].scope = column->scope;
	}
	section->stored = numbers;
	return numbers;
}

/* Some of its evidence was in the readings, so a verdict stands as it was stored. */
static void read_verdict(const json_t *owner, struct pmg_result *result,
			 struct pmg_numbers *numbers)
{
	const json_t *verdict = json_object_get(owner, "verdict");

	if (!verdict || !numbers)
		return;
	numbers->stored_bound = kept_text(result, verdict, "bound");
	numbers->stored_verdict = kept_text(result, verdict, "text");
}

/* The "values" of a host or a rank. */
static void read_values(struct document *document, const json_t *json, struct pmg_result *result,
			struct pmg_number *totals)
{
	const json_t *values = pmg_need_list(document, json, "values");

	for (size_t i = 0; totals && i < result->schema->n_columns; i++)
		totals[i] = pmg_need_number(document, json_array_get(values, i),
					    &result->schema->columns[i], result);
}

static void read_hosts(struct document *document, struct pmg_result *result,
		       struct pmg_numbers *numbers)
{
	struct pmg_number *totals PMG_AUTO_FREE = NULL;
	size_t n_totals = 0;
	const json_t *json;

	while ((json = pmg_document_item(document, LIST_HOSTS))) {
		struct pmg_host *host = pmg_result_add_host(result, pmg_text_of(json, "host"));
		struct pmg_number *of_host =
			PMG_EXTEND(totals, n_totals, result->schema->n_columns);

		if (!host || !of_host) {
			pmg_document_lacks_memory(document);
			return;
		}
		host->n_ranks = pmg_whole_of(json, "ranks");
		host->seconds = pmg_need_seconds(document, json, "seconds");
		read_values(document, json, result, of_host);
	}
	if (!totals)
		pmg_document_reject(document, "hosts");
	else if (PMG_ARENA_ARRAY(&result->arena, numbers->host_totals, n_totals))
		memcpy(numbers->host_totals, totals, n_totals * sizeof(*totals));
}

/* They come host by host. @columns are those that the list's "index" counts within. */
static void read_boxes(struct document *document, enum long_list list, struct pmg_span columns,
		       struct pmg_result *result, struct pmg_numbers *numbers)
{
	uint32_t host = 0;
	const json_t *json;

	while ((json = pmg_document_item(document, list))) {
		size_t column = columns.first + pmg_need_index(document, json, "index", columns.n);

		while (host < result->n_hosts &&
		       strcmp(result->hosts[host].name, pmg_text_of(json, "host")) != 0)
			host++;
		if (host == result->n_hosts)
			pmg_document_reject(document, "host");
		if (document->code)
			return;

		struct pmg_breakdown *parts = &numbers->parts[column];
		struct pmg_part *box = PMG_RESULT_APPEND(result, parts->boxes, parts->n_boxes);
		if (!box)
			return;
		*box = (struct pmg_part){
			pmg_need_number(document, json, &result->schema->columns[column], result),
			.host = host,
			.id = (uint32_t)pmg_need_whole(document, json, "id", INT32_MAX),
			.instance = (uint16_t)pmg_whole_of(json, "instance"),
			.counter = kept_text(result, json, "counter"),
		};
	}
}

static void read_parts(struct document *document, struct pmg_result *result,
		       struct pmg_numbers *numbers)
{
	const struct pmg_schema *schema = result->schema;

	read_boxes(document, LIST_COUNTS, pmg_schema_events(schema), result, numbers);
	read_boxes(document, LIST_METRICS, pmg_schema_metrics(schema), result, numbers);

	/* Now that their number is known, the result's arena takes the boxes over. */
	for (struct pmg_breakdown *parts = numbers->parts;
	     parts < numbers->parts + schema->n_columns; parts++) {
		struct pmg_part *boxes PMG_AUTO_FREE = parts->boxes;

		if (boxes && PMG_ARENA_ARRAY(&result->arena, parts->boxes, parts->n_boxes))
			memcpy(parts->boxes, boxes, parts->n_boxes * sizeof(*boxes));
	}
}

static void read_rank(struct document *document, const json_t *json, struct pmg_result *result)
{
	struct pmg_job *job = result->job;
	struct pmg_rank *rank = PMG_RESULT_APPEND(result, job->ranks, job->n_ranks);

	if (!rank)
		return;
	*rank = (struct pmg_rank){
		.number = -1,
		.host = pmg_need_index(document, json, "host_index", result->n_hosts),
		.file = kept_text(result, json, "file"),
		.cpus = kept_text(result, json, "cpus"),
		.unmeasured = kept_text(result, json, "unmeasured"),
		.seconds = pmg_need_seconds(document, json, "seconds"),
		.exit_status = (int)pmg_need_whole(document, json, "exit_status", 255),
	};
	if (json_is_number(json_object_get(json, "rank")))
		rank->number = (int64_t)pmg_need_whole(document, json, "rank", INT32_MAX);
	if (*rank->unmeasured)
		job->n_unmeasured++;
	PMG_ARENA_ARRAY(&result->arena, rank->totals, result->schema->n_columns);
	read_values(document, json, result, rank->totals);
}

static void read_region(struct document *document, const json_t *json, struct pmg_result *result)
{
	struct pmg_section *region = PMG_RESULT_APPEND(result, result->regions, result->n_regions);
	const json_t *visits = pmg_need_list(document, json, "visits");

	if (!region)
		return;
	*region = (struct pmg_section){
		.seconds = pmg_need_seconds(document, json, "seconds"),
		.name = kept_text(result, json, "name"),
		.pass = (unsigned)pmg_need_whole(document, json, "pass", WIRE_MAX_PASSES - 1),
		.pairs = { pmg_whole_of(json, "calls"), pmg_whole_of(json, "migrated"),
			   pmg_whole_of(json, "preempted"),
			   pmg_flag_of(json, "preempted_at_least") },
		.n_threads = pmg_whole_of(json, "threads"),
	};
	read_verdict(json, result, pmg_read_totals(document, json, result, region));

	for (size_t i = 0; i < json_array_size(visits); i++) {
		const json_t *item = json_array_get(visits, i);
		struct pmg_visit *visit =
			PMG_RESULT_APPEND(result, region->visits, region->n_visits);

		if (visit)
			*visit = (struct pmg_visit){
				pmg_need_index(document, item, "rank_index", result->job->n_ranks),
				pmg_whole_of(item, "calls"),
				pmg_need_seconds(document, item, "seconds"),
			};
	}
}

static void read_ranges(const json_t *list, struct pmg_result *result,
			struct pmg_rank_range **ranges, size_t *n)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *ends = json_array_get(list, i);
		struct pmg_rank_range *range = PMG_RESULT_APPEND(result, *ranges, *n);

		if (range)
			*range = (struct pmg_rank_range){
				json_integer_value(json_array_get(ends, 0)),
				json_integer_value(json_array_get(ends, 1))
			};
	}
}

static void read_job(const json_t *root, struct pmg_result *result)
{
	const json_t *merged = json_object_get(root, "merged");
	const json_t *work = json_object_get(root, "work");
	const json_t *warnings = json_object_get(merged, "warnings");
	const json_t *kinds = json_object_get(merged, "warning_kinds");
	struct pmg_job *job = result->job;

	job->work_is_known = work != NULL;
	job->command_seconds = pmg_real_of(work, "command_seconds");
	job->busy_seconds = pmg_real_of(work, "busy_seconds");
	job->n_cpus = pmg_whole_of(merged, "cpus");
	job->n_cores = pmg_whole_of(merged, "cores");
	job->n_sockets = pmg_whole_of(merged, "sockets");
	read_ranges(json_object_get(merged, "missing"), result, &job->missing, &job->n_missing);
	read_ranges(json_object_get(merged, "duplicates"), result, &job->duplicates,
		    &job->n_duplicates);
	for (size_t i = 0; i < json_array_size(warnings); i++)
		pmg_result_warn(result,
				(struct pmg_warning){
					.kind = json_string_value(json_array_get(kinds, i)),
					.text = json_string_value(json_array_get(warnings, i)) });
	if (!json_object_get(merged, "release") && (result->n_hosts > 1 || result->n_regions))
		pmg_result_warn(result, (struct pmg_warning){ .text = OLD_RULE });

	if (!PMG_ARENA_ARRAY(&result->arena, job->is_shared, result->schema->n_columns))
		return;
	for (size_t i = 0; i < result->schema->n_columns; i++) {
		const json_t *total = pmg_total_at(json_object_get(root, "totals"), i);

		job->is_shared[i] = pmg_flag_of(json_object_get(total, "over_ranks"), "shared");
	}
}

struct pmg_result *pmg_read_merged(struct document *document)
{
	const json_t *root = document->root, *totals = json_object_get(root, "totals"), *json;
	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) =
		pmg_read_description(document, root, pmg_read_names(document, totals));
	struct pmg_numbers *numbers =
		result ? pmg_read_totals(document, totals, result, &result->run) : NULL;

	if (!numbers)
		return NULL;
	read_verdict(root, result, numbers);
	result->job = calloc(1, sizeof(*result->job));
	if (!result->job) {
		pmg_document_lacks_memory(document);
		return NULL;
	}

	result->run.seconds = pmg_need_seconds(document, root, "seconds");
	result->exit_status = (int)pmg_need_whole(document, root, "exit_status", 255);
	read_hosts(document, result, numbers);
	read_parts(document, result, numbers);
	while ((json = pmg_document_item(document, LIST_RANKS)))
		read_rank(document, json, result);
	while ((json = pmg_document_item(document, LIST_REGION_TOTALS)))
		read_region(document, json, result);
	read_job(root, result);
	pmg_read_empty_pair(document, json_object_get(root, "merged"), result);

	if (result->arena.out_of_memory)
		pmg_document_lacks_memory(document);
	if (!result->job->n_ranks)
		pmg_document_reject(document, "ranks");
	return document->code ? NULL : PMG_TAKE(result);
}
