/* Two runs side by side: their totals and their regions', matched by name. */
#include <math.h>
#include <search.h>

#include "client/report/json.h"
#include "client/report/merged/write.h"

struct diff {
	const struct pmg_job *a, *b;
	enum pmg_diff_format format;
	struct pmg_text text;
	struct pmg_table *table;
	size_t *partners; /* for each column of @a and then of @b: the other's, or NONE */
	size_t n_rows;
};

#define NONE SIZE_MAX

static const struct pmg_cell absent = { NAN, 0,
					0,   "only one of the runs has it",
					"",  PMG_UNAVAILABLE };
static const struct pmg_column time_column = { "", "Time", "s", "", "", .is_metric = true };

static void put_json(struct diff *d, const char *region, const struct pmg_column *column,
		     const struct pmg_cell *a, const struct pmg_cell *b, double change)
{
	FILE *out = d->text.out;

	fputs(d->n_rows++ ? ",\n  {" : "\n  {", out);
	pmg_put_column_keys(out, column);
	if (region)
		pmg_json_put_text(out, ", \"region\": ", region);
	fputs(", \"a\": {", out);
	pmg_put_cell_keys(out, a);
	fputs("}, \"b\": {", out);
	pmg_put_cell_keys(out, b);
	pmg_json_put_real(out, "}, \"change\": ", change);
	fputc('}', out);
}

static void put_csv(struct diff *d, const char *region, const struct pmg_column *column,
		    const struct pmg_cell *a, const struct pmg_cell *b, double change)
{
	FILE *out = d->text.out;

	fputs(column->is_metric ? "metric" : "count", out);
	d->text.failed |=
		!pmg_csv_put_text(out, region ?: "") || !pmg_csv_put_text(out, column->group) ||
		!pmg_csv_put_text(out, column->name) || !pmg_csv_put_text(out, column->unit);
	pmg_put_csv_number(out, a);
	pmg_put_csv_number(out, b);
	pmg_csv_put_real(out, change);
	fprintf(out, ",%s,%s", pmg_status_name(a->status), pmg_status_name(b->status));
	d->text.failed |= !pmg_csv_put_text(out, a->reason) || !pmg_csv_put_text(out, b->reason) ||
			  !pmg_csv_put_text(out, d->a->source) ||
			  !pmg_csv_put_text(out, d->b->source);
	fputc('\n', out);
}

static void put_text(struct diff *d, const char *region, const struct pmg_column *column,
		     const struct pmg_cell *a, const struct pmg_cell *b, double change)
{
	struct pmg_value values[] = { pmg_cell_value(column, a), pmg_cell_value(column, b) };

	(void)region;
	pmg_table_cell(d->table, "%s", column->group);
	pmg_add_name(d->table, column);
	pmg_add_number(d->table, column, a);
	pmg_add_number(d->table, column, b);
	pmg_table_cell(d->table, isfinite(change) ? "%s%+.1f%%" : "%.0s",
		       a->status || b->status ? "~" : "", 100 * change);
	pmg_text_remark_cell(&d->text, d->table, "",
			     (const struct pmg_value *[]){ values, values + 1 }, 2);
}

static void put_row(struct diff *d, const char *region, const struct pmg_column *column,
		    const struct pmg_cell *a, const struct pmg_cell *b)
{
	double change = a->value == b->value ? 0 : (b->value - a->value) / fabs(a->value);

	(d->format == PMG_DIFF_JSON  ? put_json
	 : d->format == PMG_DIFF_CSV ? put_csv
				     : put_text)(d, region, column, a, b, change);
}

/* The whole run or one region of one job. @cells is NULL if it has no such region. */
struct side {
	const struct pmg_cell *cells;
	double seconds;
};

static void put_scene(struct diff *d, const char *region, struct side a, struct side b)
{
	const struct pmg_cell times[] = { { a.seconds, 0, 1, "", "" },
					  { b.seconds, 0, 1, "", "" } };
	const char *const headings[] = { "Group", "Name", "A", "B", "Change", "" };

	d->table = d->format == PMG_DIFF_TEXT ? pmg_table_new("llrrrw") : NULL;
	for (size_t i = 0; d->table && i < PMG_COUNT(headings); i++)
		pmg_table_cell(d->table, "%s", headings[i]);
	put_row(d, region, &time_column, a.cells ? &times[0] : &absent,
		b.cells ? &times[1] : &absent);
	for (size_t c = 0; a.cells && c < d->a->n_columns; c++)
		put_row(d, region, &d->a->columns[c], &a.cells[c],
			b.cells && d->partners[c] != NONE ? &b.cells[d->partners[c]] : &absent);
	for (size_t c = 0; b.cells && c < d->b->n_columns; c++)
		if (!a.cells || d->partners[d->a->n_columns + c] == NONE)
			put_row(d, region, &d->b->columns[c], &absent, &b.cells[c]);
	if (d->format != PMG_DIFF_TEXT)
		return;
	fputs(region ? "\nRegion " : "\nWhole run", d->text.out);
	pmg_print_harmless(d->text.out, region ?: "");
	fputs("\n\n", d->text.out);
	d->text.failed |= pmg_table_print(d->table, d->text.out, PMG_TEXT_INDENT) < 0;
}

static bool is_same(const struct pmg_column *a, const struct pmg_column *b)
{
	return a->is_metric == b->is_metric && strcmp(a->name, b->name) == 0 &&
	       strcmp(a->group, b->group) == 0 && strcmp(a->unit, b->unit) == 0;
}

static void match_columns(struct diff *d)
{
	size_t *of_b = d->partners + d->a->n_columns;

	memset(d->partners, 0xff, (d->a->n_columns + d->b->n_columns) * sizeof(size_t));
	for (size_t i = 0; i < d->a->n_columns; i++) {
		for (size_t j = 0; j < d->b->n_columns && d->partners[i] == NONE; j++) {
			if (of_b[j] == NONE && is_same(&d->a->columns[i], &d->b->columns[j])) {
				d->partners[i] = j;
				of_b[j] = i;
			}
		}
	}
}

/* Runs of one program mostly have their regions in one order, so the search starts at @hint. */
static struct side find_region(const struct pmg_job *job, const struct pmg_job_region *like,
			       size_t hint)
{
	for (size_t i = 0; i < job->n_regions; i++) {
		const struct pmg_job_region *region = &job->regions[(hint + i) % job->n_regions];
		if (region->pass == like->pass && strcmp(region->name, like->name) == 0)
			return (struct side){ region->totals, region->seconds.mean };
	}
	return (struct side){ NULL };
}

static void describe(struct diff *d, const char *label, const struct pmg_job *job)
{
	struct pmg_table *table = pmg_table_new("lw");

	pmg_table_cell(table, "%s", label);
	pmg_table_cell(table, "%s%s: %zu rank%s, %zu CPU%s, %s, exit status %d%s", job->ranks->file,
		       job->n_ranks > 1 ? " and others" : "", job->n_ranks,
		       job->n_ranks == 1 ? "" : "s", job->n_cpus, job->n_cpus == 1 ? "" : "s",
		       job->brand, job->exit_status,
		       pmg_is_simulated(job->source) ? "; SIMULATED" : "");
	for (size_t i = 0; i < job->n_warnings; i++) {
		pmg_table_cell(table, "%s", "");
		pmg_table_cell(table, "%s", job->warnings[i]);
	}
	d->text.failed |= pmg_table_print(table, d->text.out, 0) < 0;
}

int pmg_job_diff(FILE *out, const struct pmg_job *a, const struct pmg_job *b,
		 enum pmg_diff_format format)
{
	size_t *partners PMG_AUTO_FREE = calloc(a->n_columns + b->n_columns + 1, sizeof(size_t));
	struct diff d = { a, b, format, { .out = out }, NULL, partners };

	if (!partners)
		return -ENOMEM;
	match_columns(&d);
	if (format == PMG_DIFF_JSON) {
		pmg_json_put_text(out, "{\"format\": 1, \"a_source\": ", a->source);
		pmg_json_put_text(out, ", \"b_source\": ", b->source);
		fputs(", \"diff\": [", out);
	} else if (format == PMG_DIFF_CSV) {
		fputs("kind,region,group,name,unit,a,b,change,a_status,b_status,a_reason,b_reason,a_source,b_source\n",
		      out);
	} else {
		describe(&d, "A", a);
		describe(&d, "B", b);
	}
	put_scene(&d, NULL, (struct side){ a->totals, a->seconds },
		  (struct side){ b->totals, b->seconds });
	for (size_t i = 0; i < a->n_regions; i++)
		put_scene(&d, a->regions[i].name, find_region(a, &a->regions[i], i),
			  find_region(b, &a->regions[i], i));
	for (size_t i = 0; i < b->n_regions; i++)
		if (!find_region(a, &b->regions[i], i).cells)
			put_scene(&d, b->regions[i].name, (struct side){ NULL },
				  find_region(b, &b->regions[i], i));
	fputs(format == PMG_DIFF_JSON ? "]}\n" : "", out);
	tdestroy(d.text.remarks, free);
	return ferror(out) ? -EIO : d.text.failed ? -ENOMEM : 0;
}
