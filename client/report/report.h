/*
 * Results, written out for people and for programs. A writer gets a result and its options, and
 * nothing else. docs/formats.md has the formats.
 */
#pragma once

#include <stdio.h>

#include "client/result/result.h"

struct pmg_report_options {
	/* Text shows each CPU, box and thread, or each host and rank. The other formats always do.
	 */
	bool shows_all;
	/* Of the timeline that the result is the head, a sample or the end of; 0 if there is none.
	 */
	double interval;
	bool is_verbose; /* text shows the events of regions, and what a summary is made from */
	enum pmg_sample_form sample_form;
};

/* A writer returns 0 or -ENOMEM. Whether the stream has failed is for the caller to ask. */
typedef int pmg_writer(FILE *out, const struct pmg_result *result,
		       const struct pmg_report_options *options);

/* These take a run or a job. JSON and CSV also take a sample. */
pmg_writer pmg_report_text, pmg_report_json, pmg_report_csv;

/* A timeline begins with a head, which is made from a result that has no numbers yet. */
pmg_writer pmg_timeline_text_head, pmg_timeline_json_head, pmg_timeline_csv_head;

#define PMG_TIMELINE_COLUMNS 16

/* What text remembers from one sample to the next. Starts as all zeros. */
struct pmg_timeline_text {
	/* A hash of the last that each column has shown. */
	uint64_t reasons[PMG_TIMELINE_COLUMNS], notes[PMG_TIMELINE_COLUMNS];
};

int pmg_timeline_text_sample(FILE *out, const struct pmg_result *sample,
			     const struct pmg_report_options *options,
			     struct pmg_timeline_text *state);
