/* Keeps SIGSEGV for the emulation, while the program believes that the signal is its own. */
#pragma once

#include <signal.h>

#define EXPORT __attribute__((visibility("default")))

/* Installs @handler for good. It runs with every other signal blocked. */
void signals_take_segv(void (*handler)(int, siginfo_t *, void *));

/* Called by that handler: does with the signal what the program has asked for. */
void signals_pass_segv(siginfo_t *info, ucontext_t *context);
