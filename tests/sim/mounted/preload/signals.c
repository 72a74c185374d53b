/*
 * The kernel kills a thread that faults with SIGSEGV blocked, so the signal is taken out of every
 * mask that the program sets. A program that reads its mask back can see that.
 */
#undef _FORTIFY_SOURCE /* which would define ppoll() */
#include "tests/sim/mounted/preload/signals.h"

#include <dlfcn.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The function that ours stands in front of. Other libraries may call before we are set up. */
#define NEXT(name)                                      \
	({                                              \
		static void *_Atomic next;              \
		if (!next)                              \
			next = dlsym(RTLD_NEXT, #name); \
		(__typeof__(&(name)))next;              \
	})

/* glibc's other name for sigaction(), which no sanitizer intercepts. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

static struct sigaction program_action;
/* The process whose thread holds the lock, so that a forked child can tell that none does. */
static _Atomic pid_t lock_holder;

static void set_mask(int how, const sigset_t *mask, sigset_t *old)
{
	syscall(SYS_rt_sigprocmask, how, mask, old, _NSIG / 8);
}

static const sigset_t *without_segv(const sigset_t *mask, sigset_t *copy)
{
	if (!mask)
		return NULL;
	*copy = *mask;
	sigdelset(copy, SIGSEGV);
	sigdelset(copy, SIGILL); /* which RDPRU raises */
	return copy;
}

#define WITHOUT_SEGV(mask) without_segv(mask, &(sigset_t){ 0 })

/* Returns the program's action, and replaces it if @action is given. */
static struct sigaction exchange_action(const struct sigaction *action)
{
	struct sigaction wanted = action ? *action : (struct sigaction){ 0 };
	pid_t self = getpid();
	sigset_t all, before;

	sigfillset(&all);
	set_mask(SIG_SETMASK, &all, &before);
	while (atomic_exchange(&lock_holder, self) == self)
		sched_yield();
	struct sigaction old = program_action;
	if (action)
		program_action = wanted;
	lock_holder = 0;
	set_mask(SIG_SETMASK, &before, NULL);
	return old;
}

void signals_take_segv(void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = {
		.sa_sigaction = handler,
		.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART,
	};
	sigset_t segv;

	sigfillset(&action.sa_mask);
	sigdelset(&action.sa_mask, SIGSEGV);
	__sigaction(SIGSEGV, &action, &program_action);

	/* A mask survives exec. */
	sigemptyset(&segv);
	sigaddset(&segv, SIGSEGV);
	set_mask(SIG_UNBLOCK, &segv, NULL);
}

void signals_pass_segv(siginfo_t *info, ucontext_t *context)
{
	static const struct sigaction fatal = { .sa_handler = SIG_DFL };
	struct sigaction action = exchange_action(NULL);
	bool sent = info->si_code <= 0;

	if (action.sa_handler == SIG_IGN && sent)
		return;
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
		/* A fault comes again on return, so a core dump shows the true place. */
		__sigaction(SIGSEGV, &fatal, NULL);
		if (sent)
			raise(SIGSEGV);
		return;
	}

	if (action.sa_flags & SA_RESETHAND)
		exchange_action(&fatal);
	sigorset(&action.sa_mask, &action.sa_mask, &context->uc_sigmask);
	set_mask(SIG_SETMASK, WITHOUT_SEGV(&action.sa_mask), NULL);
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(SIGSEGV, info, context);
	else
		action.sa_handler(SIGSEGV);
}

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	if (number == SIGSEGV) {
		struct sigaction was = exchange_action(action);

		if (old)
			*old = was;
		return 0;
	}
	if (!action)
		return NEXT(sigaction)(number, NULL, old);

	struct sigaction copy = *action;
	sigdelset(&copy.sa_mask, SIGSEGV);
	return NEXT(sigaction)(number, &copy, old);
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
	if (number != SIGSEGV)
		return NEXT(signal)(number, handler);
	return exchange_action(&(struct sigaction){ .sa_handler = handler }).sa_handler;
}

/* What signal() is called in a program compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
	struct sigaction once = { .sa_handler = handler, .sa_flags = SA_RESETHAND };

	if (number != SIGSEGV)
		return NEXT(__sysv_signal)(number, handler);
	return exchange_action(&once).sa_handler;
}

EXPORT int sigprocmask(int how, const sigset_t *mask, sigset_t *old)
{
	return NEXT(sigprocmask)(how, WITHOUT_SEGV(mask), old);
}

EXPORT int pthread_sigmask(int how, const sigset_t *mask, sigset_t *old)
{
	return NEXT(pthread_sigmask)(how, WITHOUT_SEGV(mask), old);
}

/* Handlers run inside the calls below, under the mask that they are given. */

EXPORT int sigsuspend(const sigset_t *mask)
{
	return NEXT(sigsuspend)(WITHOUT_SEGV(mask));
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
		 const sigset_t *mask)
{
	return NEXT(ppoll)(fds, count, timeout, WITHOUT_SEGV(mask));
}

EXPORT int pselect(int count, fd_set *reading, fd_set *writing, fd_set *exceptional,
		   const struct timespec *timeout, const sigset_t *mask)
{
	return NEXT(pselect)(count, reading, writing, exceptional, timeout, WITHOUT_SEGV(mask));
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout,
		       const sigset_t *mask)
{
	return NEXT(epoll_pwait)(fd, events, count, timeout, WITHOUT_SEGV(mask));
}
