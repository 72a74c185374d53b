/* What every part of the daemon needs: libc, the log, memory, and a way to say no. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "accessd/protocol.h"

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct refusal {
	enum wire_result code;
	char text[768];
	enum wire_fault fault; /* if the refusal stands for that of every value */
	bool waiting_helps;    /* the text's advice is to wait for someone else */
};

/* Returns @code. The text names the cause and what to do next. */
PRINTF(3)
enum wire_result refuse(struct refusal *why, enum wire_result code, const char *format, ...);
enum wire_result refuse_no_memory(struct refusal *why);
enum wire_result refuse_too_new(struct refusal *why);

/* One line on stderr, with control characters replaced. */
PRINTF(1) void log_line(const char *format, ...);

/* These are for the start-up. The journal keeps whatever is not yet put back. */
#define exit_with(status, ...) (log_line(__VA_ARGS__), exit(status))
#define fatal(...) exit_with(EXIT_FAILURE, __VA_ARGS__)
void *calloc_or_exit(size_t n, size_t size);

static inline uint64_t earlier(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t later(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline bool all_zero(const void *data, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (((const char *)data)[i])
			return false;
	return true;
}
