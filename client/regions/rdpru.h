/* Decides whether markers may read clocks with the rdpru instruction. */
#pragma once

#include "client/source/daemon/lease.h"

/* False also if no event of @lease could use it. */
bool pmg_rdpru_serves(const struct pmg_lease *lease, bool simulated);
