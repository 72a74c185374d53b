/* The wrapper's part of the marker area: which counter is which column, for each CPU and pass. */
#pragma once

#include "client/regions/path.h"
#include "client/source/daemon/lease.h"
#include "client/source/perf/perf.h"

#define PMG_NO_COLUMN (-1)

struct pmg_layout {
	const struct pmg_lease *lease;
	bool has_rdpru;
	struct pmg_result *first; /* has the readings of the acquire's reply */

	struct pmg_layout_event {
		const struct pmg_event *event;
		/* It is @event, unless the plan has a neighbouring channel stand for that. */
		const struct pmg_event *counted;
		const struct pmg_unit *unit;
		size_t group, alias;
		size_t first_start; /* in @starts */
	} * events; /* numbered through the groups, as the columns of a result are */
	size_t n_events;
	size_t *starts; /* the first reading of each event and domain, and the end of the last */
	int *columns;	/* for each reading: its place in a record, or PMG_NO_COLUMN */

	/* The area up to its first block. The program gets a copy, and only this one is trusted. */
	struct pmg_area *image;
};

/* For a session that has its counters, which the layout borrows. Clear it in either case. */
int pmg_layout_make(struct pmg_layout *layout, struct pmg_session *session,
		    const struct pmg_route *route, struct pmg_error *err);
void pmg_layout_clear(struct pmg_layout *layout);

/* The readings of an event in the @domain-th measured domain of its scope. */
static inline struct pmg_span pmg_layout_readings(const struct pmg_layout *layout, size_t event,
						  size_t domain)
{
	const size_t *start = &layout->starts[layout->events[event].first_start + domain];

	return (struct pmg_span){ start[0], start[1] - start[0] };
}

static inline bool pmg_layout_in_pass(const struct pmg_layout *layout, size_t group, size_t pass)
{
	return !layout->lease->has_passes || group == pass;
}

/* All zeros for a CPU that is not measured. */
const struct pmg_area_view *pmg_layout_view(const struct pmg_layout *layout, size_t pass,
					    uint32_t cpu);
