/*
 * The helper is a child that does the two things which the sandbox forbids: it reads the
 * configuration, with NSS, and it names and removes the socket. It is forked before any device is
 * opened, takes nothing from the daemon but one-byte orders, and drops its privileges too.
 */
#pragma once

#include "accessd/policy/policy.h"

enum helper_order {
	HELPER_READ = 'r',    /* answers with a struct policy */
	HELPER_LOOK_UP = 'l', /* answers with the policy in force, its names looked up again */
	HELPER_PUBLISH = 'p', /* names the socket and tells systemd; answers with a byte */
	HELPER_QUIT = 'q',    /* removes the socket if it may, and ends */
};

/* Returns the socket to the helper. */
int helper_start(const char *config, const char *hidden_socket, const char *socket);

/* At start-up: waits for the answer, and exits if the helper has ended instead. */
void helper_ask(int helper, enum helper_order order, void *answer, size_t size);

bool helper_send(int helper, enum helper_order order);
bool helper_receive(int helper, void *answer, size_t size);
