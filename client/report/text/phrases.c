/* A line of phrases, with commas between them. */
#include <stdarg.h>
#include <string.h>

#include "client/report/text/text.h"

void pmg_add_phrase(struct pmg_phrases *line, const char *format, ...)
{
	size_t length = strlen(line->text);
	va_list arguments;

	if (length)
		length += (size_t)snprintf(line->text + length, sizeof(line->text) - length, ", ");
	if (length >= sizeof(line->text))
		return;
	va_start(arguments, format);
	vsnprintf(line->text + length, sizeof(line->text) - length, format, arguments);
	va_end(arguments);
}
