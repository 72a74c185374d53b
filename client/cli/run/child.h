/*
 * The measured command. It is forked early and waits at a gate, so that all our preparation is
 * over before the counters' baseline is taken. It inherits what we inherited, and nothing of ours.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Work to do during a wait. It returns the nanoseconds until its next call, or one of these. */
typedef int64_t child_timer(void *context);
enum {
	CHILD_NO_TIMER = -1,
	CHILD_TIME_IS_UP = -2 /* ends child_idle() */
};

struct child {
	pid_t pid;
	/* Variables and the word to go travel out; an errno comes back if the exec fails. */
	int gate;
	bool told_to_stop;		/* by a signal that we got while it ran */
	child_timer *timer;		/* optional */
	void (*started)(void *context); /* optional: called once the exec has succeeded */
	void *context;
	bool timer_may_block; /* so the command's end must be timed from another thread */

	/* child_run() leaves these. */
	uint64_t ended_ns;  /* by pmg_clock_ns(); PMG_UNKNOWN_TIME if we were stopped then */
	double cpu_seconds; /* of the command and the descendants that it waited for */
};

/* These return 0 or -errno. */
int child_prepare(struct child *child, char **argv);
/* -EINVAL if the kernel leaves out any of @cpus; the affinity is then as it was. */
int child_pin(const struct child *child, const unsigned *cpus, size_t n_cpus);
/* Sets or replaces a variable in the command's environment. Ours stays as it is. */
int child_setenv(const struct child *child, const char *name, const char *value);

/* Ends a child that was never let go. */
void child_cancel(struct child *child);

/*
 * From here on no signal that child_run() passes on can end us, nor can a failed write. Call it
 * before the baseline, so that whatever has been counted gets reported.
 */
void child_hold_signals(void);

/*
 * Lets the command go and waits for it. Returns its status as a shell gives it. @start_error is the
 * errno of a failed exec, or 0.
 */
int child_run(struct child *child, int *start_error);
/* In its place: waits with no command, until the time is up (0) or a signal says to stop. */
int child_idle(struct child *child);
/* Says why the exec failed. */
void child_complain(const char *command, int start_error);

/* If a signal to stop is being held, the status of a command that it had ended; else 0. */
int child_stop_pending(void);
