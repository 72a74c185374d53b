#include "accessd/server/reply.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void append(struct reply *reply, struct buffer *buffer, const void *data, size_t size)
{
	if (!reply->failed && buffer->size + size > buffer->capacity) {
		size_t capacity = 2 * (buffer->size + size) + 1024;
		char *grown = realloc(buffer->data, capacity);
		reply->failed = !grown;
		if (grown)
			*buffer = (struct buffer){ grown, buffer->size, capacity };
	}
	if (reply->failed || !size)
		return;
	memcpy(buffer->data + buffer->size, data, size);
	buffer->size += size;
}

static void pad(struct reply *reply)
{
	append(reply, &reply->message, &(uint64_t){ 0 }, -reply->message.size % 8);
}

void reply_begin(struct reply *reply)
{
	*reply = (struct reply){ 0 };
	append(reply, &reply->message, &(struct wire_header){ 0 }, sizeof(struct wire_header));
}

void reply_section(struct reply *reply, enum wire_kind kind, size_t stride)
{
	struct wire_section section = { kind, stride };

	pad(reply);
	reply->section = reply->message.size;
	append(reply, &reply->message, &section, sizeof(section));
}

static void add_records(struct reply *reply, const void *records, size_t count)
{
	if (reply->failed)
		return;
	struct wire_section *section = (void *)(reply->message.data + reply->section);
	section->count += count;
	append(reply, &reply->message, records, count * section->stride);
}

void reply_record(struct reply *reply, const void *record)
{
	add_records(reply, record, 1);
}

void reply_print(struct reply *reply, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	append(reply, &reply->text, text, strlen(text));
}

uint32_t reply_end_text(struct reply *reply, size_t start)
{
	append(reply, &reply->text, "", 1);
	return start;
}

uint32_t reply_text(struct reply *reply, const char *text)
{
	if (!reply->text.size) /* offset 0 is the empty string */
		reply_end_text(reply, 0);
	size_t start = reply->text.size;
	append(reply, &reply->text, text, strlen(text));
	return text[0] ? reply_end_text(reply, start) : 0;
}

static bool cause_equal(const struct cause *a, const struct cause *b)
{
	return a->unit == b->unit && a->instance == b->instance && a->fault == b->fault &&
	       a->counter == b->counter && a->grants == b->grants;
}

uint32_t reply_reason(struct reply *reply, const struct cause *cause)
{
	char text[CAUSE_TEXT_SIZE];

	if (!cause->fault)
		return 0;
	size_t i = (cause->fault * 7 + cause->instance * 5 + cause->counter + cause->grants) %
		   PMG_COUNT(reply->reasons);
	if (!cause_equal(&reply->reasons[i].cause, cause)) {
		reply->reasons[i].cause = *cause;
		reply->reasons[i].offset = reply_text(reply, cause_text(cause, text));
	}
	return reply->reasons[i].offset;
}

static struct buffer finish(struct reply *reply, enum wire_result code)
{
	if (reply->text.size) {
		reply_section(reply, WIRE_TEXT, 1);
		add_records(reply, reply->text.data, reply->text.size);
	}
	pad(reply);
	if (reply->failed) {
		reply_discard(reply);
		return (struct buffer){ 0 };
	}
	free(reply->text.data);
	*(struct wire_header *)reply->message.data =
		(struct wire_header){ reply->message.size, WIRE_VERSION, code };
	return reply->message;
}

struct buffer reply_finish(struct reply *reply)
{
	return finish(reply, WIRE_OK);
}

struct buffer reply_refusal(const struct refusal *why)
{
	struct reply reply;

	reply_begin(&reply);
	reply_print(&reply, "%s", why->text);
	reply_end_text(&reply, 0);
	return finish(&reply, why->code);
}

void reply_discard(struct reply *reply)
{
	free(reply->message.data);
	free(reply->text.data);
}
