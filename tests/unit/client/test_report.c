/* How one value of each kind comes out in each format. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>
#include <math.h>

#include "client/report/report.h"
#include "client/result/notes.h"
#include "tests/unit/client/results.h"

/* What a case leaves out gets a default. */
struct value {
	const char *name, *unit, *reason;
	enum pmg_status status;
	uint64_t raw;
	double scale, coverage;
	uint16_t notes;
};

static struct value_case {
	const char *name;
	struct value value;
	const char *text, *json, *csv;
} cases[] = {
	{ "a count above 2^53",
	  { .raw = 9007199254740993 },
	  " 9,007,199,254,740,993\n",
	  "{\"group\": \"G\", \"event\": \"E\", \"counter\": \"PMC0\", \"scope\": \"cpu\", \"id\": 3, "
	  "\"value\": 9007199254740993, \"status\": \"ok\", \"index",
	  "\ncount,G,E,PMC0,cpu,3,9007199254740993,,ok,1,,,accessd,n01,1.25,7\n" },
	{ "a count above 2^63",
	  { .raw = UINT64_MAX },
	  " 18,446,744,073,709,551,615\n",
	  "\"value\": 18446744073709551615,",
	  ",18446744073709551615," },
	{ "energy",
	  { .raw = 3, .scale = 0.1, .unit = "J" },
	  "E [J]  0.3000\n",
	  "\"unit\": \"J\", \"counter\": \"PMC0\", \"scope\": \"cpu\", \"id\": 3, \"value\": 0.30000000000000004,",
	  ",0.30000000000000004,J," },
	{ "a negative number is no formula",
	  { .raw = 1, .scale = -0.48 },
	  " -0.4800\n",
	  ": -0.4",
	  ",-0.48," },
	{ "scaled",
	  { .raw = 1000, .coverage = 0.25 },
	  " ~4,000  (scaled from 25.0% of the time)\n",
	  "\"value\": 4000, \"status\": \"scaled\", \"coverage\": 0.25,",
	  ",4000,,scaled,0.25," },
	{ "nearly whole coverage is not rounded up",
	  { .raw = 1, .coverage = 0.99999 },
	  "99.9%",
	  "\"coverage\": 0.9999",
	  ",0.99999," },
	{ "disturbed",
	  { .raw = 5, .status = PMG_DISTURBED, .reason = "it was reset" },
	  " disturbed  [1] it was reset\n",
	  "\"value\": null, \"status\": \"disturbed\", \"reason\": \"it was reset\",",
	  ",3,,,disturbed,,it was reset," },
	{ "a note",
	  { .raw = 2, .notes = PMG_NOTE_BIT(PMG_NOTE_UNLIKE_RUNS) },
	  " 2  [1] the runs did not do",
	  "\"status\": \"ok\", \"note\": \"the runs did not do",
	  ",ok,1,,the runs did not do" },
	{ "NaN never gets out",
	  { .status = PMG_UNAVAILABLE },
	  " unavailable\n",
	  "\"value\": null",
	  ",3,,," },
	{ "quotes, commas and newlines",
	  { .name = "a,\"b\"\nc" },
	  "a,\"b\"\\x0ac",
	  "\"a,\\\"b\\\"\\nc\"",
	  ",\"a,\"\"b\"\"\nc\"," },
	{ "an escape sequence", { .name = "\033[2J" }, "\\x1b[2J", "\"\\u001b[2J\"", ",\\x1b[2J," },
	{ "invalid UTF-8", { .name = "\xb5s" }, "\\xb5s", "\"\xef\xbf\xbds\"", ",\xef\xbf\xbds," },
	{ "a printf format", { .name = "%s%n" }, "%s%n", "\"%s%n\"", ",%s%n," },
	{ "a formula", { .name = "=1+1" }, "=1+1", "\"=1+1\"", ",'=1+1," },
	{ "a formula behind spaces", { .name = " @A1" }, "@A1", "\" @A1\"", ",' @A1," },
	{ "a formula in quotes", { .unit = "-a,b" }, "[-a,b]", "\"-a,b\"", ",\"'-a,b\"," },
	{ "a formula behind a semicolon", { .name = "a;=b" }, "a;=b", "\"a;=b\"", ",\"a;=b\"," },
};

/* Reports @value on @n CPUs from 3 on. */
static char *render(pmg_writer *write, const struct value *value, uint32_t n)
{
	struct pmg_schema *schema PMG_CLEANUP(pmg_schema_releasep) = pmg_schema_new(1, 1, 0);

	pmg_schema_add_group(schema, "G", 1, 0);
	schema->columns->name = value->name ?: "E";
	schema->columns->unit = value->unit ?: "";
	assert_int_equal(pmg_schema_finish(schema), 0);

	struct pmg_result *result PMG_CLEANUP(pmg_result_freep) =
		make_result(schema, "n01", 1, 3 + n, 1.25);
	result->exit_status = 7;
	for (uint32_t i = 0; i < n; i++) {
		struct pmg_reading reading = make_reading(0, i, value->raw, SECOND);

		add_place(result, &result->run, 3 + i);
		reading.scale = value->scale;
		reading.notes = value->notes;
		reading.counter_name = "PMC0";
		if (value->coverage)
			reading.running_ns = (uint64_t)llround(value->coverage * SECOND);
		if (value->status != PMG_OK)
			pmg_reading_withhold(&reading, value->status, PMG_FAULT_NONE,
					     value->reason ?: "");
		add_reading(&result->run, reading);
	}
	return print_result(write, result, true);
}

static size_t occurrences(const char *text, const char *part)
{
	size_t n = 0;

	for (; (text = strstr(text, part)); text++)
		n++;
	return n;
}

static void assert_has(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("no '%s' in:\n%s", part, text);
}

static void check_value(void **state)
{
	const struct value_case *c = *state;
	char *text PMG_AUTO_FREE = render(pmg_report_text, &c->value, 1);
	char *json PMG_AUTO_FREE = render(pmg_report_json, &c->value, 1);
	char *csv PMG_AUTO_FREE = render(pmg_report_csv, &c->value, 1);

	assert_has(text, c->text);
	assert_has(json, c->json);
	assert_has(csv, c->csv);
	assert_null(strcasestr(text, "simulated"));

	json_t *parsed = json_loads(json, JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, NULL);
	assert_int_equal(json_array_size(json_object_get(parsed, "counts")), 1);
	json_decref(parsed);
}

static void a_reason_is_spelled_out_once(void **state)
{
	(void)state;
	const struct value value = { .status = PMG_UNAVAILABLE, .reason = "a long story" };
	char *text PMG_AUTO_FREE = render(pmg_report_text, &value, 256);

	assert_int_equal(occurrences(text, "[1] a long story"), 1);
	assert_int_equal(occurrences(text, "unavailable  see [1]\n"), 256);
}

int main(void)
{
	struct CMUnitTest tests[1 + PMG_COUNT(cases)] = {
		cmocka_unit_test(a_reason_is_spelled_out_once),
	};

	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[1 + i] = (struct CMUnitTest){ cases[i].name, check_value,
						    .initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
