/*
 * stepped-kernels KERNEL ROUNDS single-steps one of the selftest's real kernels. For each
 * instruction it prints the address in this file, and RSI, where `stream` keeps its offset.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/selftest/kernels/kernels.h"
#include "tests/bench/step.h"

#define MAX_STEPS 4096

extern const char image_start[] __asm__("__executable_start");

static struct {
	unsigned long address, rsi;
} steps[MAX_STEPS];
static volatile size_t n_steps;

static void on_trap(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	if (n_steps == MAX_STEPS)
		abort();
#ifdef __x86_64__
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	steps[n_steps].address = registers[REG_RIP] - (unsigned long)image_start;
	steps[n_steps].rsi = registers[REG_RSI];
#endif
	n_steps++;
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO };
	const struct kernel *kernel = argc == 3 ? kernel_find(argv[1]) : NULL;

	if (!kernel || sigaction(SIGTRAP, &action, NULL) < 0)
		return 1;

	const char *obstacle = kernel->prepare ? kernel->prepare() : NULL;
	if (obstacle) {
		fputs(obstacle, stderr);
		return KERNEL_CANNOT_RUN;
	}

	uint64_t rounds = strtoull(argv[2], NULL, 10);
	step_start();
	kernel->run(kernel, rounds);
	step_stop();
	for (size_t i = 0; i < n_steps; i++)
		printf("%lx %lx\n", steps[i].address, steps[i].rsi);
	return 0;
}

/* With the size of the L3 unknown, `stream` takes its smallest buffer. */
FILE *no_file(const char *path, const char *mode);
FILE *no_file(const char *path, const char *mode)
{
	(void)path, (void)mode;
	return NULL;
}
