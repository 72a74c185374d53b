/* Numbers, ranges, users' text and tables. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "client/base/utf8.h"
#include "client/report/table.h"
#include "client/report/words.h"

#define BAD "\xef\xbf\xbd"

static struct count_case {
	const char *name;
	uint64_t count;
	const char *want;
} counts[] = {
	{ "zero", 0, "0" },
	{ "three digits", 999, "999" },
	{ "four digits", 1000, "1,000" },
	{ "six digits", 123456, "123,456" },
	{ "all 64 bits", UINT64_MAX, "18,446,744,073,709,551,615" },
};

static void check_count(void **state)
{
	const struct count_case *c = *state;
	char text[PMG_NUMBER_SIZE];

	assert_string_equal(pmg_format_count(c->count, text), c->want);
}

static struct real_case {
	const char *name;
	double value;
	const char *want;
} reals[] = {
	{ "negative zero", -0.0, "0" },
	{ "a ratio", 0.48, "0.4800" },
	{ "a small ratio", 0.00012345678, "0.0001235" },
	{ "tiny is not 0", 2.5e-9, "2.500e-09" },
	{ "units", 1.25, "1.250" },
	{ "a bandwidth", 112345.678, "112,345.68" },
	{ "negative", -123456.5, "-123,456.50" },
	{ "rounds up into a new group", 999.999, "1,000.00" },
	{ "huge", -1.5e300, "-1.500e+300" },
};

static void check_real(void **state)
{
	const struct real_case *c = *state;
	char text[PMG_NUMBER_SIZE];

	assert_string_equal(pmg_format_real(c->value, text), c->want);
}

static struct range_case {
	const char *name;
	unsigned numbers[6];
	size_t n;
	const char *want;
} ranges[] = {
	{ "no numbers", { 0 }, 0, "" },
	{ "one number", { 7 }, 1, "7" },
	{ "out of order", { 8, 2, 0, 3, 1 }, 5, "0-3,8" },
	{ "repeated", { 4, 4, 6, 6, 7 }, 5, "4,6-7" },
	{ "the longest", { UINT32_MAX, UINT32_MAX - 1 }, 2, "4294967294-4294967295" },
};

static void check_range(void **state)
{
	const struct range_case *c = *state;
	char *text = pmg_format_ranges(c->numbers, c->n);

	assert_string_equal(text, c->want);
	free(text);
}

static struct text_case {
	const char *name, *text, *repaired, *harmless;
} texts[] = {
	{ "valid text", "µs 漢 😀", "µs 漢 😀", "µs 漢 😀" },
	{ "Latin-1", "\xb5s", BAD "s", "\\xb5s" },
	{ "cut short", "x\xe6\xbc", "x" BAD BAD, "x\\xe6\\xbc" },
	{ "overlong", "\xc0\xaf", BAD BAD, "\\xc0\\xaf" },
	{ "a surrogate", "\xed\xa0\x80", BAD BAD BAD, "\\xed\\xa0\\x80" },
	{ "past Unicode", "\xf4\x90\x80\x80", BAD BAD BAD BAD, "\\xf4\\x90\\x80\\x80" },
	{ "an escape sequence", "\033[2J\n", "\033[2J\n", "\\x1b[2J\\x0a" },
	{ "a C1 control", "\xc2\x9bm", "\xc2\x9bm", "\\xc2\\x9bm" },
};

static void check_text(void **state)
{
	const struct text_case *c = *state;
	char *repaired = pmg_utf8_repair(c->text), *harmless = pmg_utf8_harmless(c->text);

	assert_string_equal(repaired, c->repaired);
	assert_string_equal(harmless, c->harmless);
	free(repaired);
	free(harmless);
}

#define W10 "wwwwwwwwww"
#define W40 W10 W10 W10 W10

static struct table_case {
	const char *name, *columns, *cells[7], *want;
} tables[] = {
	{ "aligns", "lr", { "a", "100", "bbb", "1" }, "a    100\nbbb    1\n" },
	{ "skips an empty column", "lrl", { "a", "", "b" }, "a  b\n" },
	{ "ends no line in spaces", "ll", { "a", "", "bbb", "c" }, "a\nbbb  c\n" },
	{ "completes the last row", "ll", { "a", "b", "c" }, "a  b\nc\n" },
	{ "counts columns, not bytes", "ll", { "µs", "a", "xyz", "b" }, "µs   a\nxyz  b\n" },
	{ "wraps at a space",
	  "lw",
	  { "a", W40 " " W40 " " W40 },
	  "a  " W40 " " W40 "\n   " W40 "\n" },
	{ "wraps a list at a comma",
	  "lw",
	  { "a", W40 "," W40 "," W40 },
	  "a  " W40 "," W40 ",\n   " W40 "\n" },
	{ "goes below a wide row", "lw", { W40 W40, W40 }, W40 W40 "\n    " W40 "\n" },
};

static void check_table(void **state)
{
	const struct table_case *c = *state;
	struct pmg_table *table = pmg_table_new(c->columns);
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	for (const char *const *cell = c->cells; *cell; cell++)
		pmg_table_cell(table, "%s", *cell);
	assert_int_equal(pmg_table_print(table, out, 0), 0);
	fclose(out);
	assert_string_equal(text, c->want);
	free(text);
}

#define ADD(cases, check)                                                    \
	for (size_t i = 0; i < PMG_COUNT(cases); i++)                        \
		*next++ = (struct CMUnitTest)                                \
		{                                                            \
			(cases)[i].name, check, .initial_state = &(cases)[i] \
		}

int main(void)
{
	struct CMUnitTest tests[PMG_COUNT(counts) + PMG_COUNT(reals) + PMG_COUNT(ranges) +
				PMG_COUNT(texts) + PMG_COUNT(tables)];
	struct CMUnitTest *next = tests;

	ADD(counts, check_count);
	ADD(reals, check_real);
	ADD(ranges, check_range);
	ADD(texts, check_text);
	ADD(tables, check_table);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
