/* The life of leases once they are granted: reading, changing pass, resuming and ending. */
#pragma once

#include "accessd/lease/claim.h"

/* Brings the events up to date. */
void lease_sample(struct lease *lease);
/* The same for a reading that is only a baseline: the next sample vouches for the controls. */
void lease_read_baseline(struct lease *lease);
/* Makes the last sample the baseline. */
void lease_restart(struct lease *lease);

/* Each claim that can be reached through one of @cpus is from now on. */
void lease_choose_cpus(struct lease *lease, const struct wire_cpuset *cpus);

/* Ends the events that its rights no longer cover, and returns how many those are. */
size_t lease_confine(struct lease *lease);
/* Ends all its events, on the administrator's order. */
void lease_end(struct lease *lease);

void lease_free(struct lease *lease);

/* Takes a manual lease to its @pass. */
void lease_switch(struct lease *lease);
/* Makes the changes of pass that are due, for about a millisecond. Returns when the next is. */
uint64_t leases_turn(struct leases *all);

/* Samples every box that counts; and while @all is paused, takes the counters from its leases. */
void leases_poll(struct leases *all);
/* Goes on with such a poll for about a millisecond. Returns whether it is complete. */
bool leases_poll_some(struct leases *all);
/* Gives counters back to the claims that yielded or were paused, where there is room. */
void leases_resume(struct leases *all);
