/* Between ticks and seconds. liblikwid's timer shares this, so it needs libc alone. */
#pragma once

#include "client/marker/area.h"

/*
 * pmg_ticks() and pmg_clock_ns() at one moment. Two such moments give the length of a tick. It is
 * the closest of a few tries, since we may lose the CPU between the two clocks.
 */
static inline void pmg_clocks_read(uint64_t *ticks, uint64_t *ns)
{
	uint64_t closest = UINT64_MAX;

	*ticks = 0;
	*ns = 0;
	for (int tries = 0; tries < 3; tries++) {
		uint64_t before = pmg_ticks(), now = pmg_clock_ns(), gap = pmg_ticks() - before;
		if (gap >= closest)
			continue;
		closest = gap;
		*ticks = before + gap / 2;
		*ns = now;
	}
}
