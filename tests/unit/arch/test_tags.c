/* The choice of an RMID, in a cache of eight whose contents the test sets. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "arch/counting/tags.h"

#define N_TAGS 8
#define FULL (1 << 20)
#define SECOND UINT64_C(1000000000)

static struct pmg_tag_pool pool;
static struct {
	uint64_t bytes[N_TAGS], now;
	uint32_t foreign; /* a tag on some CPU of another tool's */
	unsigned n_readings;
	bool unreadable;
} cache;

static bool occupancy(void *context, uint32_t tag, uint64_t *bytes)
{
	assert_null(context);
	assert_in_range(tag, 1, N_TAGS - 1);
	cache.n_readings++;
	*bytes = cache.bytes[tag];
	return !cache.unreadable;
}

static void survey(void *context, struct pmg_tag_pool *surveyed)
{
	assert_null(context);
	pmg_tag_seen(surveyed, cache.foreign);
}

static enum pmg_tag_choice choose(uint32_t owner)
{
	return pmg_tag_choose(&pool, &(struct pmg_tag_reader){ N_TAGS, occupancy, survey }, owner,
			      cache.now);
}

static uint32_t take(uint32_t owner)
{
	assert_int_equal(choose(owner), PMG_TAG_CHOSEN);
	return pmg_tag_take(&pool, owner);
}

static int start_empty(void **state)
{
	(void)state;
	memset(&pool, 0, sizeof(pool));
	memset(&cache, 0, sizeof(cache));
	cache.now = SECOND;
	return 0;
}

static void each_tag_but_0_is_given_once(void **state)
{
	unsigned given = 0;

	(void)state;
	for (int i = 1; i < N_TAGS; i++)
		given |= 1U << take(i);
	assert_int_equal(given, 0xfe);
	assert_int_equal(choose(1), PMG_TAG_NONE_LEFT);
}

static void a_full_or_foreign_tag_is_passed_over(void **state)
{
	(void)state;
	cache.bytes[1] = FULL;
	cache.foreign = 2;
	assert_int_equal(take(1), 3);
}

static void a_foreign_tag_out_of_range_is_ignored(void **state)
{
	(void)state;
	cache.foreign = UINT32_MAX;
	assert_int_equal(take(1), 1);
}

static void half_draining_caps_only_their_owner(void **state)
{
	(void)state;
	for (int i = 0; i < N_TAGS / 2; i++) {
		uint32_t tag = take(1);
		cache.bytes[tag] = FULL;
		pmg_tag_give_back(&pool, tag);
	}
	assert_int_equal(choose(1), PMG_TAG_CAPPED);
	assert_int_equal(choose(2), PMG_TAG_CHOSEN);

	cache.bytes[1] = cache.n_readings = 0;
	assert_int_equal(choose(1), PMG_TAG_CAPPED);
	assert_int_equal(cache.n_readings, 0);
	cache.now += SECOND;
	assert_int_equal(choose(1), PMG_TAG_CHOSEN);
}

static void a_full_cache_is_not_read_again_at_once(void **state)
{
	(void)state;
	for (int tag = 1; tag < N_TAGS; tag++)
		cache.bytes[tag] = FULL;
	assert_int_equal(choose(1), PMG_TAG_NONE_LEFT);
	assert_int_equal(choose(1), PMG_TAG_NONE_LEFT);
	assert_int_equal(cache.n_readings, N_TAGS - 1);
	cache.bytes[5] = 0;
	cache.now += SECOND;
	assert_int_equal(take(1), 5);
}

static void an_unreadable_tag_is_not_chosen(void **state)
{
	(void)state;
	cache.unreadable = true;
	assert_int_equal(choose(1), PMG_TAG_UNREADABLE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(each_tag_but_0_is_given_once, start_empty),
		cmocka_unit_test_setup(a_full_or_foreign_tag_is_passed_over, start_empty),
		cmocka_unit_test_setup(a_foreign_tag_out_of_range_is_ignored, start_empty),
		cmocka_unit_test_setup(half_draining_caps_only_their_owner, start_empty),
		cmocka_unit_test_setup(a_full_cache_is_not_read_again_at_once, start_empty),
		cmocka_unit_test_setup(an_unreadable_tag_is_not_chosen, start_empty),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
