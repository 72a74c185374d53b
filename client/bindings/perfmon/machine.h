/* The machine, for the calls that describe it. */
#pragma once

#include "client/machine/machine.h"

/* The daemon's description, or this host's own. Its CPUs are allowed if the caller may run there.
 */
int pmg_describe_machine(struct pmg_machine **machine);

/* The number of CPUs that share its domain of @scope with the machine's first one. */
uint32_t pmg_cpus_per_domain(const struct pmg_machine *machine, enum pmg_scope scope);
