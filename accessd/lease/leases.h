/* The life of leases once they are granted: reading, changing pass, resuming and ending. */
#pragma once

#include "accessd/lease/sweep.h"

/* Brings the events up to date. */
extern const struct stage stages_of_reading[];
/* The same for a reading that is only a baseline: the next one vouches for the controls. */
extern const struct stage stages_of_baseline[];
/* The same for a lease that is closing. Its counters stop as they are read. */
extern const struct stage stages_of_last_reading[];
/* Takes a manual lease to its @pass. */
extern const struct stage stages_of_switch[];
/* Lets go of all that a closing lease holds. Only lease_free() may follow. */
extern const struct stage stages_of_release[];

void lease_set_state(struct lease *lease, enum lease_state state);

/* Makes the last sample the baseline. */
void lease_restart(struct lease *lease);

/* Each claim that can be reached through one of @cpus is from now on. */
void lease_choose_cpus(struct lease *lease, const struct wire_cpuset *cpus);

/* Ends the events that its rights no longer cover, and returns how many those are. */
size_t lease_confine(struct lease *lease);
/* Ends all its events, on the administrator's order. */
void lease_end(struct lease *lease);
/*
 * Stops the counters that those two have left running, until the node's n_accesses reaches
 * @pause_at. Returns whether none is left.
 */
bool leases_drop_leftovers(struct leases *all, uint64_t pause_at);

void lease_free(struct lease *lease);

/* Makes the changes of pass that are due, for about a millisecond. Returns when the next is. */
uint64_t leases_turn(struct leases *all);

/* Samples every box that counts; and while @all is paused, takes the counters from its leases. */
void leases_poll(struct leases *all);
/* Goes on with such a poll for about a millisecond. Returns whether it is complete. */
bool leases_poll_some(struct leases *all);
/* The same for a poll besides the periodic one. It has passed @n_polled boxes so far. */
bool leases_poll_from(struct leases *all, size_t *n_polled);

/* Gives counters back to the claims that yielded or were paused, where there is room. */
void leases_resume(struct leases *all);
/* The same in parts: the first only notes them, and the second works for about a millisecond. */
void leases_plan_resume(struct leases *all);
void leases_resume_some(struct leases *all);
