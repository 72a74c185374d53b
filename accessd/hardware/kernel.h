/* The kernel's small text files. */
#pragma once

#include "accessd/base.h"
#include "accessd/hardware/fault.h"

/* Reads a list such as "0-3,8". Returns 0 or -errno. */
PRINTF(2) int kernel_read_cpus(struct wire_cpuset *cpus, const char *format, ...);

/* The number that a file starts with, or @fallback. */
PRINTF(2) long kernel_read_number(long fallback, const char *format, ...);

bool kernel_is_ram(uint64_t address, size_t size);
bool kernel_resctrl_mounted(void);
bool kernel_watchdog_on(void);
/* The setting that forbids writes, or @otherwise. Only root can see allow_writes. */
enum fault kernel_write_fault(enum fault otherwise);
