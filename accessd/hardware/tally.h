/*
 * A tally is one setting on one counter, with its total in 64 bits. Every lease that asks for the
 * same setting on a box uses the same tally, and keeps a baseline of its own. lease/lease.h has
 * the table of its states.
 */
#pragma once

#include "accessd/hardware/registers.h"
#include "arch/placement/placement.h"

struct tally {
	LIST_ENTRY(tally) link; /* of the box, until it is spoiled */
	struct box *box;
	struct pmg_setting setting;
	struct field control;
	uint64_t totals[PMG_N_TOTALS];
	uint64_t running_ns;
	uid_t uid; /* of the user who came last */
	struct pmg_snapshot last;
	struct pmg_need needs[PMG_MAX_NEEDS];
	size_t n_needs;
	struct pmg_turns turns; /* of all its users */
	unsigned users;
	unsigned foreground_users; /* those that will not yield */
	unsigned active_users;	   /* those whose pass it is */
	uint32_t footprint;	   /* @counter, and its partner if it has one */
	uint8_t counter;
	bool started;
	bool wants_shares, with_shares; /* of the slots: box_start() grants the wish, for good */
	unsigned n_jumps; /* how often the count was rewritten in a way that misleads rdpmc */
	uint64_t expects_zeroing_until;
	const void *zeroing_announcer; /* who may end that early; NULL if several have announced */
	enum fault fault; /* a spoiled tally has given up its counter, and never counts again */
};

static inline const struct pmg_bank *tally_bank(const struct tally *tally)
{
	return pmg_bank_of(tally->box->unit, tally->counter);
}

static inline bool tally_is_own_control(const struct tally *tally, const struct pmg_need *need)
{
	return need->kind == PMG_FIELD_CONTROL && need->counter == tally->counter;
}

/* Finds the tally, or reserves the counter for a new one. Returns NULL if out of memory. */
struct tally *tally_get(struct box *box, unsigned counter, const struct pmg_setting *setting);

/* Those of @counters that someone outside pmugate has running. Their @controls are filled in. */
uint32_t outsiders_on(struct box *box, uint32_t counters, uint64_t controls[PMG_MAX_COUNTERS]);

/* Takes the first reading of a tally that has just started, which is its baseline. */
enum fault tally_begin_count(struct tally *tally);
/* The same for a count that was found zeroed. It is set first, so that another zeroing shows. */
enum fault tally_begin_again(struct tally *tally);

/* Each of these restores what the tally changed. After a stop it keeps its counter reserved. */
void tally_stop(struct tally *tally);
void tally_spoil_if(struct tally *tally, enum fault fault);
void tally_free(struct tally *tally);

/* Stops the tallies that have no active user. */
void box_stop_idle(struct box *box);

/* Gives the slots a witness, if they lack one and a counter is spare. */
void box_keep_witness(struct box *box);

/* Brings the totals up to date. None may be trusted until box_check() has followed. */
void box_read_counts(struct box *box);

/* Whether it is a tally's turn, and it has yet to be started. */
static inline bool tally_is_due(const struct tally *tally)
{
	return tally->active_users && !tally->started;
}

/* The body may spoil or free @t. */
#define for_each_tally(t, box)                                      \
	for (struct tally *t = LIST_FIRST(&(box)->tallies), *next_; \
	     t && (next_ = LIST_NEXT(t, link), true); t = next_)
