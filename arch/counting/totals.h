/* From two snapshots of a counter to what happened between them. */
#pragma once

#include "arch/unit.h"

struct pmg_snapshot {
	uint64_t ns;
	uint64_t count;
	uint64_t shares; /* see pmg_bank.has_shares */
	uint32_t rmid;	 /* see pmg_unit.rmids */
};

/* The count or the level, and then its shares. */
#define PMG_N_TOTALS (1 + PMG_MAX_SHARES)

enum pmg_step {
	PMG_STEP_GOOD,
	PMG_STEP_BACK,	  /* someone has zeroed or overwritten the count */
	PMG_STEP_LATE,	  /* it may have wrapped unseen */
	PMG_STEP_INVALID, /* the reading says so itself */
};

/* Brings @totals from @last to @next. Unless the step is good, they stay as they were. */
enum pmg_step pmg_totals_advance(const struct pmg_unit *unit, unsigned counter,
				 const struct pmg_snapshot *last, const struct pmg_snapshot *next,
				 uint64_t totals[PMG_N_TOTALS]);

/*
 * A count that can be written is set back by half its range, once it has run that far. With
 * narrow writes it can only go back to pmg_unit.start.
 */
bool pmg_needs_set_back(const struct pmg_unit *unit, unsigned counter, uint64_t count);
uint64_t pmg_set_back(const struct pmg_unit *unit, unsigned counter, uint64_t count);

/* The low bits of a count, which setting it back by half its range leaves as they are. */
unsigned pmg_unbroken_bits(const struct pmg_bank *bank);
