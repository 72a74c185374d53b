/* Numbers the domains of a node: which CPUs share a core, an L3, a die and a socket. */
#pragma once

#include "arch/unit.h"

/* What the kernel calls a CPU's places. All but @cpu and @socket are unique only in a socket. */
struct pmg_location {
	uint32_t cpu, socket, die, l3, core;
	/* The result: CPUs and sockets keep their numbers, and the rest count over the node. */
	uint32_t domain[PMG_N_SCOPES];
	uint32_t index[PMG_N_SCOPES]; /* the same, but all counted from 0 without gaps */
};

/* Leaves @locations in ascending order of CPUs. */
void pmg_number_domains(struct pmg_location *locations, size_t n, size_t n_domains[PMG_N_SCOPES]);
