/* The socket to the daemon: one request, one reply. */
#pragma once

#include "client/source/daemon/reply.h"

/* Far above any honest answer: it only turns a hung daemon into an error. */
#define PMG_TIMEOUT_MS 60000

struct pmg_connection {
	int fd; /* or -1 */
	int timeout_ms;
};

int pmg_connection_open(struct pmg_connection *connection, const char *path, struct pmg_error *err);

void pmg_connection_close(struct pmg_connection *connection);

/*
 * Sends @request, whose header this fills in, and waits for the reply. Clear @reply in any case.
 * A refusal leaves the connection open. Any other failure closes it, since the next reply could
 * be the answer to this request.
 */
int pmg_connection_call(struct pmg_connection *connection, enum wire_request code,
			struct wire_header *request, size_t size, struct pmg_reply *reply,
			struct pmg_error *err);
