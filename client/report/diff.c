/* A comparison as JSON, CSV and text. */
#include "client/report/diff.h"

#include <math.h>

#include "client/report/csv.h"
#include "client/report/json/json.h"
#include "client/report/text/text.h"

/* JSON */

static void put_json_side(struct pmg_json *json, const char *key, const struct pmg_diff_side *side)
{
	pmg_json_object(json, key);
	pmg_json_number(json, &side->number);
	pmg_json_repeats(json, &side->repeats);
	pmg_json_end(json);
}

static void put_json_row(void *context, const struct pmg_diff_row *row)
{
	struct pmg_json *json = context;

	pmg_json_row(json);
	pmg_json_column(json, row->group, row->column);
	if (row->region)
		pmg_json_string(json, "region", row->region);
	put_json_side(json, "a", &row->a);
	put_json_side(json, "b", &row->b);
	pmg_json_real(json, "change", row->change);
	if (row->finding != PMG_DIFF_UNTESTED) {
		pmg_json_bool(json, "significant", row->finding == PMG_DIFF_BEYOND_NOISE);
		pmg_json_rounded(json, "p", row->chance, 4);
	}
	pmg_json_end(json);
}

int pmg_diff_json(FILE *out, const struct pmg_result *a, const struct pmg_result *b)
{
	struct pmg_json json = { out, PMG_JSON_LINES };

	pmg_json_object(&json, NULL);
	pmg_json_unsigned(&json, "format", PMG_RESULT_FORMAT);
	pmg_json_string(&json, "a_source", a->source);
	pmg_json_string(&json, "b_source", b->source);
	pmg_json_signed(&json, "a_exit_status", a->exit_status);
	pmg_json_signed(&json, "b_exit_status", b->exit_status);
	pmg_json_warning_texts(&json, "a_warnings", a);
	pmg_json_warning_texts(&json, "b_warnings", b);
	pmg_json_list(&json, "diff");
	if (pmg_diff_compare(a, b, &(struct pmg_diff_sink){ put_json_row, NULL, &json }) < 0)
		return -ENOMEM;
	pmg_json_end(&json);
	pmg_json_end(&json);
	return 0;
}

/* CSV */

#define NOISE_HEADER "a_n,b_n,a_stddev,b_stddev,p,significant"
#define N_NOISE_FIELDS 6

struct sheet {
	struct pmg_csv csv;
	const struct pmg_result *a, *b;
	bool has_repeats;
};

static void put_sources_and_notes(struct sheet *sheet, const char *note_of_a, const char *note_of_b)
{
	pmg_csv_text(&sheet->csv, sheet->a->source);
	pmg_csv_text(&sheet->csv, sheet->b->source);
	pmg_csv_text(&sheet->csv, note_of_a);
	pmg_csv_text(&sheet->csv, note_of_b);
}

static void put_noise_fields(struct pmg_csv *csv, const struct pmg_diff_row *row)
{
	pmg_csv_unsigned(csv, row->a.repeats.n);
	pmg_csv_unsigned(csv, row->b.repeats.n);
	pmg_csv_real(csv, pmg_spread_stddev(&row->a.repeats));
	pmg_csv_real(csv, pmg_spread_stddev(&row->b.repeats));
	pmg_csv_real(csv, row->chance);
	if (row->finding == PMG_DIFF_UNTESTED)
		pmg_csv_skip(csv, 1);
	else
		pmg_csv_unsigned(csv, row->finding == PMG_DIFF_BEYOND_NOISE);
}

static void put_csv_row(void *context, const struct pmg_diff_row *row)
{
	const struct pmg_number *a = &row->a.number, *b = &row->b.number;
	struct sheet *sheet = context;
	struct pmg_csv *csv = &sheet->csv;

	pmg_csv_fields(csv, row->column->is_metric ? "metric" : "count");
	pmg_csv_text(csv, row->region ?: "");
	pmg_csv_text(csv, row->group);
	pmg_csv_text(csv, row->column->name);
	pmg_csv_text(csv, row->column->unit);
	pmg_csv_value(csv, a);
	pmg_csv_value(csv, b);
	pmg_csv_real(csv, row->change);
	pmg_csv_fields(csv, pmg_status_name(a->status));
	pmg_csv_fields(csv, pmg_status_name(b->status));
	pmg_csv_text(csv, a->reason);
	pmg_csv_text(csv, b->reason);
	put_sources_and_notes(sheet, a->note, b->note);
	if (sheet->has_repeats)
		put_noise_fields(csv, row);
	pmg_csv_end_row(csv);
}

static void put_csv_warning(struct sheet *sheet, const char *of_a, const char *of_b)
{
	pmg_csv_fields(&sheet->csv, "warning,,,,,,,,,,,");
	put_sources_and_notes(sheet, of_a, of_b);
	if (sheet->has_repeats)
		pmg_csv_skip(&sheet->csv, N_NOISE_FIELDS);
	pmg_csv_end_row(&sheet->csv);
}

int pmg_diff_csv(FILE *out, const struct pmg_result *a, const struct pmg_result *b)
{
	struct sheet sheet = { { out }, a, b, a->repeats || b->repeats };

	pmg_csv_fields(&sheet.csv, "kind,region,group,name,unit,a,b,change,a_status,b_status,"
				   "a_reason,b_reason,a_source,b_source,a_note,b_note");
	if (sheet.has_repeats)
		pmg_csv_fields(&sheet.csv, NOISE_HEADER);
	pmg_csv_end_row(&sheet.csv);
	int r = pmg_diff_compare(a, b, &(struct pmg_diff_sink){ put_csv_row, NULL, &sheet });
	for (size_t i = 0; i < a->n_warnings; i++)
		put_csv_warning(&sheet, a->warnings[i].text, "");
	for (size_t i = 0; i < b->n_warnings; i++)
		put_csv_warning(&sheet, "", b->warnings[i].text);
	return r;
}

/* Text */

struct listing {
	struct pmg_text text;
	struct pmg_table *table; /* of the section at hand */
};

static void put_text_row(void *context, const struct pmg_diff_row *row)
{
	static const char *const headings[] = { "Group", "Name", "A", "", "B", "", "Change", "" };
	const struct pmg_number numbers[] = { row->a.number, row->b.number };
	bool is_estimate = numbers[0].status != PMG_OK || numbers[1].status != PMG_OK;
	struct listing *listing = context;

	if (!listing->table) {
		listing->table = pmg_table_new("llrlrlrlw");
		listing->text.failed |= !listing->table;
		pmg_text_headings(listing->table, PMG_TABLE(headings));
	}
	struct pmg_table *table = listing->table;
	pmg_table_cell(table, "%s", row->group);
	pmg_text_tree_cell(table, row->column);
	pmg_text_number_cell(table, &row->a.number);
	pmg_text_deviation_cell(table, &row->a.repeats);
	pmg_text_number_cell(table, &row->b.number);
	pmg_text_deviation_cell(table, &row->b.repeats);
	if (isfinite(row->change))
		pmg_table_cell(table, "%s%+.1f%%", is_estimate ? "~" : "", 100 * row->change);
	else
		pmg_text_blank_cells(table, 1);
	pmg_table_cell(table, "%s", row->finding == PMG_DIFF_BEYOND_NOISE ? "*" : "");
	pmg_text_remark_cell(&listing->text, table, "", PMG_TABLE(numbers));
}

static void end_text_section(void *context, const char *region)
{
	struct listing *listing = context;

	fputs(region ? "\nRegion " : "\nWhole run", listing->text.out);
	pmg_print_harmless(listing->text.out, region ?: "");
	fputc('\n', listing->text.out);
	pmg_text_print(&listing->text, PMG_TAKE(listing->table), PMG_TEXT_INDENT);
}

static void describe(struct pmg_table *table, const char *label, const struct pmg_result *side,
		     struct pmg_arena *arena)
{
	pmg_table_cell(table, "%s", label);
	pmg_table_cell(table, "%s", pmg_diff_describe(side, arena));
	pmg_text_warnings(table, "", side);
}

int pmg_diff_text(FILE *out, const struct pmg_result *a, const struct pmg_result *b)
{
	struct pmg_arena arena PMG_CLEANUP(pmg_arena_clear) = { 0 };
	struct listing listing = { .text = { out } };
	const struct pmg_diff_sink sink = { put_text_row, end_text_section, &listing };
	struct pmg_table *table = pmg_table_new("lw");

	describe(table, "A", a, &arena);
	describe(table, "B", b, &arena);
	listing.text.failed |= pmg_table_print(table, out, 0) < 0;
	fputc('\n', out);
	listing.text.failed |= pmg_print_wrapped(out, pmg_diff_conclude(a, b, &arena), 0, 0) < 0;
	if (a->repeats && b->repeats)
		fputs("± is the standard deviation, and * marks a change beyond the noise.\n", out);
	listing.text.failed |= pmg_diff_compare(a, b, &sink) < 0 || arena.out_of_memory;
	return pmg_text_finish(&listing.text);
}
