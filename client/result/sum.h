/* Adding numbers that have a status. Every total of the client is made here. */
#pragma once

#include "client/groups/group.h"

/* Starts as all zeros. */
struct pmg_sum {
	struct pmg_number number; /* with no terms, it may still say why there are none */
	size_t n_terms;
};

static inline struct pmg_sum pmg_sum_of(struct pmg_number number)
{
	return (struct pmg_sum){ number, 1 };
}

/* A term that is not there: it adds nothing, and spoils nothing. */
static inline struct pmg_sum pmg_sum_of_nothing(enum pmg_fault fault, const char *reason)
{
	return (struct pmg_sum){ pmg_number_missing(PMG_UNAVAILABLE, fault, reason), 0 };
}

/* A sum is as good as its worst term. @how is PMG_COMBINE_SUM, _MEAN or _HIGHEST. */
void pmg_sum_add(struct pmg_sum *sum, const struct pmg_sum *terms, enum pmg_combine how);

struct pmg_number pmg_sum_number(const struct pmg_sum *sum, enum pmg_combine how);

/* @number times @factor, for a change of unit. */
struct pmg_number pmg_number_times(struct pmg_number number, double factor);
