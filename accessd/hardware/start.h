/* Programming the counters of a box. A tally that fails to start is spoiled. */
#pragma once

#include "accessd/hardware/check.h"

/* Samples the box, starts the tallies that are due, and sees that the box has taken that. */
void box_start(struct box *box);

/* Only starts them. It ends a change of pass, once both siblings have stopped the old one. */
void box_go_on(struct box *box);
