/* The names by which the formulas of a group may call its events. */
#pragma once

#include "client/groups/group.h"

/* Sorted. Starts as all zeros. */
struct pmg_keys {
	struct pmg_key {
		char *name;
		bool is_label; /* a label wins over an event's name or a bare counter */
		int event;     /* or -EEXIST. Skipped lines are numbered after the events */
	} * items;
	size_t count;
	const struct pmg_event_list *events; /* the group's */
};

/* Returns 0 or -ENOMEM. Clear the keys in either case. */
int pmg_keys_build(struct pmg_keys *keys, const struct pmg_group *group, struct pmg_error *err);

/* As pmg_formula_names.find, with the keys as @context. */
int pmg_keys_find(const void *context, const char *name);

/* As pmg_formula_names.find_whole: the counter TMAn stands for a fraction of the slots. */
int pmg_keys_find_whole(const void *context, const char *name);

/* Whether the event is a share of the slots, and was put on a counter by name. */
bool pmg_is_named_share(const struct pmg_event *event);

/* The event that counts all slots in the rings of @share, or -ENOENT. */
int pmg_find_slots(const struct pmg_event_list *events, const struct pmg_event *share);

void pmg_keys_clear(struct pmg_keys *keys);
