/* One event as perf_event_open() takes it. The marker runtime shares this: libc alone. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* It is part of the marker area. */
struct pmg_perf_code {
	uint64_t config, config1;
	uint32_t type;
	uint8_t user, kernel;
	uint8_t leads;	  /* the kernel takes it only as the first of its group */
	uint8_t no_rdpmc; /* its counter does not hold its count */
};

/* What read() gives. The times advance only while a counted thread has a CPU. */
struct pmg_perf_reading {
	uint64_t count, enabled_ns, running_ns, id;
};

static inline struct perf_event_attr pmg_perf_attr(const struct pmg_perf_code *code)
{
	return (struct perf_event_attr){
		.type = code->type,
		.size = PERF_ATTR_SIZE_VER1,
		.config = code->config,
		.config1 = code->config1,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			       PERF_FORMAT_ID,
		.exclude_user = !code->user,
		.exclude_kernel = !code->kernel,
		.exclude_hv = 1,
	};
}

/* On whichever CPU the thread runs. @leader is -1 for a new group. */
static inline int pmg_perf_event_open(struct perf_event_attr *attr, pid_t thread, int leader)
{
	return (int)syscall(SYS_perf_event_open, attr, thread, -1, leader, PERF_FLAG_FD_CLOEXEC);
}

static inline bool pmg_perf_event_read(int fd, struct pmg_perf_reading *reading)
{
	return read(fd, reading, sizeof(*reading)) == sizeof(*reading);
}
