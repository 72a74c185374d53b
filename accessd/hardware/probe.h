/* Liveness: a programmable box must keep what is written, and count something that always ticks. */
#pragma once

#include "accessd/hardware/node.h"

/*
 * Probes those of the boxes that have failed or were never probed, all at once. With a NULL list
 * it takes all of the node's.
 */
void probe_boxes(struct node *node, struct box *const *boxes, size_t n);
