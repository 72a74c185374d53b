/* Leases beside each other: sharing, refusing, yielding, passes, pauses and lost rights. */
#include "accessd/lease/acquire.h"
#include "accessd/lease/value.h"
#include "tests/unit/accessd/fake_node.h"

#define N_GENERAL 8
#define MAX_EVENTS 16

/* What a client holds for as long as its lease lasts. */
struct holder {
	struct rights rights;
	struct wire_acquire *request;
	struct lease *lease;
	struct refusal why;
};

static struct leases all;
static struct holder holders[2];
static struct holder *const first = &holders[0], *const second = &holders[1];

static int set_up(void **state)
{
	power_on(state);
	all = (struct leases){ TAILQ_HEAD_INITIALIZER(all.list), &fake.node };
	for (size_t i = 0; i < PMG_COUNT(holders); i++) {
		struct holder *holder = &holders[i];
		*holder =
			(struct holder){ { 1000 + i, 50 + i, PMG_GRANT_CORE, .cpus = { { 3 } } } };
		holder->request = calloc(1, sizeof(struct wire_acquire) +
						    MAX_EVENTS * sizeof(struct wire_event));
		wire_cpuset_add(&holder->request->cpus, 0);
	}
	return 0;
}

static struct sweep sweep_of(struct holder *holder, const struct stage *stages)
{
	return (struct sweep){ holder->lease, stages, &holder->why };
}

static enum wire_result sweep_whole(struct holder *holder, const struct stage *stages)
{
	struct sweep sweep = sweep_of(holder, stages);

	assert_true(sweep_go_on(&sweep, NEVER));
	return sweep.result;
}

static void release(struct holder *holder)
{
	if (!holder->lease)
		return;
	lease_set_state(holder->lease, LEASE_CLOSING);
	sweep_whole(holder, stages_of_release);
	lease_free(holder->lease);
	holder->lease = NULL;
}

/* Every test ends with nothing held, and with all registers as they were. */
static int tear_down(void **state)
{
	for (size_t i = 0; i < PMG_COUNT(holders); i++) {
		release(&holders[i]);
		free(holders[i].request);
	}
	for (unsigned cpu = 0; cpu < N_CPUS; cpu++) {
		assert_true(LIST_EMPTY(&fake.boxes[cpu].tallies));
		assert_int_equal(fake.boxes[cpu].n_unfrozen, 0);
		assert_int_equal(fake.msrs[cpu][GLOBAL_CONTROL], 0);
		for (unsigned counter = 0; counter < N_GENERAL; counter++)
			assert_int_equal(fake.msrs[cpu][SELECT(counter)], 0);
	}
	assert_int_equal(all.n_claims[PMG_UNIT_CORE] + all.n_rotating + all.n_unsettled, 0);
	assert_int_equal(all.n_untidy, 0);
	return power_off(state);
}

static void want(struct holder *holder, uint64_t config, unsigned pass)
{
	holder->request->events[holder->request->n_events++] = (struct wire_event){
		{ config }, PMG_UNIT_CORE, WIRE_NO_COUNTER, WIRE_ALL_INSTANCES, pass
	};
}

static void want_all_counters(struct holder *holder, uint64_t config, unsigned pass)
{
	for (unsigned umask = 0; umask < N_GENERAL; umask++)
		want(holder, config | umask << 8, pass);
}

static void begin(struct holder *holder, uint32_t flags)
{
	holder->request->flags = flags;
	assert_int_equal(lease_begin(&all, holder->request, &holder->rights, SIZE_MAX,
				     &holder->lease, &holder->why),
			 WIRE_OK);
}

static enum wire_result acquire(struct holder *holder, uint32_t flags)
{
	begin(holder, flags);
	enum wire_result result = sweep_whole(holder, stages_of_acquire);
	if (result != WIRE_OK)
		release(holder);
	return result;
}

/* A second passes, in which the event happens @n times on each CPU. */
static void work(uint64_t config, uint64_t n)
{
	fake.now += SECOND;
	for (unsigned cpu = 0; cpu < N_CPUS; cpu++)
		for (unsigned counter = 0; counter < N_GENERAL; counter++)
			if (fake.msrs[cpu][SELECT(counter)] == (ENABLE | config))
				fake.msrs[cpu][COUNT(counter)] += n;
}

static void expect(struct holder *holder, size_t index, uint64_t count, unsigned seconds,
		   enum fault fault)
{
	struct wire_value value;

	sweep_whole(holder, stages_of_reading);
	assert_int_equal(event_report(&holder->lease->events[index], &value).fault, fault);
	assert_int_equal(value.count, count);
	assert_int_equal(value.running_ns, seconds * SECOND);
}

static void sharers_have_baselines_of_their_own(void **state)
{
	(void)state;
	want(first, BRANCHES, 0);
	want(second, BRANCHES, 0);
	assert_int_equal(acquire(first, 0), WIRE_OK);
	work(BRANCHES, 100);
	assert_int_equal(acquire(second, 0), WIRE_OK);
	assert_ptr_equal(first->lease->events[0].tally, second->lease->events[0].tally);
	work(BRANCHES, 20);
	expect(first, 0, 120, 2, FAULT_NONE);

	lease_restart(first->lease);
	work(BRANCHES, 3);
	expect(first, 0, 3, 1, FAULT_NONE);
	release(first);
	work(BRANCHES, 4000);
	expect(second, 0, 4023, 3, FAULT_NONE);
}

static void a_refusal_on_one_cpu_programs_no_other(void **state)
{
	(void)state;
	first->request->cpus = (struct wire_cpuset){ { 2 } };
	want_all_counters(first, BRANCHES, 0);
	assert_int_equal(acquire(first, 0), WIRE_OK);

	fake.n_writes = 0;
	wire_cpuset_add(&second->request->cpus, 1);
	want(second, MISSES, 0);
	assert_int_equal(acquire(second, 0), WIRE_E_BUSY);
	assert_non_null(strstr(second->why.text, "of CPU 1 is held by uid 1000, pid 50"));
	assert_int_equal(fake.n_writes, 0);
}

static void a_background_lease_yields_and_comes_back(void **state)
{
	(void)state;
	want_all_counters(first, BRANCHES, 0);
	assert_int_equal(acquire(first, WIRE_ACQUIRE_BACKGROUND), WIRE_OK);
	work(BRANCHES, 100);
	want(second, MISSES, 0);
	assert_int_equal(acquire(second, 0), WIRE_OK);
	leases_resume(&all);
	work(BRANCHES, 20);
	assert_int_equal(first->lease->n_suspended, 1);

	release(second);
	leases_resume(&all);
	work(BRANCHES, 3);
	expect(first, 0, 103, 2, FAULT_NO_ROOM);
	assert_int_equal(first->lease->n_suspended, 0);
}

static void a_disturbed_background_lease_waits_ever_longer(void **state)
{
	(void)state;
	want(first, BRANCHES, 0);
	assert_int_equal(acquire(first, WIRE_ACQUIRE_BACKGROUND), WIRE_OK);
	static const unsigned waits[] = { 1, 2, 4, 8, 16, 32, 64, 64 };
	for (size_t i = 0; i < PMG_COUNT(waits); i++) {
		fake.msrs[0][COUNT(7)] = 0;
		leases_poll(&all);
		fake.now += waits[i] * SECOND - 1;
		leases_resume(&all);
		assert_int_equal(first->lease->n_suspended, 1);
		fake.now++;
		leases_resume(&all);
		assert_int_equal(first->lease->n_suspended, 0);
	}
}

static void passes_take_turns(void **state)
{
	(void)state;
	want_all_counters(first, BRANCHES, 0);
	want_all_counters(first, MISSES, 1);
	assert_int_equal(acquire(first, 0), WIRE_OK);
	assert_int_equal(all.n_rotating, 1);
	for (uint64_t n = 1; n <= 100; n *= 10) {
		work(n == 10 ? MISSES : BRANCHES, n);
		leases_turn(&all);
	}
	expect(first, 0, 101, 2, FAULT_OTHER_PASS);
	expect(first, N_GENERAL, 10, 1, FAULT_OTHER_PASS);
}

static void zero_the_counts(void)
{
	for (unsigned counter = 0; counter < N_GENERAL; counter++)
		fake.msrs[0][COUNT(counter)] = 0;
	fake.before_write = NULL;
}

/* A count that went on from 0 would pass its last reading again at once. */
static void a_zeroing_in_a_change_of_pass_hides_no_later_one(void **state)
{
	(void)state;
	want_all_counters(first, BRANCHES, 0);
	want_all_counters(first, MISSES, 1);
	assert_int_equal(acquire(first, 0), WIRE_OK);
	work(BRANCHES, 1);
	fake.before_write = zero_the_counts;
	leases_turn(&all);
	work(MISSES, 100);
	zero_the_counts();
	work(MISSES, 5);
	expect(first, N_GENERAL, 0, 0, FAULT_ZEROED);
}

static void a_pause_frees_the_counters_and_keeps_the_counts(void **state)
{
	(void)state;
	want(first, BRANCHES, 0);
	want(second, BRANCHES, 0);
	assert_int_equal(acquire(first, 0), WIRE_OK);
	work(BRANCHES, 100);
	all.paused = true;
	leases_poll(&all);
	leases_resume(&all);
	assert_int_equal(fake.msrs[0][SELECT(7)], 0);
	assert_int_equal(acquire(second, 0), WIRE_E_BUSY);
	work(BRANCHES, 20);

	all.paused = false;
	leases_resume(&all);
	work(BRANCHES, 3);
	expect(first, 0, 103, 2, FAULT_PAUSED);
}

static void what_a_grant_lacks_ends_alone_unless_it_is_all(void **state)
{
	(void)state;
	want(first, BRANCHES | PMG_KERNEL, 0);
	assert_int_equal(acquire(first, 0), WIRE_E_DENIED);
	assert_int_equal(first->why.fault, WIRE_FAULT_DENIED);

	want(first, BRANCHES, 0);
	assert_int_equal(acquire(first, 0), WIRE_OK);
	work(BRANCHES, 5);
	expect(first, 0, 0, 0, FAULT_NO_GRANT);
	expect(first, 1, 5, 1, FAULT_NONE);
}

static void lost_rights_end_what_they_covered(void **state)
{
	(void)state;
	wire_cpuset_add(&first->request->cpus, 1);
	want(first, BRANCHES, 0);
	assert_int_equal(acquire(first, 0), WIRE_OK);
	work(BRANCHES, 5);
	first->rights.cpus = (struct wire_cpuset){ { 1 } };
	assert_int_equal(lease_confine(first->lease), 1);
	expect(first, 0, 5, 1, FAULT_NONE);
	expect(first, 1, 0, 0, FAULT_LEFT_CPUSET);

	first->rights.grants = 0;
	assert_int_equal(lease_confine(first->lease), 1);
	lease_restart(first->lease);
	expect(first, 0, 0, 0, FAULT_REVOKED);
	assert_true(leases_drop_leftovers(&all, NEVER));
	assert_int_equal(fake.msrs[0][SELECT(7)], 0);
}

static void an_ended_lease_is_in_nobodys_way_while_its_counters_still_run(void **state)
{
	(void)state;
	want_all_counters(first, BRANCHES, 0);
	want_all_counters(second, MISSES, 0);
	assert_int_equal(acquire(first, 0), WIRE_OK);
	work(BRANCHES, 100);
	fake.n_writes = 0;
	lease_end(first->lease);
	assert_int_equal(fake.n_writes, 0);

	assert_int_equal(acquire(second, 0), WIRE_OK);
	assert_true(leases_drop_leftovers(&all, NEVER));
	work(MISSES, 5);
	expect(first, 0, 0, 0, FAULT_ENDED);
	expect(second, 0, 5, 1, FAULT_NONE);
}

/* Takes a sweep as far as its next pause, which comes after each claim that touches a register. */
static bool go_on_briefly(struct sweep *sweep)
{
	return sweep_go_on(sweep, fake.node.n_accesses + 1);
}

static void a_count_that_comes_in_a_pause_is_checked_too(void **state)
{
	(void)state;
	wire_cpuset_add(&first->request->cpus, 1);
	want(first, BRANCHES, 0);
	assert_int_equal(acquire(first, 0), WIRE_OK);
	struct sweep sweep = sweep_of(first, stages_of_reading);
	assert_false(go_on_briefly(&sweep));

	fake.msrs[0][SELECT(7)] = ENABLE | MISSES;
	work(MISSES, 5);
	claim_read_counts(&first->lease->claims[0]);
	assert_true(sweep_go_on(&sweep, NEVER));
	assert_int_equal(first->lease->events[0].fault, FAULT_REWRITTEN);
	fake.msrs[0][SELECT(7)] = 0;
	fake.msrs[0][GLOBAL_CONTROL] = 0;
}

static void a_poll_in_a_pause_adds_nothing_to_the_last_reading(void **state)
{
	struct wire_value value;

	(void)state;
	wire_cpuset_add(&first->request->cpus, 1);
	want(first, BRANCHES, 0);
	want(second, BRANCHES, 0);
	assert_int_equal(acquire(first, 0), WIRE_OK);
	assert_int_equal(acquire(second, 0), WIRE_OK);
	work(BRANCHES, 100);
	struct sweep sweep = sweep_of(first, stages_of_last_reading);
	assert_false(go_on_briefly(&sweep));

	work(BRANCHES, 20);
	leases_poll(&all);
	assert_true(sweep_go_on(&sweep, NEVER));
	assert_int_equal(event_report(&first->lease->events[0], &value).fault, FAULT_NONE);
	assert_int_equal(value.count, 100);
	assert_int_equal(value.total, 100);
	assert_int_equal(value.enabled_ns, SECOND);
	expect(second, 0, 120, 2, FAULT_NONE);
}

static void perf_keeps_a_counter_that_it_takes_after_the_placement(void **state)
{
	(void)state;
	wire_cpuset_add(&first->request->cpus, 1);
	want(first, BRANCHES, 0);
	begin(first, 0);
	struct sweep sweep = sweep_of(first, stages_of_acquire);
	assert_false(go_on_briefly(&sweep));

	fake.msrs[0][SELECT(7)] = PERFS_SELECT;
	fake.msrs[0][COUNT(7)] = 9;
	assert_true(sweep_go_on(&sweep, NEVER));
	assert_int_equal(first->lease->events[0].fault, FAULT_TAKEN);
	assert_int_equal(fake.msrs[0][SELECT(7)], PERFS_SELECT);
	assert_int_equal(fake.msrs[0][COUNT(7)], 9);
	fake.msrs[0][SELECT(7)] = 0;
}

static void a_background_lease_that_starts_first_still_yields(void **state)
{
	struct sweep sweeps[2];

	(void)state;
	for (size_t i = 0; i < PMG_COUNT(holders); i++) {
		wire_cpuset_add(&holders[i].request->cpus, 1);
		want_all_counters(&holders[i], i == 0 ? BRANCHES : MISSES, 0);
		begin(&holders[i], i == 0 ? WIRE_ACQUIRE_BACKGROUND : 0);
		sweeps[i] = sweep_of(&holders[i], stages_of_acquire);
		assert_false(go_on_briefly(&sweeps[i]));
	}
	assert_true(sweep_go_on(&sweeps[0], NEVER));
	assert_true(sweep_go_on(&sweeps[1], NEVER));
	work(MISSES, 5);
	expect(second, 0, 5, 1, FAULT_NONE);
	assert_int_equal(first->lease->n_suspended, 2);
}

static void a_background_claim_has_all_its_counts_checked_before_it_backs_off(void **state)
{
	void (*const readings[])(struct claim *) = { claim_sample, claim_read_counts, claim_close };

	(void)state;
	want(first, BRANCHES, 0);
	want(first, MISSES, 0);
	for (size_t i = 0; i < PMG_COUNT(readings); i++) {
		assert_int_equal(acquire(first, WIRE_ACQUIRE_BACKGROUND), WIRE_OK);
		const struct lease_event *events = first->lease->events;
		fake.msrs[0][COUNT(events[0].counter)] = 0;
		fake.msrs[0][SELECT(events[1].counter)] = 0;
		readings[i](first->lease->claims);
		assert_int_equal(events[0].fault, FAULT_ZEROED);
		assert_int_equal(events[1].fault, FAULT_REWRITTEN);
		release(first);
	}
}

static void only_foreground_leases_keep_the_daemon_off_their_cpus(void **state)
{
	(void)state;
	wire_cpuset_add(&first->request->cpus, 1);
	want(first, BRANCHES, 0);
	want(second, BRANCHES, 0);
	assert_int_equal(acquire(first, WIRE_ACQUIRE_BACKGROUND), WIRE_OK);
	assert_int_equal(acquire(second, 0), WIRE_OK);
	assert_int_equal(all.measured.words[0], 1);
	release(first);
	assert_int_equal(acquire(first, 0), WIRE_OK);
	release(second);
	assert_int_equal(all.measured.words[0], 3);
	release(first);
	assert_int_equal(all.measured.words[0], 0);
}

#undef TEST
#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(sharers_have_baselines_of_their_own),
		TEST(a_refusal_on_one_cpu_programs_no_other),
		TEST(a_background_lease_yields_and_comes_back),
		TEST(a_disturbed_background_lease_waits_ever_longer),
		TEST(passes_take_turns),
		TEST(a_zeroing_in_a_change_of_pass_hides_no_later_one),
		TEST(a_pause_frees_the_counters_and_keeps_the_counts),
		TEST(what_a_grant_lacks_ends_alone_unless_it_is_all),
		TEST(lost_rights_end_what_they_covered),
		TEST(an_ended_lease_is_in_nobodys_way_while_its_counters_still_run),
		TEST(a_count_that_comes_in_a_pause_is_checked_too),
		TEST(a_poll_in_a_pause_adds_nothing_to_the_last_reading),
		TEST(perf_keeps_a_counter_that_it_takes_after_the_placement),
		TEST(a_background_lease_that_starts_first_still_yields),
		TEST(a_background_claim_has_all_its_counts_checked_before_it_backs_off),
		TEST(only_foreground_leases_keep_the_daemon_off_their_cpus),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
