/* A job as one self-contained page. docs/html.md says what it shows. */
#pragma once

#include "client/stored/merge.h"

/* The roofline's, for all that was measured together. 0 stands for the nominal one. */
struct pmg_ceilings {
	double gflops, gbytes_per_second;
};

/*
 * Timelines are read from the ranks' files, before anything is written. Returns 0, or a negative
 * errno with a message.
 */
int pmg_job_html(FILE *out, const struct pmg_job *job, const struct pmg_ceilings *ceilings,
		 struct pmg_error *err);
