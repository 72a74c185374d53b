/* What totals.c, parts.c (for --per-cpu), regions.c and topdown.c share. */
#pragma once

#include "client/report/report.h"
#include "client/report/table.h"
#include "client/report/words.h"

#define PMG_TEXT_INDENT 2

/* The parts of a total that have no value. */
struct pmg_gap {
	size_t n_missing;
	const char *reason;
};

struct pmg_region_view;

struct pmg_text {
	FILE *out;
	const struct pmg_result *result;
	const struct pmg_region_view *region; /* if @result is a region's */
	const struct pmg_topdown *topdown;    /* if @result has marks */
	void *remarks; /* a tsearch() tree of the reasons and notes shown so far */
	unsigned n_remarks;
	struct pmg_gap last_gap;
	bool failed;
};

/* The number, marked with '~' if it is an estimate; or else the status. */
const char *pmg_text_number(const struct pmg_value *value, char text[PMG_NUMBER_SIZE]);

/* "NAME [UNIT]", as a cell. */
void pmg_text_name_cell(struct pmg_table *table, const struct pmg_value *value);

/*
 * A cell with the coverage, reason and note of each of @values, after @prefix. A reason or note is
 * spelled out and numbered where it first appears in the report, and cited from then on.
 */
void pmg_text_remark_cell(struct pmg_text *text, struct pmg_table *table, const char *prefix,
			  const struct pmg_value *const *values, size_t n);

/* The totals of each group of the result, and with @per_cpu their parts. */
void pmg_text_groups(struct pmg_text *text, bool per_cpu);

/* In their place, for a result that has marks. */
void pmg_text_topdown(struct pmg_text *text, bool per_cpu);

void pmg_text_regions(struct pmg_text *text, const struct pmg_report *report);

void pmg_text_parts(struct pmg_text *text, const struct pmg_result_group *group);
