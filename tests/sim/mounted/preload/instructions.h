/* What the emulation of RDPMC offers to that of CPUID, which only the mounted simulator links. */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

#include "tests/sim/sim.h"

/* The priorities of the two constructors. */
#define START_INSTRUCTIONS 101
#define START_CPUID 102

/* Carries out the instruction that has faulted, and moves on. False if it is not one of its own. */
typedef bool instruction_emulator(struct sim *machine, greg_t *registers);

/* @emulator gets each protection fault that is not an RDPMC. */
void instructions_also_emulate(instruction_emulator *emulator);

/* Ends the process, since going on would give the host's answers in the simulator's name. */
_Noreturn void instructions_give_up(const char *why);
