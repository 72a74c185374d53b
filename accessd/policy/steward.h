/*
 * The steward is a child that does the two things which the sandbox forbids: it reads the
 * configuration, with NSS, and it names and removes the socket. It is forked before any device is
 * opened, takes nothing from the daemon but one-byte orders, and drops its privileges too.
 */
#pragma once

#include "accessd/policy/policy.h"

enum steward_order {
	STEWARD_READ = 'r',    /* answers with a struct policy */
	STEWARD_PUBLISH = 'p', /* renames the socket to its public name; answers with a byte */
	STEWARD_QUIT = 'q',    /* removes the socket if it may, and ends */
};

/* Returns the socket to the steward. */
int steward_start(const char *config, const char *hidden_socket, const char *socket);

/* At start-up: waits for the answer, and exits if the steward has ended instead. */
void steward_ask(int steward, enum steward_order order, void *answer, size_t size);

bool steward_send(int steward, enum steward_order order);
bool steward_receive(int steward, void *answer, size_t size);
