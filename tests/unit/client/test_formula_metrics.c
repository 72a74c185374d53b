#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "client/base/error.h"
#include "client/formula/expression.h"
#include "client/groups/metrics/metrics.h"

#define HEADER PMG_METRICS_HEADER "\n"
#define INTEL(formula) formula "\nDIALECT intel\nALIAS a r01\nALIAS smt HYPERTHREADING_ON"

/* The raw events r01 to r05. */
static const struct pmg_number counts[] = {
	[1] = { 6, PMG_OK, 1 },
	[2] = { 0, PMG_OK, 1 },
	[3] = { 8, PMG_SCALED, 0.5 },
	[4] = { 1, PMG_DISTURBED, 0, "rewritten" },
	[5] = { 1, PMG_UNAVAILABLE, 0, "absent" },
};

static const struct pmg_metric_facts facts = { .sockets = 2, .cores = 8, .cpus = 16 };

static struct metric_case {
	const char *text; /* what follows FORMULA */
	double value;
	size_t n_events;
	enum pmg_status status;
	const char *message; /* a part of the reason or, with no events, of the fault */
} cases[] = {
	{ "r01 - 2 - 3 * -r01 / 9", 6, 1 },
	{ "r01 - (2 - r01)", 10, 1 },
	{ "r01 * 1.3 % 4.5", 3, 1 },
	{ "r01 > 5 & r02 < 1", 1, 2 },
	{ "r01 ^ r01", 0, 1 },
	{ "r01 | r02 & r02", 1, 2 },
	{ "1 if r02 else 2 if r01 else 3", 2, 2 },
	{ "(1 if r01 else 2) if r02 else 3", 3, 2 },
	{ "min(r01, 4) + max(r01, 4)", 10, 1 },
	{ "d_ratio(r01, r02) + d_ratio(r01, 4)", 1.5, 2 },
	{ "r01 / r02", NAN, 2, PMG_UNAVAILABLE, "division by zero" },
	{ "r01 / r02 + r04", NAN, 3, PMG_DISTURBED, "rewritten" },
	{ "r01 / r02 if r02 else 7", 7, 2 },
	{ "r01 if r01 > 0 else r05", 6, 2 },
	{ "r01 if r02 < 1 else r03", 6, 3 },
	{ "r01 if r03 else r02", 6, 3, PMG_SCALED },
	{ "r01 if r05 else r01", NAN, 2, PMG_UNAVAILABLE, "absent" },
	{ "r01 if #SMT_on else NO_SUCH + #none", 6, 1 },
	{ "r05 if #core_wide & r04 else r01", 6, 1 },
	{ "r01 if has_event(r01) else r05", 6, 1 },
	{ "NO_SUCH if has_event(NO_SUCH) else r01", 6, 1 },
	{ "r01 * source_count(r01)", 6, 1 },
	{ "r01 + cpu@event\\=1@", 12, 1 },
	{ "r01 * #num_cores / duration_time", 12, 1 },
	{ "r01 * TSC / #SYSTEM_TSC_FREQ", 48, 1 },
	{ "OTHER * 2\nUNIT 1e3per_k\nMETRIC other\nFORMULA r01 + 1\nUNIT 100%", 14000, 1 },
	{ "r05\n@skx FORMULA r04\n@hsx,bdx formula\tr01\r", 6, 1 },
	{ INTEL("a if a > = 6 && smt else #NA"), 6, 1 },
	{ INTEL("a[0] * DURATIONTIMEINMILLISECONDS"), 12000, 1 },
	{ INTEL("#NA if a else 1"), NAN, 1, PMG_UNAVAILABLE, "undefined" },
	{ "r01 + NO_SUCH", .message = "NO_SUCH" },
	{ "r01 + #none", .message = "'#none' is no constant" },
	{ "r01 +", .message = "at the end" },
	{ "r01 if r02", .message = "'else'" },
	{ "d_ratio(r01)", .message = "','" },
	{ "other\nMETRIC other\nFORMULA 1 + m", .message = "'m' is defined by itself" },
};

static int find_label(const void *context, const char *name)
{
	const struct pmg_event_list *events = context;

	for (size_t i = 0; i < events->count; i++)
		if (strcmp(events->items[i].label, name) == 0)
			return (int)i;
	return -ENOENT;
}

static int parse(const char *text, struct pmg_metrics **metrics, struct pmg_error *err)
{
	return pmg_metrics_parse(pmg_model_find("hsx"), "f", text, strlen(text), metrics, err);
}

static int make_group(const char *text, struct pmg_group **group, struct pmg_error *err)
{
	struct pmg_metrics *metrics PMG_CLEANUP(pmg_metrics_freep) = NULL;

	return parse(text, &metrics, err)
		       ?: pmg_metrics_group(metrics, &facts, "", "m", group, err);
}

/* One socket of the two, with 4 CPUs at 1 kHz, for 2 seconds. */
static void check_value(const struct metric_case *c, const struct pmg_group *group,
			const struct pmg_formula *formula)
{
	struct pmg_number events[PMG_COUNT(counts)];
	struct pmg_formula_inputs inputs = { events,
					     { [PMG_VAR_TIME] = { 2 },
					       [PMG_VAR_INVERSE_CLOCK] = { 1e-3 },
					       [PMG_VAR_DOMAINS] = { 4 },
					       [PMG_VAR_MACHINE_SHARE] = { 0.5 } } };

	for (size_t i = 0; i < group->events.count; i++)
		events[i] = counts[group->events.items[i].setting.config & 0xff];

	struct pmg_number result = pmg_formula_evaluate(formula, &inputs);
	assert_int_equal(result.status, c->status);
	if (c->message)
		assert_non_null(strstr(result.reason, c->message));
	else
		assert_true(fabs(result.value - c->value) < 1e-9);
}

static void check_metric(void **state)
{
	const struct metric_case *c = *state;
	const char *labels[PMG_COUNT(counts)];
	struct pmg_formula *reread = NULL;
	struct pmg_group *group = NULL;
	struct pmg_error err;
	char text[512], *printed;

	snprintf(text, sizeof(text), HEADER "METRIC m\nFORMULA %s", c->text);
	assert_int_equal(make_group(text, &group, &err), c->n_events ? 0 : -ENOENT);
	if (!group) {
		assert_non_null(strstr(err.message, c->message));
		return;
	}
	assert_int_equal(group->events.count, c->n_events);
	check_value(c, group, group->metrics[0].formula);

	const struct pmg_formula_names names = { find_label, &group->events };
	for (size_t i = 0; i < group->events.count; i++)
		labels[i] = group->events.items[i].label;
	assert_int_equal(pmg_formula_print(group->metrics[0].formula, labels, &printed, &err), 0);
	assert_int_equal(pmg_formula_compile_printed(printed, &names, &reread, &err), 0);
	check_value(c, group, reread);
	free(printed);
	pmg_formula_free(reread);
	pmg_group_free(group);
}

static int find_any(const void *context, const char *name)
{
	(void)context;
	return strcmp(name, "A") == 0 ? 0 : -ENOENT;
}

static void prints_likwid_formulas(void **state)
{
	const struct pmg_formula_names names = { find_any };
	const char *const labels[] = { "cpu/event=1/" };
	struct pmg_formula *formula;
	char *text;

	(void)state;
	assert_int_equal(pmg_formula_compile_likwid("1E-06*(2^A-(1-0.1))/sqrt(time)", &names,
						    &formula, NULL),
			 0);
	assert_int_equal(pmg_formula_print(formula, labels, &text, NULL), 0);
	assert_string_equal(text, "1e-06*(pow(2,cpu\\/event\\=1\\/)-(1-0.1))/sqrt(#time)");
	free(text);
	pmg_formula_free(formula);
}

/* Each metric names the next one once, which nests; or twice, which doubles the text. */
static void refuses_past_its_limits(void **state)
{
	static char text[64 * PMG_MAX_EXPRESSION_DEPTH];
	struct pmg_group *group;
	struct pmg_error err;

	(void)state;
	for (int twice = 0; twice <= 1; twice++) {
		int n = twice ? 40 : PMG_MAX_EXPRESSION_DEPTH;
		char *end = stpcpy(text, HEADER "METRIC m\n");

		for (int i = 0; i < n; i++)
			end += sprintf(end, "FORMULA m%d + %s%d\nMETRIC m%d\n", i, twice ? "m" : "",
				       i, i);
		stpcpy(end, "FORMULA r01");
		assert_int_equal(make_group(text, &group, &err), -ENOENT);
		assert_non_null(strstr(err.message, twice ? "longer than" : "nested more than"));
	}
}

static void names_the_faulty_line(void **state)
{
	static const char *const files[][2] = {
		{ "METRIC m", "f:1: a metrics file starts with" },
		{ "\nPMUGATE_METRICS 2", "f:2: this release reads format 1" },
		{ HEADER "FORMULA 1", "f:2: expected METRIC" },
		{ HEADER "METRIC m\n@skx FORMULA 1\nMETRIC n", "f:2: metric m has no FORMULA" },
		{ HEADER "METRIC m\nFORMEL 1", "f:3: 'FORMEL' is no keyword" },
		{ HEADER "METRIC m\nUNIT 0%", "f:3: the factor" },
	};
	struct pmg_metrics *metrics;
	struct pmg_error err;

	(void)state;
	for (size_t i = 0; i < PMG_COUNT(files); i++) {
		assert_int_equal(parse(files[i][0], &metrics, &err), -EINVAL);
		assert_non_null(strstr(err.message, files[i][1]));
	}
}

static int find_shown(const void *context, const char *name)
{
	(void)context;
	return *name == 'n';
}

static void thresholds_do_without_a_value_that_cannot_matter(void **state)
{
	static const struct {
		double values[2];
		enum pmg_status status;
		bool is_above;
	} rows[] = {
		{ { 11, 3 }, PMG_OK, true },
		{ { 9, 3 }, PMG_OK, false },
		{ { 9, NAN }, PMG_OK, false },
		{ { 11, NAN }, PMG_UNAVAILABLE, false },
	};
	const struct pmg_formula_names names = { find_shown };
	struct pmg_formula *threshold;
	struct pmg_metrics *metrics;

	(void)state;
	assert_int_equal(parse(HEADER
			       "METRIC m\nFORMULA r01\nUNIT 100%\nTHRESHOLD m > 0.1 & n > 2\n"
			       "METRIC n\nFORMULA r02",
			       &metrics, NULL),
			 0);
	assert_int_equal(
		pmg_metric_threshold(metrics, pmg_metrics_find(metrics, "M"), &names, &threshold),
		0);
	for (size_t i = 0; i < PMG_COUNT(rows); i++) {
		const struct pmg_number shown[] = { pmg_number_exact(rows[i].values[0]),
						    pmg_number_exact(rows[i].values[1]) };
		const struct pmg_formula_inputs inputs = { .events = shown };

		assert_int_equal(pmg_formula_evaluate(threshold, &inputs).status, rows[i].status);
		assert_int_equal(pmg_is_above(threshold, shown), rows[i].is_above);
	}
	pmg_formula_free(threshold);
	pmg_metrics_free(metrics);
}

int main(void)
{
	struct CMUnitTest tests[4 + PMG_COUNT(cases)] = {
		cmocka_unit_test(prints_likwid_formulas),
		cmocka_unit_test(refuses_past_its_limits),
		cmocka_unit_test(names_the_faulty_line),
		cmocka_unit_test(thresholds_do_without_a_value_that_cannot_matter),
	};

	static char names[PMG_COUNT(cases)][64];

	for (size_t i = 0; i < PMG_COUNT(cases); i++) {
		snprintf(names[i], sizeof(names[i]), "%.*s", (int)strcspn(cases[i].text, "\n"),
			 cases[i].text);
		tests[4 + i] =
			(struct CMUnitTest){ names[i], check_metric, .initial_state = &cases[i] };
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
