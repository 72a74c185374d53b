#include "client/report/html/markup.h"

#include <math.h>

#include "client/report/text/text.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n";

/* It comes after the style of a job's page. */
static const char style[] =
	".lead { font-size: 17px; margin: 6px 0; }\n"
	".wide { overflow-x: auto; }\n"
	".wide th { position: static; }\n"
	"th.left, td.left { text-align: left; }\n"
	"tr.quiet td { color: var(--faint); }\n"
	"tr.changed td { font-weight: 600; }\n"
	"tr.changed .faint { font-weight: 400; }\n"
	".change { width: clamp(60px, 8vw, 160px); }\n"
	".change > * { background: var(--hatch); }\n"
	"tr.changed .change > * { background: var(--accent); }\n"
	".change > .zero { left: 50%; width: 1px; top: -3px; height: 16px; }\n"
	"svg .line { fill: none; stroke: var(--accent); stroke-width: 2; }\n"
	"svg .ideal { fill: none; stroke: var(--faint); stroke-dasharray: 5 4; }\n"
	"svg .dot { fill: var(--accent); stroke: var(--accent); stroke-width: 1.5; }\n"
	"svg .dot.hollow { fill: var(--card); }\n";

void pmg_markup_begin(struct pmg_markup *markup, const char *title)
{
	pmg_page_number_text(&markup->page, &markup->page.remarks, "");
	markup->n_listed = 1;
	fprintf(markup->out,
		"%s<title>pmugate: %s</title>\n<style>\n%s%s</style>\n</head>\n<body>\n"
		"<header>\n<h1>%s</h1>\n",
		head, title, pmg_page_style, style, title);
}

int pmg_markup_end(struct pmg_markup *markup)
{
	bool failed = markup->page.arena.out_of_memory;

	fputs("</main>\n<footer class=faint>pmugate " PMG_VERSION "</footer>\n</body>\n</html>\n",
	      markup->out);
	pmg_page_clear(&markup->page);
	return failed ? -ENOMEM : 0;
}

void pmg_markup_text(struct pmg_markup *markup, const char *text)
{
	char *harmless PMG_AUTO_FREE = NULL;
	size_t length;
	FILE *memory = open_memstream(&harmless, &length);

	if (memory)
		pmg_print_harmless(memory, text);
	if (!memory || fclose(memory) != 0 || !harmless) {
		markup->page.arena.out_of_memory = true;
		return;
	}
	for (const char *c = harmless; *c; c++) {
		if (strchr("<>&\"'", *c))
			fprintf(markup->out, "&#%d;", *c);
		else
			fputc(*c, markup->out);
	}
}

void pmg_markup_element(struct pmg_markup *markup, const char *opening, const char *text)
{
	fprintf(markup->out, "<%s>", opening);
	pmg_markup_text(markup, text);
	fprintf(markup->out, "</%.*s>\n", (int)strcspn(opening, " "), opening);
}

void pmg_markup_name(struct pmg_markup *markup, const char *name, const char *unit)
{
	pmg_markup_text(markup, name);
	if (*unit) {
		fputs(" <span class=faint>[", markup->out);
		pmg_markup_text(markup, unit);
		fputs("]</span>", markup->out);
	}
}

static void cite(struct pmg_markup *markup, const char *remark)
{
	size_t number = pmg_page_number_text(&markup->page, &markup->page.remarks, remark);

	if (number)
		fprintf(markup->out, "<sup><a href=\"#note%zu\">%zu</a></sup>", number, number);
}

void pmg_markup_number(struct pmg_markup *markup, const struct pmg_number *number)
{
	char text[PMG_NUMBER_SIZE];

	fprintf(markup->out, "<span%s>%s</span>", pmg_has_number(number) ? "" : " class=absent",
		pmg_text_number(number, text));
	if (number->status == PMG_SCALED)
		cite(markup, "~ marks an estimate, which was counted for only a part of the time");
	cite(markup, number->reason);
	cite(markup, number->note);
}

void pmg_markup_deviation(struct pmg_markup *markup, const struct pmg_spread *spread)
{
	double share = pmg_spread_deviation(spread);

	if (isfinite(share))
		fprintf(markup->out, " <span class=faint>±%.1f%%</span>", 100 * share);
}

void pmg_markup_remarks(struct pmg_markup *markup)
{
	const struct pmg_numbered_texts *remarks = &markup->page.remarks;

	fputs("<ul class=notes>", markup->out);
	for (; markup->n_listed < remarks->n; markup->n_listed++) {
		fprintf(markup->out, "<li id=note%zu><sup>%zu</sup> ", markup->n_listed,
			markup->n_listed);
		pmg_markup_text(markup, remarks->items[markup->n_listed]);
		fputs("</li>", markup->out);
	}
	fputs("</ul>\n", markup->out);
}

void pmg_markup_warnings(struct pmg_markup *markup, const char *label,
			 const struct pmg_result *result)
{
	for (size_t i = 0; i < result->n_warnings; i++)
		pmg_markup_element(markup, "p class=caution",
				   pmg_arena_format(&markup->page.arena, "%s: %s", label,
						    result->warnings[i].text));
}
