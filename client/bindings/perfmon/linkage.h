/* How the program came by liblikwid, as the lists of needed libraries in its files tell. */
#pragma once

#include <stdbool.h>

/* False if it was loaded with dlopen() alone. */
bool pmg_likwid_is_linked(void);

/* Whether some file was linked with LIKWID's own library of that release or a later one. */
bool pmg_likwid_is_at_least(long major, long minor);
