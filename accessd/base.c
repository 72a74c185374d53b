#include "accessd/base.h"

#include <ctype.h>
#include <stdarg.h>

enum wire_result refuse(struct refusal *why, enum wire_result code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(why->text, sizeof(why->text), format, args);
	va_end(args);
	why->code = code;
	why->fault = WIRE_FAULT_NONE;
	why->waiting_helps = false;
	return code;
}

enum wire_result refuse_no_memory(struct refusal *why)
{
	return refuse(why, WIRE_E_UNAVAILABLE, "the daemon is out of memory; try again later");
}

enum wire_result refuse_too_new(struct refusal *why)
{
	return refuse(why, WIRE_E_REQUEST, "this needs a newer daemon than " PMG_VERSION);
}

void log_line(const char *format, ...)
{
	char line[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	for (char *c = line; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	fprintf(stderr, "pmugate-accessd: %s\n", line);
}

void *calloc_or_exit(size_t n, size_t size)
{
	void *memory = calloc(n ?: 1, size);

	if (!memory)
		fatal("out of memory");
	return memory;
}
