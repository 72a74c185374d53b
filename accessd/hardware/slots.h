/*
 * The slots counter while its shares are wanted: see pmg_bank.has_shares. Each reading zeroes it,
 * so it cannot show by a step back that the kernel has zeroed it too. A witness shows that: a
 * general counter that counts the same slots. It is lent to whoever needs the counter.
 */
#pragma once

#include "accessd/hardware/journal.h"

/* Reads and zeroes the count and its shares. FAULT_ZEROED if the witness has seen more slots. */
enum fault slots_take(struct field control, struct pmg_snapshot *reading);

/* Has a witness of the slots of @config run on one of @counters, if one of them is free. */
void witness_keep(struct box *box, uint64_t config, uint32_t counters);
/* Stops the witness if it runs on one of @counters. */
void witness_stop(struct box *box, uint32_t counters);
