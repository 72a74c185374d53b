/* A thread's state, and how it learns its CPU and that it was interrupted. */
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/marker/runtime.h"

static struct thread newcomer;
__thread struct thread *pmg_self = &newcomer;

static pthread_once_t key_made = PTHREAD_ONCE_INIT;
static pthread_key_t at_exit;

#ifdef __x86_64__
#define SYSCALL_RSEQ 334
#define RSEQ_SIGNATURE 0x53053053

/* From glibc 2.35 on. */
extern const ptrdiff_t __rseq_offset __attribute__((weak, visibility("default")));
extern const unsigned __rseq_size __attribute__((weak, visibility("default")));

/* It is empty, so it never aborts; the kernel still wants the signature before its handler. */
static const uint32_t handler[2] = { RSEQ_SIGNATURE };
static const struct {
	_Alignas(32) uint32_t version;
	uint32_t flags;
	const void *start;
	uint64_t length;
	const void *abort;
} critical_section = { .start = handler, .abort = &handler[1] };

/* Where glibc has not registered the thread we do, since Linux has had rseq from 4.18. */
static void find_rseq(struct thread *thread)
{
	static __thread struct rseq_area own __attribute__((tls_model("initial-exec")));
	char *thread_pointer;

	__asm__("mov %%fs:0, %0" : "=r"(thread_pointer));
	struct rseq_area *glibcs = &__rseq_size && __rseq_size
					   ? (struct rseq_area *)(thread_pointer + __rseq_offset)
					   : NULL;
	if (glibcs && (int32_t)glibcs->cpu_id >= 0)
		thread->rseq = glibcs;
	else if (syscall(SYSCALL_RSEQ, &own, sizeof(own), 0, RSEQ_SIGNATURE) == 0 || errno == EBUSY)
		thread->rseq = &own; /* EBUSY: this very area, from before a fork */
	thread->armed = (uintptr_t)&critical_section;
}
#else
static void find_rseq(struct thread *thread)
{
	thread->armed = 1;
}
#endif

void pmg_thread_refresh(struct thread *thread)
{
	if (thread->rseq == &thread->stand_in && !thread->has_perf_events)
		thread->stand_in.cpu_id = (uint32_t)sched_getcpu() % PMG_TURN;
}

static void free_thread(void *state)
{
	struct thread *thread = state;

	pmg_self = &newcomer;
	for (struct place *place = thread->all, *next; place; place = next) {
		next = place->next_of_thread;
		free(place);
	}
	munmap(thread, sizeof(*thread));
}

/* A region that stays open must not keep its socket's totals running for the other threads. */
static void on_thread_exit(void *state)
{
	for (struct place *place = ((struct thread *)state)->all; place;
	     place = place->next_of_thread)
		if (place->record->open)
			pmg_remote_abandon(pmg_area(), place);
	pmg_switches_unwatch(state); /* not after a fork, which does not copy the mapping */
	pmg_perf_source_close(true);
	free_thread(state);
}

static void make_key(void)
{
	pthread_key_create(&at_exit, on_thread_exit);
}

/* A thread can give that up (CR4.TSD). Then rdtsc, rdpru and even clock_gettime() fault. */
static bool may_read_tsc(void)
{
	int mode = PR_TSC_ENABLE;

	prctl(PR_GET_TSC, &mode, 0, 0, 0);
	return mode == PR_TSC_ENABLE;
}

struct thread *pmg_thread(struct pmg_area *area)
{
	if (pmg_self != &newcomer)
		return pmg_self;
	if (!may_read_tsc())
		return NULL;

	/* Mapped, so that only the pages of the table that are used take memory. */
	struct thread *thread = mmap(NULL, sizeof(*thread), PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (thread == MAP_FAILED)
		return NULL;
	thread->rseq = &thread->stand_in;
	thread->turn = &area->turn;
	thread->number = __atomic_fetch_add(&area->n_threads, 1, __ATOMIC_RELAXED);
	thread->has_perf_events = area->path == PMG_PATH_THREAD;
	if (!thread->has_perf_events)
		find_rseq(thread);
	pmg_switches_watch(thread);

	pthread_once(&key_made, make_key);
	pthread_setspecific(at_exit, thread);
	return pmg_self = thread;
}

void pmg_thread_forget(void)
{
	if (pmg_self == &newcomer)
		return;
	pthread_setspecific(at_exit, NULL);
	pmg_perf_source_close(false);
	free_thread(pmg_self);
}
