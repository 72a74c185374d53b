#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>
#include <string.h>

#include "arch/unit.h"
#include "client/base/error.h"
#include "client/formula/formula.h"

/* Events A to F. */
static const struct pmg_number events[] = {
	{ 6, PMG_OK, 1 },
	{ 0, PMG_OK, 1 },
	{ 8, PMG_SCALED, 0.5 },
	{ 2, PMG_SCALED, 0.25 },
	{ 1, PMG_DISTURBED, 0, "rewritten" },
	{ 1, PMG_UNAVAILABLE, 0, "absent" },
};

static struct formula_case {
	const char *text;
	struct pmg_number want;
	const char *fault;
} cases[] = {
	{ "1+2*3", { 7 } },
	{ "8-2-1", { 5 } },
	{ "8/2/2", { 2 } },
	{ "7%4", { 3 } },
	{ "2^3^2", { 512 } },
	{ "-2^2", { -4 } },
	{ "2^-1", { 0.5 } },
	{ "-(1+2)", { -3 } },
	{ "1E3-1", { 999 } },
	{ "5.E-01+2.0", { 2.5 } },
	{ "A/time", { 3 } },
	{ "max(1,A,3)+min(4,2)+sqrt(9)", { 11 } },
	{ "median(9,1,2,4)+AVG(1,3)", { 5 } },
	{ "A+C", { 14, PMG_SCALED, 0.5 } },
	{ "C/D", { 4, PMG_SCALED, 0.25 } },
	{ "C+0*E", { 0, PMG_DISTURBED, 0, "rewritten" } },
	{ "E/B+F", { 0, PMG_UNAVAILABLE, 0, "absent" } },
	{ "A*inverseClock", { 0, PMG_UNAVAILABLE, 0, "no clock" } },
	{ "1/(A/B)", { 0, PMG_UNAVAILABLE, 0, "division by zero" } },
	{ "min(1,log(B))", { 0, PMG_UNAVAILABLE, 0, "no finite value" } },
	{ "1<2", .fault = "expected an operator at '<2'" },
	{ "(A", .fault = "expected ')'" },
	{ "A+", .fault = "at the end" },
	{ "1,5*A", .fault = "expected an operator" },
	{ "1e999", .fault = "finite" },
	{ "sqrt(1,2)", .fault = "expected ')'" },
	{ "FIXC1", .fault = "'FIXC1' is not in EVENTSET" },
};

static int find(const void *context, const char *name)
{
	(void)context;
	return name[0] >= 'A' && name[0] <= 'F' && !name[1] ? name[0] - 'A' : -ENOENT;
}

static const struct pmg_formula_names names = { find, NULL };

static void check_formula(void **state)
{
	const struct formula_case *c = *state;
	const struct pmg_formula_inputs inputs = {
		events,
		{ [PMG_VAR_TIME] = { 2 },
		  [PMG_VAR_INVERSE_CLOCK] = { 0, PMG_UNAVAILABLE, 0, "no clock" } },
	};
	struct pmg_formula *formula;
	struct pmg_error err;

	assert_int_equal(pmg_formula_compile_likwid(c->text, &names, &formula, &err),
			 c->fault ? -EINVAL : 0);
	if (c->fault) {
		assert_non_null(strstr(err.message, c->fault));
		return;
	}

	struct pmg_number got = pmg_formula_evaluate(formula, &inputs);
	assert_int_equal(got.status, c->want.status);
	if (c->want.reason)
		assert_true(isnan(got.value) && strstr(got.reason, c->want.reason));
	else
		assert_true(got.value == c->want.value &&
			    got.coverage == (got.status ? c->want.coverage : 1));
	pmg_formula_free(formula);
}

static void lists_each_event_once(void **state)
{
	struct pmg_formula *formula;
	size_t count;

	(void)state;
	assert_int_equal(pmg_formula_compile_likwid("C/(A+C)", &names, &formula, NULL), 0);

	const unsigned *used = pmg_formula_events(formula, &count);
	assert_true(count == 2 && used[0] == 0 && used[1] == 2);
	assert_false(pmg_formula_uses_variable(formula, PMG_VAR_TIME));
	pmg_formula_free(formula);
}

static void refuses_past_its_limits(void **state)
{
	static const struct {
		const char *start, *piece, *message;
		size_t times;
	} limits[] = {
		{ "", "(", "nested", 1000 },
		{ "", "-", "nested", 1000 },
		{ "", "2^", "nested", 1000 },
		{ "sum(", "1,", "at once", 1000 },
		{ "", "1+", "longer", PMG_MAX_FORMULA_TEXT },
	};
	static char text[2 * PMG_MAX_FORMULA_TEXT + 8];
	struct pmg_formula *formula;
	struct pmg_error err;

	(void)state;
	for (size_t i = 0; i < PMG_COUNT(limits); i++) {
		char *end = stpcpy(text, limits[i].start);

		for (size_t n = 0; n < limits[i].times; n++)
			end = stpcpy(end, limits[i].piece);
		assert_int_equal(pmg_formula_compile_likwid(text, &names, &formula, &err), -EINVAL);
		assert_non_null(strstr(err.message, limits[i].message));
	}
}

int main(void)
{
	struct CMUnitTest tests[2 + PMG_COUNT(cases)] = {
		cmocka_unit_test(lists_each_event_once),
		cmocka_unit_test(refuses_past_its_limits),
	};

	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[2 + i] = (struct CMUnitTest){ cases[i].text, check_formula,
						    .initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
