/*
 * A client can attach descriptors to what it sends. The kernel closes those in the thread that
 * reads the packet or closes the socket, and a close can wait, as under SO_LINGER. So the event
 * loop never reads such a packet, and leaves closing sockets to a thread that does nothing else.
 */
#pragma once

#include "accessd/base.h"

/* Call it without privileges, which the thread would keep, and before the filter is installed. */
void closer_start(void);

/* Whether the next packet has descriptors attached. Returns -errno if there is none to read. */
int closer_peek(int socket);

/* The peer sees the end at once. */
void closer_take(int socket);
