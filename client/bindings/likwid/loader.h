/* The way from liblikwid into libpmugate-perfmon.so. */
#pragma once

#include <stddef.h>

#include "client/bindings/perfmon/perfmon.h"

/* Takes the lock, and gives the calls; or NULL if they cannot be loaded. Leave in either case. */
const struct pmg_perfmon *pmg_perfmon_enter(void);
void pmg_perfmon_leave(void);

/* The markers tell these, so that the sets can follow their groups. */
void pmg_note_markers_on(void);
void pmg_note_marker_switch(void);

/* Programs count on perfmon_init() to make the init calls of the topology and the timer. */
void pmg_init_machine_and_timer(void);

/* These define a call of perfmon.h's lists. */
#define PMG_FORWARD(type, name, parameters, arguments)                                        \
	type name parameters                                                                  \
	{                                                                                     \
		const struct pmg_perfmon *calls = pmg_perfmon_enter();                        \
		type result = _Generic(result, int : -ELIBACC, double : NAN, default : NULL); \
                                                                                              \
		if (calls)                                                                    \
			result = calls->name arguments;                                       \
		pmg_perfmon_leave();                                                          \
		return result;                                                                \
	}

#define PMG_FORWARD_VOID(type, name, parameters, arguments)            \
	type name parameters                                           \
	{                                                              \
		const struct pmg_perfmon *calls = pmg_perfmon_enter(); \
                                                                       \
		if (calls)                                             \
			calls->name arguments;                         \
		pmg_perfmon_leave();                                   \
	}
