/*
 * Up to Ice Lake, the bit that freezes a socket's uncore may not read back. The freeze shows all
 * the same: the counter of the uncore's clock stands still while a CPU of the socket runs.
 */
#pragma once

#include "accessd/hardware/journal.h"

/* Whether a count of the box changes between two readings, which proves that it is not frozen. */
bool count_moves(struct box *box, unsigned counter);

/* Whether the clock proves the box's socket frozen. It is false wherever there is a doubt. */
bool uncore_clock_stands_still(const struct box *box);
