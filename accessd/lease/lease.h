/*
 * A lease is a client's measurement. It has a claim on each box that it uses, and a claim has a
 * lease_event for each event that was asked of that box. An event that counts is attached to a
 * tally.
 */
#pragma once

#include "accessd/hardware/tally.h"

/* Who asks, and what they may do. */
struct rights {
	uid_t uid;
	pid_t pid;
	unsigned grants;
	bool background;
	bool gone; /* ended, or outside every job: no CPU is theirs */
	struct wire_cpuset cpus;
	char cgroup[512]; /* only to show; it may be cut short */
};

struct lease_event {
	struct claim *claim;
	const struct wire_event *asked; /* in the request */
	struct tally *tally;
	uint64_t count, running_ns; /* collected since the last restart */
	uint64_t seen, seen_ns;	    /* the tally's totals at the last collection */
	unsigned seen_jumps;
	bool jumped; /* since the last restart: see tally.n_jumps */
	uint8_t counter;
	uint8_t share; /* which of the tally's totals is its own */
	uint8_t fault;
	uint8_t missing_grants;
	bool active; /* attached, and it is its pass */
	bool wanted; /* false once it has no hope of counting again */
};

struct claim {
	LIST_ENTRY(claim) link; /* of the box */
	struct lease *lease;
	struct box *box;
	struct lease_event *events;
	unsigned n_events;
	unsigned n_passes;
	bool suspended;
	bool interrupted;	  /* since the last restart */
	enum fault why_suspended; /* the last time */
	uint8_t n_backoffs;
	uint64_t retry_ns;
	uint64_t since_ns;
};

struct lease {
	TAILQ_ENTRY(lease) link;
	struct leases *all;
	const struct wire_acquire *request; /* these two are the client's, and outlast it */
	const struct rights *rights;	    /* as of the last client_authorise() */
	struct wire_lease key;		    /* its id and token */
	bool background, manual;
	unsigned pass; /* of a manual lease */
	struct claim *claims;
	size_t n_claims, n_suspended;
	struct lease_event *events;
	size_t n_events;
};

struct leases {
	TAILQ_HEAD(, lease) list; /* the oldest first */
	struct node *node;
	uint64_t n_ever;
	uint64_t tick;	   /* the clock of all leases that are not manual */
	size_t n_rotating; /* claims that follow it */
	size_t n_claims[PMG_MAX_UNITS];
	bool paused;
	bool freed; /* a counter may have become free; the reader clears it */
};

/*
 * Authorises, places and programs. A refusal leaves every register and every other lease as it
 * was. The request's size has been checked; the rest is checked here.
 */
enum wire_result lease_acquire(struct leases *all, const struct wire_acquire *request,
			       const struct rights *rights, size_t max_values, struct lease **lease,
			       struct refusal *why);
void lease_free(struct lease *lease);

/* See box_check_clock(). */
void claims_check_clocks(struct claim *claims, size_t n);
/* These bring the events up to date. Only the second checks the clocks first. */
void claim_sample(struct claim *claim);
void lease_sample(struct lease *lease);
/* Makes the last sample the baseline. */
void lease_restart(struct lease *lease);

/* Ends the events that its rights no longer cover, and returns how many those are. */
size_t lease_confine(struct lease *lease);

/* As of the last sample. It fills all but the reason, and returns the cause of that. */
struct cause event_report(const struct lease_event *event, struct wire_value *value);

/* Takes @manual to its @pass; or with NULL, all claims that rotate to their next. */
void leases_change_pass(struct leases *all, struct lease *manual);

/* Samples every box that counts; and while @all is paused, takes the counters from its leases. */
void leases_poll(struct leases *all);
/* Gives counters back to the claims that yielded or were paused, where there is room. */
void leases_resume(struct leases *all);

/* Between the files of this folder. */
static inline bool claim_rotates(const struct claim *claim)
{
	return claim->n_passes > 1 && !claim->lease->manual;
}

static inline struct pmg_turns claim_turns(const struct claim *claim, unsigned pass)
{
	uint64_t clock = claim->lease->manual ? claim->lease->key.id : 0;

	return (struct pmg_turns){ clock, PMG_BIT(pass), claim->n_passes };
}

void event_attach(struct lease_event *event, struct tally *tally);
/* By the grants of its lease. It notes those that are missing. */
bool event_permitted(struct lease_event *event);
void event_end(struct lease_event *event, enum fault fault);
void claim_suspend(struct claim *claim, enum fault why);
void claim_start(struct claim *claim);

/* Reserves counters for the wanted events, and writes no register. */
enum wire_result claim_place(struct claim *claim, struct refusal *why);
/* Suspends the background claims that are in the way of a claim that was placed. */
void claim_make_room(struct claim *claim);

#define for_each_asked(e, request)                           \
	for (const struct wire_event *e = (request)->events; \
	     e < (request)->events + (request)->n_events; e++)
#define for_each_lease(l, all) \
	for (struct lease *l = TAILQ_FIRST(&(all)->list); l; l = TAILQ_NEXT(l, link))
#define for_each_claim_on(c, box) \
	for (struct claim *c = LIST_FIRST(&(box)->claims); c; c = LIST_NEXT(c, link))
#define for_each_claim(c, lease) \
	for (struct claim *c = (lease)->claims; c < (lease)->claims + (lease)->n_claims; c++)
#define for_each_event(s, owner) \
	for (struct lease_event *s = (owner)->events; s < (owner)->events + (owner)->n_events; s++)
