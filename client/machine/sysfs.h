/* What this host's kernel says of it, where the daemon's description has nothing. */
#pragma once

#include <stddef.h>

#define PMG_SYSFS_CPUS "/sys/devices/system/cpu"

/* The number in a file of /proc or /sys, or @otherwise. */
long pmg_number_in_file(const char *path, long otherwise);
/* The size of the data cache of @level that this host's @cpu uses; 0 if it is not known. */
size_t pmg_cache_bytes(unsigned cpu, size_t level);
