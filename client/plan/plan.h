/* Splits the events of a measurement into passes, each of which fits the counters. */
#pragma once

#include "client/groups/group.h"

enum pmg_plan_mode {
	PMG_PLAN_ROTATE,   /* the daemon takes each unit round its own passes */
	PMG_PLAN_BY_TIMER, /* as that, but the client changes the pass, on all units at once */
	PMG_PLAN_REPLAY,   /* a pass is one run of the command, on all units */
	PMG_PLAN_BY_GROUP, /* group i is counted in pass i, and markers change the pass */
};

struct pmg_plan_terms {
	const struct pmg_pmu *pmu;
	enum pmg_plan_mode mode; /* if the events do not all fit at once */
	/*
	 * By group only, and counted from 1: the events are split as for a replay, and those of
	 * this run are in pass 0. The others have passes that never come.
	 */
	unsigned replay_run;
	bool watchdog;	     /* the kernel's NMI watchdog holds a counter of each CPU */
	bool siblings;	     /* both threads of some core are measured */
	bool all_or_nothing; /* a pass counts nothing if one of its events lacks a place */
	bool may_estimate;   /* by group only: a memory channel may stand for its neighbour */
};

struct pmg_plan {
	enum pmg_plan_mode mode;
	unsigned n_passes; /* of the unit that has the most */
	/* What to ask for. With one pass, or by group, entry i is event i. */
	struct pmg_plan_entry {
		const struct pmg_event *event;
		unsigned pass;
	} * entries;
	size_t n_entries;
	/* Numbered through the groups. From @first on, it has an entry for each of its @passes. */
	struct pmg_plan_event {
		size_t first;
		uint64_t passes;
		bool is_estimate; /* its entry counts a neighbouring channel: see channels.h */
	} * events;
	size_t n_events;
};

/*
 * @groups must outlive the plan. Returns 0, -ENOMEM, or -EINVAL past a limit. An event that no
 * counter takes is put into pass 0, for the daemon to report. Clear the plan in either case.
 */
int pmg_plan_make(struct pmg_plan *plan, const struct pmg_plan_terms *terms,
		  struct pmg_group *const *groups, size_t n_groups, struct pmg_error *err);

void pmg_plan_clear(struct pmg_plan *plan);

/* 0 if @group fits the free counters at once; else -ENOMEM, or -EINVAL naming the competitors. */
int pmg_plan_check(const struct pmg_pmu *pmu, const struct pmg_group *group, struct pmg_error *err);

/* Where an entry runs in one box, if all counters are free. */
struct pmg_seat {
	uint64_t config;
	unsigned counter;
};

/*
 * Gives each entry a row of seats, by instance; release *@seats with free(). Returns the length of
 * a row, -ENOMEM, or -EINVAL for an event that no counter takes.
 */
int pmg_plan_seats(const struct pmg_plan *plan, const struct pmg_pmu *pmu, struct pmg_seat **seats,
		   struct pmg_error *err);

static inline bool pmg_event_is_on(const struct pmg_event *event, unsigned instance)
{
	return event->instance == PMG_ALL_INSTANCES || event->instance == (int)instance;
}
