/* Gives CPUs the tags (RMIDs) that arch/counting/tags.h chooses. */
#pragma once

#include "accessd/hardware/journal.h"

/* While the kernel has them, no register of theirs may be set. FAULT_NONE for other units. */
enum fault tags_refused(const struct box *box);
/* Gives the box's CPU a tag. What that leaves in the cache is charged to @uid. */
enum fault tag_assign(struct box *box, uid_t uid);
/* The journal puts the register back. */
void tag_release(struct box *box);
