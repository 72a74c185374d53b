/* The marker regions of one run. Their list comes first, and then the values of each. */
#include <string.h>

#include "client/report/text/text.h"
#include "client/result/empty_pair.h"

#define NAME_BYTES_LISTED 32
#define EMPTY_PAIR_COUNTS_LISTED 3 /* without -v */

static void add_pairs(struct pmg_table *table, const struct pmg_pairs *pairs, double seconds)
{
	pmg_text_count_cell(table, pairs->calls);
	pmg_text_real_cell(table, seconds);
	pmg_text_count_cell(table, pairs->migrated);
	if (pmg_preempted_is_unknown(pairs))
		pmg_table_cell(table, "unknown");
	else
		pmg_text_count_cell(table, pairs->preempted);
}

static void print_threads(struct pmg_text *text, const struct pmg_section *region)
{
	static const char *const headings[] = { "CPU",	    "Thread",	"Calls",
						"Time [s]", "Migrated", "Pre-empted" };
	struct pmg_table *table = pmg_table_new("rrrrrr");

	pmg_text_headings(table, PMG_TABLE(headings));
	for (size_t i = 0; i < region->n_places; i++) {
		const struct pmg_place *place = &region->places[i];

		if (place->kind == PMG_PLACE_ANY_CPU)
			pmg_table_cell(table, "any");
		else
			pmg_table_cell(table, "%u", place->cpu.domain[PMG_SCOPE_CPU]);
		pmg_table_cell(table, "%u", place->thread);
		add_pairs(table, &place->pairs, place->seconds);
	}
	pmg_text_print(text, table, PMG_TEXT_INDENT);
}

static void print_list(struct pmg_text *text, const struct pmg_result *result)
{
	static const char *const headings[] = { "Threads",  "Calls",	  "Time [s]",
						"Migrated", "Pre-empted", "Share" };
	bool has_passes = result->markers.n_passes > 1;
	struct pmg_table *table = pmg_table_new("llrrrrrr");

	pmg_table_cell(table, "Region");
	pmg_table_cell(table, "%s", has_passes ? "Group" : "");
	pmg_text_headings(table, PMG_TABLE(headings));
	for (size_t i = 0; i < result->n_regions; i++) {
		const struct pmg_section *region = &result->regions[i];

		pmg_text_clipped_cell(table, region->name, NAME_BYTES_LISTED);
		pmg_table_cell(table, "%s",
			       has_passes ? result->schema->groups[region->pass].name : "");
		pmg_table_cell(table, "%zu", region->n_threads);
		add_pairs(table, &region->pairs, region->seconds);
		pmg_text_share_cell(table, result, region);
	}
	fputs("\nRegions\n", text->out);
	pmg_text_print(text, table, PMG_TEXT_INDENT);
}

void pmg_text_regions(struct pmg_text *text, const struct pmg_result *result)
{
	if (result->n_regions)
		print_list(text, result);
	for (size_t i = 0; i < result->n_regions && !text->failed; i++) {
		struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

		if (pmg_analyse(result, &result->regions[i], &numbers) < 0) {
			text->failed = true;
			return;
		}
		pmg_text_headlines(text, &numbers);
		pmg_text_events(text, &numbers);
		if (text->shows_all)
			print_threads(text, &result->regions[i]);
	}
}

bool pmg_text_shows_empty_pair(const struct pmg_text *text, const struct pmg_result *result)
{
	if (!result->markers.empty_pair.is_measured)
		return false;
	for (size_t i = 0; i < result->n_warnings; i++)
		if (strcmp(result->warnings[i].kind, PMG_SHORT_WARNING) == 0)
			return true;
	return text->is_verbose;
}

/* An event that several groups have is listed once. */
static bool is_listed(const struct pmg_result *result, size_t event)
{
	const struct pmg_column *columns = result->schema->columns;
	const struct pmg_number *count = pmg_empty_pair_count(result, event);

	for (size_t e = 0; e < event; e++)
		if (strcmp(columns[e].name, columns[event].name) == 0 &&
		    pmg_empty_pair_count(result, e))
			return false;
	return count && count->value > 0;
}

void pmg_text_empty_pair(struct pmg_text *text, struct pmg_table *table,
			 const struct pmg_result *result)
{
	struct pmg_arena arena PMG_CLEANUP(pmg_arena_clear) = { 0 };
	const char *words = pmg_arena_format(&arena, "an empty pair takes %.0f ns",
					     result->markers.empty_pair.seconds * 1e9);
	size_t n = 0;

	for (size_t e = 0; e < result->schema->n_events; e++) {
		if (!is_listed(result, e))
			continue;
		if (n == EMPTY_PAIR_COUNTS_LISTED && !text->is_verbose) {
			words = pmg_arena_format(&arena, "%s; -v lists the other counts", words);
			break;
		}

		double count = pmg_empty_pair_count(result, e)->value;
		words = pmg_arena_format(&arena, count < 10 ? "%s%s %.2g to %s" : "%s%s %.0f to %s",
					 words, n ? "," : ", and adds", count,
					 result->schema->columns[e].name);
		n++;
	}
	pmg_table_cell(table, "Cost");
	pmg_table_cell(table, "%s", words);
	text->failed |= arena.out_of_memory;
}
