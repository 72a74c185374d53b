/* The wrapper's part of the marker area: which counter is which column, for each CPU and pass. */
#pragma once

#include "client/regions/path.h"
#include "client/source/daemon/lease.h"
#include "client/source/perf/perf.h"

#define PMG_NO_COLUMN (-1)

struct pmg_layout {
	const struct pmg_lease *lease;
	bool has_rdpru;
	struct pmg_result *first; /* the counts of the acquire's reply */
	/* Events are numbered through the groups. Each domain of an event is a cell. */
	struct pmg_layout_event {
		const struct pmg_event *event;
		const struct pmg_unit *unit;
		size_t group, alias, first_cell;
	} * events;
	size_t n_events;
	size_t *cells; /* the first count of each, and the end of the last */
	int *columns;  /* for each count: its place in a record, or PMG_NO_COLUMN */
	/* The area up to its first block. The program gets a copy, and only this one is trusted. */
	struct pmg_area *image;
};

/* @grant is the acquire's reply. It borrows @lease. Clear the layout in either case. */
int pmg_layout_make(struct pmg_layout *layout, const struct pmg_lease *lease,
		    const struct pmg_reply *grant, const struct pmg_route *route,
		    struct pmg_error *err);
/* Likewise for the perf source. */
int pmg_layout_make_own(struct pmg_layout *layout, const struct pmg_perf *perf,
			struct pmg_error *err);
void pmg_layout_clear(struct pmg_layout *layout);

/* The counts of an event in the @domain-th measured domain of its scope. */
static inline struct pmg_span pmg_layout_cell(const struct pmg_layout *layout, size_t event,
					      size_t domain)
{
	const size_t *cell = &layout->cells[layout->events[event].first_cell + domain];

	return (struct pmg_span){ cell[0], cell[1] - cell[0] };
}

static inline bool pmg_layout_in_pass(const struct pmg_layout *layout, size_t group, size_t pass)
{
	return !layout->lease->has_passes || group == pass;
}

/* All zeros for a CPU that is not measured. */
const struct pmg_area_view *pmg_layout_view(const struct pmg_layout *layout, size_t pass,
					    uint32_t cpu);
