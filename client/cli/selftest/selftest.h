/*
 * `pmugate selftest` runs `pmugate stat` on kernels with known counts, and judges its reports. So
 * it tests the very path that users take, and knows nothing of CPU models or sources.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "client/stored/parsed.h"

#define MAX_LINES 48
#define REASON_SIZE 1024

/* A kernel, and what is counted while it runs. */
struct trial {
	const char *kernel;
	uint64_t rounds;
	const char *option, *asked; /* -g and a group, or -e and events */
};

/* What a child `pmugate` has left. */
struct run {
	int status;
	json_t *report; /* or NULL */
	bool is_dead;	/* it was refused for a unit that is dead */
	char message[REASON_SIZE];
};

enum outcome {
	PASSED,
	MISSED,
	SKIPPED,
	N_OUTCOMES,
};

struct line {
	const char *check, *unit;
	const struct trial *trial;
	bool markers;
	double expected, tolerance; /* both NaN where only a range is known */
	double low, high;
	double measured;   /* NaN if there is no number */
	double background; /* what has been taken off @measured */
	unsigned attempts;
	enum outcome outcome;
	char reason[REASON_SIZE];
};

struct selftest {
	char program[PATH_MAX], kernels[PATH_MAX + 64];
	unsigned cpu;
	const char *source; /* as it was typed, or NULL */
	json_t *info;	    /* of `pmugate info`; NULL without a daemon */
	json_t *first;	    /* the first report of `pmugate stat` */
	double started, seconds, retry_seconds;

	struct line lines[MAX_LINES];
	size_t n_lines;
	size_t n_lines_with[N_OUTCOMES];

	struct {
		double cycles; /* NaN if there is no number */
		char path[32];
		char text[REASON_SIZE]; /* how markers read, or why there is no number */
	} pair;
};

/* run.c */

/* Finds our own file and the kernels. Returns 0, or the exit status after a message. */
int selftest_locate(struct selftest *test);
/* These end the process, with a message, if no child can be started. Clear the run. */
struct run selftest_info(const struct selftest *test);
struct run selftest_stat(struct selftest *test, const struct trial *trial, bool markers);
void run_clear(struct run *run);

/* A number of a report, or 0 if it is missing. */
double number_at(const json_t *object, const char *key);

/* Whether a value's unit is there but broken, as opposed to absent, busy or forbidden. */
bool is_dead(const json_t *value);

/* judge.c */

__attribute__((format(printf, 3, 4))) void line_settle(struct line *line, enum outcome outcome,
						       const char *format, ...);
/* Compares @measured with the line's range. */
void line_judge(struct line *line, double measured);
/* The part of a report that holds the kernel: its region, or the whole run. NULL if it lacks. */
const json_t *run_part(const struct run *run, bool markers);
/* The count or metric of that name, or NULL. One CPU is measured, so each name has one value. */
const json_t *find_named(const json_t *part, const char *name);
/* Takes the count or metric @name from @run. If it has no number, settles @line and gives false. */
bool line_read(struct line *line, const struct run *run, const char *name, double *value);

/* checks.c */

void selftest_check_all(struct selftest *test);

/* report.c */

void selftest_progress(const char *what, size_t done, size_t all);
/* Returns 0 or -errno. */
int selftest_text(const struct selftest *test);
void selftest_json(const struct selftest *test);
