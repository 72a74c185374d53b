#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>
#include <string.h>

#include "client/base/error.h"
#include "client/groups/group.h"

#define EVENTS "EVENTSET\nFIXC0 INSTR_RETIRED_ANY\nPMC0:EDGEDETECT UOPS_ISSUED_ANY\n"
#define METRIC(line) EVENTS "METRICS\n" line "\nSound FIXC0\n"

/* In each file, event i counts 10^(i+1) in 2 seconds. */
static struct file_case {
	const char *name, *text;
	const char *fault; /* of the first metric; without one it is "Long rate [1/s]", and 10 */
	int code;	   /* if the whole file fails */
} cases[] = {
	{ "clean", "SHORT A test\n\n" EVENTS
		   "\nMETRICS\nLong rate [1/s] PMC0:EDGEDETECT/FIXC0\n\nLONG\nMetrics\n" },
	{ "as Windows saves it",
	  "\xef\xbb\xbfSHORT A test\r\n\r\nEVENTSET\r\nFIXC0 INSTR_RETIRED_ANY\r\nPMC0 L1D_REPLACEMENT\r\n"
	  "\r\nMETRICS\r\nLong rate [1/s] PMC0/FIXC0\r\n" },
	{ "as people type it",
	  "  short\tA test\n eventset \n\n\tfixc0\tinstr_retired_any # why\n # note\n  pmc0  l1d_replacement\n"
	  "metrics\n\n  Long \t rate  [1/s]\tPmc0/fixc0 " },
	{ "bare counter", METRIC("Long rate [1/s] PMC0/FIXC0") },
	{ "events by name, for several models",
	  "METRICS\n@hsx,skylakeX Long rate [1/s] L1D.REPLACEMENT/mine\n"
	  "EVENTSET\n@bdx NO_SUCH\ncpu/event=0xc0,name=mine/\nL1D.REPLACEMENT\n" },
	{ "undeclared counter", METRIC("CPI FIXC1/FIXC0"),
	  "dir/T.txt:5: 'FIXC1' is not in EVENTSET" },
	{ "spaces round an operator", METRIC("Rate PMC0 / FIXC0"), "without spaces" },
	{ "space before a minus", METRIC("Rest PMC0 -FIXC0"), "without spaces" },
	{ "x to multiply", METRIC("Bytes [B] 64 x FIXC0"), "T.txt:5: write the formula without" },
	{ "x after a name", METRIC("Bytes PMC0 X 64"), "with * / + and -" },
	{ "x after a number", METRIC("Bytes 64x FIXC0"), "with * / + and -" },
	{ "multiplication sign", METRIC("Pct 100 \u00d7 FIXC0"), "with * / + and -" },
	{ "minus sign", METRIC("Rest PMC0 \u2212 FIXC0"), "with * / + and -" },
	{ "thousands", METRIC("Mille 1 000*FIXC0"), "'1' is not part of the formula" },
	{ "millions", METRIC("Bytes 1 048 576*FIXC0"), "'048' is not part" },
	{ "factor before parentheses", METRIC("Share 100 (PMC0/FIXC0)"), "'100' is not part" },
	{ "factor with an exponent", METRIC("Mega 1.0E-06 FIXC0"), "'1.0E-06' is not part" },
	{ "factor after the unit", METRIC("Bytes [B] 64 FIXC0"), "'64' is not part" },
	{ "two parentheses", METRIC("Area [B] (PMC0+1) (FIXC0+1)"), "'(PMC0+1)' is not part" },
	{ "no formula", METRIC("CPI"), "needs a name" },
	{ "counter used twice", EVENTS "FIXC0 L1D_REPLACEMENT\nMETRICS\nA FIXC0\nSound 10\n",
	  "several" },
	{ "unknown event", EVENTS "\r\nPMC1 NO_SUCH\n", "dir/T.txt:5: no event 'NO_SUCH'",
	  -ENOENT },
	{ "unknown counter", "EVENTSET\nMBOX9C0 CAS_COUNT_RD\n", "T.txt:2: ", -EINVAL },
	{ "not a group", "hello\n", "T.txt:1: expected SHORT", -EINVAL },
	{ "empty", "", "no events", -EINVAL },
	{ "unsupported", "@skx UNSUPPORTED it lacks them\n" EVENTS, "it lacks them", -EOPNOTSUPP },
};

/* Ours, on the same counts: the three fixed events come first. */
static struct shipped_case {
	const char *arch, *group, *metric;
	double want;
} shipped[] = {
	{ "skx", "MEM", "CPI", 10 },
	{ "skx", "MEM", "Memory read bandwidth", 0.32 },
	{ "hsx", "MEM", "Memory write data volume", 0.0064 },
	{ "hsx", "MEM", "Memory bandwidth", 3.52 },
	{ "skx", "FLOPS_DP", "DP", 42.105 },
	{ "bdx", "FLOPS_DP", "DP", 2.105 },
	{ "clx", "FLOPS_SP", "SP", 84.205 },
	{ "skx", "L2", "L2 data volume", 0.00704 },
	{ "bdx", "L3", "L3 load bandwidth", 0.32 },
	{ "intel", "BRANCH", "Branch misprediction ratio", 10 },
	{ "intel", "CLOCK", "Clock", 200 },
	{ "intel", "CLOCK", "Runtime unhalted", 5e-7 },
	{ "hsx", "ENERGY", "Power DRAM", 5e4 },
};

static const struct pmg_number counts[] = { { 1e1 }, { 1e2 }, { 1e3 }, { 1e4 },
					    { 1e5 }, { 1e6 }, { 1e7 } };
static const struct pmg_formula_inputs inputs = {
	counts, { [PMG_VAR_TIME] = { 2 }, [PMG_VAR_INVERSE_CLOCK] = { 5e-10 } }
};

static double value_of(const struct pmg_group_metric *metric)
{
	if (!metric->formula)
		fail_msg("%s", metric->fault);
	return pmg_formula_evaluate(metric->formula, &inputs).value;
}

static void check_file(void **state)
{
	const struct file_case *c = *state;
	struct pmg_group *group;
	struct pmg_error err;

	int r = pmg_group_parse(pmg_model_find("skx"), "dir/T.txt", c->text, strlen(c->text),
				&group, &err);
	if (r != c->code || (r < 0 && !strstr(err.message, c->fault)))
		fail_msg("%d: %s", r, r ? err.message : "");
	if (r < 0)
		return;

	assert_string_equal(group->name, "T");
	if (c->fault) {
		assert_null(group->metrics[0].formula);
		assert_non_null(strstr(group->metrics[0].fault, c->fault));
		assert_true(value_of(&group->metrics[1]) == 10);
	} else {
		assert_string_equal(group->metrics[0].name, "Long rate");
		assert_string_equal(group->metrics[0].unit, "1/s");
		assert_true(value_of(&group->metrics[0]) == 10);
	}
	pmg_group_free(group);
}

static void check_shipped(void **state)
{
	const struct shipped_case *c = *state;
	struct pmg_group *group;
	struct pmg_error err;
	double got = NAN;

	if (pmg_group_open(pmg_model_find(c->arch), c->group, &group, &err) < 0)
		fail_msg("%s", err.message);
	for (size_t i = 0; i < group->n_metrics; i++)
		if (strcmp(group->metrics[i].name, c->metric) == 0)
			got = value_of(&group->metrics[i]);
	assert_true(fabs(got / c->want - 1) < 1e-12);
	pmg_group_free(group);
}

static void names_may_look_a_little_like_formulas(void **state)
{
	static const char text[] = EVENTS
		"METRICS\n"
		"Port 0 FIXC0\nPort 5 (FIXC0+0)\nLevel 2 100*FIXC0/100\nPacked 256 FIXC0\n"
		"Speedup x FIXC0\nWall time FIXC0\nShare % FIXC0\nIndex FIXC0\n64 (FIXC0)\n"
		"Top 100 [%] (FIXC0)\nDP [MFLOP/s] (AVX assumed) (FIXC0)\nRate [1/s] channel 0 FIXC0\n";
	struct pmg_group *group;

	(void)state;
	assert_int_equal(
		pmg_group_parse(pmg_model_find("skx"), "T", text, strlen(text), &group, NULL), 0);
	assert_int_equal(group->n_metrics, 12);
	for (size_t i = 0; i < group->n_metrics; i++)
		assert_true(value_of(&group->metrics[i]) == 10);
	pmg_group_free(group);
}

static void reads_how_a_metric_combines(void **state)
{
	static const char text[] = EVENTS "METRICS\nA FIXC0\nNOTE n\nCOMBINE highest\nB FIXC0\n";
	struct pmg_group *group;

	(void)state;
	assert_int_equal(
		pmg_group_parse(pmg_model_find("skx"), "T", text, strlen(text), &group, NULL), 0);
	assert_int_equal(group->metrics[0].combine, PMG_COMBINE_HIGHEST);
	assert_int_equal(group->metrics[1].combine, PMG_COMBINE_UNSAID);
	pmg_group_free(group);
}

static void refuses_what_is_not_a_text_file(void **state)
{
	const struct pmg_model *model = pmg_model_find("skx");
	struct pmg_group *group;
	struct pmg_error err;

	(void)state;
	assert_int_equal(pmg_group_parse(model, "T", "\xff\xfeS\0H\0", 6, &group, &err), -EINVAL);
	assert_non_null(strstr(err.message, "UTF-16"));
	assert_int_equal(pmg_group_open(model, "/dev/zero", &group, &err), -EINVAL);
	assert_non_null(strstr(err.message, "at most"));
	assert_int_equal(pmg_group_open(model, "/", &group, &err), -EINVAL);
}

int main(void)
{
	struct CMUnitTest tests[3 + PMG_COUNT(cases) + PMG_COUNT(shipped)] = {
		cmocka_unit_test(refuses_what_is_not_a_text_file),
		cmocka_unit_test(names_may_look_a_little_like_formulas),
		cmocka_unit_test(reads_how_a_metric_combines),
	};
	struct CMUnitTest *next = tests + 3;

	/* The user's own groups would come before ours. */
	unsetenv("HOME");
	unsetenv("XDG_CONFIG_HOME");
	unsetenv("PMUGATE_GROUP_PATH");
	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		*next++ = (struct CMUnitTest){ cases[i].name, check_file,
					       .initial_state = &cases[i] };
	for (size_t i = 0; i < PMG_COUNT(shipped); i++)
		*next++ = (struct CMUnitTest){ shipped[i].metric, check_shipped,
					       .initial_state = &shipped[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
