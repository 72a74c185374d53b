#include "client/report/html/data.h"

#include <inttypes.h>
#include <math.h>

#include "client/base/utf8.h"

enum {
	MARK_ABOVE = 1,
	MARK_BOTTLENECK = 2
};

void pmg_page_text(struct pmg_page *page, const char *before, const char *text)
{
	char *valid PMG_AUTO_FREE = pmg_utf8_repair(text);

	page->failed |= !valid;
	fprintf(page->out, "%s\"", before);
	for (const unsigned char *c = (unsigned char *)valid; c && *c; c++) {
		if (*c < ' ' || *c == '"' || *c == '\\' || *c == '<')
			fprintf(page->out, "\\u%04x", *c);
		else
			fputc(*c, page->out);
	}
	fputc('"', page->out);
}

void pmg_page_real(struct pmg_page *page, const char *before, double value)
{
	fprintf(page->out, isfinite(value) ? "%s%.6g" : "%snull", before, value);
}

/* NULL for the empty text, which has the number 0. */
static void *entry_of(struct pmg_page *page, const char *text)
{
	if (!*text)
		return NULL;
	if (!json_object_get(page->texts, text)) {
		json_t *number = json_integer((json_int_t)json_object_size(page->texts) + 1);

		page->failed |= json_object_set_new_nocheck(page->texts, text, number) < 0;
	}
	return json_object_iter_at(page->texts, text);
}

const char *pmg_page_keep(struct pmg_page *page, const char *text)
{
	return json_object_iter_key(entry_of(page, text)) ?: "";
}

static int number_of(struct pmg_page *page, const char *text)
{
	return (int)json_integer_value(json_object_iter_value(entry_of(page, text)));
}

void pmg_page_texts(struct pmg_page *page, const char *before)
{
	const char *text;
	json_t *number;

	/* An object keeps the order in which its keys were added. */
	fprintf(page->out, "%s[\"\"", before);
	json_object_foreach (page->texts, text, number)
		pmg_page_text(page, ",", text);
	fputc(']', page->out);
}

void pmg_page_cell(struct pmg_page *page, const char *before, const struct pmg_cell *cell,
		   bool exact)
{
	int marks = (cell->is_above ? MARK_ABOVE : 0) | (cell->is_bottleneck ? MARK_BOTTLENECK : 0);
	bool is_plain = cell->status == PMG_OK && !*cell->note && !marks;

	fprintf(page->out, "%s%s", before, is_plain ? "" : "[");
	if (exact && cell->is_count && pmg_cell_has_number(cell))
		fprintf(page->out, "\"%" PRIu64 "\"", cell->count);
	else
		pmg_page_real(page, "", pmg_cell_has_number(cell) ? cell->value : NAN);
	if (is_plain)
		return;

	int reason = number_of(page, cell->reason);
	fprintf(page->out, ",%d,%d,%d", cell->status, reason, number_of(page, cell->note));
	if (cell->status == PMG_SCALED || marks)
		fprintf(page->out, ",%.2g,%d", isfinite(cell->coverage) ? cell->coverage : 0,
			marks);
	fputc(']', page->out);
}

void pmg_page_totals(struct pmg_page *page, const struct pmg_job *job,
		     const struct pmg_cell *totals)
{
	fputs(",\"totals\":[", page->out);
	for (size_t i = 0; i < job->n_columns; i++)
		pmg_page_cell(page, pmg_page_comma(i), &totals[i], true);
	fputc(']', page->out);
}

void pmg_page_spread(struct pmg_page *page, const char *before, const struct pmg_spread *spread)
{
	fprintf(page->out, "%s{\"n\":%zu", before, spread->n);
	pmg_page_real(page, ",\"min\":", spread->n ? spread->min : NAN);
	pmg_page_real(page, ",\"mean\":", spread->n ? spread->mean : NAN);
	pmg_page_real(page, ",\"max\":", spread->n ? spread->max : NAN);
	pmg_page_real(page, ",\"imbalance\":", spread->n ? spread->imbalance : NAN);
	fprintf(page->out, ",\"max_rank\":%zu,\"is_estimate\":%d}", spread->max_rank,
		spread->is_estimate);
}
