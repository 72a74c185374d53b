/* Ice Lake-SP to Granite Rapids, and the two Forests. An event's code may differ between models. */
#pragma once

#include "arch/events/xeon/xeon.h"

extern const struct pmg_event_table pmg_rapids_pipeline, pmg_rapids_memory, pmg_rapids_topdown,
	pmg_rapids_uncore, pmg_rapids_likwid;
