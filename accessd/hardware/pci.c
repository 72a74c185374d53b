/* Opens the boxes in PCI configuration space. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "accessd/device.h"
#include "accessd/hardware/node.h"
#include "arch/machine/buses.h"

#define PCI_VENDOR_INTEL 0x8086

struct scan {
	struct device_pci_function *devices;
	struct pmg_pci_function *functions; /* the same, as arch/ needs them */
	size_t n;
	enum fault no_socket; /* why, if a box's socket cannot be told */
};

static void describe(struct scan *scan, size_t i, const struct pmg_bus_map *buses)
{
	const struct device_pci_function *device = &scan->devices[i];
	uint16_t id = device->vendor == PCI_VENDOR_INTEL ? device->id : UINT16_MAX;
	uint64_t node_id = UINT32_MAX, node_map = UINT32_MAX;

	if (id == buses->ubox_id) {
		int handle = device_open_pci(device, O_RDONLY);
		int error =
			handle < 0 ? handle : device_read(handle, buses->node_map, 4, &node_map);
		if (error || device_read(handle, buses->node_id, 4, &node_id)) {
			scan->no_socket =
				error == -ENODATA ? FAULT_NO_SYS_ADMIN : fault_of_open(error);
			node_id = UINT32_MAX;
		}
	}
	scan->functions[i] = (struct pmg_pci_function){ device->segment,  device->bus, device->slot,
							device->function, id,	       node_id,
							node_map };
}

/* Returns a fault that spoils the unit on every socket: any sum might miss or double a box. */
static enum fault open_boxes(struct node *node, const struct scan *scan,
			     const struct pmg_unit *unit, int flags)
{
	struct pmg_pci_box found;

	for (size_t i = 0; i < scan->n; i++) {
		if (!pmg_pci_identify(&node->pmu.model->buses, unit, scan->functions, scan->n, i,
				      &found))
			continue;
		if (found.socket < 0)
			return scan->no_socket;
		for_each_box (box, node) {
			if (box->unit != unit || (int)box->domain != found.socket ||
			    box->instance != found.instance || box->settled)
				continue;
			if (box->pci >= 0)
				return FAULT_NO_SOCKET;
			box->pci = device_open_pci(&scan->devices[i], flags);
			box->maybe_phantom = found.maybe_phantom;
			if (box->pci < 0)
				box_settle(box, WIRE_BOX_FAILED, fault_of_open(box->pci));
		}
	}
	return FAULT_NONE;
}

/* A missing instance is one that the chip lacks, unless all of them are missing. */
static void settle_missing(struct box *boxes, size_t n, enum fault fault)
{
	bool found = false;

	for (size_t i = 0; i < n; i++)
		found |= boxes[i].pci >= 0 || boxes[i].settled;
	for (struct box *box = boxes; box < boxes + n; box++) {
		if (box->settled || (box->pci >= 0 && !fault))
			continue;
		if (fault || !found)
			box_settle(box, WIRE_BOX_FAILED, fault ? fault : FAULT_NOT_FOUND);
		else
			box_settle(box, WIRE_BOX_LACKING, FAULT_LACKING);
	}
}

bool pci_find_boxes(struct node *node, int flags)
{
	struct scan scan = { .no_socket = FAULT_NO_SOCKET };

	if (!node->pmu.model || !node->pmu.model->buses.ubox_id)
		return true;
	int n = device_pci_scan(&scan.devices);
	scan.functions = n < 0 ? NULL : calloc(n + 1, sizeof(*scan.functions));
	while (scan.functions && scan.n < (size_t)n)
		describe(&scan, scan.n++, &node->pmu.model->buses);

	for_each_unit (unit, &node->pmu) {
		if (unit->access != PMG_ACCESS_PCI)
			continue;
		enum fault fault = open_boxes(node, &scan, unit, flags);
		for (size_t domain = 0; domain < node->n_domains[unit->scope]; domain++)
			settle_missing(node->first_box[unit->id] + domain * unit->n_instances,
				       unit->n_instances, fault);
	}
	free(scan.devices);
	free(scan.functions);
	return scan.n == (size_t)n;
}
