/* What is put back and what is not, by this daemon or by the next. */
#include "accessd/state.h"
#include "tests/unit/accessd/fake_node.h"

#define RELEASED_BY_PERF 0x1300c0 /* all but the enable bit */

static uint64_t *const msrs = fake.msrs[0];
static struct box *const box = &fake.boxes[0];

static enum fault set(enum pmg_field_kind kind, unsigned counter, uint64_t value)
{
	return field_set(field_of(box, kind, counter, value));
}

static void program(unsigned counter)
{
	assert_int_equal(set(PMG_FIELD_CONTROL, counter, BRANCHES), FAULT_NONE);
	assert_int_equal(set(PMG_FIELD_GLOBAL_ENABLE, counter, 0), FAULT_NONE);
}

static struct journal_entry *only_entry(void)
{
	struct journal_entry *found = NULL;

	for (size_t i = 0; i < FIELDS_PER_BOX; i++) {
		if (!box->journal[i].checksum)
			continue;
		assert_null(found);
		found = &box->journal[i];
	}
	return found;
}

static void check_that_the_entry_is_there(void)
{
	assert_non_null(only_entry());
	assert_int_equal(only_entry()->before, RELEASED_BY_PERF);
}

static void the_entry_comes_before_the_write_and_goes_after_the_undo(void **state)
{
	(void)state;
	msrs[SELECT(3)] = RELEASED_BY_PERF;
	fake.before_write = check_that_the_entry_is_there;
	assert_int_equal(set(PMG_FIELD_CONTROL, 3, BRANCHES), FAULT_NONE);
	assert_int_equal(msrs[SELECT(3)], ENABLE | BRANCHES);

	journal_restore_counter(box, 3);
	assert_int_equal(msrs[SELECT(3)], RELEASED_BY_PERF);
	assert_int_equal(fake.n_writes, 2);
	assert_null(only_entry());
}

static void only_our_field_of_a_shared_register_is_put_back(void **state)
{
	(void)state;
	program(PMG_FIXED(0));
	assert_int_equal(msrs[FIXED_CONTROL], 0x2);
	msrs[FIXED_CONTROL] |= 0xb0; /* the watchdog */
	msrs[GLOBAL_CONTROL] |= PMG_BIT(33);

	journal_restore_box(box);
	assert_int_equal(msrs[FIXED_CONTROL], 0xb0);
	assert_int_equal(msrs[GLOBAL_CONTROL], PMG_BIT(33));
}

static void a_running_counter_is_not_taken(void **state)
{
	(void)state;
	msrs[SELECT(3)] = PERFS_SELECT;
	assert_int_equal(set(PMG_FIELD_CONTROL, 3, BRANCHES), FAULT_TAKEN);
	assert_int_equal(fake.n_writes, 0);
	assert_null(only_entry());
}

static void a_newcomer_keeps_its_control_and_the_enable_that_it_needs(void **state)
{
	(void)state;
	program(3);
	msrs[SELECT(3)] = PERFS_SELECT;

	journal_restore_box(box);
	assert_int_equal(msrs[SELECT(3)], PERFS_SELECT);
	assert_int_equal(msrs[GLOBAL_CONTROL], PMG_BIT(3));
	assert_null(only_entry());
}

static void an_extra_register_waits_for_its_last_user(void **state)
{
	(void)state;
	assert_int_equal(set(PMG_FIELD_EXTRA, 0, 0x10001), FAULT_NONE);
	for (unsigned counter = 0; counter < 2; counter++)
		assert_int_equal(set(PMG_FIELD_CONTROL, counter, USER_MODE | 0x12a), FAULT_NONE);
	assert_int_equal(set(PMG_FIELD_EXTRA, 0, 0x10002), FAULT_TAKEN);

	journal_restore_counter(box, 0);
	assert_int_equal(msrs[OFFCORE], 0x10001);
	journal_restore_counter(box, 1);
	assert_int_equal(msrs[OFFCORE], 0);
}

static void the_next_daemon_undoes_it(void **state)
{
	(void)state;
	msrs[SELECT(3)] = RELEASED_BY_PERF;
	program(3);
	start_daemon();
	assert_int_equal(msrs[SELECT(3)], RELEASED_BY_PERF);
	assert_int_equal(msrs[GLOBAL_CONTROL], 0);
	assert_null(only_entry());
}

static void an_offline_cpu_is_restored_when_it_is_back(void **state)
{
	(void)state;
	program(3);
	fake.offline[0] = true;
	journal_restore_box(box);
	start_daemon();
	assert_int_equal(msrs[SELECT(3)], ENABLE | BRANCHES);

	fake.offline[0] = false;
	journal_restore_box(box);
	assert_int_equal(msrs[SELECT(3)], 0);
	assert_int_equal(msrs[GLOBAL_CONTROL], 0);
}

static struct journal_entry journal_at_kill[FIELDS_PER_BOX];

static void copy_the_journal(void)
{
	memcpy(journal_at_kill, box->journal, sizeof(journal_at_kill));
}

static void a_kill_on_either_side_of_a_reselection_is_undone(void **state)
{
	static const uint64_t selectors_at_kill[] = { ENABLE | BRANCHES, ENABLE | MISSES };

	(void)state;
	for (size_t i = 0; i < PMG_COUNT(selectors_at_kill); i++) {
		msrs[SELECT(3)] = RELEASED_BY_PERF;
		program(3);
		fake.before_write = copy_the_journal;
		assert_int_equal(counter_reselect(field_of(box, PMG_FIELD_CONTROL, 3, MISSES)),
				 FAULT_NONE);
		fake.before_write = NULL;
		memcpy(box->journal, journal_at_kill, sizeof(journal_at_kill));
		msrs[SELECT(3)] = selectors_at_kill[i];
		start_daemon();
		assert_int_equal(msrs[SELECT(3)], RELEASED_BY_PERF);
	}
}

static void a_reselection_that_fails_keeps_the_old_entry(void **state)
{
	(void)state;
	program(3);
	fake.offline[0] = true;
	assert_int_equal(counter_reselect(field_of(box, PMG_FIELD_CONTROL, 3, MISSES)),
			 FAULT_OFFLINE);
	fake.offline[0] = false;
	journal_restore_box(box);
	assert_int_equal(msrs[SELECT(3)], 0);
	assert_null(only_entry());
}

static void expect_no_write_at_the_next_start(void)
{
	fake.n_writes = 0;
	start_daemon();
	assert_int_equal(fake.n_writes, 0);
}

static void another_boots_journal_is_ignored(void **state)
{
	(void)state;
	program(3);
	fake.boot_id = "2";
	expect_no_write_at_the_next_start();
}

static void a_damaged_entry_is_ignored(void **state)
{
	(void)state;
	set(PMG_FIELD_CONTROL, 3, BRANCHES);
	only_entry()->before ^= 0x100;
	expect_no_write_at_the_next_start();
}

static void an_entry_that_would_start_an_interrupt_is_ignored(void **state)
{
	(void)state;
	set(PMG_FIELD_CONTROL, 3, BRANCHES);
	struct journal_entry *entry = only_entry();
	entry->before = PERFS_SELECT;
	entry->checksum = state_checksum(entry, offsetof(struct journal_entry, checksum));
	expect_no_write_at_the_next_start();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_entry_comes_before_the_write_and_goes_after_the_undo),
		TEST(only_our_field_of_a_shared_register_is_put_back),
		TEST(a_running_counter_is_not_taken),
		TEST(a_newcomer_keeps_its_control_and_the_enable_that_it_needs),
		TEST(an_extra_register_waits_for_its_last_user),
		TEST(the_next_daemon_undoes_it),
		TEST(an_offline_cpu_is_restored_when_it_is_back),
		TEST(a_kill_on_either_side_of_a_reselection_is_undone),
		TEST(a_reselection_that_fails_keeps_the_old_entry),
		TEST(another_boots_journal_is_ignored),
		TEST(a_damaged_entry_is_ignored),
		TEST(an_entry_that_would_start_an_interrupt_is_ignored),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
