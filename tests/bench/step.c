/*
 * Each trap shows the instruction that comes next. Signal handlers run without the trap flag, so
 * neither ours nor the simulator's is counted.
 */
#include "tests/bench/step.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

const char *const step_names[STEP_N_KINDS] = {
	"instructions", "inside", "rdpmc", "system_calls", "locked", "allocations", "round_trips",
};

static __thread struct step_counts counts;
static long overhead; /* of step_start() and step_stop() */

/* When each counter was last read, in instructions. */
static __thread struct last_reading {
	uint32_t index;
	long at;
} last_readings[32];
static __thread size_t n_counters_read;

struct step_counts step_counts(void)
{
	struct step_counts net = counts;

	net.of[STEP_INSTRUCTIONS] -= overhead;
	counts = (struct step_counts){ 0 };
	n_counters_read = 0;
	return net;
}

#ifdef __x86_64__
enum {
	PREFIX_LOCK = 0xf0,
	OPCODE_XCHG = 0x86, /* and 0x87 */
	OPCODE_ESCAPE = 0x0f,
	OPCODE_SYSCALL = 0x05,
	OPCODE_RDPMC = 0x33,
	OPCODE_CPUID = 0xa2,
};

static __thread const uint8_t *last_counted;

__attribute__((naked, noinline)) void step_start(void)
{
	__asm__("pushfq; orq $0x100, (%rsp); popfq; ret");
}

__attribute__((naked, noinline)) void step_stop(void)
{
	__asm__("pushfq; andq $~0x100, (%rsp); popfq; ret");
}

static bool is_locked(const uint8_t *code)
{
	static const uint8_t other_prefixes[] = { 0x2e, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 };

	while (memchr(other_prefixes, *code, sizeof(other_prefixes)) || *code >> 4 == 4)
		code++;
	/* An exchange with memory locks without the prefix. */
	return *code == PREFIX_LOCK || ((*code & ~1) == OPCODE_XCHG && code[1] >> 6 != 3);
}

static bool is_allocator(const void *code)
{
	return code == malloc || code == calloc || code == realloc || code == aligned_alloc ||
	       code == memalign || code == posix_memalign;
}

static bool sends_on_socket(const greg_t *registers)
{
	greg_t call = registers[REG_RAX];
	struct stat status;

	return (call == SYS_write || call == SYS_writev || call == SYS_sendto ||
		call == SYS_sendmsg) &&
	       fstat((int)registers[REG_RDI], &status) == 0 && S_ISSOCK(status.st_mode);
}

static void count_reading(uint32_t index)
{
	const long now = counts.of[STEP_INSTRUCTIONS];
	struct last_reading *last = last_readings;

	while (last < last_readings + n_counters_read && last->index != index)
		last++;
	if (last == last_readings + sizeof(last_readings) / sizeof(*last))
		abort();
	if (last == last_readings + n_counters_read)
		n_counters_read++;
	else if (now - last->at > counts.of[STEP_INSIDE])
		counts.of[STEP_INSIDE] = now - last->at;
	*last = (struct last_reading){ index, now };
	counts.of[STEP_RDPMC]++;
}

/* Returns whether the kernel or the simulator will complete it, in which case no trap follows. */
static bool count(const uint8_t *code, const greg_t *registers)
{
	uint8_t escaped = code[0] == OPCODE_ESCAPE ? code[1] : 0;

	last_counted = code;
	counts.of[STEP_INSTRUCTIONS]++;
	if (escaped == OPCODE_RDPMC)
		count_reading((uint32_t)registers[REG_RCX]);
	counts.of[STEP_SYSTEM_CALLS] += escaped == OPCODE_SYSCALL;
	counts.of[STEP_LOCKED] += is_locked(code);
	counts.of[STEP_ALLOCATIONS] += is_allocator(code);
	counts.of[STEP_ROUND_TRIPS] += escaped == OPCODE_SYSCALL && sends_on_socket(registers);
	return escaped == OPCODE_RDPMC || escaped == OPCODE_SYSCALL || escaped == OPCODE_CPUID;
}

static void on_trap(int number, siginfo_t *info, void *context)
{
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uint8_t *code = (const uint8_t *)registers[REG_RIP];
	int saved_errno = errno;

	(void)number, (void)info;
	/* A string instruction traps at each repetition, and counts once. */
	if (code != last_counted)
		while (count(code, registers))
			code += 2;
	errno = saved_errno;
}

static bool counts_known_instructions(int socket)
{
	static const struct step_counts known = { { [STEP_INSTRUCTIONS] = 11,
						    [STEP_SYSTEM_CALLS] = 1,
						    [STEP_LOCKED] = 2,
						    [STEP_ROUND_TRIPS] = 1 } };
	static char buffer[64];
	static int fd;

	fd = socket;
	step_start();
	__asm__ volatile("lea %0, %%rdi; mov $64, %%ecx; rep stosb;"
			 "lock incl %0; xchg %%rcx, %0; xchg %%rcx, %%rdx;"
			 "mov %1, %%edi; lea %0, %%rsi; mov $1, %%edx; mov %2, %%eax; syscall"
			 : "+m"(buffer)
			 : "m"(fd), "i"(SYS_write)
			 : "rax", "rcx", "rdx", "rsi", "rdi", "r11", "cc");
	step_stop();
	struct step_counts found = step_counts();
	return memcmp(&found, &known, sizeof(known)) == 0;
}

static bool counts_an_allocation(void)
{
	step_start();
	void *volatile block = malloc(1);
	step_stop();
	free(block);
	return step_counts().of[STEP_ALLOCATIONS] == 1;
}

bool step_init(void)
{
	struct sigaction action = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO };
	int ends[2];

	if (sigaction(SIGTRAP, &action, NULL) < 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
		return false;
	step_start();
	step_stop();
	overhead = step_counts().of[STEP_INSTRUCTIONS];

	bool right = counts_known_instructions(ends[0]) && counts_an_allocation();
	close(ends[0]);
	close(ends[1]);
	return right;
}
#else
void step_start(void)
{
}

void step_stop(void)
{
}

bool step_init(void)
{
	return false;
}
#endif
