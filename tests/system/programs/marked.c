/*
 * A program with markers, on the simulated machine. Its arguments are steps, STEP or STEP=TEXT,
 * taken in order. Some take a block, as in: repeat=3 [ begin=a tick=10 end=a ]. A marker call that
 * fails prints its step and its error number.
 */
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/pmugate-marker.h"
#include "tests/sim/follower.h"
#include "tests/sim/sim.h"

#define MAX_VALUES 32

struct step {
	const char *text;
	long number; /* the text's; without one, the thread's */
	char **block;
};

static struct sim *sim;
static pthread_barrier_t barrier;
static __thread long thread_number;
static __thread int standing_on = -1;

static void run(char **words);

/* The emulation of rdpmc asks this, and so does the runtime when it has no rseq. */
__attribute__((visibility("default"))) int sched_getcpu(void)
{
	unsigned cpu = standing_on;

	if (standing_on < 0)
		syscall(SYS_getcpu, &cpu, NULL, NULL);
	return (int)cpu;
}

static int stand(struct step step)
{
	standing_on = (int)step.number;
	return 0;
}

static int pin(struct step step)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(step.number % 2, &set);
	return sched_setaffinity(0, sizeof(set), &set) < 0 ? -errno : 0;
}

static int tick(struct step step)
{
	sim_tick(sim, sched_getcpu(), SIM_USER, step.number);
	return 0;
}

/* Each unit is an instruction, two cycles, a line read from memory and a microjoule. */
static int work(struct step step)
{
	struct sim_profile profile = { .amount = { [SIM_INSTRUCTIONS] = step.number,
						   [SIM_CYCLES] = 2 * step.number,
						   [SIM_MEMORY_READ_BYTES] = 64 * step.number,
						   [SIM_PACKAGE_MICROJOULES] = step.number } };
	struct sim_cpuset cpus = { 0 };

	cpus.has[sched_getcpu()] = true;
	sim_work(sim, &cpus, SIM_USER, &profile);
	return 0;
}

/* Each unit is an instruction, a cycle at half the nominal clock, and 32 operations on doubles. */
static int vector_work(struct step step)
{
	struct sim_profile profile = { .amount = { [SIM_INSTRUCTIONS] = step.number,
						   [SIM_CYCLES] = step.number,
						   [SIM_REF_CYCLES] = 2 * step.number,
						   [SIM_256_DP] = 8 * step.number } };
	struct sim_cpuset cpus = { 0 };

	cpus.has[sched_getcpu()] = true;
	sim_work(sim, &cpus, SIM_USER, &profile);
	return 0;
}

/* Leaves so many bytes in the L3, which it has read from local memory. */
static int fill(struct step step)
{
	struct sim_profile profile = {
		.amount = { [SIM_L3_FILLED] = step.number, [SIM_LOCAL_READ_BYTES] = step.number }
	};
	struct sim_cpuset cpus = { 0 };

	cpus.has[sched_getcpu()] = true;
	sim_work(sim, &cpus, SIM_USER, &profile);
	return 0;
}

static int begin(struct step step)
{
	return pmg_marker_begin(step.text);
}

static int end(struct step step)
{
	return pmg_marker_end(step.text);
}

/* Every name is passed at the same address, as by a program that formats its names. */
static int from_buffer(struct step step)
{
	static __thread char name[64];

	snprintf(name, sizeof(name), "%s", step.text);
	int error = pmg_marker_begin(name);
	run(step.block);
	return pmg_marker_end(name) ?: error;
}

/* The name ends with its page, and the next page cannot be read. */
static int at_edge(struct step step)
{
	static _Alignas(4096) char pages[2][4096];
	char *name = pages[0] + sizeof(pages[0]) - strlen(step.text) - 1;

	memcpy(name, step.text, strlen(step.text) + 1);
	if (mprotect(pages[1], sizeof(pages[1]), PROT_NONE) < 0)
		return -errno;
	int error = pmg_marker_begin(name);
	run(step.block);
	error = pmg_marker_end(name) ?: error;
	mprotect(pages[1], sizeof(pages[1]), PROT_READ | PROT_WRITE);
	return error;
}

static int by_handle(struct step step)
{
	struct pmg_region *region = pmg_region_get(step.text);
	int error = pmg_region_begin(region);

	run(step.block);
	return pmg_region_end(region) ?: error;
}

static int print_totals(struct step step)
{
	struct pmg_region_totals totals;
	double values[MAX_VALUES];
	int n = pmg_region_read(pmg_region_get(step.text), &totals, values, MAX_VALUES);

	if (n < 0)
		return n;
	flockfile(stdout);
	printf("calls=%" PRIu64, totals.calls);
	for (int i = 0; i < n && i < MAX_VALUES; i++)
		printf(" %s=%.0f", pmg_marker_event(i), values[i]);
	printf("\n");
	funlockfile(stdout);
	return 0;
}

static int reset(struct step step)
{
	return pmg_region_reset(pmg_region_get(step.text));
}

static int next_group(struct step step)
{
	(void)step;
	return pmg_marker_next_group();
}

static int nap(struct step step)
{
	return poll(NULL, 0, (int)step.number);
}

/* Lets so many milliseconds of a simulated clock pass. */
static int advance(struct step step)
{
	return sim_advance(sim, step.number * UINT64_C(1000000));
}

/* 100 ms of a program such as dram-bound, at the nominal clock. */
static int program(struct step step)
{
	uint64_t cycles = sim_nominal_mhz(sim) * UINT64_C(100000);
	struct sim_profile profile = { .amount[SIM_REF_CYCLES] = cycles };
	struct sim_cpuset cpus = { 0 };

	if (!sim_add_program(sim, &profile, step.text, cycles))
		return -ENOENT;
	cpus.has[sched_getcpu()] = true;
	sim_work(sim, &cpus, SIM_USER, &profile);
	return sim_advance(sim, 100 * UINT64_C(1000000));
}

static int say(struct step step)
{
	puts(step.text);
	return 0;
}

static int send_signal(struct step step)
{
	return raise((int)step.number);
}

static int repeat(struct step step)
{
	for (long i = 0; i < step.number; i++)
		run(step.block);
	return 0;
}

/* Until stdin has a byte, or ends. */
static int until_told(struct step step)
{
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 1) == 0)
		run(step.block);
	return read(STDIN_FILENO, &(char){ 0 }, 1) < 0 ? -errno : 0;
}

static int in_child(struct step step)
{
	pid_t child = fork();
	int status = -1;

	if (child == 0) {
		run(step.block);
		_exit(0);
	}
	waitpid(child, &status, 0);
	return -status;
}

static void *run_thread(void *argument)
{
	const struct step *step = argument;

	thread_number = step->number;
	run(step->block);
	return NULL;
}

static int in_threads(struct step step)
{
	static struct step steps[SIM_MAX_CPUS];
	static pthread_t threads[SIM_MAX_CPUS];

	pthread_barrier_init(&barrier, NULL, step.number);
	for (long i = 0; i < step.number; i++) {
		steps[i] = (struct step){ "", i, step.block };
		if (pthread_create(&threads[i], NULL, run_thread, &steps[i]))
			errx(1, "cannot start a thread");
	}
	for (long i = 0; i < step.number; i++)
		pthread_join(threads[i], NULL);
	return -pthread_barrier_destroy(&barrier);
}

static int in_one_thread(struct step step)
{
	if (thread_number == step.number)
		run(step.block);
	return 0;
}

static int meet(struct step step)
{
	(void)step;
	pthread_barrier_wait(&barrier);
	return 0;
}

static int close_all(struct step step)
{
	(void)step;
	for (int fd = STDERR_FILENO + 1; fd < 1024; fd++)
		close(fd);
	return 0;
}

static int filter(const char *call, uint32_t action)
{
	scmp_filter_ctx context = seccomp_init(SCMP_ACT_ALLOW);
	int error = seccomp_rule_add(context, action, seccomp_syscall_resolve_name(call), 0)
			    ?: seccomp_load(context);

	seccomp_release(context);
	return error;
}

/* From now on the kernel has no such system call. */
static int lack(struct step step)
{
	return filter(step.text, SCMP_ACT_ERRNO(ENOSYS));
}

static int forbid(struct step step)
{
	return filter(step.text, SCMP_ACT_TRAP);
}

static int give_up_tsc(struct step step)
{
	(void)step;
	return prctl(PR_SET_TSC, PR_TSC_SIGSEGV, 0, 0, 0) < 0 ? -errno : 0;
}

/* Without exit handlers, since those of the sanitizers make calls that may be forbidden. */
static int quit(struct step step)
{
	_exit((int)step.number);
}

static const struct action {
	const char *name;
	int (*take)(struct step step);
} actions[] = {
	{ "stand", stand },
	{ "pin", pin },
	{ "tick", tick },
	{ "work", work },
	{ "vector", vector_work },
	{ "fill", fill },
	{ "begin", begin },
	{ "end", end },
	{ "buffer", from_buffer },
	{ "at-edge", at_edge },
	{ "handle", by_handle },
	{ "read", print_totals },
	{ "reset", reset },
	{ "next", next_group },
	{ "nap", nap },
	{ "advance", advance },
	{ "program", program },
	{ "say", say },
	{ "raise", send_signal },
	{ "repeat", repeat },
	{ "until", until_told },
	{ "fork", in_child },
	{ "threads", in_threads },
	{ "only", in_one_thread },
	{ "meet", meet },
	{ "close", close_all },
	{ "lack", lack },
	{ "forbid", forbid },
	{ "no-tsc", give_up_tsc },
	{ "quit", quit },
	{ NULL },
};

static void take(const char *word, char **block)
{
	size_t length = strcspn(word, "=");
	const char *text = word + length + (word[length] == '=');
	const struct action *action = actions;

	while (action->name &&
	       (strlen(action->name) != length || strncmp(action->name, word, length) != 0))
		action++;
	if (!action->name)
		errx(1, "no step is called %s", word);
	int error = action->take(
		(struct step){ text, *text ? strtol(text, NULL, 0) : thread_number, block });
	if (error)
		printf("%s: %d\n", action->name, -error);
}

/* To the end of the block, or of the arguments. */
static void run(char **words)
{
	for (int depth = 0; *words && depth >= 0; words++) {
		if (!strcmp(*words, "[") || !strcmp(*words, "]"))
			depth += **words == '[' ? 1 : -1;
		else if (depth == 0)
			take(*words, words + 2);
	}
}

int main(int argc, char **argv)
{
	(void)argc;
	setlinebuf(stdout);
	if (sim_attach(NULL, &sim) < 0)
		errx(1, "$" SIM_STATE_VARIABLE " names no machine");
	if (pmusim_use_clock)
		pmusim_use_clock();
	run(argv + 1);
	return 0;
}
