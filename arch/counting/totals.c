#include "arch/counting/totals.h"

#include "arch/rdt.h"

#define NS_PER_MS UINT64_C(1000000)

static uint64_t half_range(const struct pmg_bank *bank)
{
	return PMG_BIT(bank->bits - 1);
}

/*
 * A count that is set back in time never wraps. Any other does so only from near its top: a step
 * that seems to wrap from further down, faster than the counter can count, began at a zeroing.
 */
static bool went_back(const struct pmg_unit *unit, const struct pmg_bank *bank,
		      const struct pmg_snapshot *last, const struct pmg_snapshot *next)
{
	uint64_t step = pmg_counter_delta(last->count, next->count, bank->bits);
	uint64_t elapsed_ms = (next->ns - last->ns) / NS_PER_MS + 1;

	if (bank->kind == PMG_CONTROL_NONE)
		return false;
	if (step > half_range(bank))
		return true;
	if (next->count >= last->count)
		return false;
	return bank->preload.base || step / elapsed_ms > half_range(bank) / unit->wrap_ms;
}

enum pmg_step pmg_totals_advance(const struct pmg_unit *unit, unsigned counter,
				 const struct pmg_snapshot *last, const struct pmg_snapshot *next,
				 uint64_t totals[PMG_N_TOTALS])
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);
	uint64_t step = pmg_counter_delta(last->count, next->count, bank->bits);

	if (bank->level.mask) {
		if (!pmg_level_of(bank, next->count, &step))
			return PMG_STEP_INVALID;
		totals[0] = pmg_rdt_bytes(unit, counter, next->rmid, step);
		return PMG_STEP_GOOD;
	}
	if (next->ns - last->ns > unit->wrap_ms * NS_PER_MS)
		return PMG_STEP_LATE;
	if (went_back(unit, bank, last, next))
		return PMG_STEP_BACK;

	totals[0] += pmg_rdt_bytes(unit, counter, next->rmid, step);
	for (unsigned i = 0; i < PMG_MAX_SHARES && bank->has_shares; i++)
		totals[1 + i] += (step * (next->shares >> 8 * i & 0xff) + 127) / 255;
	return PMG_STEP_GOOD;
}

bool pmg_needs_set_back(const struct pmg_unit *unit, unsigned counter, uint64_t count)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);

	return bank->preload.base && count >= unit->start + half_range(bank);
}

uint64_t pmg_set_back(const struct pmg_unit *unit, unsigned counter, uint64_t count)
{
	const struct pmg_bank *bank = pmg_bank_of(unit, counter);

	return bank->has_narrow_writes ? unit->start : count - half_range(bank);
}

unsigned pmg_unbroken_bits(const struct pmg_bank *bank)
{
	return bank->preload.base ? bank->bits - 1 : bank->bits;
}
