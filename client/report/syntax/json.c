#include "client/report/syntax/json.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "client/base/utf8.h"

static bool is_plain(const struct pmg_json *json, char c)
{
	if (c == '<')
		return json->layout != PMG_JSON_IN_HTML;
	return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

/* Writes the character at @text, and returns its length. */
static size_t put_escaped(FILE *out, const char *text)
{
	uint32_t c;
	size_t length = pmg_utf8_decode(text, &c);

	if (!length)
		fputs("\xef\xbf\xbd", out);
	else if (c == '"' || c == '\\')
		fprintf(out, "\\%c", *text);
	else if (c == '\n')
		fputs("\\n", out);
	else if (c == '<' || pmg_utf8_is_control(c))
		fprintf(out, "\\u%04" PRIx32, c);
	else
		fwrite(text, 1, length, out);
	return length ?: 1;
}

static void put_quoted(const struct pmg_json *json, const char *text)
{
	putc_unlocked('"', json->out);
	while (*text) {
		if (is_plain(json, *text))
			putc_unlocked(*text++, json->out);
		else
			text += put_escaped(json->out, text);
	}
	putc_unlocked('"', json->out);
}

static void begin_strings(struct pmg_json *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked('\0', json->out);
	fwrite_unlocked(key, 1, strlen(key) + 1, json->out);
	json->needs_comma = true;
}

static void begin_item(struct pmg_json *json, const char *key)
{
	bool has_spaces = json->layout != PMG_JSON_IN_HTML;

	if (key && json->layout == PMG_JSON_STRINGS) {
		begin_strings(json, key);
		return;
	}
	if (json->needs_comma)
		putc_unlocked(',', json->out);
	if (json->needs_line)
		fprintf(json->out, "\n%*s", has_spaces ? (int)json->depth : 0, "");
	else if (json->needs_comma && has_spaces)
		putc_unlocked(' ', json->out);
	json->needs_comma = true;
	json->needs_line = false;
	if (!key)
		return;
	put_quoted(json, key);
	fputs_unlocked(has_spaces ? ": " : ":", json->out);
}

void pmg_json_object(struct pmg_json *json, const char *key)
{
	begin_item(json, key);
	putc_unlocked('{', json->out);
	json->lists &= ~(UINT64_C(1) << json->depth++);
	json->needs_comma = false;
}

void pmg_json_list(struct pmg_json *json, const char *key)
{
	begin_item(json, key);
	putc_unlocked('[', json->out);
	json->lists |= UINT64_C(1) << json->depth++;
	json->needs_comma = false;
}

void pmg_json_end(struct pmg_json *json)
{
	bool is_list = json->lists & UINT64_C(1) << --json->depth;

	putc_unlocked(is_list ? ']' : '}', json->out);
	json->needs_comma = json->depth > 0;
	json->needs_line = false;
	if (!json->depth)
		putc_unlocked('\n', json->out);
}

void pmg_json_line(struct pmg_json *json)
{
	json->needs_line = json->layout != PMG_JSON_ONE_LINE;
}

void pmg_json_row(struct pmg_json *json)
{
	pmg_json_line(json);
	pmg_json_object(json, NULL);
}

void pmg_json_string(struct pmg_json *json, const char *key, const char *text)
{
	begin_item(json, key);
	if (text)
		put_quoted(json, text);
	else
		fputs_unlocked("null", json->out);
}

void pmg_json_unsigned(struct pmg_json *json, const char *key, uint64_t number)
{
	begin_item(json, key);
	fprintf(json->out, "%" PRIu64, number);
}

void pmg_json_signed(struct pmg_json *json, const char *key, int64_t number)
{
	begin_item(json, key);
	fprintf(json->out, "%" PRId64, number);
}

void pmg_json_bool(struct pmg_json *json, const char *key, bool is_true)
{
	begin_item(json, key);
	fputs_unlocked(is_true ? "true" : "false", json->out);
}

void pmg_json_null(struct pmg_json *json, const char *key)
{
	begin_item(json, key);
	fputs_unlocked("null", json->out);
}

void pmg_json_rounded(struct pmg_json *json, const char *key, double number, int digits)
{
	char text[40];

	if (!isfinite(number)) {
		pmg_json_null(json, key);
		return;
	}
	begin_item(json, key);
	snprintf(text, sizeof(text), "%.*g", digits, number);
	fputs_unlocked(text, json->out);
	/* Readers tell a real from an exact count by its point. */
	if (json->layout != PMG_JSON_IN_HTML && !strpbrk(text, ".e"))
		fputs_unlocked(".0", json->out);
}

void pmg_json_real(struct pmg_json *json, const char *key, double number)
{
	pmg_json_rounded(json, key, number, DBL_DECIMAL_DIG);
}

void pmg_json_written(struct pmg_json *json, const char *key, const char *text)
{
	begin_item(json, key);
	fputs_unlocked(text, json->out);
}

void pmg_json_optional(struct pmg_json *json, const char *key, const char *text)
{
	if (*text)
		pmg_json_string(json, key, text);
}

void pmg_json_flag(struct pmg_json *json, const char *key, bool is_set)
{
	if (is_set)
		pmg_json_bool(json, key, true);
}
