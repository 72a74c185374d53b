/* Decides how a program's markers will read the core counters. */
#pragma once

#include "client/marker/area.h"
#include "client/session/session.h"

struct pmg_route {
	enum pmg_path path;
	const char *text; /* for the report: how, and for the socket what would give rdpmc */
	bool has_rdpru;	  /* the instruction was tried, and may read the banks that have it */
	char lock[WIRE_LOCK_SIZE];
};

/* Call it before the acquire. It cannot fail, since the socket always serves. */
void pmg_route_choose(struct pmg_route *route, struct pmg_session *session);
/* Call it between the acquire and the baseline: perf may have used counters during a wait. */
void pmg_route_confirm(const struct pmg_route *route, struct pmg_session *session);

const char *pmg_path_name(enum pmg_path path);
