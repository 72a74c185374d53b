/* A job as one self-contained page. docs/report.md says what it shows. */
#pragma once

#include <stdio.h>

#include "client/result/result.h"

/* The samples of the ranks' timelines, thinned out for drawing. */
struct pmg_timelines;

/* Reads them from the ranks' files. Returns 0, or a negative errno with a message. */
int pmg_timelines_read(const struct pmg_result *job, struct pmg_timelines **timelines,
		       struct pmg_error *err);
void pmg_timelines_free(struct pmg_timelines *timelines);

static inline void pmg_timelines_freep(struct pmg_timelines **timelines)
{
	pmg_timelines_free(*timelines);
}

struct pmg_html_options {
	/* The roofline's ceilings, for all that was measured together. 0 is the nominal one. */
	double gflops, gbytes_per_second;
	const struct pmg_timelines *timelines;
};

/* Returns 0 or -ENOMEM. */
int pmg_report_html(FILE *out, const struct pmg_result *job,
		    const struct pmg_html_options *options);
