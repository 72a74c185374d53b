/* One way to mark a region. Each is linked with main.c into a program of its own. */
#pragma once

#include "tests/bench/step.h"

void subject_open(void);
void subject_close(void);

/* Runs a pair that is not counted, and returns what subject_step() needs to run another. */
void *subject_prepare(char *name);
/* One start and one stop, between step_start() and step_stop(). */
void subject_step(void *region);
