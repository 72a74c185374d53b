/* The choice of an RMID, in a cache of eight whose contents the test sets. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "accessd/hardware/rmid_pool.h"

#define N_RMIDS 8
#define FULL (1 << 20)
#define SECOND UINT64_C(1000000000)

static struct rmid_pool pool;
static struct {
	uint64_t bytes[N_RMIDS], now;
	uint32_t foreign; /* an RMID on some CPU of another tool's */
	unsigned n_readings;
	bool unreadable;
} cache;

static bool occupancy(void *context, uint32_t rmid, uint64_t *bytes)
{
	assert_null(context);
	assert_in_range(rmid, 1, N_RMIDS - 1);
	cache.n_readings++;
	*bytes = cache.bytes[rmid];
	return !cache.unreadable;
}

static void survey(void *context, struct rmid_pool *surveyed)
{
	assert_null(context);
	rmid_seen(surveyed, cache.foreign);
}

static enum rmid_choice choose(uint32_t owner)
{
	return rmid_choose(&pool, &(struct rmid_reader){ N_RMIDS, occupancy, survey }, owner,
			   cache.now);
}

static uint32_t take(uint32_t owner)
{
	assert_int_equal(choose(owner), RMID_CHOSEN);
	return rmid_take(&pool, owner);
}

static int start_empty(void **state)
{
	(void)state;
	memset(&pool, 0, sizeof(pool));
	memset(&cache, 0, sizeof(cache));
	cache.now = SECOND;
	return 0;
}

static void each_rmid_but_0_is_given_once(void **state)
{
	unsigned given = 0;

	(void)state;
	for (int i = 1; i < N_RMIDS; i++)
		given |= 1U << take(i);
	assert_int_equal(given, 0xfe);
	assert_int_equal(choose(1), RMID_NONE_LEFT);
}

static void a_full_or_foreign_rmid_is_passed_over(void **state)
{
	(void)state;
	cache.bytes[1] = FULL;
	cache.foreign = 2;
	assert_int_equal(take(1), 3);
}

static void a_foreign_rmid_out_of_range_is_ignored(void **state)
{
	(void)state;
	cache.foreign = UINT32_MAX;
	assert_int_equal(take(1), 1);
}

static void half_draining_caps_only_their_owner(void **state)
{
	(void)state;
	for (int i = 0; i < N_RMIDS / 2; i++) {
		uint32_t rmid = take(1);
		cache.bytes[rmid] = FULL;
		rmid_give_back(&pool, rmid);
	}
	assert_int_equal(choose(1), RMID_CAPPED);
	assert_int_equal(choose(2), RMID_CHOSEN);

	cache.bytes[1] = cache.n_readings = 0;
	assert_int_equal(choose(1), RMID_CAPPED);
	assert_int_equal(cache.n_readings, 0);
	cache.now += SECOND;
	assert_int_equal(choose(1), RMID_CHOSEN);
}

static void a_full_cache_is_not_read_again_at_once(void **state)
{
	(void)state;
	for (int rmid = 1; rmid < N_RMIDS; rmid++)
		cache.bytes[rmid] = FULL;
	assert_int_equal(choose(1), RMID_NONE_LEFT);
	assert_int_equal(choose(1), RMID_NONE_LEFT);
	assert_int_equal(cache.n_readings, N_RMIDS - 1);
	cache.bytes[5] = 0;
	cache.now += SECOND;
	assert_int_equal(take(1), 5);
}

static void an_unreadable_rmid_is_not_chosen(void **state)
{
	(void)state;
	cache.unreadable = true;
	assert_int_equal(choose(1), RMID_UNREADABLE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(each_rmid_but_0_is_given_once, start_empty),
		cmocka_unit_test_setup(a_full_or_foreign_rmid_is_passed_over, start_empty),
		cmocka_unit_test_setup(a_foreign_rmid_out_of_range_is_ignored, start_empty),
		cmocka_unit_test_setup(half_draining_caps_only_their_owner, start_empty),
		cmocka_unit_test_setup(a_full_cache_is_not_read_again_at_once, start_empty),
		cmocka_unit_test_setup(an_unreadable_rmid_is_not_chosen, start_empty),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
