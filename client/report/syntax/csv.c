#include "client/report/syntax/csv.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/base/utf8.h"

static void begin_field(struct pmg_csv *csv)
{
	if (csv->needs_comma)
		putc_unlocked(',', csv->out);
	csv->needs_comma = true;
}

/* A spreadsheet runs such a text even from inside quotes. */
static bool looks_like_formula(const char *text)
{
	text += strspn(text, " ");
	return *text && strchr("=+-@\t\r\n", *text);
}

/* Writes the character at @text, and returns its length. */
static size_t put_character(FILE *out, const char *text)
{
	uint32_t c;
	size_t length = pmg_utf8_decode(text, &c);

	if (!length) {
		fputs("\xef\xbf\xbd", out);
		return 1;
	}

	bool steers_terminal = pmg_utf8_is_control(c) && c != '\t' && c != '\n';
	if (c == '"')
		putc_unlocked('"', out);
	for (size_t i = 0; i < length; i++) {
		if (steers_terminal)
			fprintf(out, "\\x%02x", (unsigned char)text[i]);
		else
			putc_unlocked(text[i], out);
	}
	return length;
}

void pmg_csv_text(struct pmg_csv *csv, const char *text)
{
	/* Some spreadsheets also split at semicolons and tabs. */
	bool is_quoted = strpbrk(text, ",\"\n;\t");

	begin_field(csv);
	if (is_quoted)
		putc_unlocked('"', csv->out);
	if (looks_like_formula(text))
		putc_unlocked('\'', csv->out);
	while (*text)
		text += put_character(csv->out, text);
	if (is_quoted)
		putc_unlocked('"', csv->out);
}

void pmg_csv_unsigned(struct pmg_csv *csv, uint64_t number)
{
	begin_field(csv);
	fprintf(csv->out, "%" PRIu64, number);
}

/* The fewest digits that read back as the same double: 0.48, and not 0.47999999999999998. */
void pmg_csv_real(struct pmg_csv *csv, double number)
{
	char text[32] = "";

	for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG && isfinite(number); digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtod(text, NULL) == number)
			break;
	}
	pmg_csv_fields(csv, text);
}

void pmg_csv_skip(struct pmg_csv *csv, unsigned n_fields)
{
	while (n_fields--)
		begin_field(csv);
}

void pmg_csv_fields(struct pmg_csv *csv, const char *fields)
{
	begin_field(csv);
	fputs_unlocked(fields, csv->out);
}

void pmg_csv_end_row(struct pmg_csv *csv)
{
	putc_unlocked('\n', csv->out);
	csv->needs_comma = false;
}
