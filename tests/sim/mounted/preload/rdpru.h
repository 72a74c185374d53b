#pragma once

#include "tests/sim/sim.h"

/* From now on, an RDPRU that the host refuses is answered from @machine. */
void rdpru_emulate(struct sim *machine);
