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

/* Events that several of Intel's cores have. */
/* clang-format off */
#define LOAD_EVENTS \
	{ WITH_BITS(0x02d1), SIM_L2_HIT_LOADS },	/* retired loads, by where they hit */ \
	{ WITH_BITS(0x04d1), SIM_L3_HIT_LOADS }, \
	{ WITH_BITS(0x20d1), SIM_L3_MISS_LOADS }, \
	{ 0x08d1, WHOLE, SIM_L2_HIT_LOADS },		/* those that miss L1 */ \
	{ 0x08d1, WHOLE, SIM_L3_HIT_LOADS }, \
	{ 0x08d1, WHOLE, SIM_L3_MISS_LOADS }, \
	{ 0x10d1, WHOLE, SIM_L3_HIT_LOADS },		/* those that miss L2 */ \
	{ 0x10d1, WHOLE, SIM_L3_MISS_LOADS }

/* UOPS_EXECUTED with a counter mask: the cycles in which at least so many did. */
#define EXECUTED(event) \
	{ 0x1000000 | (event), WHOLE, SIM_ONE_UOP_CYCLES }, \
	{ 0x1000000 | (event), WHOLE, SIM_TWO_UOP_CYCLES }, \
	{ 0x1000000 | (event), WHOLE, SIM_MORE_UOP_CYCLES }, \
	{ 0x2000000 | (event), WHOLE, SIM_TWO_UOP_CYCLES }, \
	{ 0x2000000 | (event), WHOLE, SIM_MORE_UOP_CYCLES }, \
	{ 0x3000000 | (event), WHOLE, SIM_MORE_UOP_CYCLES }

#define FP_ARITH_EVENTS \
	{ WITH_BITS(0x01c7), SIM_SCALAR_DP }, \
	{ WITH_BITS(0x02c7), SIM_SCALAR_SP }, \
	{ WITH_BITS(0x04c7), SIM_128_DP }, \
	{ WITH_BITS(0x08c7), SIM_128_SP }, \
	{ WITH_BITS(0x10c7), SIM_256_DP }, \
	{ WITH_BITS(0x20c7), SIM_256_SP }
/* clang-format on */
