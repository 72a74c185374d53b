/* Liveness: a programmable box must keep what is written, and count something that always ticks. */
#pragma once

#include "accessd/machine/node.h"

/*
 * Takes instance 0 of a domain, and begins with those of its instances that have failed or were
 * never probed. Returns whether there were any.
 */
bool probe_begin(struct box *first);
/* Waits for all probes that were begun, and judges their boxes. */
void probes_finish(struct node *node);

/* Both, for every box. */
void probe_node(struct node *node);
