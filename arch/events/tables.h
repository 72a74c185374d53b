/* The tables that events.c puts together for each model. */
#pragma once

#include "arch/events/events.h"

struct pmg_event_table {
	const struct pmg_event_row *rows;
	size_t n_rows;
};

extern const struct pmg_event_table pmg_events_architectural, pmg_events_hsx_to_clx,
	pmg_events_bdx_to_clx, pmg_events_hsx_bdx, pmg_events_hsx, pmg_events_bdx,
	pmg_events_skx_clx;

extern const struct pmg_event_alias pmg_aliases_intel[];
