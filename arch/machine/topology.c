#include "arch/machine/topology.h"

#include <stdlib.h>

static uint64_t key_of(const struct pmg_location *at, int scope)
{
	const uint64_t socket = at->socket;
	const uint64_t keys[PMG_N_SCOPES] = {
		[PMG_SCOPE_CPU] = at->cpu,
		[PMG_SCOPE_CORE] = socket << 40 | (uint64_t)at->die << 20 | at->core,
		[PMG_SCOPE_L3] = socket << 20 | at->l3,
		[PMG_SCOPE_DIE] = socket << 20 | at->die,
		[PMG_SCOPE_SOCKET] = socket,
	};

	return keys[scope];
}

static int compare(const void *a, const void *b, void *scope)
{
	uint64_t x = key_of(a, *(int *)scope), y = key_of(b, *(int *)scope);

	return (x > y) - (x < y);
}

void pmg_number_domains(struct pmg_location *locations, size_t n, size_t n_domains[PMG_N_SCOPES])
{
	for (int scope = PMG_N_SCOPES - 1; scope >= 0; scope--) {
		bool keeps_numbers = scope == PMG_SCOPE_CPU || scope == PMG_SCOPE_SOCKET;

		qsort_r(locations, n, sizeof(*locations), compare, &scope);
		n_domains[scope] = 0;
		for (struct pmg_location *at = locations; at < locations + n; at++) {
			n_domains[scope] +=
				at == locations || key_of(at, scope) != key_of(at - 1, scope);
			at->index[scope] = n_domains[scope] - 1;
			at->domain[scope] = keeps_numbers ? key_of(at, scope) : at->index[scope];
		}
	}
}
