/*
 * The program that is measured in the guest. Its arguments are steps, taken in order:
 *
 *   tick=N       does N ticks of the simulator's work, on the CPU that it runs on
 *   begin=NAME   begins a region
 *   end=NAME     ends it
 *   sleep=N      sleeps N seconds
 *   run=COMMAND  runs a shell command
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "client/pmugate-marker.h"
#include "tests/guest/counters/request.h"

#define RDPMC "\x0f\x33"

/* QEMU raises SIGSEGV for an rdpmc that the kernel does not allow, and SIGILL for one it does. */
static void on_illegal_instruction(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	struct request request = { .kind = ASK_READ_PMC, .address = registers[REG_RCX] };
	bool is_rdpmc = memcmp(info->si_addr, RDPMC, strlen(RDPMC)) == 0;

	if (is_rdpmc)
		ring(&request);
	if (!is_rdpmc || request.faults) {
		signal(number, SIG_DFL); /* the fault comes again on return */
		return;
	}
	registers[REG_RAX] = (uint32_t)request.value;
	registers[REG_RDX] = (uint32_t)(request.value >> 32);
	registers[REG_RIP] += strlen(RDPMC);
}

static void take_interrupt(void)
{
	char path[32];
	uint32_t regs[4];

	snprintf(path, sizeof(path), "/dev/cpu/%d/cpuid", sched_getcpu());
	int fd = open(path, O_RDONLY);
	if (fd < 0 || pread(fd, regs, sizeof(regs), LEAF_FOR_INTERRUPT) < 0)
		err(EXIT_FAILURE, "%s", path);
	close(fd);
}

static int tick(const char *count)
{
	struct request request = { .kind = ASK_TICKS, .value = strtoull(count, NULL, 10) };

	ring(&request);
	if (request.interrupt)
		take_interrupt();
	return 0;
}

/* Without pmugate's -m, markers do nothing. */
static int mark(int result)
{
	return result == -ENODEV ? 0 : result;
}

static int take_step(const char *step, const char *text)
{
	if (strcmp(step, "tick") == 0)
		return tick(text);
	if (strcmp(step, "begin") == 0)
		return mark(pmg_marker_begin(text));
	if (strcmp(step, "end") == 0)
		return mark(pmg_marker_end(text));
	if (strcmp(step, "sleep") == 0)
		return (int)sleep(strtoul(text, NULL, 10));
	if (strcmp(step, "run") == 0)
		return system(text); /* NOLINT(cert-env33-c): that is what the step is for */
	errx(EXIT_FAILURE, "there is no step '%s'", step);
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = on_illegal_instruction,
				    .sa_flags = SA_SIGINFO };

	sigaction(SIGILL, &action, NULL);
	for (int i = 1; i < argc; i++) {
		char *text = argv[i];
		const char *step = strsep(&text, "=");

		if (!text)
			errx(EXIT_FAILURE, "the step '%s' lacks its '='", step);
		int result = take_step(step, text);
		if (result != 0)
			errx(EXIT_FAILURE, "%s=%s gave %d", step, text, result);
	}
	return 0;
}
