/* One counter's life: programming, totals, setting back, and each way to be spoiled. */
#include "accessd/hardware/start.h"
#include "tests/unit/accessd/fake_node.h"

#define EIGHTH PMG_BIT(45) /* of a counter's range */
#define SLOTS (USER_MODE | 0x0400)
#define SHARES 0x329

static uint64_t *const msrs = fake.msrs[0];
static struct box *const box = &fake.boxes[0];

static struct tally *start(unsigned counter, uint64_t config, bool wants_shares)
{
	struct tally *tally = tally_get(box, counter, &(struct pmg_setting){ config });

	tally->active_users = 1;
	tally->wants_shares = wants_shares;
	box_start(box);
	assert_int_equal(tally->fault, FAULT_NONE);
	return tally;
}

static void sample_after(uint64_t ns)
{
	fake.now += ns;
	box_sample(box);
}

static void a_reservation_writes_nothing_and_is_found_again(void **state)
{
	struct pmg_setting setting = { BRANCHES };
	struct tally *tally = tally_get(box, 3, &setting);

	(void)state;
	assert_ptr_equal(tally_get(box, 3, &setting), tally);
	box_start(box);
	tally_free(tally);
	assert_int_equal(fake.n_writes, 0);
}

static void it_counts_only_in_its_turn(void **state)
{
	struct tally *tally = start(3, BRANCHES, false);

	(void)state;
	msrs[COUNT(3)] += 70;
	sample_after(2 * SECOND);
	tally->active_users = 0;
	box_stop_idle(box);
	assert_int_equal(msrs[SELECT(3)], 0);

	msrs[COUNT(3)] += 1000;
	sample_after(10 * SECOND);
	tally->active_users = 1;
	box_go_on(box);
	msrs[COUNT(3)] += 5;
	sample_after(SECOND);
	assert_int_equal(tally->totals[0], 75);
	assert_int_equal(tally->running_ns, 3 * SECOND);
	tally_free(tally);
	assert_int_equal(msrs[SELECT(3)] | msrs[GLOBAL_CONTROL], 0);
}

static void a_count_that_cannot_be_set_begins_where_it_is(void **state)
{
	(void)state;
	fake.drops_counts = true;
	msrs[COUNT(3)] = 2 * EIGHTH;
	struct tally *tally = start(3, BRANCHES, false);
	msrs[COUNT(3)] += 70;
	sample_after(SECOND);
	assert_int_equal(tally->totals[0], 70);
	tally_free(tally);
}

static void the_next_pass_takes_a_selector_over_unless_perf_has(void **state)
{
	struct tally *old = start(3, BRANCHES, false);
	struct tally *next = tally_get(box, 3, &(struct pmg_setting){ MISSES });

	(void)state;
	msrs[COUNT(3)] += 70;
	old->active_users = 0;
	next->active_users = 1;
	box_read_counts(box);
	msrs[COUNT(3)] += 1000; /* of the old event, before the selector changes */
	box_check(box);
	assert_int_equal(msrs[SELECT(3)], ENABLE | MISSES);
	msrs[COUNT(3)] += 5;
	sample_after(SECOND);
	assert_int_equal(old->totals[0], 70);
	assert_int_equal(next->totals[0], 5);

	msrs[SELECT(3)] = PERFS_SELECT;
	old->active_users = 1;
	next->active_users = 0;
	fake.n_writes = 0;
	box_sample(box);
	box_go_on(box);
	assert_int_equal(next->fault, FAULT_REWRITTEN);
	assert_int_equal(old->fault, FAULT_TAKEN);
	assert_int_equal(fake.n_writes, 0);
	tally_free(old);
	tally_free(next);
}

static void setting_back_changes_only_the_top_bit(void **state)
{
	struct tally *tally = start(3, BRANCHES, false);
	uint64_t first = msrs[COUNT(3)];

	(void)state;
	for (uint64_t n = 1; n <= 100; n++) {
		msrs[COUNT(3)] += EIGHTH + 7;
		sample_after(SECOND);
		assert_int_equal(tally->totals[0], n * (EIGHTH + 7));
		assert_in_range(msrs[COUNT(3)], EIGHTH, 5 * EIGHTH - 1);
		assert_int_equal((msrs[COUNT(3)] - first - tally->totals[0]) % (4 * EIGHTH), 0);
	}
	assert_int_equal(msrs[SELECT(3)], ENABLE | BRANCHES);
	assert_int_equal(tally->n_jumps, 0);
	tally_free(tally);
}

static void each_disturbance_spoils_its_own_tally_alone(void **state)
{
	static const struct {
		uint32_t address;
		uint64_t value;
		enum fault fault;
	} cases[] = {
		{ COUNT(3), 0, FAULT_ZEROED },
		{ COUNT(3), UINT64_MAX, FAULT_ALL_ONES },
		{ GLOBAL_CONTROL, PMG_BIT(2), FAULT_DISABLED },
		{ SELECT(3), PERFS_SELECT, FAULT_REWRITTEN },
	};

	(void)state;
	for (size_t i = 0; i < PMG_COUNT(cases); i++) {
		struct tally *hit = start(3, BRANCHES, false), *other = start(2, MISSES, false);
		msrs[cases[i].address] = cases[i].value;
		sample_after(SECOND);
		assert_int_equal(hit->fault, cases[i].fault);
		assert_int_equal(other->fault, FAULT_NONE);
		assert_int_equal(msrs[cases[i].address], cases[i].value);
		tally_free(hit);
		tally_free(other);
	}
}

static void a_reading_that_comes_too_late_has_no_count(void **state)
{
	struct tally *tally = start(3, BRANCHES, false);

	(void)state;
	sample_after(3600 * SECOND);
	assert_int_equal(tally->fault, FAULT_LATE);
	tally_free(tally);
}

static void an_expected_zeroing_costs_one_step_and_the_expectation_ends(void **state)
{
	struct tally *tally = start(3, BRANCHES, false);

	(void)state;
	msrs[COUNT(3)] += 100;
	fake.now += SECOND;
	box_expect_zeroing(box, NULL);
	msrs[COUNT(3)] = 9;
	sample_after(2 * SECOND);
	msrs[COUNT(3)] += 20;
	sample_after(SECOND);
	assert_int_equal(tally->totals[0], 120);
	assert_int_equal(tally->running_ns, 2 * SECOND);
	assert_int_equal(tally->n_jumps, 1);

	msrs[COUNT(3)] = 9;
	sample_after(SECOND);
	assert_int_equal(tally->fault, FAULT_ZEROED);
	tally_free(tally);
}

static void expecting_a_zeroing_never_writes_to_a_newcomers_count(void **state)
{
	struct tally *tally = start(3, BRANCHES, false);

	(void)state;
	box_expect_zeroing(box, NULL);
	msrs[SELECT(3)] = PERFS_SELECT;
	msrs[COUNT(3)] = 9;
	box_expect_no_zeroing(box);
	assert_int_equal(tally->fault, FAULT_REWRITTEN);
	assert_int_equal(msrs[COUNT(3)], 9);
	tally_free(tally);
}

static void the_witness_may_differ_a_little_from_the_slots(void **state)
{
	struct tally *tally = start(PMG_FIXED(3), SLOTS, true);

	(void)state;
	assert_int_equal(msrs[SELECT(7)], ENABLE | USER_MODE | 0x01a4);
	msrs[FIXED_COUNT(3)] += 255000000;
	msrs[SHARES] = 0xcc33;
	msrs[COUNT(7)] += 256000000;
	sample_after(SECOND);
	assert_int_equal(tally->totals[0], 255000000);
	assert_int_equal(tally->totals[1], 51000000);
	assert_int_equal(tally->totals[2], 204000000);

	msrs[FIXED_COUNT(3)] += 250000000;
	msrs[COUNT(7)] += 256000000;
	sample_after(SECOND);
	assert_int_equal(tally->fault, FAULT_ZEROED);
	assert_int_equal(msrs[SELECT(7)], 0);
	tally_free(tally);
}

static void the_witness_keeps_away_from_an_event_that_must_be_alone(void **state)
{
	struct tally *slots = start(PMG_FIXED(3), SLOTS, true);
	struct tally *frontend = start(0, USER_MODE | 0x01c6, false);

	(void)state;
	for (unsigned counter = 1; counter < 8; counter++)
		assert_int_equal(msrs[SELECT(counter)], 0);
	tally_free(frontend);
	tally_free(slots);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_reservation_writes_nothing_and_is_found_again),
		TEST(it_counts_only_in_its_turn),
		TEST(a_count_that_cannot_be_set_begins_where_it_is),
		TEST(the_next_pass_takes_a_selector_over_unless_perf_has),
		TEST(setting_back_changes_only_the_top_bit),
		TEST(each_disturbance_spoils_its_own_tally_alone),
		TEST(a_reading_that_comes_too_late_has_no_count),
		TEST(an_expected_zeroing_costs_one_step_and_the_expectation_ends),
		TEST(expecting_a_zeroing_never_writes_to_a_newcomers_count),
		TEST(the_witness_may_differ_a_little_from_the_slots),
		TEST(the_witness_keeps_away_from_an_event_that_must_be_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
