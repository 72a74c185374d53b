#include "client/source/daemon/reply.h"

#include <string.h>

static const size_t record_sizes[PMG_REPLY_KINDS] = {
	[WIRE_TEXT] = 1,
	[WIRE_MACHINE] = sizeof(struct wire_machine),
	[WIRE_CPUS] = sizeof(struct wire_cpu),
	[WIRE_COUNTERS] = sizeof(struct wire_counter),
	[WIRE_UNITS] = sizeof(struct wire_unit),
	[WIRE_BOXES] = sizeof(struct wire_box),
	[WIRE_LEASE] = sizeof(struct wire_lease),
	[WIRE_VALUES] = sizeof(struct wire_value),
	[WIRE_HEALTH] = sizeof(struct wire_health),
	[WIRE_HOLDERS] = sizeof(struct wire_holder),
	[WIRE_USAGE] = sizeof(struct wire_usage),
	[WIRE_PERMIT] = sizeof(struct wire_permit),
	[WIRE_BUSY] = sizeof(struct wire_busy),
	[WIRE_CAUSE] = sizeof(struct wire_cause),
	[WIRE_JOBS] = sizeof(struct wire_job),
};

/* The first release's records, where they have grown since. What they lack reads as 0. */
static const size_t shortest_sizes[PMG_REPLY_KINDS] = {
	[WIRE_MACHINE] = offsetof(struct wire_machine, node),
	[WIRE_UNITS] = offsetof(struct wire_unit, flags),
	[WIRE_VALUES] = offsetof(struct wire_value, fault),
	[WIRE_HEALTH] = offsetof(struct wire_health, job),
};

int pmg_reply_index(struct pmg_reply *reply, struct pmg_error *err)
{
	for (size_t at = sizeof(struct wire_header); at < reply->size;) {
		struct wire_section section;
		if (reply->size - at < sizeof(section))
			return pmg_malformed(err, "a section's header is cut short");
		memcpy(&section, reply->data + at, sizeof(section));
		at += sizeof(section);

		uint64_t size = (uint64_t)section.stride * section.count;
		if (size > reply->size - at)
			return pmg_malformed(err, "a section runs past the end");

		if (section.kind < PMG_REPLY_KINDS && record_sizes[section.kind] && section.count) {
			if (section.stride <
			    (shortest_sizes[section.kind] ?: record_sizes[section.kind]))
				return pmg_malformed(err, "records are too short");
			if (reply->sections[section.kind].count)
				return pmg_malformed(err, "a section comes twice");
			reply->sections[section.kind] =
				(struct pmg_records){ reply->data + at, section.stride,
						      section.count };
		}
		at += (size + 7) / 8 * 8;
	}

	size_t text_size = pmg_reply_text_size(reply);
	if (text_size && reply->sections[WIRE_TEXT].data[text_size - 1] != '\0')
		return pmg_malformed(err, "a text has no end");
	return 0;
}

void pmg_reply_record(const struct pmg_reply *reply, enum wire_kind kind, size_t index,
		      void *record)
{
	const struct pmg_records *records = &reply->sections[kind];
	size_t size = records->stride < record_sizes[kind] ? records->stride : record_sizes[kind];

	memset(record, 0, record_sizes[kind]);
	memcpy(record, records->data + index * records->stride, size);
}

size_t pmg_reply_text_size(const struct pmg_reply *reply)
{
	return reply->sections[WIRE_TEXT].count * reply->sections[WIRE_TEXT].stride;
}

const char *pmg_reply_text(const struct pmg_reply *reply, uint32_t offset)
{
	if (offset < pmg_reply_text_size(reply))
		return reply->sections[WIRE_TEXT].data + offset;
	return offset ? NULL : "";
}

void pmg_reply_clear(struct pmg_reply *reply)
{
	free(reply->data);
	*reply = (struct pmg_reply){ 0 };
}
