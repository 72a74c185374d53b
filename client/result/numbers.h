/* The numbers of one section. They are large, so a report makes them for one section at a time. */
#pragma once

#include "client/result/result.h"

/* A column's number in one domain, or an event's on one box. */
struct pmg_part {
	struct pmg_number number;
	uint32_t host, place; /* the place that shows it */
	uint32_t id;	      /* of the domain */
	bool is_lacking;      /* it is no part of the total */

	/* Of a box. */
	uint16_t instance;
	const char *counter;
	const struct pmg_reading *readings; /* one for each pass */
	size_t n_readings;
};

/* What a column's total is made of. */
struct pmg_breakdown {
	bool is_counted; /* in this section; if not, it has no parts */
	unsigned scope;
	struct pmg_part *domains;
	size_t n_domains;
	struct pmg_part
		*boxes; /* by domain and then instance; of a metric, these are the domains */
	size_t n_boxes;

	/*
	 * The domains that are part of the total, and how many of them have no number. One that is
	 * only undefined, like the CPI of an idle CPU, does not spoil the total.
	 */
	size_t n_present, n_missing;
	const struct pmg_part *min, *max; /* NULL if there are no domains */
};

/* Sets the members from @n_present on, which start as zeros. */
void pmg_find_extremes(struct pmg_breakdown *parts);

/* Each array has an item for each column. Every number has its reason and its note in words. */
struct pmg_numbers {
	const struct pmg_result *result;
	const struct pmg_section *section;
	struct pmg_number *totals;
	struct pmg_breakdown *parts;
	struct pmg_number *host_totals;	 /* of a job's whole run: for one host after another */
	struct pmg_spread *over_repeats; /* of the totals; NULL unless the result has repeats */
	const char *stored_bound, *stored_verdict; /* as a merged summary gives them; or NULL */
	struct pmg_arena arena;
};

/* Returns 0 or -ENOMEM. Clear @numbers in either case, and before the result is freed. */
int pmg_evaluate(const struct pmg_result *result, const struct pmg_section *section,
		 struct pmg_numbers *numbers);

static inline void pmg_numbers_clear(struct pmg_numbers *numbers)
{
	pmg_arena_clear(&numbers->arena);
}

static inline struct pmg_number *pmg_totals_of_host(const struct pmg_numbers *numbers, size_t host)
{
	return &numbers->host_totals[host * numbers->result->schema->n_columns];
}

/* The columns of the groups that were counted in the section. */
struct pmg_span pmg_counted_events(const struct pmg_numbers *numbers);
struct pmg_span pmg_counted_metrics(const struct pmg_numbers *numbers);

/* The boxes that lie on a host, and those that a place shows. */
struct pmg_span pmg_boxes_of_host(const struct pmg_breakdown *parts, uint32_t host);
struct pmg_span pmg_boxes_of_place(const struct pmg_breakdown *parts, uint32_t place);
