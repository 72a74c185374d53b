/* Between groups and the wire: the request for a lease, and the counts in its readings. */
#pragma once

#include "client/machine/selection.h"
#include "client/plan/plan.h"
#include "client/result/result.h"
#include "client/source/daemon/reply.h"

/* What is measured. The events of all groups are numbered through, in one request. */
struct pmg_lease {
	struct pmg_selection *selection;
	struct pmg_group **groups;
	size_t n_groups;
	size_t n_events;
	struct pmg_plan plan;
	bool has_passes;     /* group i is counted in pass i, and markers change the pass */
	unsigned replay_run; /* as in struct pmg_plan_terms */
};

static inline const struct pmg_unit *pmg_lease_unit(const struct pmg_lease *lease,
						    const struct pmg_event *event)
{
	return &lease->selection->machine->pmu.units[event->unit];
}

/* Makes the plan, for the machine and the CPUs of the selection. */
int pmg_lease_plan(struct pmg_lease *lease, enum pmg_plan_mode mode, struct pmg_error *err);

/* NULL if memory runs out. Release it with free(). */
struct wire_acquire *pmg_lease_request(const struct pmg_lease *lease, size_t *size);

/* readings.c */

/* Gives the column of one of the lease's events its scope, its unit and its kind. */
void pmg_lease_describe(const struct pmg_lease *lease, const struct pmg_event *event,
			struct pmg_column *column);

/* The rest fill the whole run of a result whose first columns are the lease's events. */

/* Adds a place for each measured CPU. */
void pmg_lease_add_places(const struct pmg_lease *lease, struct pmg_result *result);

/*
 * Adds the readings in @replies: that is one reply, or one for each run that the result's host has
 * counted of a replay. Returns 0, -ENOMEM or -EPROTO.
 */
int pmg_lease_add_readings(const struct pmg_lease *lease, const struct pmg_reply *replies,
			   struct pmg_result *result, struct pmg_error *err);

/* With no reply: adds a reading for each event and domain, unavailable for @reason. */
void pmg_lease_add_missing(const struct pmg_lease *lease, enum pmg_fault fault, const char *reason,
			   struct pmg_result *result);

/* What kind of fault a refusal was for; PMG_FAULT_NONE if it does not say. */
enum pmg_fault pmg_reply_fault(const struct pmg_reply *refusal);
/* Whether it was for counters that someone else has only for now. */
bool pmg_reply_waiting_helps(const struct pmg_reply *refusal);

/* The longest time for which any box of a reply has counted. */
uint64_t pmg_reply_longest_ns(const struct pmg_reply *reply);
