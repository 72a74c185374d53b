/* The kernel's small text files. */
#pragma once

#include "accessd/machine/fault.h"

/* The file of that path, until the next call; or NULL, with errno set. */
PRINTF(1) char *kernel_text(const char *format, ...);

/* These take what that returns: a list such as "0-3,8", for which the result is 0 or -errno; */
int parse_cpus(struct wire_cpuset *cpus, char *text);
/* and a text that starts with a number. */
long parse_count(const char *text, long fallback);

/* The start of /proc/stat, as kernel_text() gives a file. */
char *kernel_cpu_times(void);
/* Takes the next CPU's line off that text. Returns false if none is left. */
bool parse_next_busy(struct wire_busy *busy, char **text);

/* Why these addresses, or all registers of a unit, are the kernel's; FAULT_NONE only if they are
 * not. */
enum fault kernel_owns_memory(uint64_t address, size_t size);
enum fault kernel_owns_unit(const struct pmg_unit *unit);

bool kernel_watchdog_on(void);
/* The setting that forbids writes, or @otherwise. Only root can see allow_writes. */
enum fault kernel_write_fault(enum fault otherwise);
