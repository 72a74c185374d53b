/* Opens the devices, detects the model and makes the boxes. */
#pragma once

#include "accessd/machine/node.h"

/* @flags is O_RDONLY or O_RDWR. Only the boxes of @units, a bit for each, will be used. */
void node_open(struct node *node, int flags, uint32_t units);
