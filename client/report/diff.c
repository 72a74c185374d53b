/* Two jobs side by side: their totals and those of their regions, matched by name. */
#include <math.h>
#include <string.h>

#include "client/report/csv.h"
#include "client/report/json/json.h"
#include "client/report/text/text.h"

#define NO_PARTNER SIZE_MAX

/* One quantity in both jobs. */
struct row {
	const char *region; /* or NULL */
	const char *group;
	const struct pmg_column *column;
	struct pmg_number a, b;
	double change; /* as a share of @a */
};

struct diff {
	const struct pmg_result *a, *b;
	size_t *partners_of_a, *partners_of_b; /* for each column, that of the other job */

	void (*put_row)(struct diff *diff, const struct row *row);
	void (*end_section)(struct diff *diff, const char *region); /* optional */
	struct pmg_json json;
	struct pmg_csv csv;
	struct pmg_text text;
	struct pmg_table *table;
};

/* Matching */

static bool is_same(const struct diff *diff, size_t of_a, size_t of_b)
{
	const struct pmg_schema *a = diff->a->schema, *b = diff->b->schema;

	return a->columns[of_a].is_metric == b->columns[of_b].is_metric &&
	       strcmp(a->columns[of_a].name, b->columns[of_b].name) == 0 &&
	       strcmp(a->columns[of_a].unit, b->columns[of_b].unit) == 0 &&
	       strcmp(pmg_group_name(a, of_a), pmg_group_name(b, of_b)) == 0;
}

static void match_columns(struct diff *diff)
{
	size_t n_of_b = diff->b->schema->n_columns;

	for (size_t j = 0; j < n_of_b; j++)
		diff->partners_of_b[j] = NO_PARTNER;
	for (size_t i = 0; i < diff->a->schema->n_columns; i++) {
		size_t j = 0;

		while (j < n_of_b && (diff->partners_of_b[j] != NO_PARTNER || !is_same(diff, i, j)))
			j++;
		diff->partners_of_a[i] = j < n_of_b ? j : NO_PARTNER;
		if (j < n_of_b)
			diff->partners_of_b[j] = i;
	}
}

/* Runs of one program mostly have their regions in one order, so the search starts at @hint. */
static const struct pmg_section *find_region(const struct pmg_result *job,
					     const struct pmg_section *like, size_t hint)
{
	for (size_t i = 0; i < job->n_regions; i++) {
		const struct pmg_section *region = &job->regions[(hint + i) % job->n_regions];

		if (region->pass == like->pass && strcmp(region->name, like->name) == 0)
			return region;
	}
	return NULL;
}

static void compare(struct diff *diff, struct row row)
{
	row.change =
		row.a.value == row.b.value ? 0 : (row.b.value - row.a.value) / fabs(row.a.value);
	diff->put_row(diff, &row);
}

/* One of the sections is NULL if its job has no such region. */
static int compare_sections(struct diff *diff, const struct pmg_section *a,
			    const struct pmg_section *b)
{
	static const struct pmg_column time = { "Time", "s", .is_metric = true };
	const struct pmg_number absent =
		pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE, "only one of the runs has it");
	const struct pmg_schema *schema_a = diff->a->schema, *schema_b = diff->b->schema;
	struct pmg_numbers of_a PMG_CLEANUP(pmg_numbers_clear) = { 0 };
	struct pmg_numbers of_b PMG_CLEANUP(pmg_numbers_clear) = { 0 };
	const char *region = a ? a->name : b->name;

	if ((a && pmg_analyse(diff->a, a, &of_a) < 0) || (b && pmg_analyse(diff->b, b, &of_b) < 0))
		return -ENOMEM;

	compare(diff, (struct row){ region, "", &time, a ? pmg_number_exact(a->seconds) : absent,
				    b ? pmg_number_exact(b->seconds) : absent });
	for (size_t c = 0; a && c < schema_a->n_columns; c++) {
		size_t partner = b ? diff->partners_of_a[c] : NO_PARTNER;

		compare(diff,
			(struct row){ region, pmg_group_name(schema_a, c), &schema_a->columns[c],
				      of_a.totals[c],
				      partner == NO_PARTNER ? absent : of_b.totals[partner] });
	}
	for (size_t c = 0; b && c < schema_b->n_columns; c++)
		if (!a || diff->partners_of_b[c] == NO_PARTNER)
			compare(diff,
				(struct row){ region, pmg_group_name(schema_b, c),
					      &schema_b->columns[c], absent, of_b.totals[c] });
	if (diff->end_section)
		diff->end_section(diff, region);
	return 0;
}

static int compare_jobs(struct diff *diff)
{
	const struct pmg_result *a = diff->a, *b = diff->b;
	size_t *of_a PMG_AUTO_FREE = calloc(a->schema->n_columns + 1, sizeof(*of_a));
	size_t *of_b PMG_AUTO_FREE = calloc(b->schema->n_columns + 1, sizeof(*of_b));

	if (!of_a || !of_b)
		return -ENOMEM;
	diff->partners_of_a = of_a;
	diff->partners_of_b = of_b;
	match_columns(diff);

	int r = compare_sections(diff, &a->run, &b->run);
	for (size_t i = 0; i < a->n_regions && r == 0; i++)
		r = compare_sections(diff, &a->regions[i], find_region(b, &a->regions[i], i));
	for (size_t i = 0; i < b->n_regions && r == 0; i++)
		if (!find_region(a, &b->regions[i], i))
			r = compare_sections(diff, NULL, &b->regions[i]);
	return r;
}

/* JSON */

static void put_json_side(struct pmg_json *json, const char *key, const struct pmg_number *number)
{
	pmg_json_object(json, key);
	pmg_json_number(json, number);
	pmg_json_end(json);
}

static void put_json_row(struct diff *diff, const struct row *row)
{
	struct pmg_json *json = &diff->json;

	pmg_json_row(json);
	pmg_json_column(json, row->group, row->column);
	if (row->region)
		pmg_json_string(json, "region", row->region);
	put_json_side(json, "a", &row->a);
	put_json_side(json, "b", &row->b);
	pmg_json_real(json, "change", row->change);
	pmg_json_end(json);
}

int pmg_diff_json(FILE *out, const struct pmg_result *a, const struct pmg_result *b)
{
	struct diff diff = { a, b, .put_row = put_json_row, .json = { out, PMG_JSON_LINES } };
	struct pmg_json *json = &diff.json;

	pmg_json_object(json, NULL);
	pmg_json_unsigned(json, "format", PMG_RESULT_FORMAT);
	pmg_json_string(json, "a_source", a->source);
	pmg_json_string(json, "b_source", b->source);
	pmg_json_warning_texts(json, "a_warnings", a);
	pmg_json_warning_texts(json, "b_warnings", b);
	pmg_json_list(json, "diff");
	if (compare_jobs(&diff) < 0)
		return -ENOMEM;
	pmg_json_end(json);
	pmg_json_end(json);
	return 0;
}

/* CSV */

static void end_csv_row(struct diff *diff, const char *note_of_a, const char *note_of_b)
{
	pmg_csv_text(&diff->csv, diff->a->source);
	pmg_csv_text(&diff->csv, diff->b->source);
	pmg_csv_text(&diff->csv, note_of_a);
	pmg_csv_text(&diff->csv, note_of_b);
	pmg_csv_end_row(&diff->csv);
}

static void put_csv_row(struct diff *diff, const struct row *row)
{
	struct pmg_csv *csv = &diff->csv;

	pmg_csv_fields(csv, row->column->is_metric ? "metric" : "count");
	pmg_csv_text(csv, row->region ?: "");
	pmg_csv_text(csv, row->group);
	pmg_csv_text(csv, row->column->name);
	pmg_csv_text(csv, row->column->unit);
	pmg_csv_value(csv, &row->a);
	pmg_csv_value(csv, &row->b);
	pmg_csv_real(csv, row->change);
	pmg_csv_fields(csv, pmg_status_name(row->a.status));
	pmg_csv_fields(csv, pmg_status_name(row->b.status));
	pmg_csv_text(csv, row->a.reason);
	pmg_csv_text(csv, row->b.reason);
	end_csv_row(diff, row->a.note, row->b.note);
}

static void put_csv_warning(struct diff *diff, const char *of_a, const char *of_b)
{
	pmg_csv_fields(&diff->csv, "warning,,,,,,,,,,,");
	end_csv_row(diff, of_a, of_b);
}

int pmg_diff_csv(FILE *out, const struct pmg_result *a, const struct pmg_result *b)
{
	struct diff diff = { a, b, .put_row = put_csv_row, .csv = { out } };

	pmg_csv_fields(&diff.csv, "kind,region,group,name,unit,a,b,change,a_status,b_status,"
				  "a_reason,b_reason,a_source,b_source,a_note,b_note");
	pmg_csv_end_row(&diff.csv);
	int r = compare_jobs(&diff);
	for (size_t i = 0; i < a->n_warnings; i++)
		put_csv_warning(&diff, a->warnings[i].text, "");
	for (size_t i = 0; i < b->n_warnings; i++)
		put_csv_warning(&diff, "", b->warnings[i].text);
	return r;
}

/* Text */

static void put_text_row(struct diff *diff, const struct row *row)
{
	static const char *const headings[] = { "Group", "Name", "A", "B", "Change" };
	bool is_estimate = row->a.status != PMG_OK || row->b.status != PMG_OK;

	if (!diff->table) {
		diff->table = pmg_table_new("llrrrw");
		diff->text.failed |= !diff->table;
		pmg_text_headings(diff->table, PMG_TABLE(headings));
	}
	pmg_table_cell(diff->table, "%s", row->group);
	pmg_text_tree_cell(diff->table, row->column);
	pmg_text_number_cell(diff->table, &row->a);
	pmg_text_number_cell(diff->table, &row->b);
	if (isfinite(row->change))
		pmg_table_cell(diff->table, "%s%+.1f%%", is_estimate ? "~" : "", 100 * row->change);
	else
		pmg_text_blank_cells(diff->table, 1);
	pmg_text_remark_cell(&diff->text, diff->table, "", (struct pmg_number[]){ row->a, row->b },
			     2);
}

static void end_text_section(struct diff *diff, const char *region)
{
	fputs(region ? "\nRegion " : "\nWhole run", diff->text.out);
	pmg_print_harmless(diff->text.out, region ?: "");
	fputc('\n', diff->text.out);
	pmg_text_print(&diff->text, PMG_TAKE(diff->table), PMG_TEXT_INDENT);
}

static void describe(struct pmg_text *text, const char *label, const struct pmg_result *result)
{
	const struct pmg_job *job = result->job;
	struct pmg_table *table = pmg_table_new("lw");

	pmg_table_cell(table, "%s", label);
	pmg_table_cell(table, "%s%s: %zu rank%s, %zu CPU%s, %s, exit status %d%s", job->ranks->file,
		       job->n_ranks > 1 ? " and others" : "", job->n_ranks,
		       job->n_ranks == 1 ? "" : "s", job->n_cpus, job->n_cpus == 1 ? "" : "s",
		       result->brand, result->exit_status,
		       pmg_result_is_simulated(result) ? "; SIMULATED" : "");
	pmg_text_warnings(table, "", result);
	text->failed |= pmg_table_print(table, text->out, 0) < 0;
}

int pmg_diff_text(FILE *out, const struct pmg_result *a, const struct pmg_result *b)
{
	struct diff diff = { a, b, .put_row = put_text_row, .end_section = end_text_section,
			     .text = { out } };

	describe(&diff.text, "A", a);
	describe(&diff.text, "B", b);
	diff.text.failed |= compare_jobs(&diff) < 0;
	return pmg_text_finish(&diff.text);
}
