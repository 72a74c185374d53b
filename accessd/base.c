#include "accessd/base.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

/* 20 lines a second, after a burst of 400. */
#define LINE_COST (50 * MILLISECOND)
#define LINE_BURST (400 * LINE_COST)

enum wire_result refuse(struct refusal *why, enum wire_result code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(why->text, sizeof(why->text), format, args);
	va_end(args);
	return why->code = code;
}

enum wire_result refuse_no_memory(struct refusal *why)
{
	return refuse(why, WIRE_E_UNAVAILABLE, "the daemon is out of memory; try again later");
}

enum wire_result refuse_too_new(struct refusal *why)
{
	return refuse(why, WIRE_E_REQUEST, "this needs a newer daemon than " PMG_VERSION);
}

static void write_line(const char *format, va_list args)
{
	char line[1024];

	vsnprintf(line, sizeof(line), format, args);
	for (char *c = line; *c; c++)
		if (iscntrl((unsigned char)*c))
			*c = '?';
	fprintf(stderr, "pmugate-accessd: %s\n", line);
}

void log_line(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line(format, args);
	va_end(args);
}

bool log_failure(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	write_line(format, args);
	va_end(args);
	return false;
}

void log_within(struct log_budget *budget, const char *format, ...)
{
	uint64_t now = now_ns();
	va_list args;

	if (budget->spent_until > now + LINE_BURST) {
		budget->dropped++;
		return;
	}
	budget->spent_until = (budget->spent_until > now ? budget->spent_until : now) + LINE_COST;
	if (budget->dropped)
		log_line("%lu lines like the next came too fast to log", budget->dropped);
	budget->dropped = 0;

	va_start(args, format);
	write_line(format, args);
	va_end(args);
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}
