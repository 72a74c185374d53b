#include "client/cli/run/child.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "accessd/protocol.h"
#include "client/base/clock.h"
#include "client/cli/cli.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL_BASE 128
#define NS_PER_SECOND 1000000000

#define AFFINITY_SETS (WIRE_MAX_CPUS / CPU_SETSIZE)

/* Batch systems warn a job of its time limit with the last two. */
static const int passed_on[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };

/* Our signal settings at the first fork. A replay forks again after we have changed them. */
static struct {
	bool known;
	struct sigaction on_child;
	sigset_t mask;
} found;

/* Whether @signal asks us to stop. Under nohup, a hang-up does not. */
static bool means_stop(int signal)
{
	struct sigaction action;

	sigaction(signal, NULL, &action);
	return action.sa_handler != SIG_IGN && signal != SIGUSR1 && signal != SIGUSR2;
}

static bool receive(int gate, void *data, size_t size)
{
	return TEMP_FAILURE_RETRY(recv(gate, data, size, MSG_WAITALL)) == (ssize_t)size;
}

/* Through the gate come a size and that many bytes of "NAME=VALUE", until the size is 0. */
static bool wait_at_gate(int gate)
{
	size_t size;

	while (receive(gate, &size, sizeof(size))) {
		if (size == 0)
			return true;

		char *setting = calloc(size + 1, 1);
		if (!setting || !receive(gate, setting, size) || putenv(setting) != 0)
			_exit(EXIT_CANNOT_RUN);
	}
	return false;
}

static _Noreturn void wait_and_exec(int gate, char **argv)
{
	if (!wait_at_gate(gate))
		_exit(EXIT_CANNOT_RUN);
	execvp(argv[0], argv);

	int error = errno;
	send(gate, &error, sizeof(error), MSG_NOSIGNAL);
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int child_prepare(struct child *child, char **argv)
{
	int gate[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) < 0)
		return -errno;

	/* Where SIGCHLD is ignored, the kernel throws the exit status away. */
	if (!found.known) {
		sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &found.on_child);
		sigprocmask(SIG_BLOCK, NULL, &found.mask);
		found.known = true;
	}

	pid_t pid = fork();
	if (pid == 0) {
		sigaction(SIGCHLD, &found.on_child, NULL);
		sigprocmask(SIG_SETMASK, &found.mask, NULL);
		close(gate[0]);
		wait_and_exec(gate[1], argv);
	}

	int error = errno;
	close(gate[1]);
	if (pid < 0) {
		close(gate[0]);
		return -error;
	}
	*child = (struct child){ .pid = pid, .gate = gate[0] };
	return 0;
}

int child_pin(const struct child *child, const unsigned *cpus, size_t n_cpus)
{
	cpu_set_t before[AFFINITY_SETS], wanted[AFFINITY_SETS], got[AFFINITY_SETS];
	const size_t size = sizeof(wanted);

	CPU_ZERO_S(size, wanted);
	for (size_t i = 0; i < n_cpus; i++)
		CPU_SET_S(cpus[i], size, wanted);

	if (sched_getaffinity(child->pid, size, before) < 0 ||
	    sched_setaffinity(child->pid, size, wanted) < 0 ||
	    sched_getaffinity(child->pid, size, got) < 0)
		return -errno;

	/* The kernel drops CPUs that are offline or outside the cpuset, and reports success. */
	if (CPU_EQUAL_S(size, wanted, got))
		return 0;
	sched_setaffinity(child->pid, size, before);
	return -EINVAL;
}

static int send_all(int gate, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(
			send(gate, (const char *)data + done, size - done, MSG_NOSIGNAL));
		if (n < 0)
			return -errno;
		done += (size_t)n;
	}
	return 0;
}

int child_setenv(const struct child *child, const char *name, const char *value)
{
	char *setting;
	int length = asprintf(&setting, "%s=%s", name, value);
	if (length < 0)
		return -ENOMEM;

	size_t size = (size_t)length;
	int r = send_all(child->gate, &size, sizeof(size));
	if (r == 0)
		r = send_all(child->gate, setting, size);
	free(setting);
	return r;
}

void child_cancel(struct child *child)
{
	close(child->gate);
	TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
}

static sigset_t awaited_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	for (size_t i = 0; i < PMG_COUNT(passed_on); i++)
		sigaddset(&set, passed_on[i]);
	return set;
}

void child_hold_signals(void)
{
	sigset_t set = awaited_signals();

	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

/*
 * A terminal signals its whole foreground group, and many programs take a second Ctrl-C as an order
 * to skip their clean-up. A hang-up, though, goes to the session's leader alone.
 */
static bool child_got_it_too(const struct child *child, const siginfo_t *signal)
{
	if (signal->si_signo == SIGHUP && getsid(0) == getpid())
		return false;
	return signal->si_code == SI_KERNEL && getpgid(child->pid) == getpgrp();
}

#define WE_WERE_STOPPED (-1)

/* Returns a signal's number, 0 if none came in time, WE_WERE_STOPPED or CHILD_TIME_IS_UP. */
static int await_signal(const struct child *child, siginfo_t *signal)
{
	const sigset_t awaited = awaited_signals();
	int64_t ns = child->timer ? child->timer(child->context) : CHILD_NO_TIMER;
	struct timespec timeout = { ns / NS_PER_SECOND, ns % NS_PER_SECOND };

	if (ns == CHILD_TIME_IS_UP)
		return CHILD_TIME_IS_UP;
	int number = sigtimedwait(&awaited, signal, ns == CHILD_NO_TIMER ? NULL : &timeout);
	/* We have no handlers, so only a stop can interrupt the wait. */
	if (number < 0 && errno == EINTR)
		return WE_WERE_STOPPED;
	return number < 0 || number == SIGCHLD ? 0 : number;
}

int child_idle(struct child *child)
{
	siginfo_t signal;
	int number;

	child_cancel(child);
	if (child->started)
		child->started(child->context);
	while ((number = await_signal(child, &signal)) != CHILD_TIME_IS_UP)
		if (number > 0 && means_stop(number))
			return EXIT_SIGNAL_BASE + number;
	return 0;
}

/* It leaves the child to be reaped. */
static bool has_ended(const struct child *child, int options)
{
	siginfo_t info = { 0 };
	int r = TEMP_FAILURE_RETRY(
		waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT | options));

	return r < 0 || info.si_pid != 0;
}

static void *time_end(void *context)
{
	struct child *child = context;

	has_ended(child, 0);
	child->ended_ns = pmg_clock_ns();
	return NULL;
}

static void pass_signals_until_end(struct child *child)
{
	pthread_t timekeeper;
	bool has_timekeeper =
		child->timer_may_block && pthread_create(&timekeeper, NULL, time_end, child) == 0;
	int number = 0;

	while (!has_ended(child, WNOHANG)) {
		siginfo_t signal;

		number = await_signal(child, &signal);
		if (number <= 0)
			continue;
		child->told_to_stop |= means_stop(signal.si_signo);
		if (!child_got_it_too(child, &signal))
			kill(child->pid, signal.si_signo);
	}
	if (has_timekeeper)
		pthread_join(timekeeper, NULL);
	else
		child->ended_ns = pmg_clock_ns();
	if (number == WE_WERE_STOPPED)
		child->ended_ns = PMG_UNKNOWN_TIME;
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int child_run(struct child *child, int *start_error)
{
	struct rusage usage = { 0 };
	int status = 0;

	/* This fails only if the child is dead already, which the wait will tell. */
	send_all(child->gate, &(size_t){ 0 }, sizeof(size_t));
	/* An exec that succeeds closes the gate without a word. */
	if (child->started &&
	    TEMP_FAILURE_RETRY(recv(child->gate, start_error, sizeof(*start_error), MSG_PEEK)) == 0)
		child->started(child->context);

	pass_signals_until_end(child);
	pid_t ended = wait4(child->pid, &status, 0, &usage);
	child->cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);

	if (recv(child->gate, start_error, sizeof(*start_error), MSG_DONTWAIT) <= 0)
		*start_error = 0;
	close(child->gate);

	if (ended < 0)
		return CLI_EXIT_SYSTEM;
	return WIFSIGNALED(status) ? EXIT_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}

void child_complain(const char *command, int start_error)
{
	cli_warn("cannot run '%s': %s", command,
		 start_error == ENOENT ? "command not found" : strerror(start_error));
}

int child_stop_pending(void)
{
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < PMG_COUNT(passed_on); i++)
		if (sigismember(&pending, passed_on[i]) && means_stop(passed_on[i]))
			return EXIT_SIGNAL_BASE + passed_on[i];
	return 0;
}
