/*
 * Several runs of one command as one result. It keeps each run whole and has no readings of its
 * own: its numbers are the means of the runs' numbers.
 */
#pragma once

#include "client/result/numbers.h"

/* The kind of a warning about a run that is not in the mean, and so not in a stored result. */
#define PMG_LEFT_OUT_WARNING "left-out-run"

/* Starts as all zeros. */
struct pmg_repeats {
	struct pmg_result **runs;
	size_t n;
};

void pmg_repeats_clear(struct pmg_repeats *repeats);

/* Why @run is no repeat of the runs so far, such as "another processor"; or NULL if it is one. */
const char *pmg_repeats_objection(const struct pmg_repeats *repeats, const struct pmg_result *run);
/* Takes @run over, even if memory runs out. Returns 0 or -ENOMEM. */
int pmg_repeats_add(struct pmg_repeats *repeats, struct pmg_result *run);
/* Moves the runs, of which there is at least one, into a new result. NULL if memory runs out. */
struct pmg_result *pmg_repeats_finish(struct pmg_repeats *repeats);

/* How the time of one of the result's sections differs between the runs that have it. */
struct pmg_spread pmg_spread_of_time(const struct pmg_result *result,
				     const struct pmg_section *section);

/* These give @host, or the places of a section of @result, the mean of their times in the runs. */
void pmg_average_host(const struct pmg_repeats *repeats, struct pmg_host *host);
void pmg_average_places(const struct pmg_repeats *repeats, const struct pmg_result *result,
			struct pmg_section *section);

/* What pmg_evaluate() does for such a result. */
int pmg_evaluate_repeats(const struct pmg_result *result, const struct pmg_section *section,
			 struct pmg_numbers *numbers);

/* Adds a warning of one of several runs, unless another has given it. */
void pmg_result_warn_once(struct pmg_result *result, struct pmg_warning warning);

/* The section of @run that has the place of @section in @result; NULL if it has none. */
const struct pmg_section *pmg_section_in_run(const struct pmg_result *result,
					     const struct pmg_section *section,
					     const struct pmg_result *run);
