/*
 * libpmusim-clock.so gives programs the simulated clock of the machine in $PMUSIM_STATE.
 *
 * The pmugate command follows that clock: this library stands in for the functions by which it
 * tells the time and waits, and for the TSC. Any other program that inherits the library keeps the
 * host's time, unless it calls pmusim_use_clock().
 */
#undef _FORTIFY_SOURCE /* which would define poll() */
#include "tests/sim/follower.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>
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
static bool follows;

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
	if (!follows || clock != CLOCK_MONOTONIC || flags != TIMER_ABSTIME)
		return syscall(SYS_clock_nanosleep, clock, flags, time, left) < 0 ? errno : 0;
	return -sim_wait(machine, &self, &(struct pollfd){ .fd = -1 }, nanoseconds(time));
}

EXPORT int poll(struct pollfd *fds, nfds_t count, int timeout_ms)
{
	if (!follows || count != 1)
		return (int)syscall(SYS_poll, fds, count, timeout_ms);
	if (timeout_ms < 0)
		return wait_until(fds, SIM_NEVER);
	return wait_until(fds, sim_now(machine) + timeout_ms * MILLION);
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
	static const struct timespec at_once;

	if (follows) {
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

/* RDTSC and RDTSCP fault, since the process has given up the TSC. */
static void on_segv(int number, siginfo_t *info, void *context)
{
	static const uint8_t rdtsc[] = { 0x0f, 0x31 }, rdtscp[] = { 0x0f, 0x01, 0xf9 };
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const void *code = (const void *)registers[REG_RIP];
	uint64_t ticks = (__uint128_t)sim_now(machine) * sim_nominal_mhz(machine) / 1000;

	if (info->si_code == SI_KERNEL && memcmp(code, rdtsc, sizeof(rdtsc)) == 0) {
		registers[REG_RIP] += sizeof(rdtsc);
	} else if (info->si_code == SI_KERNEL && memcmp(code, rdtscp, sizeof(rdtscp)) == 0) {
		registers[REG_RIP] += sizeof(rdtscp);
		registers[REG_RCX] = 0;
	} else {
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	registers[REG_RAX] = (uint32_t)ticks;
	registers[REG_RDX] = (greg_t)(ticks >> 32);
}

static int set_tsc(int mode)
{
	return syscall(SYS_prctl, PR_SET_TSC, mode, 0, 0, 0) < 0 ? -errno : 0;
}

static int emulate_tsc(void)
{
	struct sigaction action = { .sa_sigaction = on_segv, .sa_flags = SA_SIGINFO };

	sigaction(SIGSEGV, &action, NULL);
	return set_tsc(PR_TSC_SIGSEGV);
}

/* The markers do not work in a thread that is known to have given up the TSC. */
EXPORT int prctl(int option, ...)
{
	unsigned long argument[4];
	va_list list;

	va_start(list, option);
	for (int i = 0; i < 4; i++)
		argument[i] = va_arg(list, unsigned long);
	va_end(list);
	if (machine && option == PR_GET_TSC) {
		*(int *)argument[0] = PR_TSC_ENABLE;
		return 0;
	}
	return (int)syscall(SYS_prctl, option, argument[0], argument[1], argument[2], argument[3]);
}

/* In a child of the command. The dynamic loader of the next program needs the real TSC. */
static void stop_following(void)
{
	if (!follows)
		return;
	set_tsc(PR_TSC_ENABLE);
	close(self.bell);
	machine = NULL;
	follows = false;
}

static void require(int result)
{
	if (result >= 0)
		return;
	dprintf(STDERR_FILENO, "libpmusim-clock: cannot use the clock of $%s: %s\n",
		SIM_STATE_VARIABLE, strerror(-result));
	_exit(EXIT_SETUP);
}

void pmusim_use_clock(void)
{
	require(sim_attach(NULL, &machine));
	require(emulate_tsc());
}

__attribute__((constructor)) static void start(int argc, char **argv)
{
	if (strcmp(program_invocation_short_name, "pmugate") != 0)
		return;
	/* The selftest only waits for other pmugate commands, and those follow the clock. */
	if (argc > 1 && strcmp(argv[1], "selftest") == 0)
		return;
	pmusim_use_clock();
	require(sim_follow(machine, &self));
	follows = true;
	pthread_atfork(NULL, NULL, stop_following);
}

/* ASan wants to be the first library. The other option is for libpmusim-preload.so. */
const char *__asan_default_options(void);
EXPORT const char *__asan_default_options(void)
{
	return "handle_segv=0:verify_asan_link_order=0";
}
