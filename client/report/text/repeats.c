/* How far the runs of a result of repeats lie apart. Its other tables show only their means. */
#include <math.h>

#include "client/report/text/text.h"
#include "client/result/repeats.h"

void pmg_text_deviation_cell(struct pmg_table *table, const struct pmg_spread *spread)
{
	double share = pmg_spread_deviation(spread);

	if (isfinite(share))
		pmg_table_cell(table, "±%.1f%%", 100 * share);
	else
		pmg_text_blank_cells(table, 1);
}

static void add_spread(struct pmg_table *table, const struct pmg_number *mean,
		       const struct pmg_spread *spread)
{
	struct pmg_number least = *mean, most = *mean;

	least.value = spread->min;
	most.value = spread->max;
	least.count = (uint64_t)fmin(fmax(spread->min, 0), INT64_MAX);
	most.count = (uint64_t)fmin(fmax(spread->max, 0), INT64_MAX);
	pmg_text_number_cell(table, mean);
	pmg_text_deviation_cell(table, spread);
	pmg_text_number_cell(table, &least);
	pmg_text_number_cell(table, &most);
}

static void add_time(struct pmg_table *table, const struct pmg_result *result,
		     const struct pmg_section *section)
{
	const struct pmg_spread spread = pmg_spread_of_time(result, section);
	const struct pmg_number mean = pmg_number_exact(section->seconds);

	if (pmg_is_region(section))
		pmg_table_cell(table, "Time of '%.40s' [s]", section->name);
	else
		pmg_table_cell(table, "Time [s]");
	add_spread(table, &mean, &spread);
}

void pmg_text_repeats(struct pmg_text *text, const struct pmg_result *result)
{
	static const char *const headings[] = { "Mean", "Std. dev.", "Min", "Max" };
	const struct pmg_schema *schema = result->schema;
	struct pmg_numbers numbers PMG_CLEANUP(pmg_numbers_clear);

	if (pmg_analyse(result, &result->run, &numbers) < 0) {
		text->failed = true;
		return;
	}
	struct pmg_table *table = pmg_table_new("lrrrr");
	pmg_table_cell(table, "Over %zu run%s", result->repeats->n,
		       result->repeats->n == 1 ? "" : "s");
	pmg_text_headings(table, PMG_TABLE(headings));
	add_time(table, result, &result->run);
	for (size_t c = 0; c < schema->n_columns; c++) {
		if (!pmg_has_number(&numbers.totals[c]) || schema->columns[c].metric.is_timer)
			continue;
		if (!text->shows_all && !pmg_is_headline(schema, c))
			continue;
		pmg_text_tree_cell(table, &schema->columns[c]);
		add_spread(table, &numbers.totals[c], &numbers.over_repeats[c]);
	}
	for (size_t i = 0; i < result->n_regions; i++)
		add_time(table, result, &result->regions[i]);
	pmg_text_print(text, table, 0);
}
