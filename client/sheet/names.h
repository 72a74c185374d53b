/* LIKWID's names for CPUs and events. */
#pragma once

#include "client/events/event.h"

/* What LIKWID calls the CPU, at length and as the folder of its groups. */
const char *sheet_cpu_type(const struct pmg_model *model);
const char *sheet_cpu_short_name(const struct pmg_model *model);

/* How many memory channels LIKWID lists, whether or not a chip has them. */
unsigned sheet_channels(const struct pmg_model *model);

#define SHEET_NAME_SIZE (PMG_MAX_EVENT_TEXT + 1)
/* Writes LIKWID's spelling of an event, if it has one, and otherwise @name. */
void sheet_event_name(const struct pmg_model *model, const char *name, char out[SHEET_NAME_SIZE]);
