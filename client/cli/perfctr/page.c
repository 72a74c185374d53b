#include "client/cli/perfctr/page.h"

#include <math.h>
#include <search.h>
#include <stdarg.h>

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

void page_tell(struct perfctr *options, const char *format, ...)
{
	char text[2048];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (tfind(text, &options->told, compare_texts))
		return;
	if (options->has_rows_on_stderr) {
		fputs("# pmugate: ", stdout);
		pmg_print_harmless(stdout, text);
		putchar('\n');
		fflush(stdout);
	} else {
		cli_warn("%s", text);
	}

	char *copy = strdup(text);
	if (copy && !tsearch(copy, &options->told, compare_texts))
		free(copy);
}

void page_tell_of_rows(const struct page *page, const struct sheet_rows *rows)
{
	const char *group = page->sheet.name;

	for (const struct sheet_row *row = rows->items; row < rows->items + rows->n; row++) {
		for (size_t i = 0; i < page->sheet.n_columns; i++) {
			if (!row->cells[i])
				continue;

			const struct pmg_number *value = &row->cells[i]->number;
			if (value->status != PMG_OK)
				page_tell(page->options, "%s: %s is %s: %s", group, row->name,
					  value->status == PMG_SCALED
						  ? "scaled, and so an estimate"
						  : pmg_status_name(value->status),
					  value->reason);
			if (*value->note && pmg_has_number(value))
				page_tell(page->options, "%s: %s: %s", group, row->name,
					  value->note);
		}
	}
}

long double page_number(const struct pmg_number *value)
{
	if (!pmg_has_number(value))
		return NAN;
	return value->is_count ? (long double)value->count : value->value;
}

long double page_cell(const struct sheet_row *row, size_t column)
{
	return row->cells[column] ? page_number(&row->cells[column]->number) : 0;
}

int page_each_group(struct page *page, int (*print)(struct page *page))
{
	const struct pmg_lease *lease = pmg_session_lease(page->options->session);
	const struct pmg_section *section = page->region ?: &page->result->run;
	struct pmg_span groups = pmg_section_groups(page->result, section);
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	int r = pmg_evaluate(page->result, section, &numbers);
	if (pmg_result_is_simulated(page->result))
		page_tell(page->options, "this machine is SIMULATED");
	for (size_t g = groups.first; r == 0 && g < pmg_span_end(groups); g++) {
		r = sheet_make(&page->sheet, lease, &numbers, g, (struct sheet_style){ 0 });
		if (r == 0)
			r = print(page);
		sheet_clear(&page->sheet);
	}
	return r;
}
