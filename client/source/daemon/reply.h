/* A reply of the daemon, with every size and offset in it checked before use. */
#pragma once

#include "accessd/protocol.h"
#include "client/base/error.h"

#define PMG_REPLY_KINDS (WIRE_JOBS + 1)

struct pmg_records {
	const char *data;
	size_t stride, count; /* a section that is absent has a count of 0 */
};

/* Starts as all zeros. */
struct pmg_reply {
	char *data; /* the whole message, header included */
	size_t size;
	struct pmg_records sections[PMG_REPLY_KINDS];
};

/* Finds the sections in @data. Afterwards each record is at least as long as its structure. */
int pmg_reply_index(struct pmg_reply *reply, struct pmg_error *err);

/* Copies a record out, since a later daemon's stride need not keep it aligned. */
void pmg_reply_record(const struct pmg_reply *reply, enum wire_kind kind, size_t index,
		      void *record);

/* The string at @offset of the TEXT section, or NULL if there is none. */
const char *pmg_reply_text(const struct pmg_reply *reply, uint32_t offset);

size_t pmg_reply_text_size(const struct pmg_reply *reply);

void pmg_reply_clear(struct pmg_reply *reply);

#define pmg_malformed(err, what)                                                                    \
	pmg_fail(                                                                                   \
		err, -EPROTO,                                                                       \
		"the daemon's reply is malformed (%s); check that the socket is pmugate-accessd's", \
		what)
