/* Lists of CPUs in LIKWID's notation. docs/usage.md has the forms. */
#pragma once

#include "client/machine/machine.h"

#define PMG_MAX_CPULIST_TEXT 65536

/* Never empty, and no CPU comes twice. Release it with free(). */
struct pmg_cpulist {
	size_t n;
	unsigned cpus[];
};

/* Returns 0, -ERANGE or -ENOMEM. */
int pmg_cpulist_parse(const struct pmg_machine *machine, const char *text,
		      struct pmg_cpulist **list, struct pmg_error *err);

/* The CPUs of @machine that the calling thread may run on; -ENODEV if there is none. */
int pmg_cpulist_default(const struct pmg_machine *machine, struct pmg_cpulist **list,
			struct pmg_error *err);
