/* Two results side by side: their totals and those of their regions, matched by name. */
#pragma once

#include <stdio.h>

#include "client/result/result.h"

/* Each side is a job, or a result of repeats. A writer returns 0 or -ENOMEM. */
typedef int pmg_diff_writer(FILE *out, const struct pmg_result *a, const struct pmg_result *b);
pmg_diff_writer pmg_diff_text, pmg_diff_json, pmg_diff_csv, pmg_diff_html;

/* The rest is for the writers. */

struct pmg_diff_side {
	struct pmg_number number;
	struct pmg_spread repeats; /* all zeros if it has none */
};

enum pmg_diff_finding {
	PMG_DIFF_UNTESTED,
	PMG_DIFF_WITHIN_NOISE,
	PMG_DIFF_BEYOND_NOISE,
};

/* One quantity on both sides. The first row of each section is its time. */
struct pmg_diff_row {
	const char *region; /* or NULL */
	const char *group;
	const struct pmg_column *column;
	struct pmg_diff_side a, b;
	double change; /* as a share of @a */
	double chance; /* that noise alone makes such a change; NaN if it was not tested */
	enum pmg_diff_finding finding;
};

struct pmg_diff_sink {
	void (*put_row)(void *context, const struct pmg_diff_row *row);
	void (*end_section)(void *context, const char *region); /* optional */
	void *context;
};

/* Returns 0 or -ENOMEM. */
int pmg_diff_compare(const struct pmg_result *a, const struct pmg_result *b,
		     const struct pmg_diff_sink *sink);

/* "beyond noise", "within noise" or "". */
const char *pmg_diff_finding_name(enum pmg_diff_finding finding);
/* What was run on one side, and a sentence on the time of both. */
const char *pmg_diff_describe(const struct pmg_result *side, struct pmg_arena *arena);
const char *pmg_diff_conclude(const struct pmg_result *a, const struct pmg_result *b,
			      struct pmg_arena *arena);
