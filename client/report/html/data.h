/* The JSON that the page draws from. It is streamed: a large job has millions of cells. */
#pragma once

#include <jansson.h>

#include "client/stored/merge.h"

struct pmg_page {
	FILE *out;
	json_t *texts; /* reasons and notes, each once: an object from the text to its number */
	bool failed;   /* memory ran out */
};

/* Each of these writes @before as it is, and then one JSON value. */

/* It has no '<', so that no text can end the script element or start a comment in it. */
void pmg_page_text(struct pmg_page *page, const char *before, const char *text);
/* Six digits, or null. */
void pmg_page_real(struct pmg_page *page, const char *before, double value);
/*
 * A bare number if there is no more to say, or else [value, status, reason, note, coverage, marks],
 * with reason and note as indices into the texts. With @exact, a count is a string of its digits.
 */
void pmg_page_cell(struct pmg_page *page, const char *before, const struct pmg_cell *cell,
		   bool exact);
/* The list of all texts so far. */
void pmg_page_texts(struct pmg_page *page, const char *before);

/* A copy of @text that lives as long as the page. */
const char *pmg_page_keep(struct pmg_page *page, const char *text);

static inline const char *pmg_page_comma(size_t index)
{
	return index ? "," : "";
}

/* The keys "timelines" and "timelines_left_out". Returns 0, or -errno with a message. */
int pmg_page_timelines(struct pmg_page *page, const struct pmg_job *job, struct pmg_error *err);

/* The keys "columns", "regions", "ids" and "left_out": all that has a value per rank or CPU. */
void pmg_page_maps(struct pmg_page *page, const struct pmg_job *job);
void pmg_page_totals(struct pmg_page *page, const struct pmg_job *job,
		     const struct pmg_cell *totals);
void pmg_page_spread(struct pmg_page *page, const char *before, const struct pmg_spread *spread);

/* The files in page/, which the build turns into C. */
extern const char pmg_page_style[], pmg_page_script[];
