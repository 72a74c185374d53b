/*
 * When the events of a lease take their turns. The turn belongs to the box, so that equal leases
 * are in the same pass there and share its counters. The lease that is in most hurry sets the pace.
 */
#pragma once

#include "accessd/lease/claim.h"

/* Call these for each claim: before it starts, and when it has ended. */
void pace_join(struct claim *claim);
void pace_leave(struct claim *claim);

/* A measurement or a sample begins, and every pass should have a turn soon. */
void pace_hurry(struct lease *lease);

/* When a claim that rotates wants the next turn of its box. */
uint64_t pace_due(const struct claim *claim);

/* Notes that the change to the box's present turn has just ended. */
void pace_note_change(struct box *box);
