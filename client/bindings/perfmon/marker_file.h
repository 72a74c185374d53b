/*
 * LIKWID's marker file. Its first line has the numbers of threads, regions and groups. Each region
 * then has a line "INDEX:TAG-GROUP". After those, each thread of each region has a line
 * "INDEX GROUP CPU CALLS SECONDS N VALUE...", with a value for each of the group's N rows.
 * Every region has as many such lines as the first line says, so a file that was cut off shows.
 * Those of threads that were not in the region have the CPU -1.
 * Numbers have a point, whatever locale the program has set.
 */
#pragma once

#include "client/bindings/perfmon/values.h"

/* A tag has one for each group that was counted in it. */
struct pmg_marked_region {
	char *tag;
	int group;
	size_t n_events;
	struct pmg_marked_thread {
		int cpu;
		uint64_t calls;
		double seconds;
		double *values;
	} * threads;
	size_t n_threads;
	struct pmg_values metrics; /* all zeros until they are asked for */
};

/* Starts as all zeros. */
struct pmg_marker_file {
	struct pmg_marked_region *regions;
	size_t n_regions;
	size_t n_groups;
	size_t most_threads; /* that a region may have, by the first line of a file that is read */
};

/* These give NULL if memory runs out. A thread gets room for the region's events. */
struct pmg_marked_region *pmg_marker_file_add(struct pmg_marker_file *file, const char *tag,
					      int group);
struct pmg_marked_thread *pmg_marked_region_add(struct pmg_marked_region *region, int cpu);

/* These return 0 or -errno, which is -EINVAL for a damaged file. Clear @file in either case. */
int pmg_marker_file_read(struct pmg_marker_file *file, const char *path);
int pmg_marker_file_write(const struct pmg_marker_file *file, const char *path);

void pmg_marker_file_clear(struct pmg_marker_file *file);
