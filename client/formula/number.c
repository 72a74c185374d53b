#include "client/formula/number.h"

/* That an input is missing tells more than that some other part of a formula is undefined. */
static unsigned badness(const struct pmg_number *number)
{
	if (number->fault == PMG_FAULT_UNDEFINED)
		return 2 * PMG_SCALED + 1;
	return 2 * number->status;
}

void pmg_number_inherit(struct pmg_number *number, const struct pmg_number *input)
{
	if (badness(input) > badness(number)) {
		number->status = input->status;
		number->fault = input->fault;
		number->reason = input->reason;
	}
	if (input->status == PMG_SCALED && input->coverage < number->coverage)
		number->coverage = input->coverage;
	number->notes |= input->notes;
}
