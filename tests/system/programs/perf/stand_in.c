/*
 * A preloaded stand-in for the hardware events of perf_event_open(). Each is carried by a real
 * page-faults event, so the kernel still decides whose events count and from when. A fault is
 * worth 1,000 instructions, 2,000 cycles, or 10 of any other event.
 *
 *   STAND_IN_ERRNO    refuses them with this error
 *   STAND_IN_PERCENT  they have a counter for this share of the time
 *   STAND_IN_RDPMC    their pages allow rdpmc, and read() of a mapped one fails
 *   STAND_IN_HYBRID   sysfs has two kinds of core, whose PMUs are of the types 4 and 10
 *   STAND_IN_LOG      prints each as "open TYPE CONFIG LEADER", where LEADER is a descriptor
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define MAX_FDS 1024
#define NO_COUNTER 0x1000 /* from this index on, rdpmc faults on every CPU */
#define OFFSET 1000000000 /* so that the counter itself is negative, as the kernel leaves it */

static struct {
	uint64_t weight;
	int is_mapped;
} events[MAX_FDS];

static long kernel(long number, long a, long b, long c, long d, long e, long f)
{
	long (*next)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");

	return next(number, a, b, c, d, e, f);
}

static long setting(const char *name, long otherwise)
{
	const char *text = getenv(name);

	return text ? strtol(text, NULL, 10) : otherwise;
}

static long open_event(struct perf_event_attr attr, const long *arguments)
{
	struct perf_event_attr asked = attr;
	int is_generic = attr.type == PERF_TYPE_HARDWARE;

	if ((errno = (int)setting("STAND_IN_ERRNO", 0)))
		return -1;
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	long fd = kernel(SYS_perf_event_open, (long)&attr, arguments[1], arguments[2], arguments[3],
			 arguments[4], 0);
	if (fd < 0 || fd >= MAX_FDS)
		return -1;
	uint32_t event = (uint32_t)asked.config; /* the upper half chooses a PMU */
	events[fd].weight = is_generic && event == PERF_COUNT_HW_INSTRUCTIONS ? 1000
			    : is_generic && event == PERF_COUNT_HW_CPU_CYCLES ? 2000
									      : 10;
	if (setting("STAND_IN_LOG", 0))
		dprintf(STDERR_FILENO, "open %u %llx %ld\n", asked.type, asked.config,
			(int)arguments[3] < 0 ? fd : (int)arguments[3]);
	return fd;
}

long syscall(long number, ...)
{
	long a[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(list, long);
	va_end(list);

	const struct perf_event_attr *attr = (const void *)a[0];
	if (number == SYS_perf_event_open && attr->type != PERF_TYPE_SOFTWARE)
		return open_event(*attr, a);
	return kernel(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

FILE *fopen64(const char *path, const char *mode)
{
	FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen64");
	char *type = strstr(path, "/cpu_core/type")   ? "4"
		     : strstr(path, "/cpu_atom/type") ? "10"
						      : NULL;

	return type && setting("STAND_IN_HYBRID", 0) ? fmemopen(type, strlen(type), "r")
						     : next(path, mode);
}

static int is_event(int fd)
{
	return fd >= 0 && fd < MAX_FDS && events[fd].weight;
}

ssize_t read(int fd, void *buffer, size_t size)
{
	ssize_t n = kernel(SYS_read, fd, (long)buffer, (long)size, 0, 0, 0);
	uint64_t *values = buffer, percent = setting("STAND_IN_PERCENT", 100);

	if (n < 0 || !is_event(fd))
		return n;
	values[0] = values[0] * events[fd].weight * percent / 100;
	values[2] = values[2] * percent / 100;
	return events[fd].is_mapped ? -1 : n;
}

int close(int fd)
{
	if (is_event(fd))
		events[fd].weight = events[fd].is_mapped = 0;
	return (int)kernel(SYS_close, fd, 0, 0, 0, 0, 0);
}

static void on_rdpmc(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	int fd = (int)registers[REG_RCX] - NO_COUNTER;
	uint64_t values[4];

	if (!is_event(fd) || kernel(SYS_read, fd, (long)values, sizeof(values), 0, 0, 0) < 0)
		abort();
	uint64_t counter = values[0] * events[fd].weight - OFFSET;
	registers[REG_RAX] = (uint32_t)counter;
	registers[REG_RDX] = (uint16_t)(counter >> 32);
	registers[REG_RIP] += 2;
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	if (!is_event(fd) || !setting("STAND_IN_RDPMC", 0))
		return (void *)kernel(SYS_mmap, (long)address, (long)size, protection, flags, fd,
				      offset);

	struct sigaction action = { .sa_sigaction = on_rdpmc, .sa_flags = SA_SIGINFO };
	struct perf_event_mmap_page *page =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGILL, &action, NULL);
	page->cap_user_rdpmc = events[fd].is_mapped = 1;
	page->index = NO_COUNTER + fd + 1;
	page->pmc_width = 48;
	page->offset = OFFSET;
	return page;
}
