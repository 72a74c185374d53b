/* What the daemon tells its administrator about the machine. */
#pragma once

#include "accessd/machine/node.h"
#include "accessd/policy/policy.h"

/*
 * Logs, for each unit, how many boxes work and why the others do not; or prints that and their
 * addresses, when @checking. Returns the units that can be used, a bit for each.
 */
uint32_t summary_describe(struct node *node, bool checking);

/* For --check: opens @node to read, prints what the daemon would do, and says if it could measure.
 */
bool summary_check(struct node *node, const struct policy *policy);
