/* Once its devices are open, the daemon gives up all else. These log why they fail. */
#pragma once

#include <sys/types.h>

#include "accessd/hardware/node.h"
#include "accessd/hardware/rdpmc.h"

/* Changes to @uid if started as root; drops every capability; forbids gaining any and dumping. */
bool privileges_drop(uid_t uid, gid_t gid);

/* Allows the few system calls of the event loop, and writes only to the registers of @node. */
int filter_install(struct node *node, const struct rdpmc *rdpmc);
