/* Sets of numbers, written as ranges. */
#pragma once

#include <stddef.h>

/* "0-3,8", to be freed. The numbers may come in any order. NULL if memory runs out. */
char *pmg_format_ranges(const unsigned *numbers, size_t n);
