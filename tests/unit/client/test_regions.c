/* The records of a marker area that the test fills by hand, and what is believed of them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <sys/mman.h>

#include "client/regions/regions.h"
#include "client/report/report.h"
#include "client/result/numbers.h"
#include "tests/unit/client/fake_daemon.h"

#define SECOND UINT64_C(1000000000)
#define RANGE PMG_BIT(47) /* by which a core counter is set back */
#define WHOLE_RUN 1000000

static const char group[] = "EVENTSET\n"
			    "FIXC0 INSTR_RETIRED_ANY\n"
			    "MBOX0C0 CAS_COUNT_RD\n"
			    "METRICS\n"
			    "Rate FIXC0/time\n"
			    "Bandwidth MBOX0C0/time\n"
			    "Intensity FIXC0/MBOX0C0\n";

#define VALUE(event_, counter_, domain_)                                                         \
	{                                                                                        \
		WHOLE_RUN, 1000 * SECOND, 1000 * SECOND, .domain = (domain_), .event = (event_), \
							 .counter = (counter_)                   \
	}

/* CPUs 2, 0 and 1 are measured, in that order. CPU 2 is on socket 1. */
static const struct wire_value reading[] = {
	VALUE(0, PMG_FIXED(0), 0),
	VALUE(0, PMG_FIXED(0), 1),
	VALUE(0, PMG_FIXED(0), 2),
	VALUE(1, 0, 0),
	VALUE(1, 0, 1),
};

static struct fake_daemon fake;
static struct pmg_session *session;
static struct pmg_regions regions;
static double seconds_per_tick;
static struct pmg_result *result;
static struct pmg_numbers numbers; /* of its first region */

enum {
	INSTRUCTIONS,
	LINES,
	RATE,
	BANDWIDTH,
	INTENSITY,
};

static void empty_area(void)
{
	memset(regions.area, 0, 1 << 16);
	memcpy(regions.area, regions.layout.image, regions.layout.image->first_block);
}

static int set_up(void **state)
{
	char path[64];

	(void)state;
	seconds_per_tick = 1;
	fake = (struct fake_daemon){ .arch = "skx",
				     .n_values = PMG_COUNT(reading),
				     .has_lease = true };
	memcpy(fake.values, reading, sizeof(reading));
	assert_true(fake_start(&fake));
	assert_int_equal(pmg_session_open(fake.address.sun_path, &session, NULL), 0);
	assert_int_equal(pmg_session_set_cpus(session, "2,0,1", NULL), 0);
	snprintf(path, sizeof(path), "%s/TEST.txt", fake.folder);
	FILE *file = fopen(path, "w");
	fputs(group, file);
	fclose(file);
	assert_int_equal(pmg_session_add_group(session, path, NULL), 0);
	unlink(path);
	pmg_session_set_mode(session, PMG_PLAN_BY_GROUP);
	assert_int_equal(pmg_session_acquire(session, NULL), 0);

	const struct pmg_route route = { PMG_PATH_ALLOWED, "rdpmc" };
	regions = (struct pmg_regions){ .route = route };
	assert_int_equal(pmg_layout_make(&regions.layout, session, &route, NULL), 0);
	pmg_clocks_read(&regions.layout.image->start_ticks, &regions.layout.image->start_ns);
	regions.area = mmap(NULL, PMG_AREA_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	assert_true(regions.area != MAP_FAILED);
	empty_area();
	return 0;
}

static void forget_records(void)
{
	pmg_numbers_clear(&numbers);
	pmg_records_clear(&regions.records);
	pmg_result_free(PMG_TAKE(regions.last));
	pmg_result_free(PMG_TAKE(result));
}

static int tear_down(void **state)
{
	(void)state;
	forget_records();
	pmg_layout_clear(&regions.layout);
	munmap(regions.area, PMG_AREA_SIZE);
	pmg_session_free(session);
	fake_stop(&fake);
	return 0;
}

static void *add_block(enum pmg_block_kind kind, size_t size)
{
	struct pmg_block *block = (void *)((char *)regions.area + regions.area->end);

	*block = (struct pmg_block){ (uint32_t)(size + 63) / 64 * 64, kind };
	regions.area->end += block->size;
	return block;
}

static void add_name(void)
{
	struct pmg_name *name = add_block(PMG_BLOCK_NAME, sizeof(*name) + 2);

	name->text[0] = 'a';
}

/* One pair in the first name. CPU 3 is not measured, and so has no column. */
static struct pmg_record *add_record(enum pmg_scope scope, uint32_t domain, uint32_t thread,
				     uint64_t seconds, uint64_t count)
{
	struct pmg_record *record =
		add_block(PMG_BLOCK_RECORD, pmg_record_size(scope, domain != 3));

	*record = (struct pmg_record){
		record->block,	  regions.area->first_block, scope,
		domain,		  .n = domain != 3,	     .calls = 1,
		.thread = thread, .path = PMG_PATH_ALLOWED,  .longest = seconds,
	};
	uint64_t *sums = &record->rows[pmg_sums_index(record->n, record->calls)];
	sums[0] = seconds;
	if (record->n)
		sums[1] = count;
	return record;
}

static void collect(const struct wire_value *last)
{
	forget_records();
	memcpy(fake.values, last, sizeof(reading));
	assert_int_equal(pmg_session_so_far(session, &result, NULL), 0);
	assert_int_equal(pmg_session_so_far(session, &regions.last, NULL), 0);
	assert_int_equal(pmg_records_copy(&regions.records, &regions.layout, regions.area), 0);
	regions.records.seconds_per_tick = seconds_per_tick;
	result->markers.were_asked_for = true;
	result->markers.were_active = true;
	assert_int_equal(pmg_regions_add_sections(&regions, result), 0);
	assert_int_equal(pmg_regions_warn(&regions, result), 0);
	if (result->n_regions)
		assert_int_equal(pmg_evaluate(result, result->regions, &numbers), 0);
}

/* NULL if another place shows the value. */
static const struct pmg_number *value_at(size_t column, uint32_t place)
{
	struct pmg_span boxes = pmg_boxes_of_place(&numbers.parts[column], place);

	return boxes.n ? &numbers.parts[column].boxes[boxes.first].number : NULL;
}

static void assert_near(const struct pmg_number *number, double expected)
{
	if (number->status != PMG_OK || fabs(number->value - expected) > 1e-9)
		fail_msg("%g (%s) is not %g", number->value, number->reason, expected);
}

static void add_three_threads(void)
{
	add_name();
	add_record(PMG_SCOPE_SOCKET, 0, 0, 4, 40);
	add_record(PMG_SCOPE_CPU, 1, 0, 2, 100);
	add_record(PMG_SCOPE_CPU, 0, 1, 2, 300);
	add_record(PMG_SCOPE_SOCKET, 1, 0, 4, 80);
	add_record(PMG_SCOPE_CPU, 2, 2, 2, 800);
}

static void threads_follow_the_list_and_a_socket_comes_once(void **state)
{
	static const struct {
		unsigned cpu;
		double rate, intensity;
	} expected[] = { { 2, 400, 10 }, { 0, 150, 10 }, { 1, 50 } };

	(void)state;
	add_three_threads();
	collect(reading);
	assert_int_equal(result->regions->n_places, 3);
	for (uint32_t i = 0; i < PMG_COUNT(expected); i++) {
		const struct pmg_place *place = &result->regions->places[i];

		assert_int_equal(place->thread, i);
		assert_int_equal(pmg_place_id(place, PMG_SCOPE_CPU), expected[i].cpu);
		assert_near(value_at(RATE, i), expected[i].rate);
		assert_int_equal(value_at(LINES, i) != NULL, expected[i].intensity != 0);
		if (expected[i].intensity)
			assert_near(value_at(INTENSITY, i), expected[i].intensity);
		else
			assert_null(value_at(INTENSITY, i));
	}
	assert_near(&numbers.totals[LINES], 120);
	/* The two threads of socket 0 have taken turns, so both rates are over its 4 s. */
	assert_near(&numbers.totals[RATE], 300);
	assert_near(&numbers.totals[BANDWIDTH], 30);
}

static void a_thread_that_moves_is_not_two_threads(void **state)
{
	(void)state;
	add_name();
	add_record(PMG_SCOPE_SOCKET, 0, 0, 1, 10);
	add_record(PMG_SCOPE_CPU, 0, 7, 1, 100);
	add_record(PMG_SCOPE_SOCKET, 1, 0, 3, 30);
	add_record(PMG_SCOPE_CPU, 2, 7, 3, 300);
	add_record(PMG_SCOPE_CPU, 3, 7, 50, 0);
	collect(reading);
	assert_int_equal(result->regions->n_threads, 1);
	assert_int_equal(result->regions->n_unmeasured, 1);
	assert_true(result->regions->seconds == 4);
	assert_near(&numbers.totals[RATE], 100);
	assert_near(&numbers.totals[BANDWIDTH], 10);
	assert_int_equal(numbers.parts[INSTRUCTIONS].boxes[2].id, 3);
	assert_non_null(strstr(value_at(INSTRUCTIONS, 2)->reason, "not measured"));
}

static void a_count_is_as_good_as_the_lease(void **state)
{
	/* The lease ran for 1,000 s, and the core's counters need 60 s to wrap. */
	static const struct {
		const char *name;
		enum pmg_status status;
		uint64_t whole_run, seconds;
		uint8_t wire_status, flags;
		bool lost, by_socket, moved;
	} cases[] = {
		{ "all of the run", PMG_OK, 500 },
		{ "more than the run", PMG_DISTURBED, 499 },
		{ "disturbed", PMG_DISTURBED, 500, .wire_status = WIRE_DISTURBED },
		{ "revoked", PMG_UNAVAILABLE, 500, .wire_status = WIRE_UNAVAILABLE },
		{ "interrupted", PMG_DISTURBED, 500, .flags = WIRE_VALUE_INTERRUPTED },
		{ "on another counter", PMG_DISTURBED, 500, .moved = true },
		{ "lost, but read by rdpmc", PMG_OK, 500, .lost = true },
		{ "lost", PMG_UNAVAILABLE, 500, .lost = true, .by_socket = true },
		{ "no room for a wrap", PMG_OK, 499 + RANGE, 900 },
		{ "room for a wrap", PMG_UNAVAILABLE, 500 + RANGE, 60 },
		{ "too short for a wrap", PMG_OK, 500 + RANGE, 59 },
		{ "too fast for the bound", PMG_UNAVAILABLE, 17 * RANGE, 1 },
		{ "the daemon sees wraps", PMG_OK, 17 * RANGE, 900, .by_socket = true },
	};

	(void)state;
	for (size_t i = 0; i < PMG_COUNT(cases); i++) {
		struct wire_value last[PMG_COUNT(reading)];
		memcpy(last, reading, sizeof(last));
		last[0].count = cases[i].whole_run;
		last[0].status = cases[i].wire_status;
		last[0].flags = cases[i].flags;
		last[0].counter = cases[i].moved ? 7 : last[0].counter;

		empty_area();
		add_name();
		struct pmg_record *record = add_record(PMG_SCOPE_CPU, 0, 0, cases[i].seconds, 500);
		record->lost = cases[i].lost;
		record->path = cases[i].by_socket ? PMG_PATH_SOCKET : PMG_PATH_ALLOWED;
		collect(last);

		const struct pmg_number *value = value_at(INSTRUCTIONS, 0);
		bool ok = cases[i].status == PMG_OK;
		if (value->status != cases[i].status || ok != (value->count == 500) ||
		    ok != !*value->reason)
			fail_msg("%s: %s %s", cases[i].name, pmg_status_name(value->status),
				 value->reason);
	}
}

static void damage_is_reported_and_voids_the_counts(void **state)
{
	static const struct {
		size_t offset;
		uint32_t value;
	} cases[] = {
		{ offsetof(struct pmg_record, block.size), 0 },
		{ offsetof(struct pmg_record, block.size), 1U << 31 },
		{ offsetof(struct pmg_record, block.kind), 9 },
		{ offsetof(struct pmg_record, name), 64 },
		{ offsetof(struct pmg_record, scope), PMG_N_SCOPES },
		{ offsetof(struct pmg_record, domain), UINT32_MAX },
		{ offsetof(struct pmg_record, domain), 0 },
		{ offsetof(struct pmg_record, pass), 1 },
		{ offsetof(struct pmg_record, n), 2 },
		{ offsetof(struct pmg_record, open), 2 },
		{ offsetof(struct pmg_record, path), PMG_PATH_PERF },
		{ offsetof(struct pmg_record, preempted), 3 },
	};

	(void)state;
	for (size_t i = 0; i <= PMG_COUNT(cases); i++) {
		empty_area();
		add_name();
		add_record(PMG_SCOPE_CPU, 0, 0, 1, 5);
		char *record = (char *)add_record(PMG_SCOPE_CPU, 1, 0, 1, 5);
		if (i < PMG_COUNT(cases))
			memcpy(record + cases[i].offset, &cases[i].value, sizeof(uint32_t));
		else
			((char *)regions.area)[regions.area->views] ^= 1;
		collect(reading);
		assert_string_equal(result->warnings[0].kind, "damaged");
		assert_int_equal(value_at(INSTRUCTIONS, 0)->status, PMG_DISTURBED);
	}
}

static void scribbling_breaks_no_report(void **state)
{
	static const uint32_t telling[] = { 0, 1, 2, 3, 4, 64, 128, 1U << 29, UINT32_MAX };
	unsigned seed = 4, n_damaged = 0;
	FILE *out = fopen("/dev/null", "w");

	(void)state;
	seconds_per_tick = 1e-9; /* a record may claim any number of the real ones */
	for (int round = 0; round < 2000; round++) {
		empty_area();
		add_three_threads();
		add_record(PMG_SCOPE_CPU, 3, 3, 1, 0);

		size_t first = regions.area->first_block, end = regions.area->end;
		for (int n = 1 + rand_r(&seed) % 6; n; n--) {
			size_t at = rand_r(&seed) % 16	? first + rand_r(&seed) % (end - first)
				    : rand_r(&seed) % 2 ? offsetof(struct pmg_area, end)
							: rand_r(&seed) % first;
			((uint32_t *)regions.area)[at / 4] =
				rand_r(&seed) % 4 ? telling[rand_r(&seed) % PMG_COUNT(telling)]
						  : (uint32_t)rand_r(&seed);
		}
		collect(reading);
		n_damaged += regions.records.damage != NULL;

		for (size_t c = INSTRUCTIONS; result->n_regions && c <= LINES; c++) {
			for (size_t i = 0; i < numbers.parts[c].n_boxes; i++) {
				const struct pmg_number *count = &numbers.parts[c].boxes[i].number;

				assert_true(!pmg_has_number(count) ||
					    (!regions.records.damage && count->count <= WHOLE_RUN));
			}
		}
		const struct pmg_report_options options = { .shows_all = true };
		assert_int_equal(pmg_report_text(out, result, &options), 0);
		assert_int_equal(pmg_report_json(out, result, &options), 0);
		assert_int_equal(pmg_report_csv(out, result, &options), 0);
	}
	fclose(out);
	assert_in_range(n_damaged, 500, 1900);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(threads_follow_the_list_and_a_socket_comes_once),
		TEST(a_thread_that_moves_is_not_two_threads),
		TEST(a_count_is_as_good_as_the_lease),
		TEST(damage_is_reported_and_voids_the_counts),
		TEST(scribbling_breaks_no_report),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
