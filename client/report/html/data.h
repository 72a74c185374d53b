/* The JSON that the page draws from. It is streamed: a large job has millions of cells. */
#pragma once

#include "client/analysis/analysis.h"
#include "client/analysis/verdict.h"
#include "client/report/html/html.h"
#include "client/report/syntax/json.h"

/* Texts that the data names by number, so that each is written once. Starts as all zeros. */
struct pmg_numbered_texts {
	void *tree;
	const char **items;
	size_t n;
};

struct pmg_page {
	struct pmg_json json;
	struct pmg_arena arena;		   /* it also remembers if memory ran out elsewhere */
	struct pmg_numbered_texts remarks; /* reasons and notes; the first is empty */
	struct pmg_numbered_texts domains; /* lists of a host's domains; most hosts have the same */
	struct pmg_ceilings ceilings;
};

size_t pmg_page_number_text(struct pmg_page *page, struct pmg_numbered_texts *texts,
			    const char *text);
void pmg_page_clear(struct pmg_page *page);

/* Six digits, or null. */
void pmg_page_real(struct pmg_page *page, const char *key, double value);
/*
 * An item of a list: a bare number if there is no more to say, or else [value, status, reason,
 * note, coverage, marks]. With @is_exact, a count is a string of its digits.
 */
void pmg_page_cell(struct pmg_page *page, const struct pmg_number *number, bool is_exact);
void pmg_page_totals(struct pmg_page *page, const struct pmg_numbers *numbers);
/* The key "verdict", if the numbers are those of a summary. */
void pmg_page_verdict(struct pmg_page *page, struct pmg_numbers *numbers);
void pmg_page_spread(struct pmg_page *page, const char *key, struct pmg_spread spread);

/* The keys "timelines" and "timelines_left_out". */
void pmg_page_timelines(struct pmg_page *page, const struct pmg_timelines *timelines);

/* The keys "columns", "regions", "ids" and "left_out": all that has a value per rank or CPU. */
void pmg_page_maps(struct pmg_page *page, const struct pmg_numbers *of_job);

/* The files in page/, which the build turns into C. */
extern const char pmg_page_style[], pmg_page_script[];
