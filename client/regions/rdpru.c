#include "client/regions/rdpru.h"

#include "client/marker/instructions.h"
#include "client/regions/in_child.h"

/* There only under the simulator's preloaded library, whichever daemon serves. */
extern bool pmusim_answers_rdpru(void) __attribute__((weak, visibility("default")));

/* The indices that it has for the units of the lease's events, as bits. */
static uint32_t indices_of(const struct pmg_lease *lease)
{
	const struct pmg_unit *units = lease->selection->machine->pmu.units;
	uint32_t indices = 0;

	for (size_t g = 0; g < lease->n_groups; g++)
		for (size_t e = 0; e < lease->groups[g]->events.count; e++) {
			const struct pmg_bank *banks =
				units[lease->groups[g]->events.items[e].unit].banks;
			for (size_t b = 0; b < PMG_MAX_BANKS; b++)
				if (banks[b].has_rdpru)
					indices |= ((1U << banks[b].count) - 1) << banks[b].rdpmc;
		}
	return indices;
}

/* A hypervisor may also answer with 0, which no running clock shows. */
static bool reads_clocks(const void *context)
{
	uint32_t indices = *(const uint32_t *)context;

	for (uint32_t index = 0; index < 32; index++)
		if ((indices >> index & 1) && !pmg_rdpru(index))
			return false;
	return true;
}

/* A hypervisor can advertise the instruction and make it fault, so a child tries it. */
bool pmg_rdpru_serves(const struct pmg_lease *lease, bool simulated)
{
	uint32_t indices = indices_of(lease);

	/* On a simulated machine, a host that has the instruction would give its own clocks. */
	if (!indices || (pmusim_answers_rdpru ? !pmusim_answers_rdpru() : simulated))
		return false;
	return pmg_ask_in_child(reads_clocks, &indices);
}
