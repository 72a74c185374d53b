/* The harvest of a marker area that the test fills by hand, and what is believed of it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <sys/mman.h>

#include "client/regions/regions.h"
#include "client/report/report.h"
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
static struct pmg_region_view view;

static struct pmg_reply reply_of(const struct wire_value *values)
{
	static const struct wire_lease lease;
	struct pmg_reply reply = { 0 };

	reply.sections[WIRE_LEASE] = (struct pmg_records){ (const char *)&lease, sizeof(lease), 1 };
	reply.sections[WIRE_VALUES] =
		(struct pmg_records){ (const char *)values, sizeof(*values), PMG_COUNT(reading) };
	return reply;
}

static void empty_area(void)
{
	memset(regions.area, 0, 1 << 16);
	memcpy(regions.area, regions.layout.image, regions.layout.image->first_block);
}

static int set_up(void **state)
{
	struct pmg_reply grant = reply_of(reading);
	char path[64];

	(void)state;
	fake = (struct fake_daemon){ .arch = "skx" };
	assert_true(fake_start(&fake));
	assert_int_equal(pmg_session_open(fake.address.sun_path, &session, NULL), 0);
	assert_int_equal(pmg_session_set_cpus(session, "2,0,1", NULL), 0);
	snprintf(path, sizeof(path), "%s/TEST.txt", fake.folder);
	FILE *file = fopen(path, "w");
	fputs(group, file);
	fclose(file);
	assert_int_equal(pmg_session_add_group(session, path, NULL), 0);
	unlink(path);
	assert_int_equal(pmg_lease_plan((struct pmg_lease *)pmg_session_lease(session),
					PMG_PLAN_BY_GROUP, NULL),
			 0);

	regions = (struct pmg_regions){ .route = { PMG_PATH_ALLOWED, "rdpmc" } };
	assert_int_equal(pmg_layout_make(&regions.layout, pmg_session_lease(session), &grant,
					 &regions.route, NULL),
			 0);
	pmg_clocks_read(&regions.layout.image->start_ticks, &regions.layout.image->start_ns);
	regions.area = mmap(NULL, PMG_AREA_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	assert_true(regions.area != MAP_FAILED);
	empty_area();
	return 0;
}

static void forget_harvest(void)
{
	pmg_region_view_clear(&view);
	pmg_harvest_clear(&regions.harvest);
	pmg_result_free(PMG_TAKE(regions.last));
}

static int tear_down(void **state)
{
	(void)state;
	forget_harvest();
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
	size_t n_numbers = (size_t)(domain == 3 ? 1 : 2) * (scope == PMG_SCOPE_CPU ? 2 : 3);
	struct pmg_record *record = add_block(PMG_BLOCK_RECORD, sizeof(*record) + 8 * n_numbers);

	*record = (struct pmg_record){
		record->block,	  regions.area->first_block, scope,
		domain,		  .n = domain != 3,	     .calls = 1,
		.thread = thread, .path = PMG_PATH_ALLOWED,  .longest = seconds,
	};
	record->sums[0][1] = seconds;
	if (record->n)
		record->sums[1][1] = count;
	return record;
}

/* A tick is taken to last a second. */
static void harvest(const struct wire_value *last)
{
	struct pmg_reply reply = reply_of(last);

	forget_harvest();
	regions.last = pmg_result_new();
	assert_int_equal(pmg_lease_counts(regions.layout.lease, &reply, regions.last, NULL), 0);
	assert_int_equal(pmg_harvest(&regions.harvest, &regions.layout, regions.area), 0);
	regions.harvest.seconds_per_tick = 1;
	assert_int_equal(pmg_regions_warn(&regions), 0);
	if (regions.harvest.n_regions)
		assert_int_equal(pmg_region_evaluate(&regions, 0, &view), 0);
}

static void assert_near(const struct pmg_value *value, double expected)
{
	if (value->status != PMG_OK || fabs(value->value - expected) > 1e-9)
		fail_msg("%s is %g (%s), not %g", value->name, value->value, value->reason,
			 expected);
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
		unsigned cpu, n_counts;
		double rate, intensity;
	} expected[] = { { 2, 2, 400, 10 }, { 0, 2, 150, 10 }, { 1, 1, 50 } };

	(void)state;
	add_three_threads();
	harvest(reading);
	assert_int_equal(view.sum.n_entries, 3);
	for (size_t i = 0; i < PMG_COUNT(expected); i++) {
		const struct pmg_entry *entry = &view.entries[i];
		assert_int_equal(entry->tally->thread, i);
		assert_int_equal(entry->tally->domain, expected[i].cpu);
		assert_int_equal(entry->counts.n, expected[i].n_counts);
		assert_int_equal(entry->metrics.n, expected[i].intensity ? 3 : 1);
		assert_near(entry->metrics.items[0], expected[i].rate);
		if (expected[i].intensity)
			assert_near(entry->metrics.items[2], expected[i].intensity);
	}
	assert_near(pmg_result_count_total(view.result, 1), 120);
	assert_near(pmg_result_metric_total(view.result, 0), 600);
	assert_near(pmg_result_metric_total(view.result, 1), 30);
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
	harvest(reading);
	assert_int_equal(view.sum.n_threads, 1);
	assert_int_equal(view.sum.unmeasured, 1);
	assert_true(view.sum.seconds == 4);
	assert_near(pmg_result_metric_total(view.result, 0), 100);
	assert_near(pmg_result_metric_total(view.result, 1), 10);
	assert_int_equal(view.entries[2].counts.items[0]->id, 3);
	assert_non_null(strstr(view.entries[2].counts.items[0]->reason, "not measured"));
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
		harvest(last);

		const struct pmg_value *value = view.entries[0].counts.items[0];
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
		harvest(reading);
		assert_string_equal(regions.warnings[0].kind, "damaged");
		assert_int_equal(view.entries[0].counts.items[0]->status, PMG_DISTURBED);
	}
}

static void scribbling_breaks_no_report(void **state)
{
	static const uint32_t telling[] = { 0, 1, 2, 3, 4, 64, 128, 1U << 29, UINT32_MAX };
	unsigned seed = 4, n_damaged = 0;
	FILE *out = fopen("/dev/null", "w");

	(void)state;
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
		harvest(reading);
		n_damaged += regions.harvest.damage != NULL;

		for (size_t i = 0; view.result && i < view.result->n_counts; i++) {
			const struct pmg_value *value = pmg_result_count(view.result, i);
			assert_true(!pmg_value_has_number(value) ||
				    (!regions.harvest.damage && value->count <= WHOLE_RUN));
		}
		struct pmg_report report = { regions.last, (char *[]){ NULL }, .regions = &regions,
					     .with_markers = true, .per_cpu = true };
		assert_int_equal(pmg_report_text(out, &report), 0);
		assert_int_equal(pmg_report_json(out, &report), 0);
		assert_int_equal(pmg_report_csv(out, &report), 0);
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
