/* Timelines, written out. docs/timeline.md has the formats. */
#pragma once

#include "client/report/report.h"

#define PMG_TIMELINE_FORMAT 1

struct pmg_sample {
	uint64_t number;
	double start, end; /* seconds since the timeline began */
	uint64_t missed;   /* deadlines that passed without a sample */
};

#define PMG_TIMELINE_COLUMNS 16

/* What text remembers from one sample to the next. Starts as all zeros. */
struct pmg_timeline_text {
	uint64_t reasons[PMG_TIMELINE_COLUMNS]; /* a hash of the last that each column has shown */
};

/*
 * All of these return 0 or a negative errno. A head is made from a report that has the run's names
 * and no numbers yet, and a sample from a report whose @sample is set.
 */
int pmg_timeline_json_head(FILE *out, const struct pmg_report *report, double interval,
			   double started);
int pmg_timeline_json_sample(FILE *out, const struct pmg_report *report);
int pmg_timeline_json_result(FILE *out, const struct pmg_report *report);

int pmg_timeline_text_head(FILE *out, const struct pmg_report *report, double interval);
int pmg_timeline_text_sample(FILE *out, const struct pmg_report *report,
			     struct pmg_timeline_text *state);
