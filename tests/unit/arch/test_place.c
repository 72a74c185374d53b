/* Placement against brute force. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "arch/placement/match.h"

#define N_COUNTERS 7
#define MAX_WANTS 8

/* The most optional wants that can be placed beside all the others, or -1. */
static int brute_force(const struct pmg_want *wants, size_t n, uint32_t taken)
{
	if (n == 0)
		return 0;
	int best = wants->optional ? brute_force(wants + 1, n - 1, taken) : -1;
	for (int counter = 0; counter < N_COUNTERS; counter++) {
		if (!(wants->counters & ~taken & PMG_BIT(counter)))
			continue;
		int rest = brute_force(wants + 1, n - 1, taken | PMG_BIT(counter));
		if (rest >= 0 && rest + wants->optional > best)
			best = rest + wants->optional;
	}
	return best;
}

static uint32_t sparse_set(unsigned *seed)
{
	uint32_t first = rand_r(seed);

	return first & rand_r(seed) & (PMG_BIT(N_COUNTERS) - 1);
}

static void agrees_with_brute_force(void **state)
{
	unsigned seed = 2, n_feasible = 0, n_rounds = 50000;

	(void)state;
	for (unsigned round = 0; round < n_rounds; round++) {
		struct pmg_want wants[MAX_WANTS] = { 0 };
		size_t n = 1 + rand_r(&seed) % MAX_WANTS;
		for (size_t i = 0; i < n; i++) {
			wants[i].counters = sparse_set(&seed);
			wants[i].preferred = sparse_set(&seed);
			wants[i].optional = rand_r(&seed) % 4 == 0;
		}

		int best = brute_force(wants, n, 0), n_optional = 0;
		assert_int_equal(pmg_place(wants, n), best >= 0);
		uint32_t taken = 0;
		for (size_t i = 0; i < n; i++) {
			if (wants[i].counter < 0)
				continue;
			assert_true(wants[i].counters & ~taken & PMG_BIT(wants[i].counter));
			taken |= PMG_BIT(wants[i].counter);
			n_optional += wants[i].optional;
		}
		if (best >= 0)
			assert_int_equal(n_optional, best);
		n_feasible += best >= 0;
	}
	assert_in_range(n_feasible, n_rounds / 4, 3 * n_rounds / 4);
}

static void takes_the_preferred_counter_or_the_highest(void **state)
{
	struct pmg_want wants[] = { { 0xf }, { 0xf, 0x8 }, { 0xf, 0x1 } };

	(void)state;
	assert_true(pmg_place(PMG_TABLE(wants)));
	assert_int_equal(wants[0].counter, 2);
	assert_int_equal(wants[1].counter, 3);
	assert_int_equal(wants[2].counter, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_brute_force),
		cmocka_unit_test(takes_the_preferred_counter_or_the_highest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
