/* Finds counters for a claim among those that other leases and outside tools leave. */
#pragma once

#include "accessd/lease/claim.h"

/* Reserves counters for the wanted events, and programs none. */
enum wire_result claim_place(struct claim *claim, struct refusal *why);
/* Suspends the background claims that are in the way of a claim that was placed. */
void claim_make_room(struct claim *claim);
