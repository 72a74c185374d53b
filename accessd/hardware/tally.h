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
	enum fault fault; /* a spoiled tally has given up its counter, and never counts again */
};

static inline const struct pmg_bank *tally_bank(const struct tally *tally)
{
	return pmg_bank_of(tally->box->unit, tally->counter);
}

/* Finds the tally, or reserves the counter for a new one. Returns NULL if out of memory. */
struct tally *tally_get(struct box *box, unsigned counter, const struct pmg_setting *setting);

/* The control of a counter that someone outside pmugate has running; else 0. */
uint64_t outsider_on(struct box *box, unsigned counter);

/* Restores what the tally changed. */
void tally_free(struct tally *tally);

/* Samples the box, then starts the tallies with an active user. Those that fail are spoiled. */
void box_start(struct box *box);

/* A change of pass, just after a sample: stop both siblings, and only then go on with each. */
void box_stop_idle(struct box *box);
void box_go_on(struct box *box);

/* Gives the slots a witness again, if a placement that came to nothing has stopped theirs. */
void box_keep_witness(struct box *box);

/* Brings the totals up to date, and spoils the tallies that something has touched. */
void box_sample(struct box *box);
/* The same without reading the controls. No total may be trusted until a later sample has. */
void box_read_counts(struct box *box);

/*
 * Spoils the tallies of the box's socket if a freeze that does not read back has stopped them. Call
 * it before each sweep of samples or starts. *@checked begins as NULL, and saves looking twice.
 */
void box_check_clock(struct box *box, const struct box **checked);

/*
 * Samples the box, since we are about to make the kernel zero the counters that perf once used.
 * A tally that this hits leaves out the time until its next sample, and is not spoiled.
 */
void box_expect_zeroing(struct box *box);
/* Takes that next sample, and ends the expectation. Otherwise it ends after a second. */
void box_expect_no_zeroing(struct box *box);

/* The body may spoil or free @t. */
#define for_each_tally(t, box)                                      \
	for (struct tally *t = LIST_FIRST(&(box)->tallies), *next_; \
	     t && (next_ = LIST_NEXT(t, link), true); t = next_)
