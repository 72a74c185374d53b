/* What every part of the daemon needs: the log, the clock, memory, and a way to say no. */
#pragma once

#include <string.h>

#include "accessd/protocol.h"

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define NEVER UINT64_MAX

#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct refusal {
	enum wire_result code;
	char text[768];
};

/* Returns @code. The text names the cause and what to do next. */
PRINTF(3)
enum wire_result refuse(struct refusal *why, enum wire_result code, const char *format, ...);
enum wire_result refuse_no_memory(struct refusal *why);
enum wire_result refuse_too_new(struct refusal *why);

/* One line on stderr, with control characters replaced. */
PRINTF(1) void log_line(const char *format, ...);
/* The same, and returns false: for a step of the start-up that fails. */
PRINTF(1) bool log_failure(const char *format, ...);

/* Lines that any client can cause go through a budget, so that none can fill the disk. */
struct log_budget {
	uint64_t spent_until;
	unsigned long dropped;
};
PRINTF(2) void log_within(struct log_budget *budget, const char *format, ...);

uint64_t now_ns(void);

static inline uint64_t earlier(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline bool all_zero(const void *data, size_t size)
{
	return *(const char *)data == 0 && !memcmp(data, (const char *)data + 1, size - 1);
}
