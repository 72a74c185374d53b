/* Checking that nothing outside pmugate has touched the counters of a box. */
#pragma once

#include "accessd/hardware/tally.h"

/*
 * Reads the controls, so that they vouch for the counts that were read before, and spoils the
 * tallies that something has touched. A tally without an active user gives up its control as soon
 * as that has been read: the one reading also shows that the control is still ours to write.
 */
void box_check(struct box *box);

/* Reads the counts, and then checks. */
void box_sample(struct box *box);

/* Spoils the tallies of the box's socket if the freeze of that socket reads as set. */
void box_check_socket_freeze(struct box *box);

/*
 * The same for a freeze that does not read back. Call it before a box is sampled or started.
 * *@checked begins as NULL, and saves looking twice until the daemon next waits.
 */
void box_check_clock(struct box *box, const struct box **checked);

/*
 * Samples the box, since we are about to make the kernel zero the counters that perf once used.
 * A tally that this hits leaves out the time until its next sample, and is not spoiled.
 */
void box_expect_zeroing(struct box *box, const void *announcer);
/* Takes that next sample, and ends the expectation. Otherwise it ends after a second. */
void box_expect_no_zeroing(struct box *box);
