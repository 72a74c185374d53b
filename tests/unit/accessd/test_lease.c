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

static void release(struct holder *holder)
{
	if (holder->lease)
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
	assert_int_equal(all.n_claims[PMG_UNIT_CORE] + all.n_rotating, 0);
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

static enum wire_result acquire(struct holder *holder, uint32_t flags)
{
	holder->request->flags = flags;
	return lease_acquire(&all, holder->request, &holder->rights, SIZE_MAX, &holder->lease,
			     &holder->why);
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

static void expect(const struct holder *holder, size_t index, uint64_t count, unsigned seconds,
		   enum fault fault)
{
	struct wire_value value;

	lease_sample(holder->lease);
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
	assert_int_equal(fake.msrs[0][SELECT(7)], 0);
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
		TEST(a_pause_frees_the_counters_and_keeps_the_counts),
		TEST(what_a_grant_lacks_ends_alone_unless_it_is_all),
		TEST(lost_rights_end_what_they_covered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
