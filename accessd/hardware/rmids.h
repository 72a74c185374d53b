/* Gives CPUs the RMIDs that accessd/hardware/rmid_pool.h chooses. */
#pragma once

#include "accessd/hardware/journal.h"

/* Gives the box's CPU an RMID. What that leaves in the cache is charged to @uid. */
enum fault rmid_assign(struct box *box, uid_t uid);
/* The journal puts the register back. */
void rmid_release(struct box *box);
