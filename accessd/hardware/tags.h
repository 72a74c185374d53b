/*
 * Hands out the tags (RMIDs) of arch/rdt.h, one for each CPU. Cache lines keep the tag that they
 * were filled under, so a tag is given out again only when it has drained.
 */
#pragma once

#include "accessd/hardware/journal.h"

/* While the kernel has them, no register of theirs may be set. FAULT_NONE for other units. */
enum fault tags_refused(const struct box *box);
/* Gives the box's CPU a tag. What that leaves in the cache is charged to @uid. */
enum fault tag_assign(struct box *box, uid_t uid);
/* The journal puts the register back. */
void tag_release(struct box *box);
