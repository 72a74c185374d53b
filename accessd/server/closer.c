#include "accessd/server/closer.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>

#define MAX_WAITING 65536
/*
 * A signal ends the wait of a close. The first comes about as soon as the event loop can have
 * taken the next connection, so that sockets do not pile up behind slow ones.
 */
#define FIRST_ALARM_US 50
#define LONG_ALARM_US 10000

/* The event loop fills the ring, and the thread empties it. */
static int ring[MAX_WAITING];
static sem_t n_waiting, n_free, started;

static volatile sig_atomic_t alarm_us; /* 0 between two closes */

static void set_alarm(sig_atomic_t us)
{
	alarm_us = us;
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = us }, NULL);
}

/* The signal may have come before the close began to wait, so another follows. */
static void on_alarm(int signal)
{
	(void)signal;
	set_alarm(alarm_us < LONG_ALARM_US ? 2 * alarm_us : alarm_us);
}

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) < 0)
		;
}

static void *close_sockets(void *alarm)
{
	pthread_sigmask(SIG_UNBLOCK, alarm, NULL);
	sem_post(&started);
	for (size_t next = 0;; next = (next + 1) % MAX_WAITING) {
		wait_for(&n_waiting);
		set_alarm(FIRST_ALARM_US);
		close(ring[next]);
		set_alarm(0);
		sem_post(&n_free);
	}
	return NULL;
}

void closer_start(void)
{
	static sigset_t alarm;
	pthread_t thread;

	sem_init(&n_waiting, 0, 0);
	sem_init(&n_free, 0, MAX_WAITING);
	sem_init(&started, 0, 0);
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	pthread_sigmask(SIG_BLOCK, &alarm, NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);

	int error = pthread_create(&thread, NULL, close_sockets, &alarm);
	if (error)
		fatal("cannot start a thread: %s", strerror(error));
	wait_for(&started); /* a thread's start takes system calls that the filter forbids */
}

int closer_peek(int socket)
{
	struct msghdr message = { 0 };

	if (recvmsg(socket, &message, MSG_PEEK) < 0)
		return -errno;
	return message.msg_flags & MSG_CTRUNC ? 1 : 0;
}

void closer_take(int socket)
{
	static size_t next;

	shutdown(socket, SHUT_RDWR);
	wait_for(&n_free);
	ring[next] = socket;
	next = (next + 1) % MAX_WAITING;
	sem_post(&n_waiting);
}
