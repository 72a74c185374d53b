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
	cli_warn("%s", text);

	char *copy = strdup(text);
	if (copy && !tsearch(copy, &options->told, compare_texts))
		free(copy);
}

void page_tell_of_rows(const struct page *page, const struct sheet_rows *rows)
{
	const char *group = page->sheet.name;

	for (const struct sheet_row *row = rows->items; row < rows->items + rows->n; row++) {
		for (size_t i = 0; i < page->sheet.n_columns; i++) {
			const struct pmg_value *value = row->cells[i];

			if (value && value->status != PMG_OK)
				page_tell(page->options, "%s: %s is %s: %s", group, row->name,
					  value->status == PMG_SCALED
						  ? "scaled, and so an estimate"
						  : pmg_status_name(value->status),
					  value->reason);
			if (value && *value->note && pmg_value_has_number(value))
				page_tell(page->options, "%s: %s: %s", group, row->name,
					  value->note);
		}
	}
}

long double page_number(const struct pmg_value *value)
{
	if (!value)
		return 0;
	if (!pmg_value_has_number(value))
		return NAN;
	return value->is_count ? (long double)value->count : value->value;
}

int page_each_group(struct page *page, int (*print)(struct page *page))
{
	const struct pmg_result *result =
		page->region ? page->region->result : page->report->result;
	int r = 0;

	if (pmg_is_simulated(result->source))
		page_tell(page->options, "this machine is SIMULATED");
	for (size_t i = 0; r == 0 && i < result->n_groups; i++) {
		r = sheet_make(&page->sheet, page->report, page->region, i) ?: print(page);
		sheet_clear(&page->sheet);
	}
	return r;
}
