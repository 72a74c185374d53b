/* One lease on one box: how its events follow their tallies. lease.h has the states. */
#pragma once

#include "accessd/lease/lease.h"

/* Siblings change together, since their passes were placed around each other. */
static inline struct turn *turn_of(struct box *box)
{
	return box->sibling && box->sibling < box ? &box->sibling->turn : &box->turn;
}

/* Call it before working on the box for this claim, so that no neighbour's CPU is interrupted. */
static inline void claim_reach(const struct claim *claim)
{
	box_reach_through(claim->box, claim->cpu);
}

static inline struct pmg_turns claim_turns(const struct claim *claim, unsigned pass)
{
	uint64_t clock = claim->lease->manual ? claim->lease->serial : 0;

	return (struct pmg_turns){ clock, PMG_BIT(pass), claim->n_passes };
}

void event_attach(struct lease_event *event, struct tally *tally);
/* FAULT_NONE if its lease's grants cover the event. It notes those that are missing. */
enum fault event_check_grants(struct lease_event *event, enum fault if_missing);
void event_end(struct lease_event *event, enum fault fault);
/* The same without a register access: its tally becomes its leftover. */
void event_revoke(struct lease_event *event, enum fault fault);
void claim_drop_leftovers(struct claim *claim);

/* The first step of a claim, as claim_release() is the last. */
void claim_join_box(struct claim *claim);

/* Programs a claim that was placed. What a shared tally counted before is not the claim's. */
void claim_start(struct claim *claim);
/* Makes the events of the pass that is due the active ones. It writes no register. */
void claim_follow_pass(struct claim *claim);

/* Moves what the tallies have gained, or the news that they were spoiled, into the events. */
void claim_collect(struct claim *claim);
/* Moves only the gains, before events are made inactive. Check the box, and then collect. */
void claim_take_gains(struct claim *claim);
/* Samples the box, and collects. */
void claim_sample(struct claim *claim);
/* The same with box_read_counts(). */
void claim_read_counts(struct claim *claim);
/* Takes the last sample, and stops the counters that no other lease is using. */
void claim_close(struct claim *claim);
/* See box_check_clock(). */
void claim_check_clock(struct claim *claim, const struct box **checked);
void claims_check_clocks(struct claim *claims, size_t n);

/* Collects, and lets go of the tallies. The caller has sampled the box. */
void claim_suspend(struct claim *claim, enum fault why);
/* Lets go of the tallies and of the box, for good. */
void claim_release(struct claim *claim);
