/* The life of leases once they are granted: reading, changing pass, resuming and ending. */
#pragma once

#include "accessd/lease/claim.h"

/* Brings the events up to date. */
void lease_sample(struct lease *lease);
/* Makes the last sample the baseline. */
void lease_restart(struct lease *lease);

/* Ends the events that its rights no longer cover, and returns how many those are. */
size_t lease_confine(struct lease *lease);
/* Ends all its events, on the administrator's order. */
void lease_end(struct lease *lease);

void lease_free(struct lease *lease);

/* Takes @manual to its @pass; or with NULL, all claims that rotate to their next. */
void leases_change_pass(struct leases *all, struct lease *manual);

/* Samples every box that counts; and while @all is paused, takes the counters from its leases. */
void leases_poll(struct leases *all);
/* Gives counters back to the claims that yielded or were paused, where there is room. */
void leases_resume(struct leases *all);
