#include "arch/machine/buses.h"

static int socket_of_ubox(const struct pmg_pci_function *ubox)
{
	for (int socket = 0; socket < 8 && ubox->node_id != UINT32_MAX; socket++)
		if ((ubox->node_map >> 3 * socket & 7) == (ubox->node_id & 7))
			return socket;
	return -1;
}

bool pmg_pci_identify(const struct pmg_bus_map *buses, const struct pmg_unit *unit,
		      const struct pmg_pci_function *functions, size_t n, size_t i,
		      struct pmg_pci_box *box)
{
	const struct pmg_pci_function *it = &functions[i];
	const struct pmg_instance *instance = unit->instances, *end = instance + unit->n_instances;
	int nearest = 256;

	while (instance < end && (instance->pci_id != it->id || instance->slot != it->slot ||
				  instance->function != it->function))
		instance++;
	if (instance == end)
		return false;

	*box = (struct pmg_pci_box){ -1, instance - unit->instances, instance->twin_id };
	for (const struct pmg_pci_function *other = functions; other < functions + n; other++) {
		int distance = (other->bus - it->bus) * (buses->ubox_is_above ? 1 : -1);
		if (other->segment != it->segment)
			continue;
		if (distance == 0 && other->id == instance->twin_id)
			box->maybe_phantom = false;
		if (other->id == buses->ubox_id && distance >= 0 && distance < nearest) {
			box->socket = socket_of_ubox(other);
			nearest = distance;
		}
	}
	return true;
}
