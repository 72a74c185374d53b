/*
 * perf_event_open() for hardware events, as far as RDPMC needs it: the host's own would let the
 * instruction reach the host's counters. It is refused, as on Debian, unless $PMUSIM_PERF is set.
 */
#include "tests/sim/mounted/preload/perf.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/sim/mounted/preload/signals.h"
#include "tests/sim/sim.h"

#define PAGE_NAME "pmusim-perf-event"

/* A child of fork does not inherit the mapping of a real event. */
static _Atomic pid_t opener;

bool perf_event_mapped(void)
{
	int fd = opener && opener == getpid() ? open("/proc/self/maps", O_RDONLY | O_CLOEXEC) : -1;
	char lines[4096];
	bool found = false;

	if (fd < 0)
		return false;
	for (ssize_t n; !found && (n = read(fd, lines, sizeof(lines))) > 0;)
		found = memmem(lines, n, PAGE_NAME, strlen(PAGE_NAME));
	close(fd);
	return found;
}

static struct sim *attached;

static void attach(void)
{
	sim_attach(NULL, &attached);
}

/* NULL if there is none. */
static struct sim *attached_machine(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, attach);
	return attached;
}

/* As its digit. */
static char rdpmc_switch(void)
{
	struct sim *machine = attached_machine();
	char text[8];

	if (!machine || sim_file_read(machine, SIM_RDPMC_SWITCH, text, sizeof(text)) <= 0)
		return '0';
	return text[0];
}

static long open_event(void)
{
	if (!getenv("PMUSIM_PERF"))
		return -EACCES;
	struct perf_event_mmap_page page = { .cap_user_rdpmc = rdpmc_switch() != '0' };
	int fd = memfd_create(PAGE_NAME, MFD_CLOEXEC);

	if (fd < 0 || write(fd, &page, sizeof(page)) < 0)
		return -errno;
	opener = getpid();
	return fd;
}

/* Signal handlers come here too, so libc's function cannot be looked up. */
static long enter_kernel(long number, const long arguments[6])
{
	register long fourth __asm__("r10") = arguments[3];
	register long fifth __asm__("r8") = arguments[4];
	register long sixth __asm__("r9") = arguments[5];

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
			   "r"(fifth), "r"(sixth)
			 : "rcx", "r11", "memory");
	return number;
}

/*
 * The kernel looks at a CPU's released counters whenever a process that may use rdpmc comes to it.
 * A mapping also reaches the CPU that the process left before, if that has been idle since.
 */
static void note_move(int from, int to)
{
	static pid_t mover;
	static int left_before;
	struct sim *machine = attached_machine();
	bool mapped = perf_event_mapped();

	if (!machine)
		return;
	if (mapped || rdpmc_switch() == '2')
		sim_run_mapped(machine, to);
	if (mapped && mover == getpid())
		sim_run_mapped(machine, left_before);
	if (from != to) {
		mover = getpid();
		left_before = from;
	}
}

EXPORT int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *set)
{
	int from = sched_getcpu();
	long result = enter_kernel(SYS_sched_setaffinity, (long[6]){ pid, (long)size, (long)set });

	if (result < 0) {
		errno = (int)-result;
		return -1;
	}
	note_move(from, sched_getcpu());
	return 0;
}

EXPORT long syscall(long number, ...)
{
	long arguments[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		arguments[i] = va_arg(list, long);
	va_end(list);

	const struct perf_event_attr *attr = (const void *)arguments[0];
	bool ours = number == SYS_perf_event_open && attr && attr->type == PERF_TYPE_HARDWARE;
	long result = ours ? open_event() : enter_kernel(number, arguments);
	if (result >= 0 || result < -4095)
		return result;
	errno = (int)-result;
	return -1;
}
