/* Shorthand for the tables. */
#pragma once

#include "tests/sim/model/model.h"

/* Masks: the whole encoding; the event and umask; the event alone. */
#define WHOLE UINT64_MAX
#define UMASK 0xffff
#define EVENT 0xff

/* Any umask that has these bits, for events whose umask bits add up. */
#define WITH_BITS(encoding) (encoding), ~UINT64_C(0xff00) | (encoding)

#define BITS(high, low) (LOW_BITS((high) + 1) & ~LOW_BITS(low))
