/*
 * A lease is a client's measurement. It has a claim on each box that it uses, and a claim has a
 * lease_event for each event that was asked of that box. An event counts through a tally, which is
 * one setting on one counter, and which the events of several leases may share.
 *
 *   An event is   wanted  tally  active
 *   -----------------------------------------------------------------------------------------
 *   unplaced      yes     no     no      It is new, or its claim is suspended
 *   waiting       yes     yes    no      It has a counter, and it is another pass's turn
 *   counting      yes     yes    yes
 *   ended         no      no     no      For good; its fault says why
 *
 *   A tally is    started  fault  active_users
 *   -----------------------------------------------------------------------------------------
 *   reserved      no       no     0       No lease gets its counter, though the kernel may take it
 *   running       yes      no     over 0  Its registers are programmed, and in the journal
 *   spoiled       no       yes    any     It has left its box, and waits for its events to see that
 *
 *   A lease is
 *   -----------------------------------------------------------------------------------------
 *   beginning     Its claims are being placed, and then started. It has no id, and may be refused
 *   granted
 *   closing       Its claims have their last reading, and are then released. Its token is void
 *
 * Placing a claim attaches its events to tallies. Starting it, and each change of pass, makes some
 * events active, and the tallies follow. An event whose tally is spoiled ends, unless its lease is
 * in the background and the fault may pass: then the claim is suspended, and tries again later. A
 * claim is also suspended when it yields to a foreground lease, and during a pause. A tally is
 * freed, and its registers restored, when its last event lets go of it.
 *
 * An event that is revoked ends at once, but lets go a little later, since that may take register
 * accesses on every CPU. Until then its tally is its leftover: see leases_drop_leftovers().
 */
#pragma once

#include "accessd/hardware/start.h"
#include "accessd/policy/rights.h"

struct lease_event {
	struct claim *claim;
	const struct wire_event *asked; /* in the request */
	struct tally *tally;
	struct tally *leftover; /* it is still among that one's users, and has no other tally */
	bool wanted, active;
	uint8_t counter;
	uint8_t share; /* which of the tally's totals is its own */
	uint8_t fault;
	uint8_t missing_grants;

	/* What it has collected since the last restart. */
	bool jumped; /* see tally.n_jumps */
	uint64_t count, running_ns;

	/* The tally as it was at the last collection. */
	uint64_t seen, seen_ns;
	unsigned seen_jumps;

	/* The tally as its user is shown it: under this id, and without what came before them. */
	uint64_t shown_id, origin;
};

struct claim {
	LIST_ENTRY(claim) link; /* of the box */
	struct lease *lease;
	struct box *box;
	struct lease_event *events;
	unsigned n_events;
	struct cpu *cpu; /* of the lease and of the box's domain: the one that accesses interrupt */
	unsigned n_passes;
	uint64_t change_ns; /* its part of the time that a change of pass takes */
	uint64_t since_ns;  /* the start, or the last restart */
	uint64_t read_ns;   /* of the counts that it last collected */

	bool rotates;	/* it has started, and follows the turns of its box */
	bool unchecked; /* no check of the controls has followed those counts */
	bool closed;	/* they were its last */

	bool suspended;
	bool interrupted;	  /* it has been suspended since the last restart */
	enum fault why_suspended; /* the last time */
	uint8_t n_backoffs;	  /* each doubles the wait for the next try */
	uint64_t retry_ns;
};

enum lease_state {
	LEASE_BEGINNING,
	LEASE_GRANTED,
	LEASE_CLOSING,
};

struct lease {
	TAILQ_ENTRY(lease) link;
	struct leases *all;
	const struct wire_acquire *request; /* these two are the client's, and outlast it */
	const struct rights *rights;	    /* as of the last client_authorise() */
	struct wire_lease key;		    /* its id and token */
	uint64_t serial;		    /* unlike an id, a refused lease has one too */
	enum lease_state state;
	bool background, manual;
	bool was_restarted;
	bool ended;    /* by the administrator; its holder can still read that */
	unsigned pass; /* of a manual lease */
	struct claim *claims;
	size_t n_claims, n_suspended;
	size_t n_to_resume, next_to_resume; /* claims: see leases_resume_some() */
	size_t n_untidy;		    /* its first so many claims may have leftovers */
	struct lease_event *events;
	size_t n_events;

	/* For its claims that rotate: see pace.h. */
	size_t n_rotating;
	size_t n_swept;	    /* claims that the sweep under way has passed */
	uint64_t change_ns; /* the sum of theirs */
	uint64_t hurried_ns, next_turn_ns;
};

struct leases {
	TAILQ_HEAD(, lease) list; /* the oldest first */
	struct node *node;
	uint64_t n_begun_ever, n_granted_ever;
	size_t n_unsettled;    /* leases that are beginning or closing */
	size_t n_untidy;       /* leases that may have leftovers */
	uint64_t n_shown_ever; /* see lease_event.shown_id */
	size_t n_rotating;     /* leases with a claim that rotates */
	size_t n_polled;       /* boxes that the poll under way has passed */
	size_t n_claims[PMG_MAX_UNITS];
	struct wire_cpuset measured; /* the CPUs whose own counters a foreground lease has */
	bool measured_has_changed;   /* the reader clears it */
	bool paused;
	bool resuming; /* a lease may have claims to resume */
	bool freed;    /* a counter may have become free; the reader clears it */
};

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
