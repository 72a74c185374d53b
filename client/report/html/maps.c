/* The columns and regions, with the values for each rank and CPU that the heat map draws. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "client/report/html/data.h"

/* What goes past this keeps its totals, but is left out of the heat map. */
#define MAX_CELLS 1000000

struct maps {
	struct pmg_page *page;
	const struct pmg_job *job;
	size_t *next_part; /* of each host */
	json_t *ids; /* lists of domains, as JSON, to their numbers: most hosts have the same */
	size_t n_cells, n_left_out;
};

/* Events are drawn only where their group has no metric to show for them. */
static bool is_drawn(const struct pmg_job *job, const struct pmg_column *column)
{
	for (size_t i = 0; !column->is_metric && i < job->n_columns; i++)
		if (job->columns[i].is_metric && strcmp(job->columns[i].group, column->group) == 0)
			return false;
	return true;
}

static bool has_room(struct maps *maps, size_t n_cells)
{
	bool fits = maps->n_cells + n_cells <= MAX_CELLS;

	maps->n_cells += fits ? n_cells : 0;
	maps->n_left_out += !fits;
	return fits;
}

/* Columns must be asked for in their order. */
static struct pmg_span parts_of(struct maps *maps, size_t host_index, size_t column)
{
	const struct pmg_host *host = &maps->job->hosts[host_index];
	size_t *first = &maps->next_part[host_index], n = 0;

	while (*first < host->n_parts && host->parts[*first].column < column)
		++*first;
	while (*first + n < host->n_parts && host->parts[*first + n].column == column)
		n++;
	return (struct pmg_span){ *first, n };
}

/* The number of the list that names these parts: "3", or with a domain's box "0 MBOX2C0". */
static size_t ids_of(struct maps *maps, const struct pmg_part *parts, size_t n)
{
	char *list PMG_AUTO_FREE = NULL;
	size_t size, number = json_object_size(maps->ids);
	struct pmg_page names = { .out = open_memstream(&list, &size) };

	for (size_t i = 0; names.out && i < n; i++) {
		bool is_box = (i && parts[i - 1].id == parts[i].id) ||
			      (i + 1 < n && parts[i + 1].id == parts[i].id);
		char name[64];

		snprintf(name, sizeof(name), is_box ? "%u %s" : "%u", parts[i].id,
			 parts[i].counter);
		pmg_page_text(&names, pmg_page_comma(i), name);
	}
	if (!names.out || fclose(names.out) != 0 || names.failed) {
		maps->page->failed = true;
		return 0;
	}

	json_t *known = json_object_get(maps->ids, list);
	if (known)
		return json_integer_value(known);
	maps->page->failed |=
		json_object_set_new(maps->ids, list, json_integer((json_int_t)number)) < 0;
	return number;
}

static void put_map(struct maps *maps, size_t column)
{
	const struct pmg_job *job = maps->job;
	struct pmg_page *page = maps->page;
	size_t n_cells = job->n_ranks;

	for (size_t i = 0; i < job->n_hosts; i++)
		n_cells += parts_of(maps, i, column).n;
	if (!has_room(maps, n_cells))
		return;

	fputs(",\"ranks\":[", page->out);
	for (size_t i = 0; i < job->n_ranks; i++) {
		if (*job->ranks[i].unmeasured)
			pmg_page_real(page, pmg_page_comma(i), NAN);
		else
			pmg_page_cell(page, pmg_page_comma(i), &job->ranks[i].totals[column],
				      false);
	}
	fputs("],\"parts\":[", page->out);
	for (size_t i = 0; i < job->n_hosts; i++) {
		struct pmg_span span = parts_of(maps, i, column);
		const struct pmg_part *parts = span.n ? &job->hosts[i].parts[span.first] : NULL;

		fprintf(page->out, "%s{\"ids\":%zu,\"cells\":[", pmg_page_comma(i),
			ids_of(maps, parts, span.n));
		for (size_t k = 0; k < span.n; k++)
			pmg_page_cell(page, pmg_page_comma(k), &parts[k].cell, false);
		fputs("]}", page->out);
	}
	fputc(']', page->out);
}

static void put_column(struct maps *maps, size_t index)
{
	const struct pmg_column *column = &maps->job->columns[index];
	struct pmg_page *page = maps->page;

	pmg_page_text(page, index ? ",\n{\"group\":" : "\n{\"group\":", column->group);
	pmg_page_text(page, ",\"name\":", column->name);
	pmg_page_text(page, ",\"unit\":", column->unit);
	pmg_page_text(page, ",\"scope\":", column->scope);
	fprintf(page->out, ",\"level\":%u,\"is_metric\":%d", column->level, column->is_metric);
	pmg_page_spread(page, ",\"spread\":", &maps->job->spreads[index]);
	if (is_drawn(maps->job, column))
		put_map(maps, index);
	fputc('}', page->out);
}

/* Each rank's seconds in the region, or null. */
static void put_visits(struct maps *maps, const struct pmg_job_region *region)
{
	size_t next = 0;

	fputs(",\"visits\":[", maps->page->out);
	for (size_t rank = 0; rank < maps->job->n_ranks; rank++) {
		bool visited = next < region->n_visits && region->visits[next].rank == rank;

		pmg_page_real(maps->page, pmg_page_comma(rank),
			      visited && region->visits[next].calls ? region->visits[next].seconds
								    : NAN);
		next += visited;
	}
	fputc(']', maps->page->out);
}

static void put_region(struct maps *maps, size_t index)
{
	const struct pmg_job_region *region = &maps->job->regions[index];
	struct pmg_page *page = maps->page;

	pmg_page_text(page, index ? ",\n{\"name\":" : "\n{\"name\":", region->name);
	fprintf(page->out,
		",\"pass\":%u,\"calls\":%" PRIu64 ",\"migrated\":%" PRIu64 ",\"preempted\":%" PRIu64
		",\"preempted_is_unknown\":%d",
		region->pass, region->calls, region->migrated, region->preempted,
		region->preempted_is_unknown);
	pmg_page_spread(page, ",\"seconds\":", &region->seconds);
	pmg_page_totals(page, maps->job, region->totals);
	if (maps->job->n_ranks > 1 && has_room(maps, maps->job->n_ranks))
		put_visits(maps, region);
	fputc('}', page->out);
}

void pmg_page_maps(struct pmg_page *page, const struct pmg_job *job)
{
	size_t *next_part PMG_AUTO_FREE = calloc(job->n_hosts + 1, sizeof(*next_part));
	json_auto_t *ids = json_object();
	struct maps maps = { .page = page, .job = job, .next_part = next_part, .ids = ids };
	const char *list;
	json_t *number;

	if (!next_part || !ids) {
		page->failed = true;
		return;
	}
	fputs(",\n\"columns\":[", page->out);
	for (size_t i = 0; i < job->n_columns; i++)
		put_column(&maps, i);
	fputs("],\n\"regions\":[", page->out);
	for (size_t i = 0; i < job->n_regions; i++)
		put_region(&maps, i);
	fputs("],\n\"ids\":[", page->out);
	json_object_foreach (ids, list, number)
		fprintf(page->out, "%s[%s]", pmg_page_comma(json_integer_value(number)), list);
	fprintf(page->out, "],\"left_out\":%zu", maps.n_left_out);
}
