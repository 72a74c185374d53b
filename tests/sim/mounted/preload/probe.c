/*
 * pmusim-probe executes CPUID and RDPMC for the tests, in the ways that could upset the emulation.
 * Its arguments are steps, taken in order; the table at the end lists them.
 */
#include <cpuid.h>
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <x86intrin.h>

enum {
	THREADS = 8,
	READS = 500,
	EXIT_HANDLED = 42,
};

static void pin(unsigned cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) < 0)
		err(1, "cannot run on CPU %u", cpu);
}

static void print_cpuid(unsigned leaf)
{
	unsigned a, b, c, d;

	__cpuid_count(leaf, 0, a, b, c, d);
	printf("%#x %#x %#x %#x\n", a, b, c, d);
}

static void print_counter(unsigned index)
{
	printf("%llu\n", __rdpmc(index));
}

static void on_segv(int number)
{
	(void)number;
	_exit(EXIT_HANDLED);
}

static void handle_by_signal(unsigned unused)
{
	(void)unused;
	if (signal(SIGSEGV, on_segv) != SIG_DFL)
		errx(1, "the emulation's handler shows");
}

static void handle_by_sigaction(unsigned unused)
{
	(void)unused;
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_segv }, NULL);
}

static void block_signals(unsigned unused)
{
	sigset_t all;

	(void)unused;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
}

static volatile unsigned handler_index;
static volatile unsigned long long handler_value;

static void on_usr1(int number)
{
	(void)number;
	handler_value = __rdpmc(handler_index);
}

static void read_in_handler(unsigned index)
{
	struct sigaction action = { .sa_handler = on_usr1 };

	handler_index = index;
	sigfillset(&action.sa_mask);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
	printf("%llu\n", handler_value);
}

struct reader {
	pthread_t thread;
	unsigned cpu, index;
	unsigned long long sum;
};

static void *read_often(void *argument)
{
	struct reader *reader = argument;
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	pin(reader->cpu);
	for (int i = 0; i < READS; i++)
		reader->sum += __rdpmc(reader->index);
	return NULL;
}

/* Prints the sum of what each thread read. They alternate between CPUs 0 and 1. */
static void read_in_threads(unsigned index)
{
	struct reader readers[THREADS];

	for (unsigned i = 0; i < THREADS; i++) {
		readers[i] = (struct reader){ .cpu = i % 2, .index = index };
		if (pthread_create(&readers[i].thread, NULL, read_often, &readers[i]))
			errx(1, "cannot start a thread");
	}
	for (unsigned i = 0; i < THREADS; i++) {
		pthread_join(readers[i].thread, NULL);
		printf("%llu\n", readers[i].sum);
	}
}

static void map_perf_event(unsigned change)
{
	void (*mapped)(int) = (void (*)(int))dlsym(RTLD_DEFAULT, "pmusim_perf_mapped");

	if (!mapped)
		errx(1, "the emulation is not loaded");
	mapped(change);
}

static void fault(unsigned unused)
{
	(void)unused;
	*(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
}

static void send_signal(unsigned number)
{
	raise(number);
}

static const struct step {
	const char *name;
	void (*take)(unsigned number);
} steps[] = {
	{ "pin", pin },
	{ "cpuid", print_cpuid },
	{ "rdpmc", print_counter },
	{ "rdpmc-in-handler", read_in_handler },
	{ "rdpmc-in-threads", read_in_threads },
	{ "signal", handle_by_signal },
	{ "sigaction", handle_by_sigaction },
	{ "block", block_signals },
	{ "perf-mapped", map_perf_event },
	{ "fault", fault },
	{ "raise", send_signal },
	{ NULL },
};

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	for (int i = 1; i < argc; i++) {
		char *number = argv[i];
		const char *name = strsep(&number, "=");
		const struct step *step = steps;

		while (step->name && strcmp(step->name, name) != 0)
			step++;
		if (!step->name)
			errx(1, "no step is called %s", name);
		step->take(number ? strtol(number, NULL, 0) : 0);
	}
	return 0;
}
