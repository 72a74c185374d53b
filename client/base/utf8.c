#include "client/base/utf8.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* Not mbrtowc(): a report must not depend on which locales a node has. */
size_t pmg_utf8_decode(const char *text, uint32_t *character)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	*character = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;

	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	uint32_t c = bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | (bytes[i] & 0x3f);
	}
	if (c < least[length] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff))
		return 0;
	*character = c;
	return length;
}

bool pmg_utf8_is_control(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

static char *clean_copy(const char *text, bool for_terminal)
{
	char *copy = malloc(4 * strlen(text) + 1);
	if (!copy)
		return NULL;

	char *end = copy;
	while (*text) {
		uint32_t c;
		size_t length = pmg_utf8_decode(text, &c);
		if (length && !(for_terminal && pmg_utf8_is_control(c))) {
			end = mempcpy(end, text, length);
			text += length;
		} else if (for_terminal) {
			end += snprintf(end, 5, "\\x%02x", (unsigned char)*text++);
		} else {
			end = stpcpy(end, "\xef\xbf\xbd");
			text++;
		}
	}
	*end = '\0';
	return copy;
}

char *pmg_utf8_repair(const char *text)
{
	return clean_copy(text, false);
}

char *pmg_utf8_harmless(const char *text)
{
	return clean_copy(text, true);
}

size_t pmg_utf8_width(const char *text, size_t length)
{
	size_t width = 0;

	for (size_t i = 0; i < length;) {
		uint32_t c;
		size_t step = pmg_utf8_decode(text + i, &c);
		int columns = c < 0x80 ? 1 : wcwidth((wchar_t)c);
		width += columns < 0 ? 1 : (size_t)columns;
		i += step ? step : 1;
	}
	return width;
}

size_t pmg_utf8_prefix(const char *text, size_t most_bytes)
{
	size_t length = 0;

	while (length < most_bytes && text[length])
		length++;
	while (length && (text[length] & 0xc0) == 0x80) /* inside a character */
		length--;
	return length;
}
