/* Merging a set of addresses must neither add nor lose one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "arch/field.h"
#include "arch/model.h"

static struct pmg_writes plain, merged;

static unsigned matches(const struct pmg_writes *set, uint32_t address)
{
	unsigned n = 0;

	for (size_t i = 0; i < set->n; i++)
		n += (address & ~set->items[i].either) == set->items[i].address;
	return n;
}

/* It has each address once, and is no larger. */
static void merge_and_compare(void)
{
	size_t size = 0;

	assert_false(plain.overflowed);
	merged = plain;
	pmg_writes_merge(&merged);
	for (size_t i = 0; i < plain.n; i++)
		assert_int_equal(matches(&merged, plain.items[i].address), 1);
	for (size_t i = 0; i < merged.n; i++)
		size += PMG_BIT(__builtin_popcount(merged.items[i].either));
	assert_int_equal(size, plain.n);
}

static void every_models_registers(void **state)
{
	static struct pmg_pmu pmu;

	(void)state;
	for (const struct pmg_model *const *model = pmg_models; *model; model++) {
		pmg_pmu_nominal(&pmu, *model);
		plain.n = 0;
		for_each_unit (unit, &pmu)
			for (size_t i = 0; i < pmg_unit_instances(unit); i++)
				pmg_writes_add(&plain, unit, pmg_site_of(unit, i), PMG_ACCESS_MSR);
		merge_and_compare();
		assert_in_range(merged.n, 1, 150);
	}
}

static void random_sets(void **state)
{
	unsigned seed = 1;

	(void)state;
	for (unsigned round = 0; round < 300; round++) {
		plain.n = 0;
		for (unsigned i = 0; i < round; i++)
			pmg_writes_add_one(&plain, 0xfe0 + rand_r(&seed) % (64 << round % 4));
		merge_and_compare();
	}
}

static void too_many_are_told(void **state)
{
	static struct pmg_writes set;

	(void)state;
	for (uint32_t address = 0; address <= PMG_MAX_WRITES; address++) {
		assert_false(set.overflowed);
		pmg_writes_add_one(&set, address);
	}
	assert_true(set.overflowed);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_models_registers),
		cmocka_unit_test(random_sets),
		cmocka_unit_test(too_many_are_told),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
