/*
 * How a thread learns that it lost its CPU inside a system call. Linux used to clear the pointer of
 * rseq then too; from 6.19 on it may do so only for a thread that it interrupted in user mode. What
 * a kernel does is tried, since its version says little about backports.
 */
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/marker/runtime.h"

/* An interrupt can clear the pointer by chance, but hardly each time. */
#define TRIES 4

static const uint32_t never_changes;

/* Not through libc, where the thread could be cancelled. */
static void sleep_briefly(void)
{
	syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = 20000 }, NULL);
}

static bool rseq_sees_sleep(struct thread *thread)
{
	for (int i = 0; i < TRIES; i++) {
		thread->rseq->critical_section = thread->armed;
		sleep_briefly();
		if (thread->rseq->critical_section)
			return false;
	}
	return true;
}

static bool rseq_is_enough(struct thread *thread)
{
	static int verdict; /* for the process; 0 until a thread has tried */
	int known = __atomic_load_n(&verdict, __ATOMIC_RELAXED);

	if (!known) {
		known = rseq_sees_sleep(thread) ? 1 : -1;
		__atomic_store_n(&verdict, known, __ATOMIC_RELAXED);
	}
	return known > 0;
}

/*
 * The kernel advances the sequence word of an event's page whenever it gives the thread a CPU. A
 * software event takes no counter and leaves the PMU's controls alone.
 */
static struct perf_event_mmap_page *map_event(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER0,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return NULL;
	void *page = mmap(NULL, (size_t)sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, fd, 0);
	close(fd);
	return page == MAP_FAILED ? NULL : page;
}

static bool changes_in_sleep(const volatile uint32_t *word)
{
	uint32_t before = *word;

	for (int i = 0; i < TRIES && *word == before; i++)
		sleep_briefly();
	return *word != before;
}

void pmg_switches_watch(struct thread *thread)
{
	thread->switches = &never_changes;
	if (thread->rseq == &thread->stand_in)
		return;
	thread->sees_all_switches = rseq_is_enough(thread);
	if (thread->sees_all_switches)
		return;

	thread->event = map_event();
	if (thread->event && changes_in_sleep(&thread->event->lock)) {
		thread->switches = &thread->event->lock;
		thread->sees_all_switches = true;
	}
}

void pmg_switches_unwatch(struct thread *thread)
{
	if (thread->event)
		munmap(thread->event, (size_t)sysconf(_SC_PAGESIZE));
}

uint64_t pmg_switches_count(const struct thread *thread, struct place *place)
{
	struct rusage usage;

	if (!place->asks_for_switches)
		return *thread->switches;
	if (getrusage(RUSAGE_THREAD, &usage) == 0)
		return (uint64_t)(usage.ru_nvcsw + usage.ru_nivcsw);
	place->kernel_refused = true;
	return 0;
}
