/* Which threads of a region were in it on one CPU at once, and the region's time then. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "arch/unit.h"
#include "client/result/section.h"

#define MS 1000000
#define MAX_STAYS 4

/* Each has ten pairs. The list ends before the first that takes no time. */
struct stay {
	uint32_t thread, cpu;
	int64_t first_ms, last_ms, length_ms;
	uint64_t n_preempted;
	bool overlaps;
};

static void check(const struct stay stays[MAX_STAYS], int64_t region_ms)
{
	struct pmg_place places[MAX_STAYS] = { 0 };
	struct pmg_section region = { places, .name = "solve" };

	for (const struct stay *it = stays; it < stays + MAX_STAYS && it->length_ms; it++) {
		struct pmg_place *place = &places[region.n_places++];

		place->thread = it->thread;
		place->cpu.domain[PMG_SCOPE_CPU] = it->cpu;
		place->pairs = (struct pmg_pairs){ .calls = 10, .preempted = it->n_preempted };
		place->seconds = (double)it->length_ms / 1e3;
		place->first_ns = it->first_ms * MS;
		place->last_ns = it->last_ms * MS;
	}
	assert_int_equal(pmg_region_sum_up(&region, NULL), 0);
	for (size_t i = 0; i < region.n_places; i++)
		assert_int_equal(places[i].overlaps, stays[i].overlaps);
	assert_int_equal(llround(region.seconds * 1e3), region_ms);
}

#define CHECK(region_ms, ...) check((const struct stay[MAX_STAYS]){ __VA_ARGS__ }, region_ms)

static void more_time_than_has_passed_is_an_overlap_of_that_cpu_alone(void **state)
{
	(void)state;
	CHECK(90, { 0, 0, 0, 100, 90, 0, true }, { 1, 0, 5, 95, 80, 0, true },
	      { 2, 1, 0, 100, 85, 0, false });
}

static void pinned_threads_that_pre_empt_each_other_overlap(void **state)
{
	(void)state;
	CHECK(20, { 0, 0, 0, 1000, 20, 10, true }, { 1, 0, 1, 999, 10, 0, true });
}

static void threads_that_take_turns_add_their_times(void **state)
{
	(void)state;
	CHECK(100, { 0, 0, 0, 95, 50, 1, false }, { 1, 0, 5, 100, 50, 1, false });
	CHECK(100, { 0, 0, 0, 50, 50, 10, false }, { 1, 0, 50, 100, 50, 10, false });
}

static void threads_that_swap_cpus_between_long_pairs_do_not_overlap(void **state)
{
	(void)state;
	CHECK(100, { 0, 0, 0, 95, 50, 10, false }, { 0, 1, 5, 100, 50, 10, false },
	      { 1, 0, 5, 100, 50, 10, false }, { 1, 1, 0, 95, 50, 10, false });
}

/* A result of release 0.1.0 does not tell when a thread was in a region. */
static void nothing_is_inferred_without_bounds(void **state)
{
	(void)state;
	CHECK(100, { 0, 0, 0, 0, 50, 10, false }, { 1, 0, 0, 0, 50, 10, false });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(more_time_than_has_passed_is_an_overlap_of_that_cpu_alone),
		cmocka_unit_test(pinned_threads_that_pre_empt_each_other_overlap),
		cmocka_unit_test(threads_that_take_turns_add_their_times),
		cmocka_unit_test(threads_that_swap_cpus_between_long_pairs_do_not_overlap),
		cmocka_unit_test(nothing_is_inferred_without_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
