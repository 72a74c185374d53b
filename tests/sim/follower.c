/*
 * libpmusim-clock.so makes the pmugate command follow the simulated clock of the machine in
 * $PMUSIM_STATE. It stands in for the functions by which the command tells the time and waits.
 * Any other program that inherits the library, and a forked child, keeps the host's time.
 */
#undef _FORTIFY_SOURCE /* which would define poll() */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "tests/sim/sim.h"

#define EXPORT __attribute__((visibility("default")))
#define MILLION UINT64_C(1000000)
#define BILLION UINT64_C(1000000000)
/* The date when the clock starts: 2030-01-01, 00:00 UTC. */
#define START_DATE (1893456000 * BILLION)
#define EXIT_SETUP 125

static struct sim *machine; /* NULL in a process that keeps the host's time */
static struct sim_follower self;

static uint64_t nanoseconds(const struct timespec *time)
{
	return time->tv_sec * BILLION + time->tv_nsec;
}

/* Returns as poll() does. */
static int wait_until(struct pollfd *fd, uint64_t due)
{
	int r = sim_wait(machine, &self, fd, due);

	if (r >= 0)
		return r;
	errno = -r;
	return -1;
}

EXPORT int clock_gettime(clockid_t clock, struct timespec *time)
{
	if (!machine || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME))
		return (int)syscall(SYS_clock_gettime, clock, time);

	uint64_t now = sim_now(machine);

	if (clock == CLOCK_REALTIME)
		now += START_DATE - SIM_CLOCK_START;
	*time = (struct timespec){ (time_t)(now / BILLION), (long)(now % BILLION) };
	return 0;
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
			   struct timespec *left)
{
	if (!machine || clock != CLOCK_MONOTONIC || flags != TIMER_ABSTIME)
		return syscall(SYS_clock_nanosleep, clock, flags, time, left) < 0 ? errno : 0;
	return -sim_wait(machine, &self, &(struct pollfd){ .fd = -1 }, nanoseconds(time));
}

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	if (!machine || count != 1)
		return (int)syscall(SYS_poll, fds, count, timeout_ms);
	if (timeout_ms < 0)
		return wait_until(fds, SIM_NEVER);
	return wait_until(fds, sim_now(machine) + timeout_ms * MILLION);
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
	static const struct timespec at_once;

	if (machine) {
		uint64_t due = timeout ? sim_now(machine) + nanoseconds(timeout) : SIM_NEVER;
		int pending = signalfd(-1, set, SFD_CLOEXEC);

		if (pending < 0)
			return -1;
		wait_until(&(struct pollfd){ pending, POLLIN }, due);
		close(pending);
		timeout = &at_once;
	}
	return (int)syscall(SYS_rt_sigtimedwait, set, info, timeout, _NSIG / 8);
}

static void stop_following(void)
{
	if (machine)
		close(self.bell);
	machine = NULL;
}

__attribute__((constructor)) static void start(void)
{
	struct sim *sim;

	if (strcmp(program_invocation_short_name, "pmugate") != 0)
		return;

	int r = sim_attach(NULL, &sim) ?: sim_follow(sim, &self);

	if (r < 0) {
		dprintf(STDERR_FILENO, "libpmusim-clock: cannot follow the clock of $%s: %s\n",
			SIM_STATE_VARIABLE, strerror(-r));
		_exit(EXIT_SETUP);
	}
	machine = sim;
	pthread_atfork(NULL, NULL, stop_following);
}

/* ASan wants to be the first library. The other option is for libpmusim-preload.so. */
const char *__asan_default_options(void);
EXPORT const char *__asan_default_options(void)
{
	return "handle_segv=0:verify_asan_link_order=0";
}
