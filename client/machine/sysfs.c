#include "client/machine/sysfs.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_CACHES 8

long pmg_number_in_file(const char *path, long otherwise)
{
	FILE *file = fopen(path, "re");
	char text[32] = "", *end;

	if (!file)
		return otherwise;
	bool has_text = fgets(text, sizeof(text), file);
	fclose(file);
	long number = strtol(text, &end, 10);
	return has_text && end != text ? number : otherwise;
}

size_t pmg_cache_figure(unsigned cpu, unsigned index, const char *file)
{
	char path[128];

	snprintf(path, sizeof(path), PMG_SYSFS_CPUS "/cpu%u/cache/index%u/%s", cpu, index, file);
	long number = pmg_number_in_file(path, 0);
	return number > 0 ? (size_t)number : 0;
}

/* Linux lists a level's data cache before that for instructions, and gives sizes in KiB. */
size_t pmg_cache_bytes(unsigned cpu, size_t level)
{
	for (unsigned index = 0; index < MAX_CACHES; index++)
		if (pmg_cache_figure(cpu, index, "level") == level)
			return pmg_cache_figure(cpu, index, "size") * 1024;
	return 0;
}
