/* Gives CPUs the RMIDs that accessd/hardware/rmid_pool.h chooses. */
#pragma once

#include "accessd/hardware/journal.h"

void rmids_open(struct node *node);

/* Gives the box's CPU an RMID. What that leaves in the cache is charged to @uid. */
enum fault rmid_assign(struct box *box, uid_t uid);
/* Returns the RMID to its pool. It is the journal that puts the register back. */
void rmid_release(struct box *box);
