/* Builds a reply. Running out of memory is remembered, so callers need not check each step. */
#pragma once

#include "accessd/base.h"
#include "accessd/hardware/fault.h"

struct buffer {
	char *data;
	size_t size, capacity;
};

struct reply {
	struct buffer message, text;
	size_t section; /* offset of the open one */
	bool failed;
	/* A big reply has few distinct reasons, and each is written once. */
	struct {
		struct cause cause;
		uint32_t offset;
	} reasons[64];
};

void reply_begin(struct reply *reply);
void reply_section(struct reply *reply, enum wire_kind kind, size_t stride);
void reply_record(struct reply *reply, const void *record);

/* Add to the TEXT section. Texts run on until reply_end_text(), which returns where they began. */
PRINTF(2) void reply_print(struct reply *reply, const char *format, ...);
uint32_t reply_end_text(struct reply *reply, size_t start);
uint32_t reply_text(struct reply *reply, const char *text);
uint32_t reply_reason(struct reply *reply, const struct cause *cause);

/* Return the message, which is the caller's to free; its data is NULL if memory ran out. */
struct buffer reply_finish(struct reply *reply);
struct buffer reply_refusal(const struct refusal *why);
void reply_discard(struct reply *reply);
