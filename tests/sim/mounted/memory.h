#pragma once

#include "tests/sim/sim.h"

/* Makes /dev/mem, if the machine has registers in memory, and keeps it in step until we exit. */
void memory_mount(struct sim *sim);
