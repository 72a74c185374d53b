/* What this host's kernel says of it, where the daemon's description has nothing. */
#pragma once

#include <stddef.h>

#define PMG_SYSFS_CPUS "/sys/devices/system/cpu"

/* The number in a file of /proc or /sys, or @otherwise. */
long pmg_number_in_file(const char *path, long otherwise);
/* The number in one of Linux's files on the @index-th cache of @cpu; 0 if there is none. */
size_t pmg_cache_figure(unsigned cpu, unsigned index, const char *file);
/* The size of the data cache of @level that this host's @cpu uses; 0 if it is not known. */
size_t pmg_cache_bytes(unsigned cpu, size_t level);
