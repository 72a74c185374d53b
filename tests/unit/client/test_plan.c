/* Splitting events into passes. The fewest passes are worked out by hand, or by trying them all. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <stdio.h>
#include <string.h>

#include "client/base/error.h"
#include "client/plan/plan.h"

#define FOUR "r1a1 r2a1 r4a1 r8a1 "
#define SEVEN "r1a1 r2a1 r4a1 r8a1 r10a1 r20a1 r40a1 "
#define OFFCORE(value) "cpu/event=0xb7,umask=1,offcore_rsp=" #value "/ "

static struct plan_case {
	const char *name, *arch, *events, *metrics;
	unsigned n_passes;
	struct pmg_plan_terms terms;
} cases[] = {
	{ "fixed counters come on top", "skx", FOUR "cycles instructions ref-cycles", "", 1 },
	{ "one too many", "skx", FOUR "branches", "", 2 },
	{ "equal events count once", "skx", FOUR "cpu/event=0xa1,umask=1/", "", 1 },
	{ "two that need PMC2", "hsx", "L1D_PEND_MISS.PENDING CYCLE_ACTIVITY.STALLS_L1D_PENDING",
	  "", 2 },
	{ "two offcore registers", "skx", OFFCORE(0x10001) OFFCORE(0x10002), "", 1 },
	{ "three offcore values", "skx", OFFCORE(0x10001) OFFCORE(0x10002) OFFCORE(0x10004), "",
	  2 },
	{ "units are split side by side", "skx", SEVEN "UNC_M_CAS_COUNT.RD UNC_M_CAS_COUNT.WR", "",
	  2 },
	{ "ratios share a divisor", "skx", SEVEN,
	  "A (r2a1+r8a1+r20a1)/r1a1\nB (r4a1+r10a1+r40a1)/r1a1", 2 },
	{ "a ratio too large is split", "skx", SEVEN, "A r1a1+r2a1+r4a1+r8a1+r10a1", 2 },
	{ "displaced cycles alone split nothing",
	  "skx",
	  FOUR "cycles",
	  "",
	  1,
	  { .watchdog = true } },
	{ "but for a replay",
	  "skx",
	  FOUR "cycles",
	  "",
	  2,
	  { .watchdog = true, .mode = PMG_PLAN_REPLAY } },
	{ "or among passes", "skx", SEVEN "branches cycles", "", 3, { .watchdog = true } },
	{ "leaking events on one thread", "hsx", "r81d0 r82d0 r1d1", "", 1 },
	{ "leaking events on both", "hsx", "r81d0 r82d0 r1d1", "", 2, { .siblings = true } },
};

static struct pmg_pmu pmu;
static struct pmg_group *group;
static struct pmg_plan plan;

static int clear(void **state)
{
	(void)state;
	pmg_plan_clear(&plan);
	pmg_group_free(PMG_TAKE(group));
	return 0;
}

static void make_plan(const struct plan_case *c)
{
	struct pmg_plan_terms terms = c->terms;
	struct pmg_error err;
	char text[2048];

	snprintf(text, sizeof(text), "EVENTSET %s\nMETRICS\n%s\n", c->events, c->metrics);
	for (char *at = text, *end = strchr(text, '\n'); at < end; at++)
		if (*at == ' ')
			*at = '\n';
	pmg_pmu_nominal(&pmu, pmg_model_find(c->arch));
	terms.pmu = &pmu;
	if (pmg_group_parse(pmu.model, "T.txt", text, strlen(text), &group, &err) < 0 ||
	    pmg_plan_make(&plan, &terms, &group, 1, &err) < 0)
		fail_msg("%s", err.message);
}

static void assert_sound(void)
{
	struct pmg_seat *seats PMG_AUTO_FREE = NULL;

	assert_true(pmg_plan_seats(&plan, &pmu, &seats, NULL) > 0);
	for (size_t e = 0; e < plan.n_events; e++)
		assert_int_not_equal(plan.events[e].passes, 0);
	for (size_t m = 0; m < group->n_metrics; m++) {
		size_t n;
		const unsigned *inputs = pmg_formula_events(group->metrics[m].formula, &n);
		uint64_t common = UINT64_MAX;

		for (size_t i = 0; i < n; i++)
			common &= plan.events[inputs[i]].passes;
		assert_true(common || n > 4);
	}
}

static void check_case(void **state)
{
	const struct plan_case *c = *state;

	make_plan(c);
	assert_int_equal(plan.n_passes, c->n_passes);
	assert_sound();
}

/* Whether the @n sets of events can be dealt to @n_passes passes of four counters. */
static bool can_deal(const unsigned *sets, size_t n, unsigned *passes, size_t n_passes)
{
	for (size_t i = 0; n && i < n_passes; i++) {
		unsigned before = passes[i];

		passes[i] |= *sets;
		bool done = __builtin_popcount(passes[i]) <= 4 &&
			    can_deal(sets + 1, n - 1, passes, n_passes);
		passes[i] = before;
		if (done)
			return true;
	}
	return n == 0;
}

static void random_ratios_take_the_fewest_passes(void **state)
{
	enum {
		N_RATIOS = 6,
		N_EVENTS = 8
	};
	unsigned seed = 5;

	for (int round = 0; round < 200; round++) {
		unsigned sets[N_RATIOS + N_EVENTS], passes[N_RATIOS + N_EVENTS] = { 0 };
		char metrics[512];
		size_t length = 0;

		for (size_t i = 0; i < N_RATIOS; i++) {
			unsigned a = 1U << rand_r(&seed) % N_EVENTS,
				 b = 1U << rand_r(&seed) % N_EVENTS,
				 c = round % 2 ? 1U << rand_r(&seed) % N_EVENTS : b;
			sets[i] = a | b | c;
			length += snprintf(metrics + length, sizeof(metrics) - length,
					   "M%zu r%xa1/r%xa1/r%xa1\n", i, a, b, c);
		}
		for (size_t i = 0; i < N_EVENTS; i++)
			sets[N_RATIOS + i] = 1U << i;
		make_plan(&(struct plan_case){ "", "skx", SEVEN "r80a1", metrics });
		assert_sound();
		assert_false(can_deal(sets, PMG_COUNT(sets), passes, plan.n_passes - 1));
		clear(state);
	}
}

static void a_check_names_only_the_events_that_compete(void **state)
{
	struct pmg_error err;

	(void)state;
	make_plan(&(struct plan_case){ "", "hsx", "branches r148 cycles r8a3", "" });
	assert_int_equal(pmg_plan_check(&pmu, group, &err), -EINVAL);
	assert_string_equal(err.message, "these events compete for PMC2: r148, r8a3");
}

int main(void)
{
	struct CMUnitTest tests[2 + PMG_COUNT(cases)] = {
		cmocka_unit_test_teardown(random_ratios_take_the_fewest_passes, clear),
		cmocka_unit_test_teardown(a_check_names_only_the_events_that_compete, clear),
	};

	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[2 + i] =
			(struct CMUnitTest){ cases[i].name, check_case, .teardown_func = clear,
					     .initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
