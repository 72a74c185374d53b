/* The floor: read seven counters twice and store the values, with no fence, sum or check. */
#include <stdint.h>

#include "tests/bench/markers/subject.h"

/* In assembly, so that no compiler adds to its four instructions for each reading. */
#define READ_ALL(values)                                                                   \
	__asm__ volatile(                                                                  \
		".set .Lat, 0\n"                                                           \
		".irp index, 0, 1, 2, 3, 0x40000000, 0x40000001, 0x40000002\n"             \
		"mov $\\index, %%ecx; rdpmc; mov %%eax, .Lat(%0); mov %%edx, .Lat+4(%0)\n" \
		".set .Lat, .Lat+8\n"                                                      \
		".endr"                                                                    \
		:                                                                          \
		: "r"(values)                                                              \
		: "eax", "ecx", "edx", "memory")

void subject_open(void)
{
}

void subject_close(void)
{
}

void *subject_prepare(char *name)
{
	static uint64_t values[7];

	(void)name;
	return values;
}

void subject_step(void *region)
{
	step_start();
#ifdef __x86_64__
	READ_ALL(region);
	READ_ALL(region);
#else
	(void)region;
#endif
	step_stop();
}
