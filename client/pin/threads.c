/* Stands in for pthread_create(), so that a thread is on its CPU before its own code runs. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "accessd/protocol.h"
#include "client/pin/pin.h"
#include "client/pin/settings.h"

/* It is on the creator's stack, until the new thread sets @copied. */
struct launch {
	void *(*routine)(void *);
	void *argument;
	struct pin_ticket ticket;
	int copied;
};

static __typeof__(pthread_create) *create;

static __attribute__((constructor)) void find_create(void)
{
	create = dlsym(RTLD_NEXT, "pthread_create");
}

static void *start_thread(void *data)
{
	struct launch *shared = data;
	struct launch launch = *shared;

	pin_settle(launch.ticket);
	if (launch.ticket.kind == PIN_SERVICE)
		pin_mark_service();
	__atomic_store_n(&shared->copied, 1, __ATOMIC_RELEASE);
	syscall(SYS_futex, &shared->copied, FUTEX_WAKE_PRIVATE, 1);
	return launch.routine(launch.argument);
}

/* Attributes without an affinity give a set with every bit. */
static bool has_affinity(const pthread_attr_t *attributes)
{
	cpu_set_t set[WIRE_MAX_CPUS / CPU_SETSIZE];

	return attributes && (pthread_attr_getaffinity_np(attributes, sizeof(set), set) != 0 ||
			      CPU_COUNT_S(sizeof(set), set) != WIRE_MAX_CPUS);
}

PIN_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			      void *(*routine)(void *), void *argument)
{
	if (!create)
		find_create();
	if (!pin_n_positions())
		return create(thread, attributes, routine, argument);

	enum pin_kind kind = pin_kind_of(routine, attributes);
	if (has_affinity(attributes))
		return create(thread, attributes, routine, argument);
	if (kind != PIN_SERVICE)
		pin_main_thread();

	int saved_errno = errno;
	struct launch launch = { routine, argument, pin_take(kind) };
	int error = create(thread, attributes, start_thread, &launch);
	if (error)
		pin_give_back(launch.ticket);
	/* The thread starts on our CPU, and while we sleep it can leave at once. */
	while (!error && !__atomic_load_n(&launch.copied, __ATOMIC_ACQUIRE))
		syscall(SYS_futex, &launch.copied, FUTEX_WAIT_PRIVATE, 0, NULL);
	errno = saved_errno;
	return error;
}

PIN_EXPORT int omp_get_num_procs(void);
PIN_EXPORT int omp_get_num_procs_(void);

/* Programs size their teams by this, and libgomp would count the one CPU of the caller. */
int omp_get_num_procs(void)
{
	int (*runtime)(void) = dlsym(RTLD_NEXT, "omp_get_num_procs");

	if (runtime && (!pin_n_positions() || pin_openmp_binds()))
		return runtime();
	return pin_n_positions() ? (int)pin_n_positions() : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

/* Fortran's name for it. */
int omp_get_num_procs_(void)
{
	return omp_get_num_procs();
}

/* ASan takes these options even if a script replaces the wrapper's ASAN_OPTIONS. */
PIN_EXPORT const char *asan_default_options(void) __asm__("__asan_default_options");

const char *asan_default_options(void)
{
	return PIN_ASAN_OPTIONS;
}
