#include "client/result/sum.h"

static void add_values(struct pmg_number *sum, const struct pmg_number *term, enum pmg_combine how)
{
	sum->is_count &= term->is_count;
	if (how == PMG_COMBINE_HIGHEST) {
		if (term->value > sum->value || term->count > sum->count) {
			sum->value = term->value;
			sum->count = term->count;
		}
	} else if (!sum->is_count) {
		sum->value += term->value;
	} else if (__builtin_add_overflow(sum->count, term->count, &sum->count)) {
		*sum = pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_LOST,
					  "the sum does not fit in 64 bits");
	} else {
		sum->value = (double)sum->count;
	}
}

void pmg_sum_add(struct pmg_sum *sum, const struct pmg_sum *terms, enum pmg_combine how)
{
	struct pmg_number *number = &sum->number;

	if (!sum->n_terms) {
		if (terms->n_terms || !number->reason)
			*sum = *terms;
		return;
	}
	if (!terms->n_terms)
		return;

	sum->n_terms += terms->n_terms;
	pmg_number_inherit(number, &terms->number);
	if (pmg_has_number(number))
		add_values(number, &terms->number, how);
	else
		*number = pmg_number_missing(number->status, number->fault, number->reason);
}

struct pmg_number pmg_sum_number(const struct pmg_sum *sum, enum pmg_combine how)
{
	if (!sum->n_terms && !sum->number.reason)
		return pmg_number_missing(PMG_UNAVAILABLE, PMG_FAULT_NONE, "nothing was counted");
	if (how != PMG_COMBINE_MEAN || sum->n_terms < 2)
		return sum->number;

	struct pmg_number mean = sum->number;
	mean.value /= (double)sum->n_terms;
	mean.is_count = false;
	return mean;
}

struct pmg_number pmg_number_times(struct pmg_number number, double factor)
{
	number.value *= factor;
	number.is_count &= factor == 1;
	return number;
}
