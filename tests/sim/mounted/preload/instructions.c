/*
 * libpmusim-preload.so answers RDPMC, and in the mounted simulator CPUID too, from the fault that
 * they raise. Elsewhere, load it with LD_PRELOAD and name the machine in $PMUSIM_STATE.
 */
#include <asm/prctl.h>
#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/sim/mounted/paths.h"
#include "tests/sim/mounted/preload/perf.h"
#include "tests/sim/mounted/preload/preload.h"
#include "tests/sim/mounted/preload/rdpru.h"
#include "tests/sim/mounted/preload/signals.h"
#include "tests/sim/sim.h"

enum {
	OPCODE_ESCAPE = 0x0f,
	OPCODE_RDPMC = 0x33,
	OPCODE_CPUID = 0xa2,
	INSTRUCTION_LENGTH = 2,
	EXIT_SETUP = 125,
};

static struct sim *machine;
static atomic_int perf_mappings;

EXPORT void pmusim_perf_mapped(int change)
{
	perf_mappings += change;
}

static bool emulate_cpuid(greg_t *registers)
{
	/* CPUID cannot fail, so a CPU that the machine lacks borrows another's answer. */
	unsigned cpu = (unsigned)sched_getcpu() % sim_cpu_count(machine);
	uint32_t regs[4];

	if (sim_cpuid(machine, cpu, registers[REG_RAX], registers[REG_RCX], regs) < 0 &&
	    sim_cpuid(machine, 0, registers[REG_RAX], registers[REG_RCX], regs) < 0)
		return false;
	registers[REG_RAX] = regs[0];
	registers[REG_RBX] = regs[1];
	registers[REG_RCX] = regs[2];
	registers[REG_RDX] = regs[3];
	return true;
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
	return true;
}

static bool emulate(greg_t *registers)
{
	const uint8_t *code = (const uint8_t *)registers[REG_RIP];

	if (code[0] != OPCODE_ESCAPE)
		return false;
	return (code[1] == OPCODE_CPUID && emulate_cpuid(registers)) ||
	       (code[1] == OPCODE_RDPMC && emulate_rdpmc(registers));
}

static void on_segv(int number, siginfo_t *info, void *argument)
{
	ucontext_t *context = argument;
	int saved_errno = errno;
	/* Both raise a protection fault. After a page fault the code itself may be unmapped. */
	bool emulated = info->si_code == SI_KERNEL && emulate(context->uc_mcontext.gregs);

	(void)number;
	errno = saved_errno;
	if (emulated)
		context->uc_mcontext.gregs[REG_RIP] += INSTRUCTION_LENGTH;
	else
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

/* Going on would give the host's answers in the simulator's name. */
static void give_up(const char *why)
{
	dprintf(STDERR_FILENO, "libpmusim-preload: %s\n", why);
	_exit(EXIT_SETUP);
}

/* Linked with -z initfirst, since the constructors of other libraries use CPUID. */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
	int saved_errno = errno;
	bool mounted = access(MOUNTED_STATE, F_OK) == 0;
	const char *state = mounted ? MOUNTED_STATE : state_from(environment);

	(void)argc;
	(void)argv;
	if (!state || sim_attach(state, &machine) < 0)
		give_up("$" SIM_STATE_VARIABLE " does not name a machine that this user can open");
	signals_take_segv(on_segv);
	rdpru_emulate(machine);
	if (mounted && syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0) < 0)
		give_up("cannot make CPUID fault");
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
