#include "client/base/lines.h"

#include <string.h>

size_t pmg_byte_order_mark(const char *text, size_t size)
{
	static const char mark[] = { '\xef', '\xbb', '\xbf' };

	if (size < sizeof(mark) || memcmp(text, mark, sizeof(mark)) != 0)
		return 0;
	return sizeof(mark);
}

char *pmg_next_line(char **rest)
{
	char *line = *rest;
	char *end = line + strcspn(line, "\r\n");

	if (!*line)
		return NULL;
	if (end[0] == '\r' && end[1] == '\n')
		*rest = end + 2;
	else
		*rest = *end ? end + 1 : end;
	*end = '\0';
	return line;
}
