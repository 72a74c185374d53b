/* The events that `pmugate events` shows, whoever lists them. */
#pragma once

#include "arch/events/events.h"

struct pmg_error;

struct cli_event {
	char *name;
	const char *description, *source, *unit_name;
	const struct pmg_event_row *row; /* of a built-in one, or NULL */
	const struct pmg_unit *unit;	 /* NULL if we lack it */
	struct pmg_setting setting;	 /* with the filters that it gets by default */
	uint32_t counters;
	const char *refusal; /* or NULL */
	bool needs_value;    /* for a filter or an extra register, from an option */
};

/* Starts as all zeros. */
struct cli_found {
	struct cli_event *items;
	size_t count;
};

/* Sorted by unit and name. libpfm4 is searched if nothing else matches. Clear it in either case. */
int cli_events_search(const struct pmg_pmu *pmu, const char *pattern, struct cli_found *found,
		      struct pmg_error *err);

void cli_events_clear(struct cli_found *found);
