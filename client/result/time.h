/* The rule of time: a rate is over the time in which any of its parts was being measured. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Something was measured for @length_ns, at some times from @first_ns to @last_ns. */
struct pmg_window {
	int64_t first_ns, last_ns, length_ns;
};

/*
 * The least time that can hold all of the windows. That is their union if they have no gaps, the
 * longest if they lie within the same bounds, and their sum if they follow each other. It reorders
 * them, and returns -1 if memory runs out.
 */
int64_t pmg_time_of_windows(struct pmg_window *windows, size_t n);
