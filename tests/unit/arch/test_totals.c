/* What two readings add up to, worked out from the registers' widths and layouts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "arch/counting/totals.h"
#include "arch/rdt.h"

#define BEFORE 1000 /* the first total */
#define YEAR_NS (UINT64_C(1000000000) * 3600 * 24 * 365)
#define SLOTS PMG_FIXED(3)

/* clang-format off */
static struct step_case {
	const char *name, *model;
	unsigned unit, counter;
	struct pmg_snapshot last, next;
	enum pmg_step step;
	uint64_t totals[PMG_N_TOTALS];
} cases[] = {
	{ "a channel's counter wraps at 48 bits", "skx", PMG_UNIT_IMC, 0,
	  { 0, 0xfffffffffffe }, { 1, 3 }, PMG_STEP_GOOD, { BEFORE + 5 } },
	{ "but not from a quarter of its range away, in a second", "skx", PMG_UNIT_IMC, 0,
	  { 0, 0xc00000000000 }, { 1000000000, 3 }, PMG_STEP_BACK, { BEFORE } },
	{ "a core counter was zeroed past half its range", "zen4", PMG_UNIT_CORE, 0,
	  { 0, 0x9fffffffffff }, { 1, 3 }, PMG_STEP_BACK, { BEFORE } },
	{ "a core counter was zeroed", "skx", PMG_UNIT_CORE, 0,
	  { 0, 0x200000000000 }, { 1, 7 }, PMG_STEP_BACK, { BEFORE } },
	{ "energy may go round most of its 32 bits", "skx", PMG_UNIT_ENERGY, 0,
	  { 0, 0x10 }, { 1, 0 }, PMG_STEP_GOOD, { BEFORE + UINT64_C(0xfffffff0) } },
	{ "energy after a year", "skx", PMG_UNIT_ENERGY, 0,
	  { 0, 1 }, { YEAR_NS, 2 }, PMG_STEP_LATE, { BEFORE } },
	{ "occupancy is a level, however late", "spr", PMG_UNIT_RDT, PMG_RDT_OCCUPANCY,
	  { 0, 90 }, { YEAR_NS, 40 }, PMG_STEP_GOOD, { 40 } },
	{ "a temperature without its valid bit", "skx", PMG_UNIT_CORE_HEAT, 0,
	  { 0 }, { 1, 0x200000 }, PMG_STEP_INVALID, { BEFORE } },
	{ "a share is in 255ths", "spr", PMG_UNIT_CORE, SLOTS,
	  { 0 }, { 1, 5100, 0x010000ff55330077 }, PMG_STEP_GOOD,
	  { BEFORE + 5100, 2380, 0, 1020, 1700, 5100, 0, 0, 20 } },
	{ "a share is rounded to the nearest", "spr", PMG_UNIT_CORE, SLOTS,
	  { 0 }, { 1, 1, 0x807f }, PMG_STEP_GOOD, { BEFORE + 1, 0, 1 } },
};
/* clang-format on */

static void check_step(void **state)
{
	static struct pmg_pmu pmu;
	const struct step_case *c = *state;
	uint64_t totals[PMG_N_TOTALS] = { BEFORE };

	pmg_pmu_nominal(&pmu, pmg_model_find(c->model));
	assert_int_equal(
		pmg_totals_advance(&pmu.units[c->unit], c->counter, &c->last, &c->next, totals),
		c->step);
	for (size_t i = 0; i < PMG_N_TOTALS; i++)
		assert_int_equal(totals[i], c->totals[i]);
}

int main(void)
{
	struct CMUnitTest tests[PMG_COUNT(cases)];

	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[i] = (struct CMUnitTest){ cases[i].name, check_step,
						.initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
