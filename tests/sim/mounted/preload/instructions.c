/*
 * libpmusim-preload.so answers RDPMC from the fault that it raises. Load it with LD_PRELOAD, and
 * name the machine in $PMUSIM_STATE. The mounted simulator's library is this one with cpuid.c.
 */
#include "tests/sim/mounted/preload/instructions.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/mounted/paths.h"
#include "tests/sim/mounted/preload/perf.h"
#include "tests/sim/mounted/preload/preload.h"
#include "tests/sim/mounted/preload/rdpru.h"
#include "tests/sim/mounted/preload/signals.h"

enum {
	OPCODE_ESCAPE = 0x0f,
	OPCODE_RDPMC = 0x33,
	INSTRUCTION_LENGTH = 2,
	EXIT_SETUP = 125,
};

static struct sim *machine;
static atomic_int perf_mappings;
static instruction_emulator *other_emulator;

EXPORT void pmusim_perf_mapped(int change)
{
	perf_mappings += change;
}

void instructions_also_emulate(instruction_emulator *emulator)
{
	other_emulator = emulator;
}

static bool emulate_rdpmc(greg_t *registers)
{
	unsigned cpu = sched_getcpu();
	bool mapped = perf_mappings > 0 || perf_event_mapped();
	uint64_t value;

	if (cpu >= sim_cpu_count(machine) ||
	    sim_rdpmc(machine, cpu, registers[REG_RCX], mapped, &value) < 0)
		return false;
	registers[REG_RAX] = (uint32_t)value;
	registers[REG_RDX] = value >> 32;
	registers[REG_RIP] += INSTRUCTION_LENGTH;
	return true;
}

static bool emulate(greg_t *registers)
{
	const uint8_t *code = (const uint8_t *)registers[REG_RIP];

	if (code[0] == OPCODE_ESCAPE && code[1] == OPCODE_RDPMC)
		return emulate_rdpmc(registers);
	return other_emulator && other_emulator(machine, registers);
}

static void on_segv(int number, siginfo_t *info, void *argument)
{
	ucontext_t *context = argument;
	int saved_errno = errno;
	/* Ours are protection faults. After a page fault the code itself may be unmapped. */
	bool emulated = info->si_code == SI_KERNEL && emulate(context->uc_mcontext.gregs);

	(void)number;
	errno = saved_errno;
	if (!emulated)
		signals_pass_segv(info, context);
}

/* We run before libc has set up getenv(). */
static const char *state_from(char **environment)
{
	static const char prefix[] = SIM_STATE_VARIABLE "=";

	for (; *environment; environment++)
		if (!strncmp(*environment, prefix, strlen(prefix)))
			return *environment + strlen(prefix);
	return NULL;
}

void instructions_give_up(const char *why)
{
	dprintf(STDERR_FILENO, "libpmusim-preload: %s\n", why);
	_exit(EXIT_SETUP);
}

/* Linked with -z initfirst, since the constructors of other libraries use CPUID. */
__attribute__((constructor(START_INSTRUCTIONS))) static void start(int argc, char **argv,
								   char **environment)
{
	int saved_errno = errno;
	bool mounted = access(MOUNTED_STATE, F_OK) == 0;
	const char *state = mounted ? MOUNTED_STATE : state_from(environment);

	(void)argc;
	(void)argv;
	if (!state || sim_attach(state, &machine) < 0)
		instructions_give_up("$" SIM_STATE_VARIABLE
				     " does not name a machine that this user can open");
	signals_take_segv(on_segv);
	rdpru_emulate(machine);
	errno = saved_errno;
}

/* The sanitizers would install their own handler behind our back, and ASan wants to be first. */

EXPORT const char *__asan_default_options(void)
{
	return "handle_segv=0:verify_asan_link_order=0";
}

EXPORT const char *__tsan_default_options(void)
{
	return "handle_segv=0";
}
