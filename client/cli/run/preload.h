/* -m: serves the markers of a program that was linked with LIKWID's own library. */
#pragma once

/*
 * If a word of @command names such a program, puts our markers into $LD_PRELOAD, where the command
 * inherits them. Call it before the fork.
 */
void preload_for_likwid(char *const *command);
