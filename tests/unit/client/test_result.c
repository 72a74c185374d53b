/* From a daemon's readings to results, through a whole session. Expectations are worked by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

#include "client/result/numbers.h"
#include "client/session/session.h"
#include "tests/unit/client/fake_daemon.h"

#define SECOND UINT64_C(1000000000)
#define ALL UINT32_MAX

static const char group[] = "EVENTSET\n"
			    "FIXC0 INSTR_RETIRED_ANY\n"
			    "FIXC1 CPU_CLK_UNHALTED_CORE\n"
			    "MBOX0C0 CAS_COUNT_RD\n"
			    "MBOX1C0 CAS_COUNT_RD\n"
			    "PWR0 PWR_PKG_ENERGY\n"
			    "METRICS\n"
			    "Runtime [s] time\n"
			    "CPI FIXC1/FIXC0\n"
			    "Clock [Hz] FIXC1/time\n"
			    "Bandwidth [B/s] (MBOX0C0+MBOX1C0)*64/time\n"
			    "Channel [B] MBOX1C0*64\n"
			    "Intensity FIXC0/MBOX0C0\n"
			    "Power [W] PWR0/time\n"
			    "Nominal [Hz] 1/inverseClock\n"
			    "Faulty FIXC0+\n";

enum {
	INSTRUCTIONS,
	CYCLES,
	CHANNEL_0,
	CHANNEL_1,
	ENERGY
};

#define VALUE(event_, counter_, instance_, domain_, count_, seconds)                     \
	{                                                                                \
		count_, (seconds)*SECOND, (seconds)*SECOND,                              \
			.domain = (domain_), .event = (event_), .instance = (instance_), \
			.counter = (counter_)                                            \
	}

/* Of CPUs 2, 0 and 1, in no useful order. Socket 1's channels were read after 4 s. */
static const struct wire_value reading[] = {
	[0] = VALUE(CYCLES, PMG_FIXED(1), 0, 0, 400, 2),
	[1] = VALUE(CYCLES, PMG_FIXED(1), 0, 1, 300, 2),
	[2] = VALUE(CYCLES, 7, 0, 2, 500, 2),
	[3] = VALUE(INSTRUCTIONS, PMG_FIXED(0), 0, 0, 100, 2),
	[4] = VALUE(INSTRUCTIONS, PMG_FIXED(0), 0, 1, 300, 2),
	[5] = VALUE(INSTRUCTIONS, PMG_FIXED(0), 0, 2, 200, 2),
	[6] = VALUE(CHANNEL_0, 0, 0, 0, 10, 2),
	[7] = VALUE(CHANNEL_1, 0, 1, 0, 20, 2),
	[8] = VALUE(CHANNEL_0, 0, 0, 1, 40, 4),
	[9] = VALUE(CHANNEL_1, 0, 1, 1, 80, 4),
	[10] = VALUE(ENERGY, 0, 0, 0, 400, 2),
	[11] = VALUE(ENERGY, 0, 0, 1, 80, 2),
};

static struct fake_daemon fake;
static struct pmg_result *result;
static struct pmg_numbers numbers;

static int set_up(void **state)
{
	(void)state;
	fake = (struct fake_daemon){ .arch = "skx", .n_values = PMG_COUNT(reading) };
	memcpy(fake.values, reading, sizeof(reading));
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	pmg_numbers_clear(&numbers);
	pmg_result_free(PMG_TAKE(result));
	return 0;
}

static struct pmg_session *open_session(void)
{
	struct pmg_session *session = NULL;

	assert_true(fake_start(&fake));
	assert_int_equal(pmg_session_open(fake.address.sun_path, &session, NULL), 0);
	assert_int_equal(pmg_session_set_cpus(session, "2,0,1", NULL), 0);
	return session;
}

static void close_session(struct pmg_session *session)
{
	pmg_session_free(session);
	fake_stop(&fake);
}

static struct pmg_session *open_with_group(void)
{
	struct pmg_session *session = open_session();
	struct pmg_error err;
	char path[64];

	snprintf(path, sizeof(path), "%s/TEST.txt", fake.folder);
	FILE *file = fopen(path, "w");
	fputs(group, file);
	fclose(file);
	int r = pmg_session_add_group(session, path, &err);
	unlink(path);
	if (r < 0)
		fail_msg("%s", err.message);
	return session;
}

static void run(struct pmg_session *session)
{
	assert_int_equal(pmg_session_acquire(session, NULL), 0);
	assert_int_equal(pmg_session_start(session, NULL), 0);
	assert_int_equal(pmg_session_stop(session, &result, NULL), 0);
	close_session(session);
	assert_int_equal(pmg_evaluate(result, &result->run, &numbers), 0);
}

static void measure(void)
{
	run(open_with_group());
}

static size_t column_of(const char *name)
{
	for (size_t c = 0; c < result->schema->n_columns; c++)
		if (!strcmp(result->schema->columns[c].name, name))
			return c;
	abort();
}

static const struct pmg_breakdown *parts_of(const char *name)
{
	return &numbers.parts[column_of(name)];
}

static const struct pmg_number *metric(const char *name, uint32_t id)
{
	const struct pmg_breakdown *parts = parts_of(name);

	for (size_t i = 0; i < parts->n_domains; i++)
		if (parts->domains[i].id == id)
			return &parts->domains[i].number;
	assert_int_equal(id, ALL);
	return &numbers.totals[column_of(name)];
}

static void assert_number(const struct pmg_number *number, enum pmg_status status, double expected)
{
	assert_string_equal(number->reason, "");
	assert_int_equal(number->status, status);
	if (!(fabs(number->value - expected) <= 1e-12 * expected))
		fail_msg("%.17g is not %.17g", number->value, expected);
}

/* It takes a struct pmg_number, or the public view of one. */
#define assert_missing(number, status_, reason_)                              \
	do {                                                                  \
		assert_int_equal((number)->status, status_);                  \
		assert_true(isnan((number)->value));                          \
		assert_false((number)->is_count);                             \
		if (!*(number)->reason || !strstr((number)->reason, reason_)) \
			fail_msg("the reason is '%s'", (number)->reason);     \
	} while (0)

static void assert_all_unavailable(const char *reason)
{
	for (size_t i = 0; i < 12; i++)
		assert_missing(pmg_result_count(result, i), PMG_UNAVAILABLE, reason);
	assert_null(pmg_result_count(result, 12));
	for (size_t i = 0; i < 23; i++) {
		const struct pmg_value *value = pmg_result_metric(result, i);

		assert_missing(value, PMG_UNAVAILABLE,
			       strcmp(value->name, "Faulty") != 0 ? reason : "");
	}
	assert_null(pmg_result_metric(result, 23));
}

#define TEST(name) static void name(__attribute__((unused)) void **state)

TEST(a_run_takes_four_round_trips)
{
	measure();
	assert_string_equal(fake.requests, "1345");
	assert_int_equal(fake.read_flags, WIRE_READ_RESTART | WIRE_READ_QUIET);
	assert_string_equal(pmg_result_source(result), "simulator");
	assert_true(pmg_result_seconds(result) == 4);
}

TEST(counts_come_by_event_and_in_the_order_of_the_cpus)
{
	static const char *const expected[] = {
		"FIXC0 cpu 2 200",     "FIXC0 cpu 0 100",     "FIXC0 cpu 1 300",
		"PMC7 cpu 2 500",      "FIXC1 cpu 0 400",     "FIXC1 cpu 1 300",
		"MBOX0C0 socket 1 40", "MBOX0C0 socket 0 10", "MBOX1C0 socket 1 80",
		"MBOX1C0 socket 0 20", "PWR0 socket 1 20J",   "PWR0 socket 0 100J",
	};
	char text[64];

	measure();
	for (size_t i = 0; i < PMG_COUNT(expected); i++) {
		const struct pmg_value *v = pmg_result_count(result, i);
		snprintf(text, sizeof(text), "%s %s %u %g%s", v->counter, v->scope, v->id, v->value,
			 v->unit);
		assert_string_equal(text, expected[i]);
	}
	assert_null(pmg_result_count(result, PMG_COUNT(expected)));
}

TEST(counts_and_sums_keep_all_64_bits)
{
	fake.values[3].count = PMG_BIT(63) + 1;
	fake.values[0].count = UINT64_MAX;
	measure();
	assert_int_equal(pmg_result_count(result, 1)->count, PMG_BIT(63) + 1);
	assert_int_equal(pmg_result_count_total(result, INSTRUCTIONS)->count, PMG_BIT(63) + 501);
	assert_missing(pmg_result_count_total(result, CYCLES), PMG_UNAVAILABLE, "64 bits");
}

TEST(each_domain_uses_its_own_time)
{
	measure();
	assert_number(metric("Bandwidth", 0), PMG_OK, 30.0 * 64 / 2);
	assert_number(metric("Bandwidth", 1), PMG_OK, 120.0 * 64 / 4);
	assert_number(metric("Power", 1), PMG_OK, 10);
	assert_int_equal(parts_of("Runtime")->scope, PMG_SCOPE_CPU);
	assert_number(metric("Runtime", 2), PMG_OK, 2);
}

TEST(totals_are_ratios_sums_or_averages_as_fits)
{
	measure();
	assert_number(metric("CPI", ALL), PMG_OK, 2);
	assert_number(&parts_of("CPI")->min->number, PMG_OK, 1);
	assert_number(&parts_of("CPI")->max->number, PMG_OK, 4);
	assert_int_equal(parts_of("CPI")->max->id, 0);
	assert_number(metric("Power", ALL), PMG_OK, 60);
	assert_number(metric("Clock", ALL), PMG_OK, 200);
	assert_number(metric("Runtime", ALL), PMG_OK, 2);
	assert_number(metric("Nominal", ALL), PMG_OK, 2e9);
	assert_missing(metric("Faulty", ALL), PMG_UNAVAILABLE, "");
}

TEST(a_mixed_metric_is_a_sockets_and_notes_other_cpus)
{
	measure();
	assert_int_equal(parts_of("Intensity")->scope, PMG_SCOPE_SOCKET);
	assert_number(metric("Intensity", 0), PMG_OK, 40);
	assert_number(metric("Intensity", 1), PMG_OK, 5);
	assert_string_equal(metric("Intensity", 0)->note, "");
	assert_string_not_equal(metric("Intensity", 1)->note, "");
	assert_string_not_equal(metric("Intensity", ALL)->note, "");
	assert_string_equal(metric("Bandwidth", 1)->note, "");
}

TEST(part_of_the_time_is_scaled_and_none_is_unavailable)
{
	fake.values[0].running_ns = SECOND / 2;
	fake.values[10].running_ns = 0;
	measure();
	assert_int_equal(pmg_result_count(result, 4)->count, 1600);
	assert_int_equal(result->run.readings[4].raw, 400);
	assert_number(metric("CPI", 0), PMG_SCALED, 16);
	assert_number(metric("CPI", ALL), PMG_SCALED, 4);
	assert_true(metric("CPI", ALL)->coverage == 0.25);
	assert_number(metric("CPI", 1), PMG_OK, 1);
	assert_missing(metric("Power", 0), PMG_UNAVAILABLE, "never");
}

TEST(a_total_that_misses_a_part_has_no_number)
{
	fake.values[7].status = WIRE_DISTURBED;
	fake.values[7].reason = FAKE_SECOND;
	measure();
	assert_missing(metric("Bandwidth", 0), PMG_DISTURBED, "second");
	assert_missing(metric("Bandwidth", ALL), PMG_DISTURBED, "second");
	assert_int_equal(parts_of("Bandwidth")->n_missing, 1);
	assert_int_equal(parts_of("Bandwidth")->n_present, 2);
	assert_number(&parts_of("Bandwidth")->min->number, PMG_OK, 1920);
	assert_missing(pmg_result_count_total(result, CHANNEL_1), PMG_DISTURBED, "second");
	assert_number(metric("CPI", ALL), PMG_OK, 2);
}

TEST(an_idle_cpu_does_not_spoil_the_total)
{
	fake.values[0].count = fake.values[3].count = 0;
	measure();
	assert_missing(metric("CPI", 0), PMG_UNAVAILABLE, "");
	assert_number(metric("CPI", ALL), PMG_OK, 1.6);
}

TEST(a_lacking_instance_adds_nothing)
{
	fake.values[7] = (struct wire_value){ .event = CHANNEL_1,
					      .instance = 1,
					      .reason = FAKE_FIRST,
					      .counter = WIRE_NO_COUNTER,
					      .status = WIRE_LACKING };
	measure();
	assert_number(metric("Bandwidth", 0), PMG_OK, 320);
	assert_missing(metric("Channel", 0), PMG_UNAVAILABLE, "first");
	assert_number(metric("Channel", ALL), PMG_OK, 5120);
	assert_int_equal(parts_of("Channel")->n_missing, 0);
	assert_number(&numbers.totals[CHANNEL_1], PMG_OK, 80);
}

TEST(a_sum_is_as_good_as_its_worst_instance)
{
	const struct wire_value channels[] = {
		VALUE(0, 0, 2, 0, 1, 1), VALUE(0, 0, 0, 0, 2, 1), VALUE(0, 0, 0, 1, 4, 1),
		VALUE(0, 0, 1, 1, 8, 1), VALUE(1, 0, 0, 0, 0, 1), VALUE(1, 0, 0, 1, 5, 1),
	};
	memcpy(fake.values, channels, sizeof(channels));
	fake.n_values = PMG_COUNT(channels);
	fake.values[3].status = WIRE_UNAVAILABLE;
	fake.values[3].reason = FAKE_FIRST;

	struct pmg_session *session = open_session();
	assert_int_equal(pmg_session_add_events(session, "UNC_M_CAS_COUNT.RD", NULL), 0);
	assert_int_equal(pmg_session_add_events(session, "UNC_M_CAS_COUNT.WR", NULL), 0);
	run(session);
	assert_string_equal(pmg_result_count(result, 3)->counter, "MBOX2C0");
	assert_missing(&numbers.totals[0], PMG_UNAVAILABLE, "first");
	assert_number(&numbers.parts[0].max->number, PMG_OK, 3);
	assert_int_equal(numbers.parts[0].n_boxes, 4);
	assert_number(&numbers.totals[1], PMG_OK, 5);
}

TEST(a_dead_daemon_still_gives_a_result)
{
	for (unsigned request = WIRE_READ; request <= WIRE_RELEASE; request++) {
		set_up(NULL);
		fake.dies_at = request;
		measure();
		assert_all_unavailable("lost the connection");
		tear_down(NULL);
	}
}

TEST(a_faulty_reading_gives_no_number)
{
	static const struct {
		struct wire_value extra;
		const char *reason;
	} faults[] = {
		{ { .event = CHANNEL_0 }, "comes twice" },
		{ { .event = 5 }, "not asked for" },
		{ { .domain = 3 }, "not asked for" },
		{ { .domain = UINT32_MAX }, "not asked for" },
		{ { .reason = sizeof(FAKE_TEXT) }, "outside the text" },
		{ { .counter = WIRE_NO_COUNTER }, "without a counter" },
	};

	fake.n_values--;
	measure();
	assert_all_unavailable("a value is missing");
	for (size_t i = 0; i < PMG_COUNT(faults); i++) {
		tear_down(NULL);
		set_up(NULL);
		fake.values[fake.n_values++] = faults[i].extra;
		measure();
		assert_all_unavailable(faults[i].reason);
	}
}

TEST(going_on_without_a_lease_or_a_daemon)
{
	struct pmg_session *session = open_with_group();
	assert_int_equal(pmg_session_start(session, NULL), -EBADFD);
	assert_int_equal(pmg_session_unmeasured(session, "busy", &result, NULL), 0);
	close_session(session);
	assert_int_equal(pmg_result_publish(result), 0);
	assert_all_unavailable("busy");
	tear_down(NULL);

	struct pmg_asked asked = { "MEM", true };
	assert_int_equal(pmg_result_unmeasured(&asked, 1, "no daemon", &result, NULL), 0);
	assert_int_equal(pmg_result_publish(result), 0);
	assert_string_equal(pmg_result_count(result, 0)->group, "MEM");
	assert_missing(pmg_result_count(result, 0), PMG_UNAVAILABLE, "no daemon");
}

TEST(an_unknown_model_has_the_architectural_events)
{
	fake.arch = "future";
	struct pmg_session *session = open_session();
	assert_string_equal(pmg_session_machine(session)->pmu.model->name, "intel");
	assert_int_equal(pmg_session_add_events(session, "INST_RETIRED.ANY", NULL), 0);
	close_session(session);
}

TEST(an_unsupported_cpu_is_not_a_bad_group)
{
	fake.arch = "";
	struct pmg_session *session = open_session();
	assert_int_equal(pmg_session_add_group(session, "MEM", NULL), -ENODEV);
	close_session(session);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_run_takes_four_round_trips),
		CASE(counts_come_by_event_and_in_the_order_of_the_cpus),
		CASE(counts_and_sums_keep_all_64_bits),
		CASE(each_domain_uses_its_own_time),
		CASE(totals_are_ratios_sums_or_averages_as_fits),
		CASE(a_mixed_metric_is_a_sockets_and_notes_other_cpus),
		CASE(part_of_the_time_is_scaled_and_none_is_unavailable),
		CASE(a_total_that_misses_a_part_has_no_number),
		CASE(an_idle_cpu_does_not_spoil_the_total),
		CASE(a_lacking_instance_adds_nothing),
		CASE(a_sum_is_as_good_as_its_worst_instance),
		CASE(a_dead_daemon_still_gives_a_result),
		CASE(a_faulty_reading_gives_no_number),
		CASE(going_on_without_a_lease_or_a_daemon),
		CASE(an_unknown_model_has_the_architectural_events),
		CASE(an_unsupported_cpu_is_not_a_bad_group),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
