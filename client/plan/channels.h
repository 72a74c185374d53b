/*
 * Zen 2 and 3 have four counters for eight memory channels, and a region cannot wait for counters
 * to take turns. Channels 2k and 2k + 1 are neighbours: they lie in one NUMA node however a socket
 * is divided, and addresses alternate between them. So one of the two can stand for both.
 */
#pragma once

#include "client/groups/group.h"

/* The event of @group that can be counted in place of @event, or NULL. */
const struct pmg_event *pmg_neighbouring_channel(const struct pmg_pmu *pmu,
						 const struct pmg_group *group,
						 const struct pmg_event *event);
