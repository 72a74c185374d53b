/* The monotonic clock. The marker runtime shares this, so it needs libc alone. */
#pragma once

#include <stdint.h>
#include <time.h>

#define PMG_UNKNOWN_TIME UINT64_MAX

static inline uint64_t pmg_clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline double pmg_clock_seconds(void)
{
	return (double)pmg_clock_ns() / 1e9;
}

/* Since 1970. */
static inline double pmg_wall_clock_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
