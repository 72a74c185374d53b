/* A comparison as a page: a table for each section, with a bar for each change. */
#include <math.h>

#include "client/report/diff.h"
#include "client/report/html/markup.h"

/* A change of this share fills its half of the bar. */
#define FULL_BAR 0.5

struct comparison {
	struct pmg_markup markup;
	bool is_in_section;
};

static void begin_section(struct pmg_markup *markup, const char *region)
{
	fputs("<section>\n", markup->out);
	pmg_markup_element(markup, "h2",
			   region ? pmg_arena_format(&markup->page.arena, "Region %s", region)
				  : "Whole run");
	fputs("<div class=wide><table>\n<tr><th>Name<th class=left>Group<th>A<th>B<th>Change<th><th>\n",
	      markup->out);
}

static void put_side(struct pmg_markup *markup, const struct pmg_diff_side *side)
{
	fputs("<td>", markup->out);
	pmg_markup_number(markup, &side->number);
	pmg_markup_deviation(markup, &side->repeats);
}

static void put_change(FILE *out, const struct pmg_diff_row *row)
{
	bool is_estimate = row->a.number.status != PMG_OK || row->b.number.status != PMG_OK;
	double width = 50 * fmin(fabs(row->change) / FULL_BAR, 1);

	if (!isfinite(row->change)) {
		fputs("<td><td>", out);
		return;
	}
	fprintf(out,
		"<td>%s%+.1f%%<td><div class=\"track change\"><div style=\"left:%.1f%%;width:%.1f%%\">"
		"</div><div class=zero></div></div>",
		is_estimate ? "~" : "", 100 * row->change, row->change < 0 ? 50 - width : 50,
		width);
}

static void put_row(void *context, const struct pmg_diff_row *row)
{
	static const char *const classes[] = {
		[PMG_DIFF_UNTESTED] = "untested",
		[PMG_DIFF_WITHIN_NOISE] = "quiet",
		[PMG_DIFF_BEYOND_NOISE] = "changed",
	};
	struct comparison *comparison = context;
	struct pmg_markup *markup = &comparison->markup;

	if (!comparison->is_in_section)
		begin_section(markup, row->region);
	comparison->is_in_section = true;

	fprintf(markup->out, "<tr class=%s><td>", classes[row->finding]);
	pmg_markup_name(markup, row->column->name, row->column->unit);
	pmg_markup_element(markup, "td class=\"left faint\"", row->group);
	put_side(markup, &row->a);
	put_side(markup, &row->b);
	put_change(markup->out, row);
	fprintf(markup->out, "<td class=left>%s\n", pmg_diff_finding_name(row->finding));
}

static void end_section(void *context, const char *region)
{
	struct comparison *comparison = context;

	(void)region;
	fputs("</table></div>\n", comparison->markup.out);
	pmg_markup_remarks(&comparison->markup);
	fputs("</section>\n", comparison->markup.out);
	comparison->is_in_section = false;
}

static void describe(struct pmg_markup *markup, const char *label, const struct pmg_result *side)
{
	fprintf(markup->out, "<p><b>%s</b> ", label);
	pmg_markup_element(markup, "span class=faint",
			   pmg_diff_describe(side, &markup->page.arena));
	fputs("</p>\n", markup->out);
	pmg_markup_warnings(markup, label, side);
}

int pmg_diff_html(FILE *out, const struct pmg_result *a, const struct pmg_result *b)
{
	struct comparison comparison = { { out } };
	struct pmg_markup *markup = &comparison.markup;

	pmg_markup_begin(markup, "Comparison");
	pmg_markup_element(markup, "p class=lead", pmg_diff_conclude(a, b, &markup->page.arena));
	describe(markup, "A", a);
	describe(markup, "B", b);
	fputs("</header>\n<main>\n", out);
	int r = pmg_diff_compare(a, b,
				 &(struct pmg_diff_sink){ put_row, end_section, &comparison });
	return pmg_markup_end(markup) ?: r;
}
