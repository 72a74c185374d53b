#pragma once

#include "tests/guest/counters/request.h"

struct hook {
	const char *replaces; /* a function of the kernel */
	const void *code;
};

extern const struct hook hooks[N_HOOKS];

/* The linker provides the bounds of the section that holds all their code. */
extern const char hooks_start[] __asm__("__start_guest_hooks");
extern const char hooks_end[] __asm__("__stop_guest_hooks");
