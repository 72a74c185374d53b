/* Marker regions. Their list and the warnings come last, where a terminal still shows them. */
#include "client/regions/regions.h"

#include "client/report/text/text.h"

/* A longer name would widen every row of the list. Its heading has all of it. */
#define NAME_LENGTH_LISTED 40

static void add_headings(struct pmg_table *table, const char *const *headings, size_t n)
{
	for (size_t i = 0; i < n; i++)
		pmg_table_cell(table, "%s", headings[i]);
}

static void add_pairs(struct pmg_table *table, const uint64_t *pairs, double seconds)
{
	char number[PMG_NUMBER_SIZE];

	pmg_table_cell(table, "%s", pmg_format_count(pairs[PMG_PAIRS_CALLS], number));
	pmg_table_cell(table, "%s", pmg_format_real(seconds, number));
	pmg_table_cell(table, "%s", pmg_format_count(pairs[PMG_PAIRS_MIGRATED], number));
	pmg_table_cell(table, "%s",
		       pmg_preempted_is_unknown(pairs)
			       ? "unknown"
			       : pmg_format_count(pairs[PMG_PAIRS_PREEMPTED], number));
}

static void print_entries(struct pmg_text *text, const struct pmg_region_view *view)
{
	static const char *const headings[] = { "CPU",	    "Thread",	"Calls",
						"Time [s]", "Migrated", "Pre-empted" };
	struct pmg_table *table = pmg_table_new("rrrrrr");

	add_headings(table, PMG_TABLE(headings));
	for (size_t i = 0; i < view->sum.n_entries; i++) {
		const struct pmg_entry *entry = &view->entries[i];
		pmg_table_cell(table, view->any_cpu ? "any" : "%u", entry->tally->domain);
		pmg_table_cell(table, "%u", entry->tally->thread);
		add_pairs(table, entry->tally->pairs, entry->seconds);
	}
	fputc('\n', text->out);
	text->failed |= pmg_table_print(table, text->out, PMG_TEXT_INDENT) < 0;
}

static void print_region(struct pmg_text *text, const struct pmg_report *report, size_t index)
{
	struct pmg_region_view view;

	if (pmg_region_evaluate(report->regions, index, &view) == 0) {
		text->region = &view;
		text->result = view.result;
		pmg_text_groups(text, report->per_cpu);
		if (report->per_cpu)
			print_entries(text, &view);
	} else {
		text->failed = true;
	}
	text->region = NULL;
	text->result = report->result;
	text->last_gap = (struct pmg_gap){ 0, "" };
	pmg_region_view_clear(&view);
}

static void add_name(struct pmg_table *table, const char *name)
{
	size_t length = strnlen(name, NAME_LENGTH_LISTED);

	while (length && (name[length] & 0xc0) == 0x80) /* inside a UTF-8 character */
		length--;
	pmg_table_cell(table, "%.*s%s", (int)length, name, name[length] ? "..." : "");
}

static void print_list(struct pmg_text *text, const struct pmg_regions *regions)
{
	static const char *const headings[] = { "Threads", "Calls", "Time [s]", "Migrated",
						"Pre-empted" };
	const struct pmg_lease *lease = regions->layout.lease;
	struct pmg_table *table = pmg_table_new("llrrrrr");

	pmg_table_cell(table, "Region");
	pmg_table_cell(table, "%s", lease->has_passes ? "Group" : "");
	add_headings(table, PMG_TABLE(headings));
	for (size_t i = 0; i < regions->harvest.n_regions; i++) {
		struct pmg_region_sum sum = pmg_region_sum(regions, i);
		add_name(table, sum.name);
		pmg_table_cell(table, "%s", lease->has_passes ? lease->groups[sum.pass]->name : "");
		pmg_table_cell(table, "%zu", sum.n_threads);
		add_pairs(table, sum.pairs, sum.seconds);
	}
	fputs("\nRegions\n\n", text->out);
	text->failed |= pmg_table_print(table, text->out, PMG_TEXT_INDENT) < 0;
}

void pmg_text_regions(struct pmg_text *text, const struct pmg_report *report)
{
	const struct pmg_regions *regions = report->regions;
	struct pmg_table *table = pmg_table_new("lw");

	for (size_t i = 0; i < regions->harvest.n_regions && !text->failed; i++)
		print_region(text, report, i);
	if (regions->harvest.n_regions)
		print_list(text, regions);

	pmg_table_cell(table, "Markers");
	pmg_table_cell(table, "%s", regions->route.text);
	for (size_t i = 0; i < regions->n_warnings; i++) {
		pmg_table_cell(table, "Warning");
		pmg_table_cell(table, "%s", regions->warnings[i].text);
	}
	fputc('\n', text->out);
	text->failed |= pmg_table_print(table, text->out, 0) < 0;
}
