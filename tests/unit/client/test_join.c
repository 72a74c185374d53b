/* Joining what several ranks saw of one counter. Expectations are worked out by hand. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "arch/unit.h"
#include "client/result/join.h"

#define READING(start, end, ns, count, ...) \
	{ .reason = "",                     \
	  .counter_name = "",               \
	  .raw = (count),                   \
	  .enabled_ns = (ns),               \
	  .running_ns = (ns),               \
	  .wall_ns = (ns),                  \
	  .end_ns = (end),                  \
	  __VA_ARGS__ },                    \
		(start)
/* In the time from @start to @end, a tally went from @from to @to. */
#define SEEN(daemon, tally_, start, end, from, to)                                     \
	{                                                                              \
		READING(start, end, (end) - (start), (to) - (from), .tally = (tally_), \
			.total = (to)),                                                \
			daemon                                                         \
	}
/* A rank that ran from @start to @end was in a region for @ns. */
#define VISIT(start, end, ns, count)              \
	{                                         \
		READING(start, end, ns, count), 1 \
	}

enum kind {
	OF_RUN,
	OF_COMMAND,
	OF_REGION,
	LEVEL,
	PEAK,
};

static struct join_case {
	const char *name;
	enum kind kind;
	size_t n;
	struct pmg_sighting seen[3];
	uint64_t raw, enabled_ns, running_ns;
} cases[] = {
	{ "one tally, staggered",
	  OF_RUN,
	  2,
	  { SEEN(1, 5, 0, 600, 0, 70), SEEN(1, 5, 400, 1000, 10, 900) },
	  900,
	  1000,
	  1000 },
	{ "a third rank bridges two",
	  OF_RUN,
	  3,
	  { SEEN(1, 5, 0, 10, 0, 5), SEEN(1, 5, 20, 30, 50, 90), SEEN(1, 5, 8, 22, 4, 60) },
	  90,
	  30,
	  30 },
	{ "a gap in one tally is left out",
	  OF_RUN,
	  2,
	  { SEEN(1, 5, 0, 10, 0, 5), SEEN(1, 5, 20, 30, 50, 90) },
	  45,
	  20,
	  20 },
	{ "a restarted daemon uses the same ids",
	  OF_RUN,
	  2,
	  { SEEN(1, 5, 0, 10, 0, 7), SEEN(2, 5, 10, 20, 0, 9) },
	  16,
	  20,
	  20 },
	{ "another counter inside the window adds nothing",
	  OF_RUN,
	  2,
	  { SEEN(1, 5, 0, 100, 0, 70), SEEN(1, 9, 10, 90, 0, 60) },
	  70,
	  100,
	  100 },
	/* 600 and half of 400 are 800, of which 768 of 1024 ns are sure. */
	{ "another counter beyond it gives an estimate",
	  OF_RUN,
	  2,
	  { SEEN(1, 5, 0, 768, 0, 600), SEEN(1, 9, 512, 1024, 0, 400) },
	  600,
	  1024,
	  768 },
	{ "threads' own counts add up",
	  OF_COMMAND,
	  2,
	  { VISIT(0, 100, 30, 7), VISIT(0, 100, 10, 5) },
	  12,
	  40,
	  40 },
	/* 80 in 32 ns, of the 64 that they may have taken in turns. */
	{ "a shared count of a region is the longest visit's",
	  OF_REGION,
	  3,
	  { VISIT(0, 100, 32, 80), VISIT(0, 100, 16, 50), VISIT(0, 100, 16, 50) },
	  40,
	  32,
	  16 },
	{ "a level is the last",
	  LEVEL,
	  2,
	  { VISIT(0, 9, 9, 70), VISIT(0, 20, 20, 40) },
	  40,
	  20,
	  20 },
	{ "a peak is the highest",
	  PEAK,
	  2,
	  { VISIT(0, 9, 9, 70), VISIT(0, 20, 20, 40) },
	  70,
	  9,
	  9 },
};

static void check_join(void **state)
{
	const struct join_case *c = *state;
	struct pmg_column column = {
		.scope = c->kind == OF_COMMAND ? PMG_SCOPE_COMMAND : PMG_SCOPE_SOCKET,
		.event = { .is_level = c->kind >= LEVEL, .is_peak = c->kind == PEAK },
	};
	const struct pmg_schema schema = { .columns = &column };

	for (size_t shift = 0; shift < c->n; shift++) {
		struct pmg_sighting seen[PMG_COUNT(c->seen)];
		unsigned shared_scopes = 0;

		for (size_t i = 0; i < c->n; i++)
			seen[i] = c->seen[(i + shift) % c->n];
		size_t n = pmg_compact_sightings(seen, c->n, &schema, &shared_scopes);
		struct pmg_reading joined =
			pmg_join_sightings(seen, n, &column, c->kind == OF_REGION);

		assert_int_equal(joined.raw, c->raw);
		assert_int_equal(joined.enabled_ns, c->enabled_ns);
		assert_int_equal(joined.running_ns, c->running_ns);
		assert_int_equal(*joined.reason != '\0', c->running_ns < c->enabled_ns);
	}
}

int main(void)
{
	struct CMUnitTest tests[PMG_COUNT(cases)];

	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[i] = (struct CMUnitTest){ .name = cases[i].name,
						.test_func = check_join,
						.initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
