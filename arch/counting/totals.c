#include "arch/counting/totals.h"

#include "arch/rdt.h"

enum pmg_step pmg_totals_advance(const struct pmg_unit *unit, unsigned counter,
				 const struct pmg_reading *last, const struct pmg_reading *next,
				 uint64_t totals[PMG_N_TOTALS])
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);
	/* A count with shares is zeroed by each reading. */
	uint64_t step =
		pmg_counter_delta(bank->has_shares ? 0 : last->count, next->count, bank->bits);

	if (bank->level.mask) {
		if (!pmg_level_of(bank, next->count, &step))
			return PMG_STEP_INVALID;
		totals[0] = pmg_rdt_bytes(unit, counter, next->rmid, step);
		return PMG_STEP_GOOD;
	}
	if (bank->kind != PMG_CONTROL_NONE && step > PMG_BIT(bank->bits - 1))
		return PMG_STEP_BACK;
	if (next->ns - last->ns > unit->wrap_ms * UINT64_C(1000000))
		return PMG_STEP_LATE;

	totals[0] += pmg_rdt_bytes(unit, counter, next->rmid, step);
	for (unsigned i = 0; i < PMG_MAX_SHARES && bank->has_shares; i++)
		totals[1 + i] += (step * (next->shares >> 8 * i & 0xff) + 127) / 255;
	return PMG_STEP_GOOD;
}
