/* What `pmugate info` and `pmugate status` show of a node. */
#pragma once

#include <stdio.h>

#include "client/machine/machine.h"
#include "client/report/syntax/json.h"
#include "client/source/daemon/activity.h"

#define PMG_CACHE_LEVELS 3

/* The bytes in one data cache of each level, from L1 up; 0 where that is not known. */
struct pmg_caches {
	size_t bytes[PMG_CACHE_LEVELS];
};

/* These return 0, or a negative errno if the output is not whole. */
int pmg_info_text(FILE *out, const struct pmg_machine *machine, const struct pmg_caches *caches,
		  const struct pmg_boxes *boxes);
int pmg_status_text(FILE *out, const struct pmg_machine *machine,
		    const struct pmg_activity *activity);

void pmg_info_json(FILE *out, const struct pmg_machine *machine, const struct pmg_caches *caches,
		   const struct pmg_boxes *boxes);
void pmg_status_json(FILE *out, const struct pmg_machine *machine,
		     const struct pmg_activity *activity);
