#include "accessd/server/reply.h"

#include <stdarg.h>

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

/* Sections start at multiples of 8 bytes, and the first comes after the header. */
static void align(struct reply *reply)
{
	if (!reply->message.size)
		append(reply, &reply->message, &(struct wire_header){ 0 },
		       sizeof(struct wire_header));
	append(reply, &reply->message, &(uint64_t){ 0 }, -reply->message.size % 8);
}

void reply_section(struct reply *reply, enum wire_kind kind, size_t stride)
{
	struct wire_section section = { kind, stride };

	align(reply);
	reply->section = reply->message.size;
	append(reply, &reply->message, &section, sizeof(section));
}

void reply_records(struct reply *reply, const void *records, size_t count)
{
	if (reply->failed)
		return;
	struct wire_section *section = (void *)(reply->message.data + reply->section);
	section->count += count;
	append(reply, &reply->message, records, count * section->stride);
}

void reply_print(struct reply *reply, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (reply->text.size)
		reply->text.size--; /* its NUL */
	append(reply, &reply->text, text, strlen(text) + 1);
}

/* Offset 0 is the empty string. */
uint32_t reply_text(struct reply *reply, const char *text)
{
	if (!reply->text.size)
		append(reply, &reply->text, "", 1);
	size_t start = reply->text.size;
	append(reply, &reply->text, text, strlen(text) + 1);
	return start;
}

uint32_t reply_reason(struct reply *reply, const struct cause *cause)
{
	size_t hash = cause->fault * 7 + cause->instance * 5 + cause->counter + cause->grants;
	struct reason *known = &reply->reasons[hash % PMG_COUNT(reply->reasons)];
	char text[CAUSE_TEXT_SIZE];

	if (cause->fault && memcmp(&known->cause, cause, sizeof(*cause)) != 0)
		*known = (struct reason){ *cause, reply_text(reply, cause_text(cause, text)) };
	return cause->fault ? known->offset : 0;
}

void reply_discard(struct reply *reply)
{
	free(reply->message.data);
	free(reply->text.data);
}

struct buffer reply_finish(struct reply *reply, enum wire_result code)
{
	if (reply->message.size || reply->text.size) {
		reply_print(reply, "%s", ""); /* records may refer to the empty string */
		reply_section(reply, WIRE_TEXT, 1);
		reply_records(reply, reply->text.data, reply->text.size);
	}
	align(reply);
	free(reply->text.data);
	if (reply->failed) {
		free(reply->message.data);
		return (struct buffer){ 0 };
	}
	*(struct wire_header *)reply->message.data =
		(struct wire_header){ reply->message.size, WIRE_VERSION, code };
	return reply->message;
}

struct buffer reply_refusal(const struct refusal *why)
{
	struct wire_cause cause = { why->fault, why->waiting_helps ? WIRE_CAUSE_WAITING_HELPS : 0 };
	struct reply reply = { 0 };

	reply_print(&reply, "%s", why->text);
	if (cause.fault || cause.flags)
		reply_only(&reply, WIRE_CAUSE, &cause);
	return reply_finish(&reply, why->code);
}
