/* A table for each group, with the total and the extremes of each event and metric. */
#include <string.h>

#include "client/report/text/text.h"

struct totals {
	struct pmg_text *text;
	const struct pmg_numbers *numbers;
	const struct pmg_schema_group *group;
	struct pmg_table *table;
	/* The parts without a value in the last row that had some, and why they had none. */
	size_t n_missing;
	const char *why_missing;
};

static void add_heading(const struct totals *totals, const char *kind,
			const struct pmg_breakdown *parts)
{
	const struct pmg_section *section = totals->numbers->section;
	struct pmg_table *table = totals->table;

	pmg_text_blank_cells(table, 1);
	pmg_table_end_row(table);
	pmg_table_cell(table, "%s", kind);
	if (parts->n_present > 1) {
		/* A thread that was on several CPUs is several parts. */
		bool are_threads = pmg_is_region(section) && parts->scope == PMG_SCOPE_CPU;
		size_t n = are_threads ? section->n_threads : parts->n_present;

		pmg_table_cell(table, "%zu %s", n,
			       pmg_scope_noun(are_threads ? PMG_SCOPE_THREAD : parts->scope, n));
		pmg_table_cell(table, "Min");
		pmg_table_cell(table, "Max");
	} else if (parts->scope == PMG_SCOPE_THREAD) {
		pmg_table_cell(table, "1 thread");
	} else {
		pmg_text_part_cell(table, parts->scope, parts->min);
	}
	pmg_table_end_row(table);
}

/* A metric can have a total though a part has no value, like the CPI of a CPU that stayed idle. */
static const char *why_part_is_missing(const struct pmg_breakdown *parts)
{
	for (size_t i = 0; i < parts->n_domains; i++)
		if (!parts->domains[i].is_lacking && !pmg_has_number(&parts->domains[i].number))
			return parts->domains[i].number.reason;
	return "";
}

/* LIKWID's groups name an event once for each box. Only the counter tells those rows apart. */
static const char *telling_counter(const struct totals *totals, size_t column)
{
	const struct pmg_column *columns = totals->numbers->result->schema->columns;
	const struct pmg_breakdown *parts = &totals->numbers->parts[column];
	struct pmg_span events = totals->group->events;
	const char *counter = "";
	bool has_namesake = false;

	for (size_t c = events.first; c < pmg_span_end(events); c++)
		has_namesake |= c != column && strcmp(columns[c].name, columns[column].name) == 0;
	for (size_t i = 0; has_namesake && i < parts->n_boxes; i++) {
		const char *other = parts->boxes[i].counter;

		if (*counter && *other && strcmp(counter, other) != 0)
			return "";
		if (*other)
			counter = other;
	}
	return counter;
}

static void add_total(struct totals *totals, size_t index)
{
	const struct pmg_column *column = &totals->numbers->result->schema->columns[index];
	const struct pmg_breakdown *parts = &totals->numbers->parts[index];
	const char *counter = column->is_metric ? "" : telling_counter(totals, index);
	bool has_range = parts->n_present > 1 && pmg_has_number(&parts->min->number);
	struct pmg_number total = totals->numbers->totals[index];
	struct pmg_table *table = totals->table;
	char missing[80] = "";

	if (*counter)
		pmg_table_cell(table, *column->unit ? "%s:%s [%s]" : "%s:%s", column->name, counter,
			       column->unit);
	else
		pmg_text_name_cell(table, column);
	pmg_text_number_cell(table, &total);
	if (has_range) {
		pmg_text_number_cell(table, &parts->min->number);
		pmg_text_number_cell(table, &parts->max->number);
	} else {
		pmg_text_blank_cells(table, 2);
	}

	if (has_range && parts->n_missing) {
		if (!*total.reason)
			total.reason = why_part_is_missing(parts);
		/* One dead channel leaves the same gap in many rows. The first describes it. */
		if (totals->n_missing != parts->n_missing ||
		    strcmp(totals->why_missing, total.reason) != 0)
			snprintf(missing, sizeof(missing), "none on %zu of %zu:", parts->n_missing,
				 parts->n_present);
		totals->n_missing = parts->n_missing;
		totals->why_missing = total.reason;
	}
	pmg_text_remark_cell(totals->text, table, missing, &total, 1);
}

static bool have_same_total(const struct pmg_number *a, const struct pmg_number *b)
{
	if (a->status != b->status || strcmp(a->note, b->note) != 0)
		return false;
	return pmg_has_number(a) ? a->value == b->value : strcmp(a->reason, b->reason) == 0;
}

/* The name alone does not tell: MEM and MEM_RDT each have a "Memory bandwidth" of their own. */
bool pmg_text_is_repeated(const struct pmg_numbers *numbers, size_t column)
{
	const struct pmg_schema *schema = numbers->result->schema;
	const struct pmg_column *own = &schema->columns[column];

	for (size_t c = pmg_counted_metrics(numbers).first; c < column; c++) {
		const struct pmg_column *other = &schema->columns[c];

		if (other->group != own->group && other->scope == own->scope &&
		    strcmp(other->name, own->name) == 0 && strcmp(other->unit, own->unit) == 0 &&
		    have_same_total(&numbers->totals[c], &numbers->totals[column]))
			return true;
	}
	return false;
}

/* A block for each scope, whose heading says what its totals and extremes are taken over. */
static void add_totals(struct totals *totals, const char *kind, struct pmg_span columns)
{
	const struct pmg_breakdown *parts = totals->numbers->parts;

	for (unsigned scope = 0; scope < PMG_N_RESULT_SCOPES; scope++) {
		const struct pmg_breakdown *heading = NULL;

		for (size_t c = columns.first; c < pmg_span_end(columns); c++) {
			if (parts[c].scope != scope || pmg_text_is_repeated(totals->numbers, c))
				continue;
			if (!heading || heading->n_present != parts[c].n_present) {
				heading = &parts[c];
				add_heading(totals, kind, heading);
			}
			add_total(totals, c);
		}
	}
}

bool pmg_text_begin_title(struct pmg_text *text, const struct pmg_section *section)
{
	fputc('\n', text->out);
	if (!pmg_is_region(section))
		return false;
	fputs("Region ", text->out);
	pmg_print_harmless(text->out, section->name);
	return true;
}

static void print_group(struct totals *totals, const char *title, const char *title_in_region,
			struct pmg_span columns)
{
	const struct pmg_result *result = totals->numbers->result;
	const struct pmg_schema_group *group = totals->group;
	struct pmg_text *text = totals->text;
	/* Perf counts software events on the real kernel, beside any daemon. */
	bool is_real = result->schema->columns[group->events.first].scope == PMG_SCOPE_COMMAND;

	fputs(pmg_text_begin_title(text, totals->numbers->section) ? title_in_region : title,
	      text->out);
	pmg_print_harmless(text->out, group->name);
	fputs(pmg_result_is_simulated(result) && !is_real ? " (simulated)\n" : "\n", text->out);

	totals->table = pmg_table_new("lrrrw");
	add_totals(totals, result->schema->columns[columns.first].is_metric ? "Metric" : "Event",
		   columns);
	text->failed |= pmg_table_print(totals->table, text->out, PMG_TEXT_INDENT) < 0;
	if (text->shows_all)
		pmg_text_parts(text, totals->numbers, columns);
}

void pmg_text_headlines(struct pmg_text *text, const struct pmg_numbers *numbers)
{
	const struct pmg_schema *schema = numbers->result->schema;
	struct pmg_span groups = pmg_section_groups(numbers->result, numbers->section);
	struct totals totals = { text, numbers };

	if (schema->topdown_depth) {
		pmg_text_topdown(text, numbers);
		return;
	}
	for (size_t g = groups.first; g < pmg_span_end(groups); g++) {
		const struct pmg_schema_group *group = &schema->groups[g];
		struct pmg_span columns = group->metrics.n ? group->metrics : group->events;
		bool has_news = false;

		for (size_t c = columns.first; c < pmg_span_end(columns); c++)
			has_news |= !pmg_text_is_repeated(numbers, c);
		totals.group = group;
		if (has_news)
			print_group(&totals, "Group ", ", group ", columns);
	}
}

bool pmg_text_shows_events(const struct pmg_text *text, const struct pmg_section *section)
{
	return !pmg_is_region(section) || text->is_verbose || text->shows_all;
}

void pmg_text_events(struct pmg_text *text, const struct pmg_numbers *numbers)
{
	const struct pmg_schema *schema = numbers->result->schema;
	struct pmg_span groups = pmg_section_groups(numbers->result, numbers->section);
	struct totals totals = { text, numbers };

	if (schema->topdown_depth || !pmg_text_shows_events(text, numbers->section))
		return;
	for (size_t g = groups.first; g < pmg_span_end(groups); g++) {
		totals.group = &schema->groups[g];
		if (totals.group->metrics.n)
			print_group(&totals, "Events of ", ", events of ", totals.group->events);
	}
}
