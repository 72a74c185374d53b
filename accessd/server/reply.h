/* Builds a reply. Running out of memory is remembered, so callers need not check each step. */
#pragma once

#include "accessd/machine/fault.h"

struct buffer {
	char *data;
	size_t size, capacity;
};

/* It starts as all zeros, and holds no memory until something is added. */
struct reply {
	struct buffer message, text;
	size_t section; /* offset of the open one */
	bool failed;
	/* A big reply has few distinct reasons, and each is written once. */
	struct reason {
		struct cause cause;
		uint32_t offset;
	} reasons[64];
};

void reply_section(struct reply *reply, enum wire_kind kind, size_t stride);
void reply_records(struct reply *reply, const void *records, size_t count);
#define reply_record(reply, ...) reply_records(reply, __VA_ARGS__, 1)
/* A section of one record. */
#define reply_only(reply, kind, record) \
	(reply_section(reply, kind, sizeof(*(record))), reply_record(reply, record))

/* These two add a string to the TEXT section, and return its offset. */
uint32_t reply_text(struct reply *reply, const char *text);
uint32_t reply_reason(struct reply *reply, const struct cause *cause);
/* Lengthens the last string, or begins the first. */
PRINTF(2) void reply_print(struct reply *reply, const char *format, ...);

void reply_discard(struct reply *reply);

/* Return the message, which is the caller's to free; its data is NULL if memory ran out. */
struct buffer reply_finish(struct reply *reply, enum wire_result code);
struct buffer reply_refusal(const struct refusal *why);
