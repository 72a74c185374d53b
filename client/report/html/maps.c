/* The columns and regions, with the values for each rank and CPU that the heat map draws. */
#include <math.h>

#include "client/report/html/data.h"

/* What goes past this keeps its totals, but is left out of the heat map. */
#define MAX_CELLS 1000000

struct maps {
	struct pmg_page *page;
	struct pmg_json *json;
	const struct pmg_result *result;
	size_t n_cells, n_left_out;
};

static bool find_room(struct maps *maps, size_t n_cells)
{
	bool fits = maps->n_cells + n_cells <= MAX_CELLS;

	if (fits)
		maps->n_cells += n_cells;
	else
		maps->n_left_out++;
	return fits;
}

/* The number of the list that names these boxes: "3", or where a domain has several, "0 MBOX2C0".
 */
static size_t number_domains(struct pmg_page *page, const struct pmg_breakdown *parts,
			     struct pmg_span span)
{
	char *list PMG_AUTO_FREE = NULL;
	size_t size;
	struct pmg_json json = { open_memstream(&list, &size), PMG_JSON_IN_HTML };

	if (!json.out) {
		page->arena.out_of_memory = true;
		return 0;
	}
	pmg_json_list(&json, NULL);
	for (size_t i = 0; i < span.n; i++) {
		const struct pmg_part *box = &parts->boxes[span.first + i];
		bool has_sibling =
			(i && box[-1].id == box->id) || (i + 1 < span.n && box[1].id == box->id);
		char name[64];

		snprintf(name, sizeof(name), has_sibling ? "%u %s" : "%u", box->id, box->counter);
		pmg_json_string(&json, NULL, name);
	}
	pmg_json_end(&json);

	bool is_whole = !ferror(json.out);
	if (fclose(json.out) == 0 && is_whole && list)
		return pmg_page_number_text(page, &page->domains, list);
	page->arena.out_of_memory = true;
	return 0;
}

static void put_map(struct maps *maps, size_t column, const struct pmg_breakdown *parts)
{
	const struct pmg_job *job = maps->result->job;
	struct pmg_json *json = maps->json;

	pmg_json_list(json, "ranks");
	for (size_t i = 0; i < job->n_ranks; i++) {
		if (*job->ranks[i].unmeasured)
			pmg_json_null(json, NULL);
		else
			pmg_page_cell(maps->page, &job->ranks[i].totals[column], false);
	}
	pmg_json_end(json);

	pmg_json_list(json, "parts");
	for (uint32_t host = 0; host < maps->result->n_hosts; host++) {
		struct pmg_span boxes = pmg_boxes_of_host(parts, host);

		pmg_json_object(json, NULL);
		pmg_json_unsigned(json, "ids", number_domains(maps->page, parts, boxes));
		pmg_json_list(json, "cells");
		for (size_t i = boxes.first; i < pmg_span_end(boxes); i++)
			pmg_page_cell(maps->page, &parts->boxes[i].number, false);
		pmg_json_end(json);
		pmg_json_end(json);
	}
	pmg_json_end(json);
}

static void put_column(struct maps *maps, size_t index, const struct pmg_breakdown *parts)
{
	const struct pmg_schema *schema = maps->result->schema;
	const struct pmg_column *column = &schema->columns[index];
	const struct pmg_job *job = maps->result->job;
	struct pmg_json *json = maps->json;

	pmg_json_row(json);
	pmg_json_string(json, "group", pmg_group_name(schema, index));
	pmg_json_string(json, "name", column->name);
	pmg_json_string(json, "unit", column->unit);
	pmg_json_string(json, "scope", pmg_scope_name(column->scope));
	pmg_json_unsigned(json, "level", column->topdown.level);
	pmg_json_bool(json, "is_metric", column->is_metric);
	pmg_page_spread(maps->page, "spread", pmg_spread_of_column(job, index));
	if (pmg_is_headline(schema, index) && find_room(maps, job->n_ranks + parts->n_boxes))
		put_map(maps, index, parts);
	pmg_json_end(json);
}

/* Each rank's seconds in the region, or null. */
static void put_visits(struct maps *maps, const struct pmg_section *region)
{
	size_t next = 0;

	pmg_json_list(maps->json, "visits");
	for (size_t rank = 0; rank < maps->result->job->n_ranks; rank++) {
		const struct pmg_visit *visit = NULL;

		if (next < region->n_visits && region->visits[next].rank == rank)
			visit = &region->visits[next++];
		pmg_page_real(maps->page, NULL, visit && visit->calls ? visit->seconds : NAN);
	}
	pmg_json_end(maps->json);
}

static void put_region(struct maps *maps, const struct pmg_section *region)
{
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);
	size_t n_ranks = maps->result->job->n_ranks;
	struct pmg_json *json = maps->json;

	if (pmg_analyse(maps->result, region, &numbers) < 0) {
		maps->page->arena.out_of_memory = true;
		return;
	}
	pmg_json_row(json);
	pmg_json_string(json, "name", region->name);
	pmg_json_unsigned(json, "pass", region->pass);
	pmg_json_unsigned(json, "calls", region->pairs.calls);
	pmg_json_unsigned(json, "migrated", region->pairs.migrated);
	pmg_json_unsigned(json, "preempted", region->pairs.preempted);
	pmg_json_bool(json, "preempted_is_unknown", region->pairs.is_unwatched);
	pmg_page_real(maps->page, "time", region->seconds);
	pmg_page_spread(maps->page, "seconds", pmg_spread_of_visits(region));
	pmg_page_verdict(maps->page, &numbers);
	pmg_page_totals(maps->page, &numbers);
	if (n_ranks > 1 && find_room(maps, n_ranks))
		put_visits(maps, region);
	pmg_json_end(json);
}

void pmg_page_maps(struct pmg_page *page, const struct pmg_numbers *of_job)
{
	const struct pmg_result *result = of_job->result;
	struct pmg_json *json = &page->json;
	struct maps maps = { page, json, result };

	pmg_json_list(json, "columns");
	for (size_t i = 0; i < result->schema->n_columns; i++)
		put_column(&maps, i, &of_job->parts[i]);
	pmg_json_end(json);

	pmg_json_list(json, "regions");
	for (size_t i = 0; i < result->n_regions; i++)
		put_region(&maps, &result->regions[i]);
	pmg_json_end(json);

	pmg_json_list(json, "ids");
	for (size_t i = 0; i < page->domains.n; i++)
		pmg_json_written(json, NULL, page->domains.items[i]);
	pmg_json_end(json);
	pmg_json_unsigned(json, "left_out", maps.n_left_out);
}
