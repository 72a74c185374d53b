/* The CPUs of this process, and how many threads each has. */
#include <errno.h>
#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "accessd/protocol.h"
#include "client/pin/pin.h"
#include "client/pin/settings.h"

/* The low half of a position's load counts all its threads, and the high half those of PIN_TEAM. */
#define ONE_OF_TEAM (UINT64_C(1) << 32)
#define LEAVER_WAIT_MS 10

struct mask {
	cpu_set_t sets[WIRE_MAX_CPUS / CPU_SETSIZE];
};

static size_t n_positions;
static uint16_t cpus[WIRE_MAX_CPUS];
static uint64_t loads[WIRE_MAX_CPUS];
static struct mask whole_list;
static pthread_key_t exit_key;
static bool main_thread_seen;
static __thread struct pin_ticket own __attribute__((tls_model("initial-exec")));

/* These are NULL unless the program was linked with them. */
extern PIN_EXPORT int omp_get_max_threads(void) __attribute__((weak));
extern PIN_EXPORT int pmg_marker_begin(const char *name) __attribute__((weak));

/* A refusal leaves the thread where it was, which the report of a region shows. */
static void bind_to(const struct mask *mask)
{
	int saved_errno = errno;

	sched_setaffinity(0, sizeof(*mask), mask->sets);
	errno = saved_errno;
}

static bool get_mask(struct mask *mask)
{
	*mask = (struct mask){ 0 };
	return syscall(SYS_sched_getaffinity, 0, sizeof(*mask), mask->sets) > 0;
}

static bool is_bound_to(const struct mask *mask)
{
	struct mask now;

	return get_mask(&now) && CPU_EQUAL_S(sizeof(now), now.sets, mask->sets);
}

static struct mask own_mask(void)
{
	struct mask mask = { 0 };

	CPU_SET_S(cpus[own.position], sizeof(mask), mask.sets);
	return mask;
}

void pin_narrow(void)
{
	struct mask mask = own_mask();

	bind_to(&mask);
}

bool pin_widen(void)
{
	struct mask mask = own_mask();

	if (own.kind == PIN_SERVICE || !is_bound_to(&mask))
		return false;
	bind_to(&whole_list);
	return true;
}

static uint64_t weight(enum pin_kind kind)
{
	return kind == PIN_TEAM ? ONE_OF_TEAM + 1 : kind == PIN_PLAIN;
}

/* A team avoids itself first of all, so that a library's idle pool cannot make it double up. */
static size_t emptiest(enum pin_kind kind, uint64_t *load)
{
	const uint64_t counted = kind == PIN_TEAM ? UINT64_MAX : UINT32_MAX;
	size_t best = 0;

	*load = UINT64_MAX;
	for (size_t position = 0; position < n_positions && *load; position++) {
		uint64_t found = __atomic_load_n(&loads[position], __ATOMIC_RELAXED);
		if ((found & counted) < (*load & counted)) {
			*load = found;
			best = position;
		}
	}
	return best;
}

/* When a team shrinks and grows again, libgomp does not wait for the threads that it sent away. */
static void wait_for_leavers(void)
{
	const struct timespec millisecond = { .tv_nsec = 1000000 };
	uint64_t load;

	for (int i = 0; i < LEAVER_WAIT_MS; i++) {
		if (emptiest(PIN_TEAM, &load) != 0 || load / ONE_OF_TEAM != 1)
			return;
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &millisecond, NULL);
	}
}

struct pin_ticket pin_take(enum pin_kind kind)
{
	struct pin_ticket ticket = { kind };
	uint64_t load;

	if (kind == PIN_SERVICE)
		return ticket;
	if (kind == PIN_TEAM)
		wait_for_leavers();
	do
		ticket.position = emptiest(kind, &load);
	while (!__sync_bool_compare_and_swap(&loads[ticket.position], load, load + weight(kind)));
	return ticket;
}

void pin_give_back(struct pin_ticket ticket)
{
	__atomic_fetch_sub(&loads[ticket.position], weight(ticket.kind), __ATOMIC_RELAXED);
}

static void thread_ends(void *ticket)
{
	pin_give_back(*(struct pin_ticket *)ticket);
}

void pin_settle(struct pin_ticket ticket)
{
	own = ticket;
	if (ticket.kind == PIN_SERVICE) {
		bind_to(&whole_list);
		return;
	}
	pthread_setspecific(exit_key, &own);
	pin_narrow();
}

void pin_main_thread(void)
{
	if (syscall(SYS_gettid) != getpid() || main_thread_seen)
		return;
	main_thread_seen = true;
	/* A runtime that binds takes its places from this thread's mask. */
	if (is_bound_to(&whole_list) && !(omp_get_max_threads && pin_openmp_binds()))
		pin_settle((struct pin_ticket){ PIN_TEAM, 0 });
}

static void empty_positions(void)
{
	for (size_t position = 0; position < n_positions; position++)
		loads[position] = position == 0 ? weight(PIN_TEAM) : 0;
}

static void after_fork(void)
{
	pin_widen();
	own = (struct pin_ticket){ PIN_SERVICE };
	main_thread_seen = false;
	empty_positions();
	pin_kinds_forked();
}

/* CPUs that taskset or an MPI launcher has taken from this process are left out. */
static void read_list(void)
{
	const char *text = getenv(PIN_CPUS_VARIABLE);
	struct mask allowed;

	if (!text || !get_mask(&allowed) || pthread_key_create(&exit_key, thread_ends) != 0)
		return;
	for (char *end; n_positions < WIRE_MAX_CPUS; text = *end == ',' ? end + 1 : end) {
		unsigned long cpu = strtoul(text, &end, 10);
		if (end == text)
			break;
		if (cpu < WIRE_MAX_CPUS && CPU_ISSET_S(cpu, sizeof(allowed), allowed.sets)) {
			cpus[n_positions++] = (uint16_t)cpu;
			CPU_SET_S(cpu, sizeof(whole_list), whole_list.sets);
		}
	}
	empty_positions();
	pthread_atfork(NULL, NULL, after_fork);
}

/* Other libraries' constructors run before ours, and some start threads. */
size_t pin_n_positions(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_list);
	return n_positions;
}

/*
 * Most processes keep the whole list until they start a thread, or all of `make -j` would share one
 * CPU. A command with markers or OpenMP is the program to be measured, serial part included.
 */
static __attribute__((constructor)) void pin_command(void)
{
	const char *pid = getenv(PIN_PID_VARIABLE);

	if (pin_n_positions() && pid && strtol(pid, NULL, 10) == getpid() &&
	    (omp_get_max_threads || pmg_marker_begin))
		pin_main_thread();
}
