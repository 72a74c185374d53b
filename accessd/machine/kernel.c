#include "accessd/machine/kernel.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>

#include "accessd/device.h"

/* The file that was read last. */
static char contents[4 << 20];

char *kernel_text(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, format);
	bool fits = vsnprintf(path, sizeof(path), format, args) < (int)sizeof(path);
	va_end(args);
	ssize_t length = -ENAMETOOLONG;
	if (fits)
		length = device_read_file(AT_FDCWD, path, contents, sizeof(contents));
	if (length >= 0)
		return contents;
	errno = -length;
	return NULL;
}

int parse_cpus(struct wire_cpuset *cpus, char *text)
{
	*cpus = (struct wire_cpuset){ 0 };
	if (!text)
		return -errno;
	while (isdigit((unsigned char)*text)) {
		unsigned long first = strtoul(text, &text, 10);
		unsigned long last = *text == '-' ? strtoul(text + 1, &text, 10) : first;
		for (; first <= last && first < WIRE_MAX_CPUS; first++)
			wire_cpuset_add(cpus, first);
		if (*text == ',')
			text++;
	}
	return *text == '\n' || *text == '\0' ? 0 : -EINVAL;
}

long parse_count(const char *text, long fallback)
{
	return text && isdigit((unsigned char)text[0]) ? strtol(text, NULL, 10) : fallback;
}

/* To a reader without CAP_SYS_ADMIN, every range is from 0 to 0. */
enum fault kernel_owns_memory(uint64_t address, size_t size)
{
	char *rest = kernel_text("/proc/iomem");
	bool ram_seen = false;

	for (char *line; (line = strsep(&rest, "\n"));) {
		uint64_t first = strtoull(line, &line, 16);
		uint64_t last = *line == '-' ? strtoull(line + 1, &line, 16) : 0;
		if (!last || strncmp(line, " : System RAM", 13) != 0)
			continue;
		if (address + size > first && address <= last)
			return FAULT_BAD_TABLE;
		ram_seen = true;
	}
	return ram_seen ? FAULT_NONE : FAULT_NO_IOMEM;
}

static enum fault look_for_resctrl(void)
{
	const char *mounts = kernel_text("/proc/self/mounts");

	if (!mounts)
		return FAULT_NO_MOUNTS;
	return strstr(mounts, " resctrl ") ? FAULT_RESCTRL : FAULT_NONE;
}

/* One look at the mounts serves a sweep over all CPUs. */
enum fault kernel_owns_unit(const struct pmg_unit *unit)
{
	static uint64_t looked_ns;
	static enum fault fault;

	if (!unit->rmids.count)
		return FAULT_NONE;
	if (now_ns() > looked_ns + MILLISECOND) {
		fault = look_for_resctrl();
		looked_ns = now_ns();
	}
	return fault;
}

/* The lines of the CPUs come first. The line of interrupts after them may be too long to fit. */
char *kernel_cpu_times(void)
{
	ssize_t length = device_read_file(AT_FDCWD, "/proc/stat", contents, sizeof(contents));

	return length >= 0 || length == -EFBIG ? contents : NULL;
}

/* This reads four numbers for each of hundreds of CPUs, and strtoull() is too slow for that. */
static uint64_t take_number(char **text)
{
	uint64_t number = 0;
	char *at = *text;

	while (*at == ' ')
		at++;
	for (; *at >= '0' && *at <= '9'; at++)
		number = 10 * number + (*at - '0');
	*text = at;
	return number;
}

/* A line is "cpuN user nice system idle ...", in clock ticks. That of the sum has no N. */
bool parse_next_busy(struct wire_busy *busy, char **text)
{
	static uint64_t tick_ns;

	if (!tick_ns)
		tick_ns = SECOND / sysconf(_SC_CLK_TCK);
	while (!strncmp(*text, "cpu", 3)) {
		char *line = *text + 3, *end = strchrnul(line, '\n');
		*text = *end ? end + 1 : end;
		if (*line == ' ')
			continue;
		*busy = (struct wire_busy){ .cpu = take_number(&line) };
		for (int column = 0; column < 3; column++)
			busy->busy_ns += tick_ns * take_number(&line);
		return true;
	}
	return false;
}

bool kernel_watchdog_on(void)
{
	return parse_count(kernel_text("/proc/sys/kernel/nmi_watchdog"), 0);
}

enum fault kernel_write_fault(enum fault otherwise)
{
	const char *text = kernel_text("/sys/kernel/security/lockdown") ?: "";

	if (strstr(text, "[integrity]") || strstr(text, "[confidentiality]"))
		return FAULT_LOCKDOWN;
	text = kernel_text("/sys/module/msr/parameters/allow_writes") ?: "";
	return strstr(text, "off") ? FAULT_WRITES_OFF : otherwise;
}
