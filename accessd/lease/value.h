/* What a client is told of one event. */
#pragma once

#include "accessd/lease/lease.h"

/* As of the last sample. It fills all but the reason, and returns the cause of that. */
struct cause event_report(const struct lease_event *event, struct wire_value *value);
