/* Shorthand for the tables of Intel's uncores. */
#pragma once

#include "tests/sim/model/rows.h"

/* clang-format off */
#define EVENT_BITS UINT64_C(0xff84ffff)

#define MSRS(box, first_control, first_counter) \
	.box_control = (box), .control = (first_control), .control_step = 1, \
	.counter = (first_counter), .counter_step = 1

#define PCI(unit, table, box, first_control, step, first_counter) \
	.name = #unit, .instances = COUNT(table), .places = (table), .shares_traffic = true, \
	.box_control = (box), .control = (first_control), .control_step = (step), \
	.counter = (first_counter), .counter_step = 8, .counters = 4, .width = 48, \
	.events = unit##_events

#define ENERGY(unit, msr, shift) \
	.name = #unit, .instances = 1, .fixed_counter = (msr), .width = 32, \
	.events = unit##_events, .energy_shift = (shift)
/* clang-format on */
