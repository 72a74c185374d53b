#pragma once

#include "tests/guest/counters/request.h"
#include "tests/sim/sim.h"

/* Returns false if QEMU's CPU must answer, wholly or in part. */
bool answer(struct sim *sim, unsigned cpu, struct request *request);
