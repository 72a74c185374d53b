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
	bool has_passes; /* group i is counted in pass i, and markers change the pass */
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

/*
 * These give a new result its groups and counts. A reading that leaves out an event or a domain,
 * or has a box twice, is -EPROTO, since its sums would be wrong.
 */
int pmg_lease_counts(const struct pmg_lease *lease, const struct pmg_reply *reading,
		     struct pmg_result *result, struct pmg_error *err);

/* Likewise for a replay, of whose passes the first @n_runs have a reading each. */
int pmg_lease_replayed_counts(const struct pmg_lease *lease, const struct pmg_reply *runs,
			      unsigned n_runs, struct pmg_result *result, struct pmg_error *err);

/* With no reading: one count for each event and domain, unavailable for @reason. */
int pmg_lease_no_counts(const struct pmg_lease *lease, const char *reason,
			struct pmg_result *result, struct pmg_error *err);
