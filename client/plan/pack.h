/* Between the files of this folder. */
#pragma once

#include "accessd/protocol.h"
#include "arch/placement/placement.h"
#include "client/plan/plan.h"

/* The events of all groups, numbered through. Of equal ones, only the first is placed. */
struct pmg_item {
	const struct pmg_event *event;
	unsigned first_equal;
	uint64_t passes;
	bool is_estimate; /* as in struct pmg_plan_event */
};

/* Items of one unit, by number. */
struct pmg_item_set {
	unsigned *members;
	size_t n;
};

/* The counters of @unit that the watchdog holds. */
uint32_t pmg_held_counters(const struct pmg_plan_terms *terms, const struct pmg_unit *unit);

/* How @set fits the boxes that its members from @first_new on are counted in. */
enum pmg_fit pmg_set_fit(const struct pmg_plan_terms *terms, const struct pmg_item *items,
			 struct pmg_item_set set, size_t first_new);

/* For a set that does not fit: fails, naming members that would fit without any one of them. */
int pmg_set_conflict(const struct pmg_plan_terms *terms, const struct pmg_item *items,
		     struct pmg_item_set set, struct pmg_error *err);

/*
 * Sets the passes of the items of @all, so that each of @ratios that can fit one pass lies within
 * one. Returns their number, -E2BIG if that is above WIRE_MAX_PASSES, or -ENOMEM.
 */
int pmg_pack(const struct pmg_plan_terms *terms, struct pmg_item *items, struct pmg_item_set all,
	     const struct pmg_item_set *ratios, size_t n_ratios);
