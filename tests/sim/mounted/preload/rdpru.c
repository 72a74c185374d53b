/*
 * Answers RDPRU from the SIGILL that it raises on a host without it. $PMUSIM_RDPRU makes the
 * machine misbehave: "fault" and "zero" as under some hypervisors, and "host" as if the host
 * executed it.
 */
#include "tests/sim/mounted/preload/rdpru.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

#include "tests/sim/mounted/preload/preload.h"
#include "tests/sim/mounted/preload/signals.h"

enum {
	MSR_MPERF = 0xe7, /* index 0, and APERF follows */
	N_INDICES = 2,
	INDEX_OF_QUESTION = 0x7fffffff, /* hardware answers with 0, and we with 1 */
	CARRY = 1,
};

static const uint8_t opcode[] = { 0x0f, 0x01, 0xfd };
static struct sim *machine;
static struct sigaction former;

int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

static bool is_mode(const char *name)
{
	const char *mode = getenv("PMUSIM_RDPRU");

	return mode && !strcmp(mode, name);
}

static bool answer(uint32_t index, uint64_t *value)
{
	struct sim_target cpu = { "cpu", sched_getcpu(), SIM_ALL };
	uint32_t regs[4];

	if (is_mode("host") || index == INDEX_OF_QUESTION) {
		*value = !is_mode("host") ? 1 : index < N_INDICES ? __rdtsc() : 0;
		return true;
	}
	if (is_mode("fault") || sim_cpuid(machine, 0, 0x80000008, 0, regs) < 0 ||
	    !(regs[1] & 1 << 4))
		return false;
	return is_mode("zero") || index >= N_INDICES ||
	       sim_peek(machine, &cpu, MSR_MPERF + index, value) == 0;
}

static void on_ill(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uint8_t *code = (const uint8_t *)registers[REG_RIP];
	int saved_errno = errno;
	bool sent = info->si_code <= 0;
	uint64_t value = 0;

	if (!sent && code[0] == opcode[0] && code[1] == opcode[1] && code[2] == opcode[2] &&
	    answer(registers[REG_RCX], &value)) {
		registers[REG_RAX] = (uint32_t)value;
		registers[REG_RDX] = value >> 32;
		registers[REG_EFL] = (registers[REG_EFL] & ~CARRY) | (value ? CARRY : 0);
		registers[REG_RIP] += sizeof(opcode);
	} else {
		__sigaction(number, &former, NULL); /* a fault comes again on return */
		if (sent)
			raise(number);
	}
	errno = saved_errno;
}

EXPORT bool pmusim_answers_rdpru(void)
{
	uint32_t low, high;

	__asm__ volatile(".byte 0x0f, 0x01, 0xfd"
			 : "=a"(low), "=d"(high)
			 : "c"(INDEX_OF_QUESTION)
			 : "cc");
	return low == 1;
}

void rdpru_emulate(struct sim *to_ask)
{
	struct sigaction action = { .sa_sigaction = on_ill,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };

	machine = to_ask;
	sigfillset(&action.sa_mask);
	sigdelset(&action.sa_mask, SIGSEGV);
	__sigaction(SIGILL, &action, &former);
}
