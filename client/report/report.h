/* Results and machines, written out for people and for programs. docs/usage.md has the formats. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "client/machine/machine.h"
#include "client/result/result.h"

#define PMG_RESULT_FORMAT 1

struct pmg_regions;
struct pmg_sample;

struct pmg_lease;

/* Where a process stands in a parallel job. */
struct pmg_launch {
	const char *job, *step; /* empty if unknown */
	int64_t rank, size;	/* -1 if unknown */
};

struct pmg_report {
	const struct pmg_result *result;
	char *const *command; /* ends with NULL */
	int exit_status;
	bool per_cpu;	   /* text shows the parts of each total too; the other formats always do */
	bool with_markers; /* they were asked for, active or not */
	const struct pmg_regions *regions; /* NULL if markers were not active */
	const struct pmg_topdown *topdown; /* NULL for other commands than topdown */
	bool in_timeline;
	const struct pmg_sample *sample; /* if @result is that of one sample */
	const struct pmg_lease *lease;	 /* with it, JSON has all that merging needs */
	const struct pmg_launch *launch; /* NULL unless a launcher started us */
};

/* All of these return 0, or a negative errno if the output is not whole. */

int pmg_report_text(FILE *out, const struct pmg_report *report);
int pmg_report_json(FILE *out, const struct pmg_report *report);
/* In a timeline this leaves out the header, which comes once before the samples. */
int pmg_report_csv(FILE *out, const struct pmg_report *report);
int pmg_report_csv_header(FILE *out, const struct pmg_report *report);

/* A comma and then a CSV cell. False if memory ran out. */
bool pmg_csv_put_text(FILE *out, const char *text);
void pmg_csv_put_real(FILE *out, double value);

static inline bool pmg_is_simulated(const char *source)
{
	return strcmp(source, "simulator") == 0;
}
