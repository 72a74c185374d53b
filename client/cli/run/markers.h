#pragma once

#include <stdbool.h>

/*
 * Whether a word of @command names a program that is linked with the marker library. So it sees
 * through launchers such as numactl, but not into a script or a shared library.
 */
bool markers_are_linked(char *const *command);
