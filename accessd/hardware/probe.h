/* Liveness: a programmable box must keep what is written, and count something that always ticks. */
#pragma once

#include "accessd/hardware/node.h"

/* Begins only if the box has failed or was never probed, and returns whether it did. */
bool probe_begin(struct box *box);
/* Waits for all probes that were begun, and judges their boxes. */
void probes_finish(struct node *node);

/* Both, for every box. */
void probe_node(struct node *node);
