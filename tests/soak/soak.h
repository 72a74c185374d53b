/* Many clients and unkind neighbours on one simulated machine, for tests/system/test_soak.py. */
#pragma once

#include "accessd/protocol.h"
#include "tests/sim/sim.h"

extern struct sim *sim;

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
#define CHECK(condition) \
	((condition) ? (void)0 : fail("%s:%d: not true: %s", __FILE__, __LINE__, #condition))

unsigned below(unsigned limit);
#define PICK(array) ((array)[below(PMG_COUNT(array))])

/* Counts an outcome for the report. */
void note(const char *outcome);

/* clients.c. The machine must stand still during these. */

/* Some clients act at once. Returns how many: at least one, and at most @limit. */
unsigned clients_act(unsigned limit);
void clients_leave(void);

/* outsiders.c. The daemon must be idle: no tool can share a register at the same instant. */

void outsiders_act(void);
/* Once no lease is left: checks that their changes still stand, and undoes them. */
void outsiders_leave(void);
