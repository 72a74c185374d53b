/* The CPUs that are measured, and the domains of each scope that they lie in. */
#pragma once

#include "client/machine/cpulist.h"

struct pmg_domain {
	const struct pmg_cpu *cpu; /* one of its measured CPUs; its number is in there */
	size_t n_cpus;		   /* that are measured */
	bool has_others;	   /* CPUs that are not measured */
};

struct pmg_selection {
	const struct pmg_machine *machine;
	/* In the order in which the CPU list reaches them. */
	struct pmg_domain *domains[PMG_N_SCOPES];
	size_t n_domains[PMG_N_SCOPES];
	size_t n_numa_nodes; /* of the machine */
	/* By a domain's number: 1 + its index in @domains, or 0. */
	uint16_t places[PMG_N_SCOPES][WIRE_MAX_CPUS];
	struct pmg_domain storage[];
};

/* NULL if memory runs out. It borrows @machine. Release it with free(). */
struct pmg_selection *pmg_selection_new(const struct pmg_machine *machine,
					const struct pmg_cpulist *list);

/* The index of the domain with this number, or -1 if it is not measured. */
static inline int pmg_selection_find(const struct pmg_selection *selection, enum pmg_scope scope,
				     uint32_t id)
{
	return id < WIRE_MAX_CPUS ? selection->places[scope][id] - 1 : -1;
}

static inline uint32_t pmg_selection_id(const struct pmg_selection *selection, enum pmg_scope scope,
					size_t index)
{
	return selection->domains[scope][index].cpu->domain[scope];
}
