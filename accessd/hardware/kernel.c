#include "accessd/hardware/kernel.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "accessd/base.h"
#include "accessd/device.h"

/* Enough for every other CPU of WIRE_MAX_CPUS. */
#define LIST_SIZE (WIRE_MAX_CPUS * 3)

static ssize_t read_path(char *text, size_t size, const char *format, va_list args)
{
	char path[PATH_MAX];

	if (vsnprintf(path, sizeof(path), format, args) >= (int)sizeof(path))
		return -ENAMETOOLONG;
	return device_read_file(AT_FDCWD, path, text, size);
}

static int parse_cpus(struct wire_cpuset *cpus, char *text)
{
	while (isdigit((unsigned char)*text)) {
		unsigned long first = strtoul(text, &text, 10);
		unsigned long last = *text == '-' ? strtoul(text + 1, &text, 10) : first;
		for (; first <= last && first < WIRE_MAX_CPUS; first++)
			wire_cpuset_add(cpus, first);
		text += *text == ',';
	}
	return *text == '\n' || *text == '\0' ? 0 : -EINVAL;
}

int kernel_read_cpus(struct wire_cpuset *cpus, const char *format, ...)
{
	char text[LIST_SIZE];
	va_list args;

	*cpus = (struct wire_cpuset){ 0 };
	va_start(args, format);
	ssize_t length = read_path(text, sizeof(text), format, args);
	va_end(args);
	return length < 0 ? (int)length : parse_cpus(cpus, text);
}

long kernel_read_number(long fallback, const char *format, ...)
{
	char text[LIST_SIZE];
	va_list args;

	va_start(args, format);
	ssize_t length = read_path(text, sizeof(text), format, args);
	va_end(args);
	return length > 0 && isdigit((unsigned char)text[0]) ? strtol(text, NULL, 10) : fallback;
}

/* The text lasts until the next call, and is empty if the file cannot be read. */
static const char *text_of(const char *path)
{
	static char text[4 << 20];

	return device_read_file(AT_FDCWD, path, text, sizeof(text)) > 0 ? text : "";
}

static bool file_has(const char *path, const char *word)
{
	return strstr(text_of(path), word);
}

bool kernel_is_ram(uint64_t address, size_t size)
{
	for (const char *line = text_of("/proc/iomem"); line; line = strchr(line + 1, '\n')) {
		char *rest = NULL;
		uint64_t first = strtoull(line, &rest, 16);
		if (*rest != '-')
			return false;
		uint64_t last = strtoull(rest + 1, &rest, 16);
		if (!strncmp(rest, " : System RAM", 13) && address + size > first &&
		    address <= last)
			return true;
	}
	return false;
}

/* One look serves a sweep over all CPUs. */
bool kernel_resctrl_mounted(void)
{
	static uint64_t looked_ns;
	static bool mounted;

	if (now_ns() > looked_ns + MILLISECOND) {
		mounted = file_has("/proc/self/mounts", " resctrl ");
		looked_ns = now_ns();
	}
	return mounted;
}

bool kernel_watchdog_on(void)
{
	return file_has("/proc/sys/kernel/nmi_watchdog", "1");
}

enum fault kernel_write_fault(enum fault otherwise)
{
	if (file_has("/sys/kernel/security/lockdown", "[integrity]") ||
	    file_has("/sys/kernel/security/lockdown", "[confidentiality]"))
		return FAULT_LOCKDOWN;
	return file_has("/sys/module/msr/parameters/allow_writes", "off") ? FAULT_WRITES_OFF
									  : otherwise;
}
