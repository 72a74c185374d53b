/* -m: serves the markers of a program that was linked with LIKWID's own library. */
#pragma once

#include <stdbool.h>

/*
 * If a word of @command names such a program, or with @in_scripts any script, puts our library into
 * $LD_PRELOAD, where the command inherits it. Call it before the fork.
 */
void preload_for_likwid(char *const *command, bool in_scripts);
