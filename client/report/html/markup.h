/* What the pages of a comparison and of a study share. They are plain HTML and SVG, with no script.
 */
#pragma once

#include <stdio.h>

#include "client/report/html/data.h"

/* Starts with @out alone. Of @page, only the arena and the numbered remarks are used. */
struct pmg_markup {
	FILE *out;
	struct pmg_page page;
	size_t n_listed; /* of the remarks */
};

/* Writes the page up to its heading, and leaves the header open. */
void pmg_markup_begin(struct pmg_markup *markup, const char *title);
/* Ends the main part and the page. Returns 0 or -ENOMEM. */
int pmg_markup_end(struct pmg_markup *markup);

/* Any text of a user's goes through one of these. */
void pmg_markup_text(struct pmg_markup *markup, const char *text);
/* @opening is a tag without its brackets, such as "p class=faint". */
void pmg_markup_element(struct pmg_markup *markup, const char *opening, const char *text);
void pmg_markup_name(struct pmg_markup *markup, const char *name, const char *unit);

/* The number or its status, with marks that cite its reason and note. */
void pmg_markup_number(struct pmg_markup *markup, const struct pmg_number *number);
/* The standard deviation as a share of the mean, if there is one. */
void pmg_markup_deviation(struct pmg_markup *markup, const struct pmg_spread *spread);
/* Lists the remarks that were first cited since the last call. */
void pmg_markup_remarks(struct pmg_markup *markup);
void pmg_markup_warnings(struct pmg_markup *markup, const char *label,
			 const struct pmg_result *result);
