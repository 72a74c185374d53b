/* How one value of each kind comes out in each format. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <jansson.h>
#include <math.h>

#include "client/report/report.h"

typedef int writer(FILE *out, const struct pmg_report *report);

static struct value_case {
	const char *name;
	struct pmg_value value; /* strings that are left out get a default */
	const char *text, *json, *csv;
} cases[] = {
	{ "a count above 2^53",
	  { .is_count = true, .count = 9007199254740993 },
	  " 9,007,199,254,740,993\n",
	  "{\"group\": \"G\", \"event\": \"E\", \"counter\": \"PMC0\", \"scope\": \"cpu\", \"id\": 3, "
	  "\"value\": 9007199254740993, \"status\": \"ok\"}",
	  "\ncount,G,E,PMC0,cpu,3,9007199254740993,,ok,1,,,accessd,n01,1.25,7\n" },
	{ "a count above 2^63",
	  { .is_count = true, .count = UINT64_MAX },
	  " 18,446,744,073,709,551,615\n",
	  "\"value\": 18446744073709551615,",
	  ",18446744073709551615," },
	{ "energy",
	  { .value = 0.1 + 0.2, .unit = "J" },
	  "E [J]  0.3000\n",
	  "\"unit\": \"J\", \"scope\": \"cpu\", \"id\": 3, \"value\": 0.30000000000000004,",
	  ",0.30000000000000004,J," },
	{ "a negative number is no formula",
	  { .value = -0.48 },
	  " -0.4800\n",
	  ": -0.4",
	  ",-0.48," },
	{ "scaled",
	  { .is_count = true, .count = 4000, .status = PMG_SCALED, .coverage = 0.25 },
	  " ~4,000  (scaled from 25.0% of the time)\n",
	  "\"value\": 4000, \"status\": \"scaled\", \"coverage\": 0.25}",
	  ",4000,,scaled,0.25," },
	{ "nearly whole coverage is not rounded up",
	  { .value = 1, .status = PMG_SCALED, .coverage = 0.99999 },
	  "99.9%",
	  "\"coverage\": 0.9999",
	  ",0.99999," },
	{ "disturbed",
	  { .value = 5, .status = PMG_DISTURBED, .reason = "it was reset" },
	  " disturbed  [1] it was reset\n",
	  "\"value\": null, \"status\": \"disturbed\", \"reason\": \"it was reset\"}",
	  ",3,,,disturbed,,it was reset," },
	{ "a note",
	  { .value = 2, .note = "mind this" },
	  " 2.000  [1] mind this\n",
	  "\"status\": \"ok\", \"note\": \"mind this\"}",
	  ",ok,1,,mind this," },
	{ "NaN never gets out",
	  { .value = NAN, .status = PMG_UNAVAILABLE },
	  " unavailable\n",
	  "\"value\": null",
	  ",3,,," },
	{ "quotes, commas and newlines",
	  { .name = "a,\"b\"\nc" },
	  "a,\"b\"\\x0ac",
	  "\"a,\\\"b\\\"\\nc\"",
	  ",\"a,\"\"b\"\"\nc\"," },
	{ "an escape sequence", { .name = "\033[2J" }, "\\x1b[2J", "\"\\u001B[2J\"", "[2J," },
	{ "invalid UTF-8", { .name = "\xb5s" }, "\\xb5s", "\"\xef\xbf\xbds\"", ",\xef\xbf\xbds," },
	{ "a printf format", { .name = "%s%n" }, "%s%n", "\"%s%n\"", ",%s%n," },
	{ "a formula", { .name = "=1+1" }, "=1+1", "\"=1+1\"", ",'=1+1," },
	{ "a formula behind spaces", { .name = " @A1" }, "@A1", "\" @A1\"", ",' @A1," },
	{ "a formula in quotes", { .unit = "-a,b" }, "[-a,b]", "\"-a,b\"", ",\"'-a,b\"," },
	{ "a formula behind a semicolon", { .name = "a;=b" }, "a;=b", "\"a;=b\"", ",\"a;=b\"," },
};

static struct pmg_value completed(struct pmg_value value)
{
	value.group = "G";
	value.name = value.name ?: "E";
	value.unit = value.unit ?: "";
	value.counter = "PMC0";
	value.scope = "cpu";
	value.id = 3;
	value.reason = value.reason ?: "";
	value.note = value.note ?: "";
	if (value.status == PMG_OK)
		value.coverage = 1;
	return value;
}

/* Reports @n counts of one event, on CPUs from the first one's id. The total is the first. */
static int write_counts(FILE *out, writer *write, struct pmg_count *counts, size_t n)
{
	const struct pmg_value first = counts[0].value;
	struct pmg_total total = { first, "cpu", .n_parts = n, .min = first, .max = first };
	struct pmg_result_group group = { "G", .counts = { 0, n }, .count_totals = { 0, 1 } };
	struct pmg_result result = {
		.source = "accessd",
		.seconds = 1.25,
		.host = "n01",
		.arch = "skx",
		.brand = "Xeon",
		.cpus = &(unsigned){ first.id },
		.n_cpus = 1,
		.groups = &group,
		.n_groups = 1,
		.counts = counts,
		.n_counts = n,
		.count_totals = &total,
		.n_count_totals = 1,
	};
	char word[] = "./program";
	char *command[] = { word, NULL };

	return write(out, &(struct pmg_report){ &result, command, 7, .per_cpu = true });
}

static char *render(writer *write, struct pmg_count *counts, size_t n)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	assert_int_equal(write_counts(out, write, counts, n), 0);
	fclose(out);
	return text;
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
	struct pmg_count count = { .value = completed(c->value) };
	char *text PMG_AUTO_FREE = render(pmg_report_text, &count, 1);
	char *json PMG_AUTO_FREE = render(pmg_report_json, &count, 1);
	char *csv PMG_AUTO_FREE = render(pmg_report_csv, &count, 1);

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
	struct pmg_count counts[256];

	for (unsigned i = 0; i < PMG_COUNT(counts); i++) {
		struct pmg_value value = { .status = PMG_UNAVAILABLE, .reason = "a long story" };
		counts[i] = (struct pmg_count){ .value = completed(value) };
		counts[i].value.id = i;
	}
	char *text PMG_AUTO_FREE = render(pmg_report_text, counts, PMG_COUNT(counts));

	assert_int_equal(occurrences(text, "[1] a long story"), 1);
	assert_int_equal(occurrences(text, "unavailable  see [1]\n"), 256);
}

static void a_failed_write_is_an_error(void **state)
{
	(void)state;
	writer *const writers[] = { pmg_report_text, pmg_report_json, pmg_report_csv };
	struct pmg_count count = { .value = completed(cases[0].value) };

	for (size_t i = 0; i < PMG_COUNT(writers); i++) {
		char room[16];
		FILE *full = fmemopen(room, sizeof(room), "w");
		setbuf(full, NULL);
		assert_int_equal(write_counts(full, writers[i], &count, 1), -EIO);
		fclose(full);
	}
}

int main(void)
{
	struct CMUnitTest tests[2 + PMG_COUNT(cases)] = {
		cmocka_unit_test(a_reason_is_spelled_out_once),
		cmocka_unit_test(a_failed_write_is_an_error),
	};

	for (size_t i = 0; i < PMG_COUNT(cases); i++)
		tests[2 + i] = (struct CMUnitTest){ cases[i].name, check_value,
						    .initial_state = &cases[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
