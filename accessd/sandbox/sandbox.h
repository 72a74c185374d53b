/* Once its devices are open, the daemon gives up all else, or exits. */
#pragma once

#include "accessd/hardware/rdpmc.h"
#include "accessd/machine/node.h"

/* Changes to @uid if started as root; drops every capability; forbids gaining any and dumping. */
void privileges_drop(uid_t uid, gid_t gid);

/* Allows the few system calls of the event loop, and writes only to the registers of @node. */
void filter_install(struct node *node, const struct rdpmc *rdpmc);
