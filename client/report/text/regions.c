/* The marker regions of one run. Their list comes first, and then the values of each. */
#include "client/report/text/text.h"

#define NAME_BYTES_LISTED 32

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
