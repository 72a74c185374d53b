#pragma once

#include <stdbool.h>

/* Whether this process has opened a hardware event and has it mapped now. Safe in a handler. */
bool perf_event_mapped(void);
