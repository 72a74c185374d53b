#include "client/report/html/data.h"

#include <inttypes.h>
#include <math.h>
#include <search.h>
#include <string.h>

#define DIGITS 6

enum {
	MARK_ABOVE = 1,
	MARK_BOTTLENECK = 2
};

struct numbered_text {
	const char *text;
	size_t number;
};

static int compare_texts(const void *a, const void *b)
{
	return strcmp(((const struct numbered_text *)a)->text,
		      ((const struct numbered_text *)b)->text);
}

size_t pmg_page_number_text(struct pmg_page *page, struct pmg_numbered_texts *texts,
			    const char *text)
{
	struct numbered_text **found =
		tfind(&(struct numbered_text){ text }, &texts->tree, compare_texts);
	struct numbered_text *added;

	if (found)
		return (*found)->number;
	if (!PMG_ARENA_ARRAY(&page->arena, added, 1))
		return 0;
	*added = (struct numbered_text){ pmg_arena_text(&page->arena, text), texts->n };

	const char **item = PMG_APPEND(texts->items, texts->n);
	if (item)
		*item = added->text;
	if (!item || !tsearch(added, &texts->tree, compare_texts))
		page->arena.out_of_memory = true;
	return added->number;
}

static void leave_to_arena(void *text)
{
	(void)text;
}

void pmg_page_clear(struct pmg_page *page)
{
	tdestroy(page->remarks.tree, leave_to_arena);
	tdestroy(page->domains.tree, leave_to_arena);
	free(page->remarks.items);
	free(page->domains.items);
	pmg_arena_clear(&page->arena);
}

void pmg_page_real(struct pmg_page *page, const char *key, double value)
{
	pmg_json_rounded(&page->json, key, value, DIGITS);
}

static void put_value(struct pmg_page *page, const struct pmg_number *number, bool is_exact)
{
	char digits[sizeof("18446744073709551615")];

	if (!pmg_has_number(number)) {
		pmg_json_null(&page->json, NULL);
	} else if (is_exact && number->is_count) {
		snprintf(digits, sizeof(digits), "%" PRIu64, number->count);
		pmg_json_string(&page->json, NULL, digits);
	} else {
		pmg_page_real(page, NULL, number->value);
	}
}

void pmg_page_cell(struct pmg_page *page, const struct pmg_number *number, bool is_exact)
{
	struct pmg_json *json = &page->json;
	unsigned marks =
		(number->is_above ? MARK_ABOVE : 0) | (number->is_bottleneck ? MARK_BOTTLENECK : 0);

	if (pmg_number_is_plain(number)) {
		put_value(page, number, is_exact);
		return;
	}
	pmg_json_list(json, NULL);
	put_value(page, number, is_exact);
	pmg_json_unsigned(json, NULL, number->status);
	pmg_json_unsigned(json, NULL, pmg_page_number_text(page, &page->remarks, number->reason));
	pmg_json_unsigned(json, NULL, pmg_page_number_text(page, &page->remarks, number->note));
	if (number->status == PMG_SCALED || marks) {
		pmg_json_rounded(json, NULL, number->coverage, 2);
		pmg_json_unsigned(json, NULL, marks);
	}
	pmg_json_end(json);
}

void pmg_page_totals(struct pmg_page *page, const struct pmg_numbers *numbers)
{
	pmg_json_list(&page->json, "totals");
	for (size_t i = 0; i < numbers->result->schema->n_columns; i++)
		pmg_page_cell(page, &numbers->totals[i], true);
	pmg_json_end(&page->json);
}

void pmg_page_spread(struct pmg_page *page, const char *key, struct pmg_spread spread)
{
	pmg_json_object(&page->json, key);
	pmg_json_unsigned(&page->json, "n", spread.n);
	pmg_page_real(page, "min", spread.n ? spread.min : NAN);
	pmg_page_real(page, "mean", spread.n ? spread.mean : NAN);
	pmg_page_real(page, "max", spread.n ? spread.max : NAN);
	pmg_page_real(page, "imbalance", spread.n ? spread.imbalance : NAN);
	pmg_json_unsigned(&page->json, "max_rank", spread.max_rank);
	pmg_json_bool(&page->json, "is_estimate", spread.is_estimate);
	pmg_json_end(&page->json);
}

void pmg_page_verdict(struct pmg_page *page, struct pmg_numbers *numbers)
{
	struct pmg_verdict verdict;

	if (!pmg_is_summary(numbers->result))
		return;
	if (pmg_judge(numbers, &page->ceilings, &verdict) < 0) {
		page->arena.out_of_memory = true;
		return;
	}
	pmg_json_object(&page->json, "verdict");
	pmg_json_string(&page->json, "bound", pmg_bound_name(verdict.bound));
	pmg_json_string(&page->json, "finding", verdict.finding);
	pmg_json_string(&page->json, "advice", verdict.advice);
	pmg_json_end(&page->json);
}
